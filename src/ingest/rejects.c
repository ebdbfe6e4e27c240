#include "ingest/rejects.h"

#include "base/hash.h"
#include "base/map.h"
#include "ingest/dead_letter.h"
#include "ingest/retry.h"

enum {
    BATCH_BYTES = 8 << 20,
    ROW_BYTES = 256, /* About what a row holds beside the message. */
};

/* The start of a tarn_letter_id, which names the message. */
#define MESSAGE_ID_BYTES offsetof(tarn_letter_id, row)

typedef struct stream_rejects {
    uint64_t source_hash;
    int32_t partition;
    int64_t end; /* Past the greatest offset that was recorded when the stream began. */
} stream_rejects;

struct tarn_rejects {
    const tarn_run *run;
    const tarn_positions *start;
    tarn_table_name name;
    tarn_table *table; /* NULL until there is one, or a row for it. */

    tarn_map recorded; /* The letters that may come again, and their messages. */
    tarn_map ends;     /* From a source and a partition to the offset after its last recorded letter. */
    stream_rejects *streams;
    size_t stream_count, stream_capacity;

    tarn_column batch;
    size_t batch_bytes;
    tarn_map pending; /* From a letter's id to its index in `locators`. */
    tarn_locator *locators;
    size_t written, locator_capacity;
};

static tarn_letter_id stream_id(uint64_t source_hash, int32_t partition)
{
    return (tarn_letter_id){.source_hash = source_hash, .partition = partition};
}

static bool remember(tarn_rejects *self, const tarn_letter_id *id)
{
    tarn_letter_id stream = stream_id(id->source_hash, id->partition);
    tarn_bytes stream_key = tarn_bytes_over(&stream, MESSAGE_ID_BYTES);
    size_t end = 0;
    tarn_map_get(&self->ends, stream_key, &end);
    return tarn_map_put(&self->ends, stream_key, TARN_MAX(end, (size_t)id->offset + 1)) &&
           tarn_map_put(&self->recorded, tarn_bytes_over(id, MESSAGE_ID_BYTES), 0) &&
           tarn_map_put(&self->recorded, tarn_bytes_over(id, sizeof *id), 0);
}

static tarn_status learn(void *context, const char *source_id, const tarn_letter_id *id, tarn_error *err)
{
    tarn_rejects *self = context;
    const tarn_position *start = tarn_positions_find(self->start, source_id, id->partition);
    return tarn_allocated((start && id->offset < start->offset) || remember(self, id), err);
}

static tarn_status load(tarn_rejects *self, tarn_error *err)
{
    tarn_status rc =
        tarn_format_open(self->run->warehouse->format, &self->name, TARN_MODE_DEFAULT, &self->table, err);
    if (rc == TARN_NOT_FOUND) {
        self->table = NULL;
        return TARN_OK;
    }
    if (rc != TARN_OK)
        return rc;
    if (tarn_letters_check(self->table, err) != TARN_OK ||
        tarn_letters_scan(self->table, learn, self, err) != TARN_OK)
        return tarn_wrap(err, TARN_REJECTS_TABLE);
    return TARN_OK;
}

