#include "aws/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    STEP_BYTES = 4096,
    MOST_FILE_BYTES = 16 << 20
};

const char *tarn_aws_variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && value[0] ? value : NULL;
}

bool tarn_aws_read_all(int fd, tarn_buf *out)
{
    while (out->size < MOST_FILE_BYTES && tarn_buf_reserve(out, STEP_BYTES)) {
        ssize_t got = read(fd, out->data + out->size, STEP_BYTES);
        if (got > 0)
            out->size += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return got == 0;
    }
    errno = out->failed ? ENOMEM : EFBIG;
    return false;
}

tarn_status tarn_aws_read_file(const char *path, tarn_buf *out, tarn_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int cause = fd >= 0 && tarn_aws_read_all(fd, out) ? 0 : errno;
    if (fd >= 0)
        close(fd);
    tarn_status status = cause == ENOENT || cause == ENOTDIR ? TARN_NOT_FOUND
                         : cause == ENOMEM                   ? TARN_NOMEM
                                                             : TARN_IO;
    return cause ? tarn_fail(err, status, "read %s: %s", path, strerror(cause)) : TARN_OK;
}

tarn_status tarn_aws_read_token(const char *path, tarn_buf *out, tarn_error *err)
{
    tarn_status rc = tarn_aws_read_file(path, out, err);
    while (out->size > 0 && out->data[out->size - 1] <= ' ')
        out->size--;
    return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_MISUSE, "%s", err->message) : rc;
}
