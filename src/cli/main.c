/* The tarn program: prepares the process, and picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"

static const cli_command *const commands[] = {&cli_ingest,  &cli_scan,      &cli_sql,          &cli_maintain,
                                              &cli_verify,  &cli_replay,    &cli_status,       &cli_generate,
                                              &cli_log_job, &cli_canal_job, &cli_debezium_job, NULL};

static bool prepare_process(void)
{
    /* Both become errors of the write that caused them, which can then be named. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }

    /* A table's file must not get the number of a closed standard stream, and with it our messages.
     * The stand-in is opened the wrong way round, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            return false;
    return true;
}

static int run_command(const char *name, char **words)
{
    tarn_options *options;
    tarn_error err;
    const cli_command *const *command = commands;
    while (command[1] && strcmp((*command)->name, name) != 0)
        command++;
    if (!(*command)->run && strcmp((*command)->name, name) == 0)
        return cli_run_job(*command, words);
    if (tarn_options_new(name, &options, &err) != TARN_OK)
        return cli_report(&err);

    cli_arguments arguments;
    int status = cli_parse(*command, words, options, &arguments);
    if (status == 0 && arguments.wants_help) {
        cli_print_help(*command, options);
        status = cli_finish_printing();
    } else if (status == 0) {
        status = (*command)->run(options, arguments.operand);
    }
    tarn_options_free(options);
    return status;
}

int main(int argc, char **argv)
{
    if (!prepare_process())
        return cli_fail(EXIT_FAILURE, "cannot open /dev/null: %s", strerror(errno));
    if (argc < 2) {
        cli_print_overview(commands, stderr);
        return EXIT_MISUSE;
    }
    const char *first = argv[1];
    if (strcmp(first, "--version") == 0) {
        printf("tarn %s\n", tarn_version_text());
        return cli_finish_printing();
    }
    if (strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0) {
        if (argc > 2)
            return run_command(argv[2], (char *[]){"--help", NULL});
        cli_print_overview(commands, stdout);
        return cli_finish_printing();
    }
    if (first[0] == '-')
        return cli_fail(EXIT_MISUSE, "expected a command, --help or --version, not %.*s",
                        (int)strcspn(first, "="), first);
    return run_command(first, argv + 2);
}
