#include "arrow/outlet.h"

#include <errno.h>

#include "arrow/export.h"
#include "base/coroutine.h"
#include "base/runtime.h"

struct tarn_arrow_outlet {
    tarn_arrow_fill_fn fill;
    void *context;
    tarn_coroutine *coroutine;
    tarn_field columns;
    struct ArrowArray *wanted; /* Where the next batch goes. NULL once the stream is released. */
    tarn_status status;        /* Of `fill`, once it has returned. */
    tarn_error error;
};

static void run_fill(void *context)
{
    tarn_arrow_outlet *self = context;
    self->status = self->fill(self->context, self, &self->error);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    tarn_arrow_outlet *self = stream->private_data;
    if (tarn_arrow_export_field(&self->columns, out))
        return 0;
    (void)tarn_nomem(&self->error);
    return ENOMEM;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    tarn_arrow_outlet *self = stream->private_data;
    *out = (struct ArrowArray){0};
    self->wanted = out;
    tarn_coroutine_resume(self->coroutine);
    self->wanted = NULL;
    switch (self->status) {
    case TARN_OK:
        return 0;
    case TARN_NOMEM:
        return ENOMEM;
    case TARN_INVALID:
    case TARN_MISUSE:
        return EINVAL;
    default:
        return EIO;
    }
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return ((tarn_arrow_outlet *)stream->private_data)->error.message;
}

static void release(struct ArrowArrayStream *stream)
{
    tarn_arrow_outlet *self = stream->private_data;
    tarn_coroutine_free(self->coroutine);
    tarn_field_dispose(&self->columns);
    tarn_free(self);
    stream->release = NULL;
}

tarn_status tarn_arrow_start(tarn_arrow_fill_fn fill, void *context, struct ArrowArrayStream *out,
                             tarn_error *err)
{
    tarn_arrow_outlet *self = tarn_alloc(1, sizeof *self);
    *out = (struct ArrowArrayStream){0};
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_arrow_outlet){fill, context, .columns = TARN_EMPTY_SCHEMA.root};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    tarn_status rc = tarn_coroutine_new(run_fill, self, &self->coroutine, err);
    if (rc == TARN_OK && !tarn_coroutine_resume(self->coroutine) && (rc = self->status) != TARN_OK)
        *err = self->error;
    if (rc != TARN_OK)
        release(out);
    return rc;
}

static tarn_status await_demand(tarn_arrow_outlet *self, tarn_error *err)
{
    tarn_coroutine_yield(self->coroutine);
    return self->wanted ? TARN_OK : tarn_fail(err, TARN_INVALID, "the stream was released");
}

tarn_status tarn_arrow_begin(tarn_arrow_outlet *outlet, const tarn_field *columns, tarn_error *err)
{
    return tarn_field_copy(columns, &outlet->columns) ? await_demand(outlet, err) : tarn_nomem(err);
}

tarn_status tarn_arrow_put(tarn_arrow_outlet *outlet, const tarn_column *const *sources, tarn_slice rows,
                           tarn_error *err)
{
    tarn_column batch;
    if (rows.count == 0)
        return TARN_OK;
    TARN_ASSERT(outlet->wanted);
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, &outlet->columns), err);
    for (size_t i = 0; rc == TARN_OK && i < batch.child_count; i++) {
        rows.batch = sources[i];
        rc = tarn_column_gather(&batch.children[i], rows, err);
    }
    batch.length = rows.count;
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_arrow_export_column(&batch, outlet->wanted), err);
    tarn_column_dispose(&batch);
    return rc == TARN_OK ? await_demand(outlet, err) : rc;
}
