#include "audit/rehearsal.h"

#include <stddef.h>

#include "audit/stage.h"
#include "base/budget.h"
#include "ingest/dead_letter.h"
#include "ingest/receipt.h"

enum {
    POLL_MS = 50,
    PATIENCE_MS = 60000,
};

static tarn_rehearsal *owner_of(tarn_format *format)
{
    return (tarn_rehearsal *)(void *)((char *)format - offsetof(tarn_rehearsal, format));
}

static tarn_status load_letters(tarn_rehearsal *self, tarn_error *err)
{
    tarn_table_name name;
    bool has_changed = !self->letter_table;
    tarn_status rc = tarn_table_name_parse(TARN_REJECTS_TABLE, &name, err);
    if (rc == TARN_OK)
        rc = self->letter_table ? tarn_table_refresh(self->letter_table, &has_changed, err)
                                : tarn_format_open(self->warehouse->format, &name, TARN_MODE_DEFAULT,
                                                   &self->letter_table, err);
    if (rc == TARN_NOT_FOUND || (rc == TARN_OK && !has_changed))
        return TARN_OK;
    tarn_letter_list_dispose(&self->letters);
    if (rc == TARN_OK)
        rc = tarn_letters_check(self->letter_table, err);
    if (rc == TARN_OK)
        rc = tarn_letters_list(self->letter_table, &self->letters, err);
    tarn_letter_list_sort(&self->letters);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, TARN_REJECTS_TABLE);
}

static tarn_status load_twin(tarn_rehearsal *self, tarn_twin *twin, const tarn_table_name *name,
                             tarn_error *err)
{
    tarn_status rc = tarn_stub_load(&twin->stub, self->warehouse, name->text, err);
    if (rc == TARN_OK)
        rc = tarn_format_open(self->warehouse->format, name, TARN_MODE_DEFAULT, &twin->table, err);
    if (rc == TARN_NOT_FOUND) {
        twin->table = NULL;
        TARN_SWAP(tarn_positions, twin->state.positions, twin->stub.positions);
        rc = TARN_OK;
    } else if (rc == TARN_OK && (rc = tarn_state_load(twin->table, &twin->state, err)) == TARN_OK) {
        rc = tarn_allocated(tarn_schema_copy(&twin->table->schema, &twin->schema) &&
                                tarn_state_restore_fields(&twin->state, &twin->schema.root),
                            err);
        if (rc == TARN_OK)
            rc = tarn_receipt_load(twin->table, &twin->state.positions, &twin->replayed, err);
    }
    if (rc == TARN_OK)
        rc = tarn_allocated((twin->is_met = tarn_alloc(twin->state.positions.count, sizeof(bool))) &&
                                tarn_rehearsal_reach(self, &twin->state.positions),
                            err);
    /* Letters commit first, so these include all that the table has passed. */
    return rc == TARN_OK ? load_letters(self, err) : rc;
}

static tarn_status stage_open(tarn_format *format, const tarn_table_name *name, tarn_write_mode mode,
                              tarn_table **out, tarn_error *err)
{
    tarn_rehearsal *self = owner_of(format);
    tarn_twin *twin = NULL;
    (void)mode;
    if (strcmp(name->text, TARN_REJECTS_TABLE) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "there is no such table");
    if (!TARN_RESERVE(self->twins, self->twin_capacity, self->twin_count + 1) ||
        !(twin = tarn_alloc(1, sizeof *twin)))
        return tarn_nomem(err);
    *twin = (tarn_twin){.number = self->twin_count, .schema = TARN_EMPTY_SCHEMA};
    self->twins[self->twin_count++] = twin;
    if (load_twin(self, twin, name, err) != TARN_OK)
        return tarn_wrap(err, "%s", name->text);
    if (!twin->table)
        return tarn_fail(err, TARN_NOT_FOUND, "there is no such table");
    return tarn_stage_table_new(&(tarn_table_definition){&twin->schema, &twin->table->spec}, twin->table, out,
                                err);
}

static tarn_status stage_create(tarn_format *format, const tarn_table_name *name,
                                const tarn_table_definition *definition, tarn_write_mode mode,
                                tarn_table **out, tarn_error *err)
{
    (void)format, (void)name, (void)mode;
    return tarn_stage_table_new(definition, NULL, out, err);
}

