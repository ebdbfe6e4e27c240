#include "source/open.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/file.h"
#include "source/kafka.h"
#include "source/kafka_url.h"
#include "source/pipe.h"

tarn_status tarn_source_open(const char *from, const tarn_source_options *options, tarn_source **out,
                             tarn_error *err)
{
    struct stat about;

    *out = NULL;
    if (tarn_is_kafka_url(from))
        return tarn_kafka_source_new(from, options, out, err);
    if (strcmp(from, "-") == 0 || strcmp(from, "/dev/stdin") == 0)
        return tarn_pipe_source_new(NULL, options, out, err);
    if (stat(from, &about) != 0 || access(from, R_OK) != 0) {
        int cause = errno;
        if (strstr(from, "://"))
            return tarn_fail(err, TARN_MISUSE,
                             "cannot read from %.*s://; give a file, - or kafka://host:port/topic",
                             (int)(strstr(from, "://") - from), from);
        bool has_port = fnmatch("*:[0-9]*", from, 0) == 0;
        return tarn_fail(err, cause == ENOENT ? TARN_NOT_FOUND : TARN_IO, "open %s: %s%s", from,
                         strerror(cause), has_port ? "; a topic is kafka://host:port/topic" : "");
    }
    if (S_ISREG(about.st_mode))
        return tarn_file_source_new(from, options, out, err);
    return tarn_pipe_source_new(from, options, out, err);
}
