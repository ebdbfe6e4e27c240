/* JSON Lines, to the caller's output or to a file. Only whole lines are passed on. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/runtime.h"
#include "generate/sink.h"

enum {
    BUFFER_BYTES = 64 << 10
};

typedef struct line_sink {
    tarn_gen_sink base;
    const tarn_gen_sink_context *context;
    const char *path;
    FILE *file; /* NULL for the caller's output. */
    tarn_buf lines;
} line_sink;

static tarn_status flush(tarn_gen_sink *sink, bool wait, tarn_error *err)
{
    line_sink *self = (line_sink *)sink;
    tarn_bytes lines = tarn_buf_bytes(&self->lines);
    (void)wait;
    tarn_buf_clear(&self->lines);
    if (lines.size == 0 || sink->closed)
        return TARN_OK;
    if (!self->file)
        sink->closed = !self->context->write(self->context->write_context, lines.data, lines.size);
    else if (fwrite(lines.data, 1, lines.size, self->file) != lines.size || fflush(self->file) != 0)
        return tarn_fail(err, TARN_IO, "cannot write %s: %s", self->path, strerror(errno));
    return TARN_OK;
}

static tarn_status send_line(tarn_gen_sink *sink, tarn_bytes key, tarn_bytes value, tarn_error *err)
{
    line_sink *self = (line_sink *)sink;
    (void)key;
    if (!tarn_buf_reserve(&self->lines, value.size + 1))
        return tarn_nomem(err);
    tarn_buf_add(&self->lines, value);
    tarn_buf_byte(&self->lines, '\n');
    return self->lines.size >= BUFFER_BYTES ? flush(sink, false, err) : TARN_OK;
}

static void destroy(tarn_gen_sink *sink)
{
    line_sink *self = (line_sink *)sink;
    if (self->file)
        fclose(self->file);
    tarn_buf_dispose(&self->lines);
    tarn_free(self);
}

tarn_status tarn_output_sink_open(const tarn_target *target, const tarn_gen_sink_context *context,
                                  tarn_gen_sink **out, tarn_error *err)
{
    static const tarn_gen_sink_ops ops = {send_line, flush, destroy};
    line_sink *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (line_sink){.base.ops = &ops, .context = context, .path = target->address};
    *out = &self->base;
    return TARN_OK;
}

tarn_status tarn_file_sink_open(const tarn_target *target, const tarn_gen_sink_context *context,
                                tarn_gen_sink **out, tarn_error *err)
{
    const char *path = target->address;
    struct stat found;
    tarn_status rc = tarn_output_sink_open(target, context, out, err);
    if (rc != TARN_OK)
        return rc;
    bool is_device = stat(path, &found) == 0 && S_ISCHR(found.st_mode);
    if ((((line_sink *)*out)->file = fopen(path, is_device ? "abe" : "wbxe")))
        return TARN_OK;
    if (errno == EEXIST)
        return tarn_fail(err, TARN_EXISTS, "%s exists; remove it, or redirect the standard output to it",
                         path);
    return tarn_fail(err, TARN_IO, "cannot create %s: %s", path, strerror(errno));
}
