/* A file for each message, numbered in order. Numbers that earlier runs took are passed over. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/runtime.h"
#include "generate/sink.h"

typedef struct folder_sink {
    tarn_gen_sink base;
    const tarn_target *target;
    int64_t number;
    tarn_buf path;
} folder_sink;

static tarn_status send_file(tarn_gen_sink *sink, tarn_bytes key, tarn_bytes value, tarn_error *err)
{
    folder_sink *self = (folder_sink *)sink;
    const tarn_target *target = self->target;
    const char *path;
    FILE *file;
    (void)key;
    do {
        tarn_buf_clear(&self->path);
        tarn_buf_printf(&self->path, "%s/%s%010" PRId64 "%s", target->address, target->prefix, self->number++,
                        target->extension);
        path = tarn_buf_string(&self->path);
        if (self->path.failed)
            return tarn_nomem(err);
    } while (!(file = fopen(path, "wbxe")) && errno == EEXIST);
    if (!file)
        return tarn_fail(err, TARN_IO, "cannot create %s: %s", path, strerror(errno));
    bool written = fwrite(value.data, 1, value.size, file) == value.size;
    if (fclose(file) != 0 || !written)
        return tarn_fail(err, TARN_IO, "cannot write %s: %s", path, strerror(errno));
    return TARN_OK;
}

static void destroy(tarn_gen_sink *sink)
{
    tarn_buf_dispose(&((folder_sink *)sink)->path);
    tarn_free(sink);
}

static tarn_status make_folders(const char *folder, tarn_error *err)
{
    char *path = tarn_sprintf("%s/", folder);
    if (!path)
        return tarn_nomem(err);
    tarn_status rc = TARN_OK;
    for (char *slash = path; rc == TARN_OK && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            rc = tarn_fail(err, TARN_IO, "cannot create %s: %s", path, strerror(errno));
        *slash = '/';
    }
    tarn_free(path);
    return rc;
}

tarn_status tarn_folder_sink_open(const tarn_target *target, const tarn_gen_sink_context *context,
                                  tarn_gen_sink **out, tarn_error *err)
{
    static const tarn_gen_sink_ops ops = {.send = send_file, .destroy = destroy};
    folder_sink *self = tarn_alloc(1, sizeof *self);
    (void)context;
    if (!self)
        return tarn_nomem(err);
    *self = (folder_sink){.base.ops = &ops, .target = target};
    *out = &self->base;
    return make_folders(target->address, err);
}
