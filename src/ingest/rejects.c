#include "ingest/rejects.h"

#include "base/map.h"
#include "ingest/causes.h"
#include "ingest/dead_letter.h"
#include "table/retry.h"

enum {
    BATCH_BYTES = 8 << 20,
    ROW_BYTES = 256, /* About what a row holds beside the message. */
};

typedef struct stream_rejects {
    uint64_t hash;
    int64_t last_offset; /* The greatest that was recorded when the stream began, or -1. */
    bool has_new_letters;
} stream_rejects;

struct tarn_rejects {
    const tarn_run *run;
    tarn_table_name name;
    tarn_table *table; /* NULL until there is one, or a row for it. */

    tarn_map ends; /* From a stream's hash to the offset after its last recorded letter. */
    /* With their times. Most runs meet no recorded letter again, so those are loaded only for one that may.
     */
    tarn_letter_list recorded;
    bool is_loaded;
    stream_rejects *streams;
    size_t stream_count, stream_capacity;

    tarn_column batch;
    size_t batch_bytes;
    tarn_letter_list pending; /* With their indexes in `locators`, or -1 once they are withdrawn. */
    tarn_locator *locators;
    size_t written, locator_capacity;
    tarn_causes causes;
};

static int64_t end_of(const tarn_rejects *self, uint64_t stream_hash)
{
    size_t end = 0;
    tarn_map_get(&self->ends, tarn_bytes_over(&stream_hash, sizeof stream_hash), &end);
    return (int64_t)end;
}

static tarn_status learn_end(void *context, const tarn_letter_entry *letter, tarn_error *err)
{
    tarn_rejects *self = context;
    tarn_bytes key = tarn_bytes_over(&letter->id.stream_hash, sizeof letter->id.stream_hash);
    return tarn_allocated(letter->id.offset < end_of(self, letter->id.stream_hash) ||
                              tarn_map_put(&self->ends, key, (size_t)letter->id.offset + 1),
                          err);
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
        tarn_letters_scan(self->table, learn_end, self, err) != TARN_OK)
        return tarn_wrap(err, TARN_REJECTS_TABLE);
    return TARN_OK;
}

tarn_status tarn_rejects_open(const tarn_run *run, tarn_rejects **out, tarn_error *err)
{
    tarn_rejects *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    self->run = run;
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
    tarn_letter_list_dispose(&rejects->recorded);
    tarn_map_dispose(&rejects->ends);
    tarn_letter_list_dispose(&rejects->pending);
    tarn_column_dispose(&rejects->batch);
    tarn_causes_dispose(&rejects->causes);
    tarn_free(rejects->streams);
    tarn_free(rejects->locators);
    tarn_free(rejects);
}

/* A partition's letters may all lie before the place where this run starts. */
static int64_t first_offset(const tarn_stream *stream, const tarn_delivery *delivery)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (delivery->messages[i].stream == stream->number)
            return delivery->messages[i].offset;
    return stream->next_offset;
}

static tarn_status meet_stream(tarn_rejects *self, const tarn_stream *stream, const tarn_delivery *delivery,
                               tarn_error *err)
{
    uint64_t hash = tarn_letter_stream_hash(tarn_bytes_of(stream->id), stream->partition);
    int64_t end = end_of(self, hash);
    bool is_stored = end > 0 && end > first_offset(stream, delivery), is_new = false;
    /* A file can come twice in one run, under another name. */
    for (size_t i = 0; i < self->stream_count; i++)
        is_new |= self->streams[i].hash == hash && self->streams[i].has_new_letters;

    if (is_stored && !self->is_loaded && tarn_letters_list(self->table, &self->recorded, err) != TARN_OK)
        return tarn_wrap(err, TARN_REJECTS_TABLE);
    self->is_loaded |= is_stored;
    if (is_stored || is_new)
        tarn_letter_list_sort(&self->recorded);
    self->streams[self->stream_count++] =
        (stream_rejects){hash, tarn_letter_list_floor(&self->recorded, hash, INT64_MAX), false};
    return TARN_OK;
}

