/* Credentials from a profile's credential_process. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "aws/environment.h"
#include "aws/session.h"

/* Gives an errno. The command gets no standard input, which may be tarn's source. */
static int spawn(const char *command, int output, pid_t *out)
{
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!cause)
        cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!cause)
        cause = posix_spawn(out, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static tarn_status run(const char *command, tarn_buf *out, tarn_error *err)
{
    int ends[2], status = 0;
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return tarn_fail(err, TARN_IO, "%s", strerror(errno));
    int cause = spawn(command, ends[1], &child);
    bool has_started = !cause;
    close(ends[1]);
    if (has_started && !tarn_aws_read_all(ends[0], out))
        cause = errno;
    close(ends[0]);
    while (has_started && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (cause)
        return tarn_fail(err, TARN_IO, "%s", strerror(cause));
    if (WIFSIGNALED(status))
        return tarn_fail(err, TARN_IO, "signal %d ended it", WTERMSIG(status));
    return status ? tarn_fail(err, TARN_IO, "it exited with status %d", WEXITSTATUS(status)) : TARN_OK;
}

tarn_status tarn_aws_from_process(const char *command, tarn_aws_credentials *out, tarn_error *err)
{
    tarn_buf output = {0};
    tarn_status rc = run(command, &output, err);
    if (rc == TARN_OK)
        rc = tarn_aws_from_json(tarn_buf_bytes(&output), "SessionToken", out, err);
    tarn_buf_dispose(&output);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "credential_process");
}
