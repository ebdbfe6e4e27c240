#include "ingest/row_source.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "event/layouts.h"
#include "ingest/row_messages.h"

#define ID_PREFIX "pipe:"

typedef struct row_source {
    tarn_source base;
    tarn_row_feed *feed;
    tarn_stream stream;
    char id[sizeof ID_PREFIX + TARN_UUID_TEXT_SIZE];
    tarn_arena arena;
    tarn_layout layout;
    tarn_row_messages rows;
} row_source;

static bool describe(tarn_arena *arena, const tarn_field *field, tarn_wire *out)
{
    *out = (tarn_wire){.name = tarn_bytes_of(field->name ? field->name : ""),
                       .type = field->type,
                       .spelling = field->type.kind == TARN_BINARY ? TARN_SPELT_BASE64 : TARN_SPELT_PLAINLY,
                       .scale = field->type.scale,
                       .children = tarn_arena_alloc(arena, field->child_count, sizeof *out),
                       .child_count = field->child_count};
    bool ok = out->children;
    for (size_t i = 0; ok && i < field->child_count; i++)
        ok = describe(arena, &field->children[i], &out->children[i]);
    return ok;
}

static tarn_status row_poll(tarn_source *base, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    row_source *self = (row_source *)base;
    tarn_row_messages *rows = &self->rows;
    if (!self->stream.finished && tarn_row_messages_are_spent(rows)) {
        tarn_column_truncate(&rows->batch, rows->next_row = 0);
        if (self->feed->read(self->feed, &rows->batch, err) != TARN_OK)
            return tarn_wrap(err, "row %" PRId64, self->stream.next_offset + (int64_t)rows->batch.length + 1);
        self->stream.finished = rows->batch.length == 0;
    }
    if (!self->stream.finished)
        return tarn_row_messages_deliver(rows, &self->feed->columns, &self->stream, poll, out, err);
    *out = (tarn_delivery){.ended = true};
    return TARN_OK;
}

static void row_locate(tarn_source *base, const tarn_message *message, char *out, size_t size)
{
    (void)base;
    snprintf(out, size, "row %" PRId64, message->offset + 1);
}

static void row_destroy(tarn_source *base)
{
    row_source *self = (row_source *)base;
    tarn_row_messages_dispose(&self->rows);
    tarn_arena_dispose(&self->arena);
    tarn_free(self);
}

tarn_status tarn_row_source_new(tarn_row_feed *feed, tarn_streams *streams, tarn_source **out,
                                tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = row_poll, .locate = row_locate, .destroy = row_destroy};
    row_source *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (row_source){.base.ops = &ops, .feed = feed, .id = ID_PREFIX};
    tarn_random_uuid(self->id + strlen(ID_PREFIX));
    self->stream = (tarn_stream){&self->base,    TARN_STREAM_PIPE,     .name = "rows",
                                 .id = self->id, .partition_count = 1, .layout = &self->layout};
    /* Decoders count their layouts' serials up from 1. */
    self->layout = (tarn_layout){tarn_bytes_of(self->id), UINT64_MAX - streams->count, .is_read = true};
    if (!describe(&self->arena, &feed->columns, &self->layout.row) ||
        !tarn_column_init(&self->rows.batch, &feed->columns) || !tarn_streams_add(streams, &self->stream)) {
        row_destroy(&self->base);
        return tarn_nomem(err);
    }
    *out = &self->base;
    return TARN_OK;
}