tarn_status tarn_rejects_meet_streams(tarn_rejects *rejects, const tarn_delivery *delivery, tarn_error *err)
{
    const tarn_streams *streams = &rejects->run->streams;
    tarn_status rc =
        tarn_allocated(TARN_RESERVE(rejects->streams, rejects->stream_capacity, streams->count), err);
    while (rc == TARN_OK && rejects->stream_count < streams->count)
        rc = meet_stream(rejects, streams->items[rejects->stream_count], delivery, err);
    return rc;
}

bool tarn_rejects_may_hold(const tarn_rejects *rejects, const tarn_message *message)
{
    const stream_rejects *stream = &rejects->streams[message->stream];
    return TARN_UNLIKELY(message->offset <= stream->last_offset) &&
           tarn_letter_list_floor(&rejects->recorded, stream->hash, message->offset) == message->offset;
}

bool tarn_rejects_hold(const tarn_rejects *rejects, const tarn_reject *reject, int64_t since_ms)
{
    tarn_letter_id id = tarn_letter_id_of(rejects->run->streams.items[reject->message->stream], reject);
    const tarn_letter_entry *letter = tarn_letter_list_find(&rejects->recorded, id);
    return letter && letter->number >= since_ms;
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

    rejects->streams[stream->number].has_new_letters = true;
    bool may_come_again = stream->kind == TARN_STREAM_FILE && rejects->run->source_count > 1;
    if (!tarn_causes_add(&rejects->causes, reject->target, reject->reason) ||
        (may_come_again && !tarn_letter_list_add(&rejects->recorded, id, INT64_MAX)) ||
        !tarn_letter_list_add(&rejects->pending, id, (int64_t)(rejects->written + rejects->batch.length)))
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

size_t tarn_rejects_pending_bytes(const tarn_rejects *rejects)
{
    return rejects->pending.count * (sizeof(tarn_letter_entry) + sizeof(tarn_locator));
}

static tarn_status withdraw(void *context, const tarn_letter_entry *theirs, tarn_error *err)
{
    tarn_rejects *self = context;
    tarn_letter_entry *ours = tarn_letter_list_find(&self->pending, theirs->id);
    tarn_status rc = learn_end(self, theirs, err);
    if (rc != TARN_OK || !ours || ours->number < 0)
        return rc;
    tarn_locator row = self->locators[ours->number];
    ours->number = -1;
    return tarn_table_remove(self->table, row, err);
}

tarn_status tarn_rejects_catch_up(tarn_rejects *rejects, tarn_error *err)
{
    bool rows_changed = false;
    tarn_status rc = tarn_table_refresh(rejects->table, &rows_changed, err);
    if (rc == TARN_OK)
        rc = tarn_letters_check(rejects->table, err);
    return rc == TARN_OK && rows_changed ? tarn_letters_scan(rejects->table, withdraw, rejects, err) : rc;
}

void tarn_rejects_sum_up(tarn_rejects *rejects)
{
    tarn_causes_tell(&rejects->causes, "rejected", &rejects->run->warnings);
}

tarn_table *tarn_rejects_table(const tarn_rejects *rejects)
{
    return rejects->table;
}

/* Another copy may be ahead, with letters that an earlier catch-up saw before this run had come to them. */
static bool may_repeat(const tarn_rejects *self)
{
    for (size_t i = 0; i < self->pending.count; i++)
        if (self->pending.items[i].id.offset < end_of(self, self->pending.items[i].id.stream_hash))
            return true;
    return false;
}

tarn_status tarn_rejects_commit(tarn_rejects *rejects, tarn_commit_report *report, tarn_error *err)
{
    tarn_status rc = flush(rejects, err);
    tarn_letter_list_sort(&rejects->pending);
    if (rc == TARN_OK && may_repeat(rejects))
        rc = tarn_letters_scan(rejects->table, withdraw, rejects, err);
    for (int tries = 0; rc == TARN_OK && (rc = tarn_pause_before_try(tries, err)) == TARN_OK; tries++) {
        if ((rc = tarn_table_commit(rejects->table, NULL, report, err)) != TARN_CONFLICT)
            break;
        rc = tarn_rejects_catch_up(rejects, err);
    }
    tarn_letter_list_dispose(&rejects->pending);
    rejects->written = 0;
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "commit " TARN_REJECTS_TABLE);
}