/* Only a stream whose statements rename columns needs to build its tables up again. Any other starts with the
 * stored columns, as an ingest would that came upon the table. */
static tarn_status pair(const tarn_rehearsal *self, tarn_twin *twin, tarn_sink *sink, tarn_error *err)
{
    twin->sink = sink;
    sink->tap_data = twin;
    twin->is_seeded = twin->table && (!self->retraces || self->settings.dialect == TARN_PLAIN_JSON ||
                                      sink->rules.schema_policy != TARN_SCHEMA_FOLLOWS);
    if (twin->is_seeded) {
        tarn_history stored = {0};
        bool ok = tarn_history_init(&stored, twin->state.history) &&
                  tarn_rules_recall_renames(&sink->rules, twin->state.renames);
        TARN_SWAP(json_t *, stored.former, sink->history.former);
        TARN_SWAP(json_t *, stored.dropped, sink->history.dropped);
        tarn_history_dispose(&stored);
        if (ok && !self->retraces && json_is_object(twin->state.feeding))
            ok = (sink->heirs.feeding = json_copy(twin->state.feeding)) != NULL;
        return ok ? tarn_sink_copy_schema(sink, &twin->state, err) : tarn_nomem(err);
    }
    tarn_table_free(sink->table);
    sink->table = NULL;
    tarn_schema_dispose(&sink->shape.schema);
    sink->shape.schema = TARN_EMPTY_SCHEMA;
    return TARN_OK;
}

static tarn_status meet_sink(tarn_tap *tap, tarn_sink *sink, tarn_error *err)
{
    tarn_rehearsal *self = (tarn_rehearsal *)tap;
    tarn_twin *twin = self->twins[self->twin_count - 1];
    tarn_status rc = pair(self, twin, sink, err);
    return rc == TARN_OK ? self->welcome(self, twin, err) : rc;
}

static int64_t marked_offset(const tarn_rehearsal *self, const tarn_stream *stream)
{
    const tarn_position *mark = tarn_positions_find(&self->mark.start, stream->id, stream->partition);
    return mark ? mark->offset : 0;
}

static tarn_status find_limit(tarn_tap *tap, tarn_sink *sink, uint32_t number, tarn_error *err)
{
    const tarn_rehearsal *self = (tarn_rehearsal *)tap;
    tarn_twin *twin = tarn_twin_of(sink);
    const tarn_stream *stream = self->run.streams.items[number];
    const tarn_positions *stored = &twin->state.positions;
    if (!TARN_RESERVE(twin->extents, twin->extent_capacity, (size_t)number + 1))
        return tarn_nomem(err);
    tarn_extent *extent = &twin->extents[number];
    *extent = (tarn_extent){marked_offset(self, stream), twin->turn_count, 0};
    for (size_t i = 0; i < stored->count; i++) {
        bool is_contained = false;
        tarn_status rc = tarn_stream_contains(stream, &stored->items[i], &is_contained, err);
        if (rc != TARN_OK)
            return rc;
        twin->is_met[i] |= is_contained;
        if (is_contained)
            extent->limit = TARN_MAX(extent->limit, stored->items[i].offset);
        if (!is_contained || stream->kind != TARN_STREAM_FILE)
            continue;
        if (!TARN_RESERVE(twin->turns, twin->turn_capacity, twin->turn_count + 1))
            return tarn_nomem(err);
        twin->turns[twin->turn_count++] = i;
        extent->turn_count++;
    }
    return TARN_OK;
}

tarn_status tarn_rehearsal_init(tarn_rehearsal *self, tarn_error *err)
{
    static const tarn_format_ops ops = {.open = stage_open, .create = stage_create};
    const tarn_warehouse *warehouse = self->warehouse;

    self->settings.until_end = false; /* A table may be ahead of where its topic ended a moment ago. */
    self->tap.open = meet_sink;
    self->tap.meet = find_limit;
    self->format = (tarn_format){&ops, warehouse->format->name};
    self->stage = *warehouse;
    self->stage.storage = tarn_stage_storage();
    self->stage.format = &self->format;
    self->run = (tarn_run){.warehouse = &self->stage,
                           .settings = &self->settings,
                           .keys = &self->keys,
                           .batch_wall_us = tarn_wall_clock_now_us(),
                           .mark = &self->mark.start,
                           .tap = &self->tap};
    self->router.run = &self->run;
    tarn_key_store_init(&self->keys, tarn_share_bytes(TARN_SHARE_KEYS));
    /* The mark comes first, so that it is not ahead of any twin. */
    tarn_status rc =
        tarn_mark_load(&self->mark, warehouse->storage, warehouse->uri, self->settings.group, err);
    if (rc == TARN_OK && self->settings.source_timezone)
        rc = tarn_zone_load(&self->run.zone, self->settings.source_timezone, err);
    return rc == TARN_OK ? load_letters(self, err) : rc;
}

