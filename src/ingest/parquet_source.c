/* Such a file never grows, so its id is the hash of all of it. */
#include "ingest/parquet_source.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/runtime.h"
#include "event/layouts.h"
#include "ingest/row_messages.h"
#include "parquet/convert.h"
#include "parquet/copy.h"
#include "source/fingerprint.h"

typedef struct parquet_source {
    tarn_source base;
    tarn_storage *storage;
    const char *path;
    tarn_streams *streams;
    tarn_stream stream;
    char id[48], *name;
    tarn_arena arena;
    tarn_layout layout;
    tarn_parquet_reader *reader;
    tarn_row_messages rows;
} parquet_source;

bool tarn_is_parquet_file(const char *path)
{
    char magic[4];
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    bool is = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "PAR1", sizeof magic) == 0;
    fclose(file);
    return is;
}

static tarn_status identify(parquet_source *self, tarn_reader *file, tarn_error *err)
{
    tarn_fingerprint chain = {0};
    tarn_range range = {.into = tarn_alloc(TARN_FINGERPRINT_BLOCK_BYTES, 1)};
    tarn_status rc = tarn_allocated(range.into, err);
    for (; rc == TARN_OK && range.offset < file->size; range.offset += range.size) {
        range.size = TARN_MIN(file->size - range.offset, TARN_FINGERPRINT_BLOCK_BYTES);
        if ((rc = tarn_reader_read(file, &range, 1, err)) == TARN_OK)
            rc = tarn_fingerprint_add(&chain, chain.count,
                                      tarn_fingerprint_digest(tarn_bytes_over(range.into, range.size)), err);
    }
    tarn_uint128 hash = tarn_fingerprint_at(&chain, chain.count, tarn_bytes_of(""));
    snprintf(self->id, sizeof self->id, "parquet:%016" PRIx64 "%016" PRIx64, (uint64_t)(hash >> 64),
             (uint64_t)hash);
    tarn_fingerprint_dispose(&chain);
    tarn_free(range.into);
    return rc;
}

static bool describe(tarn_arena *arena, const tarn_pq_node *node, tarn_wire *out)
{
    const tarn_field *field = node->field;
    tarn_bytes name = tarn_bytes_of(field->name ? field->name : "");
    bool is_binary = field->type.kind == TARN_BINARY || field->type.kind == TARN_FIXED;
    *out = (tarn_wire){.name = tarn_bytes_over(tarn_arena_copy(arena, name), name.size),
                       .type = field->type,
                       .spelling = is_binary ? TARN_SPELT_BASE64 : TARN_SPELT_PLAINLY,
                       .scale = field->type.scale,
                       .children = tarn_arena_alloc(arena, field->child_count, sizeof *out),
                       .child_count = field->child_count};
    bool ok = out->name.data && out->children;
    if (field->type.kind == TARN_FIXED)
        out->type = tarn_type_of(TARN_BINARY);
    if (is_binary && tarn_pq_is_wide_decimal(&node->form)) {
        tarn_wire_set_decimal(out, node->form.annotation.precision, node->form.annotation.scale);
        out->spelling = TARN_SPELT_UNSCALED;
    }
    for (size_t i = 0; ok && i < field->child_count; i++)
        ok = describe(arena, &node->children[i], &out->children[i]);
    if (ok && field->type.kind == TARN_MAP)
        out->children[0] = (tarn_wire){out->children[0].name, .type = tarn_type_of(TARN_STRING)};
    return ok;
}

static tarn_status open_file(parquet_source *self, tarn_error *err)
{
    tarn_reader *file = NULL;
    tarn_status rc = tarn_storage_open(self->storage, self->path, &file, err);
    if (rc != TARN_OK || (rc = identify(self, file, err)) != TARN_OK) {
        tarn_reader_close(file);
        return rc;
    }
    if ((rc = tarn_parquet_reader_over(file, self->path, &self->reader, err)) != TARN_OK)
        return rc;
    self->name = tarn_stream_name_of(self->path);
    self->stream = (tarn_stream){&self->base,    TARN_STREAM_FILE,     .name = self->name,
                                 .id = self->id, .partition_count = 1, .layout = &self->layout};
    /* Decoders count their layouts' serials up from 1. */
    self->layout = (tarn_layout){tarn_bytes_of(self->id), UINT64_MAX - self->streams->count, .is_read = true};
    bool ok = describe(&self->arena, &tarn_pq_original_of(self->reader).footer->tree.root, &self->layout.row);
    /* The layout keeps their types, so a value with leftover nanoseconds does not fit. */
    tarn_parquet_spell_nanoseconds(self->reader);
    return tarn_allocated(ok && self->name &&
                              tarn_column_init(&self->rows.batch, tarn_parquet_schema(self->reader)) &&
                              tarn_streams_add(self->streams, &self->stream),
                          err);
}

static void release(parquet_source *self)
{
    tarn_parquet_reader_free(self->reader);
    self->reader = NULL;
    tarn_row_messages_dispose(&self->rows);
}

static tarn_status parquet_poll(tarn_source *base, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    parquet_source *self = (parquet_source *)base;
    tarn_status rc = self->stream.id ? TARN_OK : open_file(self, err);
    if (rc == TARN_OK && !self->stream.finished && tarn_row_messages_are_spent(&self->rows)) {
        self->rows.next_row = 0;
        rc = tarn_parquet_read(self->reader, &self->rows.batch, err);
        self->stream.finished = rc == TARN_OK && self->rows.batch.length == 0;
    }
    if (rc != TARN_OK)
        return rc;
    if (!self->stream.finished)
        return tarn_row_messages_deliver(&self->rows, tarn_parquet_schema(self->reader), &self->stream, poll,
                                         out, err);
    release(self);
    *out = (tarn_delivery){.ended = true};
    return TARN_OK;
}

static tarn_status parquet_contains(tarn_source *base, const tarn_stream *stream,
                                    const tarn_position *position, bool *out, tarn_error *err)
{
    (void)base, (void)stream, (void)position, (void)err;
    *out = true;
    return TARN_OK;
}

static void parquet_locate(tarn_source *base, const tarn_message *message, char *out, size_t size)
{
    snprintf(out, size, "%s row %" PRId64, ((parquet_source *)base)->stream.name, message->offset + 1);
}

static void parquet_destroy(tarn_source *base)
{
    parquet_source *self = (parquet_source *)base;
    release(self);
    tarn_free(self->name);
    tarn_arena_dispose(&self->arena);
    tarn_free(self);
}

tarn_status tarn_parquet_source_new(tarn_storage *storage, const char *path, tarn_streams *streams,
                                    tarn_source **out, tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = parquet_poll,
                                        .contains = parquet_contains,
                                        .locate = parquet_locate,
                                        .destroy = parquet_destroy};
    parquet_source *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (parquet_source){.base.ops = &ops, .storage = storage, .path = path, .streams = streams};
    *out = &self->base;
    return TARN_OK;
}