tarn_status tarn_rejects_open(const tarn_run *run, const tarn_positions *start, tarn_rejects **out,
                              tarn_error *err)
{
    tarn_rejects *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->run = run;
    self->start = start;
    tarn_status rc = tarn_table_name_parse(TARN_REJECTS_TABLE, &self->name, err);
    if (rc == TARN_OK)
        rc = tarn_column_init(&self->batch, &tarn_letter_schema.root) ? load(self, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_rejects_free(self);
    return rc;
}

void tarn_rejects_free(tarn_rejects *rejects)
{
    if (!rejects)
        return;
    tarn_table_free(rejects->table);
    tarn_map_dispose(&rejects->recorded);
    tarn_map_dispose(&rejects->ends);
    tarn_map_dispose(&rejects->pending);
    tarn_column_dispose(&rejects->batch);
    tarn_free(rejects->streams);
    tarn_free(rejects->locators);
    tarn_free(rejects);
}

bool tarn_rejects_meet_streams(tarn_rejects *rejects)
{
    const tarn_streams *streams = &rejects->run->streams;
    if (!TARN_RESERVE(rejects->streams, rejects->stream_capacity, streams->count))
        return false;
    for (; rejects->stream_count < streams->count; rejects->stream_count++) {
        const tarn_stream *stream = streams->items[rejects->stream_count];
        tarn_letter_id id = stream_id(tarn_hash(tarn_bytes_of(stream->id)), stream->partition);
        size_t end = 0;
        tarn_map_get(&rejects->ends, tarn_bytes_over(&id, MESSAGE_ID_BYTES), &end);
        rejects->streams[rejects->stream_count] =
            (stream_rejects){id.source_hash, id.partition, (int64_t)end};
    }
    return true;
}

bool tarn_rejects_may_hold(const tarn_rejects *rejects, const tarn_message *message)
{
    const stream_rejects *stream = &rejects->streams[message->stream];
    if (TARN_LIKELY(message->offset >= stream->end))
        return false;
    tarn_letter_id id = {stream->source_hash, message->offset, stream->partition, 0, 0, 0};
    size_t unused;
    return tarn_map_get(&rejects->recorded, tarn_bytes_over(&id, MESSAGE_ID_BYTES), &unused);
}

bool tarn_rejects_hold(const tarn_rejects *rejects, const tarn_reject *reject)
{
    tarn_letter_id id = tarn_letter_id_of(rejects->run->streams.items[reject->message->stream], reject);
    size_t unused;
    return tarn_map_get(&rejects->recorded, tarn_bytes_over(&id, sizeof id), &unused);
}

static tarn_status flush(tarn_rejects *self, tarn_error *err)
{
    tarn_slice rows = tarn_slice_all(&self->batch);
    if (rows.count == 0)
        return TARN_OK;
    tarn_status rc =
        tarn_allocated(TARN_RESERVE(self->locators, self->locator_capacity, self->written + rows.count), err);
    if (rc == TARN_OK && !self->table)
        rc = tarn_format_create(self->run->warehouse->format, &self->name,
                                &(tarn_table_definition){&tarn_letter_schema, &(tarn_partition_spec){0}},
                                TARN_MODE_DEFAULT, &self->table, err);
    if (rc == TARN_OK)
        rc = tarn_table_write(self->table, &rows, 1, self->locators + self->written, err);
    self->written += rows.count;
    self->batch_bytes = 0;
    tarn_column_truncate(&self->batch, 0);
    return rc;
}

tarn_status tarn_rejects_add(tarn_rejects *rejects, const tarn_reject *reject, tarn_error *err)
{
    const tarn_stream *stream = rejects->run->streams.items[reject->message->stream];
    tarn_letter_id id = tarn_letter_id_of(stream, reject);

    /* Only a file can come twice in one run, under another name. */
    if ((stream->kind == TARN_STREAM_FILE && !remember(rejects, &id)) ||
        !tarn_map_put(&rejects->pending, tarn_bytes_over(&id, sizeof id),
                      rejects->written + rejects->batch.length))
        return tarn_nomem(err);
    tarn_status rc = tarn_letter_append(&rejects->batch, stream, reject, err);
    rejects->batch_bytes += ROW_BYTES + reject->message->key.size + reject->message->value.size;
    if (rc == TARN_OK && rejects->batch_bytes > BATCH_BYTES)
        rc = flush(rejects, err);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, TARN_REJECTS_TABLE);
}

bool tarn_rejects_pending(const tarn_rejects *rejects)
{
    return rejects->pending.count > 0;
}

static tarn_status withdraw(void *context, const char *source_id, const tarn_letter_id *id, tarn_error *err)
{
    tarn_rejects *self = context;
    tarn_bytes key = tarn_bytes_over(id, sizeof *id);
    size_t index = SIZE_MAX;
    (void)source_id;
    if (!tarn_map_get(&self->pending, key, &index) || index == SIZE_MAX)
        return TARN_OK;
    if (!tarn_map_put(&self->pending, key, SIZE_MAX))
        return tarn_nomem(err);
    return tarn_table_remove(self->table, self->locators[index], err);
}

static tarn_status catch_up(tarn_rejects *self, tarn_error *err)
{
    bool rows_changed = false;
    tarn_status rc = tarn_table_refresh(self->table, &rows_changed, err);
    if (rc == TARN_OK)
        rc = tarn_letters_check(self->table, err);
    return rc == TARN_OK && rows_changed ? tarn_letters_scan(self->table, withdraw, self, err) : rc;
}

tarn_status tarn_rejects_commit(tarn_rejects *rejects, tarn_commit_report *report, tarn_error *err)
{
    tarn_status rc = flush(rejects, err);
    for (int tries = 0; rc == TARN_OK && (rc = tarn_pause_before_try(tries, err)) == TARN_OK; tries++) {
        if ((rc = tarn_table_commit(rejects->table, NULL, report, err)) != TARN_CONFLICT)
            break;
        rc = catch_up(rejects, err);
    }
    tarn_map_dispose(&rejects->pending);
    rejects->written = 0;
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "commit " TARN_REJECTS_TABLE);
}