tarn_status tarn_rehearsal_open(tarn_rehearsal *self, const tarn_positions *start, tarn_error *err)
{
    /* Parquet files and Spark's checkpoint are read through the real storage. */
    self->run.warehouse = self->warehouse;
    tarn_status rc = tarn_feed_open(&self->feed, &self->run, start, err);
    self->run.warehouse = &self->stage;
    if (rc == TARN_OK)
        rc = tarn_rejects_open(&self->run, &self->rejects, err);
    if (rc == TARN_OK && !(self->intake = tarn_intake_new(&self->router, self->rejects, &self->totals)))
        rc = tarn_nomem(err);
    self->progressed_ms = tarn_monotonic_ms();
    return rc;
}

static void free_twin(tarn_twin *twin)
{
    tarn_table_free(twin->table);
    tarn_schema_dispose(&twin->schema);
    tarn_state_dispose(&twin->state);
    tarn_stub_dispose(&twin->stub);
    tarn_letter_list_dispose(&twin->replayed);
    tarn_free(twin->is_met);
    tarn_free(twin->extents);
    tarn_free(twin->turns);
    tarn_free(twin);
}

void tarn_rehearsal_dispose(tarn_rehearsal *self)
{
    tarn_intake_free(self->intake);
    tarn_router_dispose(&self->router);
    tarn_rejects_free(self->rejects);
    tarn_feed_dispose(&self->feed);
    for (size_t i = 0; i < self->twin_count; i++)
        free_twin(self->twins[i]);
    tarn_free(self->twins);
    tarn_free(self->goals);
    tarn_table_free(self->letter_table);
    tarn_letter_list_dispose(&self->letters);
    tarn_mark_dispose(&self->mark);
    tarn_streams_dispose(&self->run.streams);
    tarn_zone_dispose(&self->run.zone);
    if (self->run.keys)
        tarn_key_store_dispose(&self->keys);
}

bool tarn_rehearsal_reach(tarn_rehearsal *self, const tarn_positions *positions)
{
    if (!TARN_RESERVE(self->goals, self->goal_capacity, self->run.streams.count + 1))
        return false;
    for (const tarn_position *at = positions->items; at && at < positions->items + positions->count; at++) {
        const tarn_stream *stream = tarn_streams_find(&self->run.streams, at->source_id, at->partition);
        if (stream && stream->kind == TARN_STREAM_PARTITION)
            self->goals[stream->number] = TARN_MAX(self->goals[stream->number], at->offset);
    }
    self->progressed_ms = tarn_monotonic_ms();
    return true;
}

static const tarn_stream *find_unfinished(const tarn_rehearsal *self)
{
    for (size_t i = 0; i < self->run.streams.count; i++) {
        const tarn_stream *stream = self->run.streams.items[i];
        int64_t goal = TARN_MAX(stream->first_end, i < self->goal_capacity ? self->goals[i] : 0);
        if (stream->kind == TARN_STREAM_PARTITION && stream->next_offset < goal)
            return stream;
    }
    return NULL;
}

tarn_status tarn_rehearsal_poll(tarn_rehearsal *self, size_t most, tarn_delivery *out, tarn_error *err)
{
    const tarn_stream *unfinished = find_unfinished(self);
    const tarn_poll poll = {most, tarn_intake_delivery_bytes(), .timeout_ms = POLL_MS};
    *out = (tarn_delivery){.ended = !unfinished && self->feed.current == self->feed.count};
    if (out->ended)
        return TARN_OK;
    tarn_status rc = tarn_feed_poll(&self->feed, poll, out, err);
    out->ended = false; /* Taking these messages may yet raise a goal. */
    if (out->count > 0)
        self->progressed_ms = 0;
    else if (self->progressed_ms == 0)
        self->progressed_ms = tarn_monotonic_ms();
    else if (rc == TARN_OK && unfinished && tarn_monotonic_ms() - self->progressed_ms > PATIENCE_MS)
        return tarn_fail(err, TARN_IO, "%s[%d]: no message has come for %d seconds, though more are there",
                         unfinished->name, unfinished->partition, PATIENCE_MS / 1000);
    return rc;
}

