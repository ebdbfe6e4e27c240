/* From file URIs (RFC 8089, but never percent-encoded, as Hadoop writes them) to paths. */
#include "storage/local_path.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/runtime.h"
#include "storage/local.h"

void tarn_local_error_set(tarn_error *err, tarn_status status, const char *verb, const char *path)
{
    char text[128];
    tarn_error_set(err, status, "cannot %s %s: %s", verb, path, strerror_r(errno, text, sizeof text));
}

tarn_status tarn_local_path(const char *uri, const char **out, tarn_error *err)
{
    tarn_bytes scheme = tarn_bytes_over(uri, strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789+-"));
    const char *path = uri + scheme.size;
    *out = uri;
    if (*uri == '\0')
        return tarn_fail(err, TARN_MISUSE, "the path is empty");
    if (scheme.size == 0 || strncmp(path, ":/", 2) != 0)
        return TARN_OK;
    if (!tarn_bytes_is(scheme, "file"))
        return tarn_fail(err, TARN_UNSUPPORTED, "%s: \"%.*s\" storage is not supported; give a local path",
                         uri, TARN_SHOW(scheme));
    if (path[2] == '/' && path[3] != '/')
        return tarn_fail(err, TARN_MISUSE, "%s names a host; write file:///PATH, or just the path", uri);
    *out = path + (path[2] == '/' ? 3 : 1);
    return TARN_OK;
}

char *tarn_local_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return tarn_strdup(".");
    return tarn_copy_text(tarn_bytes_over(path, slash == path ? 1 : (size_t)(slash - path)));
}

/* Applies "..", which after a symbolic link leads to the parent of its target. */
static void step_up(tarn_buf *path)
{
    char target[PATH_MAX];
    struct stat info;
    const char *text = tarn_buf_string(path);
    if (lstat(text, &info) == 0 && S_ISLNK(info.st_mode) && realpath(text, target)) {
        tarn_buf_clear(path);
        tarn_buf_text(path, target);
    }
    while (path->size > 0 && path->data[--path->size] != '/')
        continue;
}

static void walk(tarn_buf *path, const char *steps)
{
    while (*(steps += strspn(steps, "/"))) {
        tarn_bytes step = tarn_bytes_over(steps, strcspn(steps, "/"));
        if (tarn_bytes_is(step, "..")) {
            step_up(path);
        } else if (!tarn_bytes_is(step, ".")) {
            tarn_buf_byte(path, '/');
            tarn_buf_add(path, step);
        }
        steps += step.size;
    }
}

tarn_status tarn_local_resolve(const char *uri, char **out, tarn_error *err)
{
    char start[PATH_MAX] = "";
    const char *given = NULL;
    tarn_buf path = {0};

    *out = NULL;
    tarn_status rc = tarn_local_path(uri, &given, err);
    if (rc != TARN_OK)
        return rc;
    if (*given != '/' && !getcwd(start, sizeof start))
        return tarn_local_fail(err, TARN_IO, "find the current folder for", uri);
    walk(&path, start);
    walk(&path, given);
    if (path.size == 0)
        tarn_buf_byte(&path, '/');
    if (!path.failed)
        *out = tarn_copy_text(tarn_buf_bytes(&path));
    tarn_buf_dispose(&path);
    return tarn_allocated(*out != NULL, err);
}