tarn_status tarn_rehearsal_truncate(tarn_rehearsal *self, const tarn_barrier *barrier, tarn_chunk *chunk,
                                    bool *is_applied, tarn_error *err)
{
    tarn_truncate_policy policy = self->settings.on_truncate;
    self->settings.on_truncate = policy == TARN_TRUNCATE_SKIP ? policy : TARN_TRUNCATE_APPLY;
    barrier->sink->was_truncated = false;
    tarn_status rc = tarn_barrier_lift(barrier, &self->router, chunk, err);
    *is_applied = barrier->sink->was_truncated || (!barrier->sink->table && policy != TARN_TRUNCATE_SKIP);
    return rc;
}

void tarn_rehearsal_pass(const tarn_chunk_output *output)
{
    const uint32_t *streams = (const void *)output->changes.streams.data;
    for (size_t i = 0; i < output->changes.streams.size / sizeof *streams; i++)
        tarn_sink_advance(output->sink, streams[i]);
}

static const tarn_letter_entry *find_letter(const tarn_rehearsal *self, const tarn_letter_list *list,
                                            const tarn_sink *sink, const tarn_message *message, size_t row)
{
    return tarn_letter_list_find_row(list, self->run.streams.items[message->stream],
                                     &(tarn_reject){message, row, sink ? sink->name.text : "", NULL});
}

static bool is_replayed(const tarn_rehearsal *self, const tarn_sink *sink, const tarn_message *message,
                        size_t row)
{
    return sink && find_letter(self, &tarn_twin_of(sink)->replayed, sink, message, row);
}

bool tarn_rehearsal_is_rejected(const tarn_rehearsal *self, const tarn_sink *sink,
                                const tarn_message *message, size_t row)
{
    if (self->letters.count == 0)
        return false;
    const tarn_letter_entry *letter = find_letter(self, &self->letters, sink, message, row);
    if (!letter && sink) /* It may have been rejected whole, by a run that could not tell its table. */
        letter = find_letter(self, &self->letters, NULL, message, 0);
    return letter && (!sink || letter->number >= tarn_twin_of(sink)->stub.removed_ms) &&
           !is_replayed(self, sink, message, row);
}

bool tarn_rehearsal_is_passed(const tarn_rehearsal *self, const tarn_sink *sink, const tarn_message *message,
                              size_t row)
{
    const tarn_twin *twin = sink ? tarn_twin_of(sink) : NULL;
    if (twin && tarn_cursors_get(&sink->cursors, message->stream))
        return message->offset < twin->extents[message->stream].limit ||
               is_replayed(self, sink, message, row);
    return message->offset < marked_offset(self, self->run.streams.items[message->stream]);
}

/* The first and the last of the table's positions, which are in the order of their commits, that may have
 * brought the message. A file that has grown often has lost its first ones. */
static void find_turn(const tarn_twin *twin, uint32_t stream, int64_t offset, size_t *first, size_t *last)
{
    const tarn_extent *extent = &twin->extents[stream];
    *first = 0;
    *last = SIZE_MAX;
    for (size_t i = 0; i < extent->turn_count && *last == SIZE_MAX; i++) {
        size_t turn = twin->turns[extent->first_turn + i];
        bool covers = offset < twin->state.positions.items[turn].offset;
        *last = covers ? turn : SIZE_MAX;
        *first = covers && i == 0 && extent->turn_count >= TARN_MOST_POSITIONS_IN_A_FILE ? 0 : turn;
    }
}

bool tarn_twin_took_before(const tarn_twin *twin, uint32_t stream, int64_t offset, uint32_t other_stream,
                           int64_t other_offset)
{
    size_t latest, earliest, unused;
    if (stream == other_stream)
        return false;
    find_turn(twin, stream, offset, &unused, &latest);
    find_turn(twin, other_stream, other_offset, &earliest, &unused);
    return latest < earliest;
}
