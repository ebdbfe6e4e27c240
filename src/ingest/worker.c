#include "ingest/worker.h"

#include "base/runtime.h"
#include "event/framed.h"
#include "ingest/admit.h"
#include "ingest/dead_letter.h"
#include "ingest/lane.h"
#include "ingest/tailor.h"
#include "ingest/tap.h"
#include "ingest/truncation.h"

enum {
    KEPT_LANES = 16, /* Past this many, one that a chunk did not use gives its buffers back. */
    PREFETCH_AHEAD = 3,
    PREFETCH_BYTES = 1024,
};

typedef struct lane_slot {
    tarn_lane *lane;
    tarn_tailor *tailor; /* NULL unless the table needs one. */
    uint64_t generation;
    bool has_output;
    tarn_newest newest;
    tarn_buf provenances;
} lane_slot;

struct tarn_worker {
    const tarn_router *router;
    const tarn_rejects *rejects;
    const tarn_tap *tap;
    tarn_decoder *decoder;
    tarn_unframer unframer;
    const tarn_message *decoded; /* What the decoder last read. */
    tarn_converter converter;
    tarn_buf route_key;
    const tarn_route *route; /* That of `route_key`, or NULL. */
    lane_slot *slots;        /* By the route's number. */
    size_t slot_capacity, lane_count;
};

/* A flattened record's metadata is no column, unless the user names it as one. */
static bool keep_named_members(tarn_decoder *decoder, const tarn_ingest_settings *settings)
{
    bool ok = true;
    for (const tarn_table_rule *rule = settings->rules; rule < settings->rules + settings->rule_count;
         rule++) {
        ok = ok && (!rule->order_by || tarn_decoder_keep(decoder, rule->order_by));
        for (size_t i = 0; i < rule->key.count; i++)
            ok = ok && tarn_decoder_keep(decoder, rule->key.items[i]);
        for (size_t i = 0; i < rule->columns.child_count; i++)
            ok = ok && tarn_decoder_keep(decoder, rule->columns.children[i].name);
    }
    return ok;
}

tarn_worker *tarn_worker_new(const tarn_router *router, const tarn_rejects *rejects)
{
    tarn_dialect dialect = router->run->settings->dialect;
    tarn_worker *worker = tarn_alloc(1, sizeof *worker);
    if (!worker)
        return NULL;
    *worker = (tarn_worker){.router = router,
                            .rejects = rejects,
                            .tap = router->run->tap,
                            .decoder = tarn_decoder_new(dialect, router->run->settings->names_by_database),
                            .unframer = {.registry = router->run->settings->registry, .dialect = dialect},
                            .converter = {.zone = &router->run->zone,
                                          .from_database = tarn_reads_database(router->run->settings)}};
    if (worker->decoder && keep_named_members(worker->decoder, router->run->settings))
        return worker;
    tarn_decoder_free(worker->decoder);
    tarn_free(worker);
    return NULL;
}

static void drop_lane(tarn_worker *self, lane_slot *slot)
{
    self->lane_count -= slot->lane != NULL;
    tarn_lane_free(slot->lane);
    tarn_tailor_free(slot->tailor);
    tarn_buf_dispose(&slot->provenances);
    *slot = (lane_slot){0};
}

void tarn_worker_free(tarn_worker *worker)
{
    if (!worker)
        return;
    for (size_t i = 0; i < worker->slot_capacity; i++)
        drop_lane(worker, &worker->slots[i]);
    tarn_free(worker->slots);
    tarn_buf_dispose(&worker->route_key);
    tarn_converter_dispose(&worker->converter);
    tarn_unframer_dispose(&worker->unframer);
    tarn_decoder_free(worker->decoder);
    tarn_free(worker);
}

/* Leaves `self->route` NULL if the table is new. */
static bool find_route(tarn_worker *self, const tarn_event *event)
{
    if (TARN_LIKELY(self->route && tarn_route_key_is(tarn_buf_bytes(&self->route_key), event)))
        return true;
    bool ok = tarn_route_key(event, &self->route_key);
    self->route = ok ? tarn_router_find(self->router, tarn_buf_bytes(&self->route_key)) : NULL;
    return ok;
}

static bool prepare_lane(tarn_worker *self, lane_slot *slot, const tarn_sink *sink)
{
    if (TARN_LIKELY(slot->lane && slot->generation == sink->generation))
        return true;
    drop_lane(self, slot);
    *slot = (lane_slot){tarn_lane_new(&sink->shape, &self->converter, &sink->run->batch_wall_us),
                        .generation = sink->generation};
    self->lane_count += slot->lane != NULL;
    return slot->lane &&
           (!tarn_tailoring_is_needed(&sink->rules.tailoring) || (slot->tailor = tarn_tailor_new()));
}

static bool is_recorded(const tarn_worker *self, const tarn_chunk *chunk, const tarn_sink *sink)
{
    const tarn_message *message = tarn_chunk_message(chunk);
    if (TARN_UNLIKELY(self->tap))
        return self->tap->skips(self->tap, sink, message, chunk->next_row);
    if (TARN_UNLIKELY(sink && sink->replayed.count > 0) &&
        tarn_letter_list_find_row(&sink->replayed, sink->run->streams.items[message->stream],
                                  &(tarn_reject){message, chunk->next_row, sink->name.text, NULL}))
        return true;
    return tarn_rejects_may_hold(self->rejects, message) &&
           tarn_rejects_hold(self->rejects,
                             &(tarn_reject){message, chunk->next_row, sink ? sink->name.text : "", NULL},
                             sink ? sink->stub.removed_ms : INT64_MIN);
}

TARN_COLD static tarn_status reject_message(const tarn_worker *self, tarn_chunk *chunk, const char *reason,
                                            tarn_error *err)
{
    const char *target = self->route->sink ? self->route->sink->name.text : "";
    if (is_recorded(self, chunk, self->route->sink))
        chunk->tally.repeated++;
    else if (!tarn_chunk_reject(chunk, target, reason))
        return tarn_nomem(err);
    return TARN_OK;
}

static bool takes_as_it_is(const tarn_sink *sink, const lane_slot *slot, const tarn_barrier *at)
{
    const tarn_layout *layout = at->event.layout;
    return sink->is_ready && tarn_bytes_equal(at->key_names, tarn_buf_bytes(&sink->key_names)) &&
           tarn_sink_takes_origin(sink, at->event.origin) &&
           (!layout || tarn_lane_layout(slot->lane) == layout->serial ||
            tarn_sink_knows_layout(sink, layout));
}

static bool note_provenance(lane_slot *slot, const tarn_chunk *chunk)
{
    const tarn_provenance from = {tarn_chunk_message(chunk), (uint32_t)chunk->next_row,
                                  (uint32_t)tarn_lane_change_count(slot->lane)};
    return tarn_buf_append(&slot->provenances, &from, sizeof from);
}

static tarn_status tailor(tarn_worker *self, const lane_slot *slot, const tarn_message *message,
                          tarn_barrier *at, tarn_error *err)
{
    const tarn_sink *sink = at->sink;
    const tarn_tailor_job job = {&sink->rules.tailoring,
                                 &sink->shape.schema.root,
                                 at->key_names,
                                 sink->run->streams.items[message->stream],
                                 message,
                                 &self->converter,
                                 sink->run->settings->table};
    at->unmet = sink->is_ready ? NULL : tarn_tailor_find_unmet(job.settings, &at->event);
    return tarn_tailor_event(slot->tailor, &job, &at->event, err);
}

static tarn_status take_rows(tarn_worker *self, tarn_chunk *chunk, tarn_barrier *at, tarn_error *err)
{
    const tarn_message *message = tarn_chunk_message(chunk);
    const tarn_sink *sink = at->sink;
    lane_slot *slot = &self->slots[self->route->number];

    at->key_names = tarn_buf_bytes(&sink->rules.key_names);
    tarn_status rc = at->key_names.size > 0
                         ? TARN_OK
                         : tarn_decode_key_names(self->decoder, self->decoded, &at->key_names, err);
    if (rc != TARN_OK)
        return rc;
    if (!prepare_lane(self, slot, sink))
        return tarn_nomem(err);
    if (message->time_ms != 0) {
        bool is_removed = false;
        if (TARN_UNLIKELY(message->time_ms <= sink->history.truncate.time_ms))
            rc = tarn_truncation_judge(sink, message, &is_removed, err);
        chunk->tally.control += is_removed;
        chunk->has_truncated_rows |= is_removed;
        if (rc != TARN_OK || is_removed)
            return rc;
        tarn_newest_add(&slot->newest, message->time_ms, (int64_t)message->stream + 1);
    }
    if (TARN_UNLIKELY(slot->tailor) && (rc = tailor(self, slot, message, at, err)) != TARN_OK)
        return rc;
    bool is_taken = takes_as_it_is(sink, slot, at), is_watching = sink->heirs.repeats.is_watching;
    if (TARN_UNLIKELY(at->event.row_count > 0 && at->event.rows->unchanged.size > 0))
        is_taken &= is_watching;

    for (; chunk->next_row < at->event.row_count; tarn_chunk_pass_row(chunk)) {
        bool outgrown = true;
        if (TARN_UNLIKELY(is_recorded(self, chunk, sink))) {
            chunk->tally.repeated++;
            continue;
        }
        rc = is_taken || chunk->is_admitted
                 ? tarn_lane_add(slot->lane, &at->event, chunk->next_row, message->stream, &outgrown, err)
                 : TARN_INVALID;
        if (TARN_LIKELY(rc == TARN_OK)) {
            slot->has_output = true;
            chunk->tally.changes++;
            if (TARN_UNLIKELY(is_watching) &&
                !tarn_lane_place(slot->lane, tarn_decode_log_place(self->decoder, &at->event)))
                return tarn_nomem(err);
            if (TARN_UNLIKELY(self->tap) && !note_provenance(slot, chunk))
                return tarn_nomem(err);
        } else if (rc != TARN_INVALID) {
            return rc;
        } else if (outgrown && !chunk->is_admitted) {
            at->kind = TARN_BARRIER_ROW;
            break;
        } else if (!tarn_chunk_reject(chunk, sink->name.text, err->message)) {
            return tarn_nomem(err);
        }
    }
    return TARN_OK;
}

static void stop_at_truncate(tarn_worker *self, tarn_barrier *at)
{
    at->kind = TARN_BARRIER_TRUNCATE;
    if (at->sink->heirs.repeats.is_watching)
        at->place = tarn_decode_log_place(self->decoder, &at->event);
}

static tarn_status take_event(tarn_worker *self, tarn_chunk *chunk, tarn_barrier *at, tarn_error *err)
{
    const tarn_message *message = tarn_chunk_message(chunk);
    const tarn_stream_cursor *cursor = tarn_cursors_get(&at->sink->cursors, message->stream);

    if (TARN_UNLIKELY(!cursor))
        at->kind = TARN_BARRIER_STREAM;
    else if (message->offset < cursor->skip_below)
        chunk->tally.repeated++;
    else if (TARN_UNLIKELY(at->event.kind == TARN_EVENT_TRUNCATE))
        stop_at_truncate(self, at);
    else if (TARN_UNLIKELY(at->sink->rules.change_policy != TARN_CHANGES_MIRROR) &&
             at->event.kind == TARN_EVENT_DELETE && at->sink->rules.tailoring.deletes != TARN_DELETES_APPEND)
        chunk->tally.dropped_deletes += (int64_t)at->event.row_count;
    else
        return take_rows(self, chunk, at, err);
    return TARN_OK;
}

static tarn_status decode(tarn_worker *self, const tarn_message *message, tarn_event *out, tarn_error *err)
{
    const tarn_layout *layout = self->router->run->streams.items[message->stream]->layout;
    if (TARN_UNLIKELY(layout)) {
        tarn_status rc = tarn_decode(self->decoder, self->decoded = message, out, err);
        out->layout = layout;
        return rc;
    }
    if (TARN_UNLIKELY(message->value.size > TARN_MAX_MESSAGE_BYTES)) {
        *out = (tarn_event){.kind = TARN_EVENT_CONTROL, .message = self->decoded = message};
        return tarn_fail(err, TARN_INVALID, "the message is larger than the limit of %d MiB",
                         TARN_MAX_MESSAGE_BYTES >> 20);
    }
    if (TARN_LIKELY(!self->unframer.registry && !tarn_is_framed(message->value)))
        return tarn_decode(self->decoder, self->decoded = message, out, err);
    self->decoded = &self->unframer.message;
    return tarn_decode_framed(&self->unframer, self->decoder, message, out, err);
}

static void name_flat_record(const tarn_run *run, tarn_event *event)
{
    const tarn_stream *stream = run->streams.items[event->message->stream];
    if (run->settings->table)
        event->database = event->table = (tarn_bytes){0};
    else if (tarn_topic_of(&(tarn_position){.source_id = stream->id})) /* Or a dead letter from one. */
        tarn_event_name_by_topic(event, tarn_bytes_of(stream->name));
}

static tarn_status take_message(tarn_worker *self, tarn_chunk *chunk, tarn_barrier *at, tarn_error *err)
{
    tarn_status rc = decode(self, tarn_chunk_message(chunk), &at->event, err);
    if (TARN_UNLIKELY(rc != TARN_OK && rc != TARN_INVALID))
        return rc;
    at->event.message = tarn_chunk_message(chunk); /* Not the JSON that Avro was turned into. */
    if (TARN_UNLIKELY(at->event.is_flat))
        name_flat_record(self->router->run, &at->event);
    if (rc == TARN_OK && at->event.kind == TARN_EVENT_CONTROL) {
        chunk->tally.control++;
        return TARN_OK;
    }
    if (TARN_UNLIKELY(rc == TARN_OK && at->event.kind == TARN_EVENT_DDL)) {
        at->kind = TARN_BARRIER_DDL;
        at->sink = NULL;
        return TARN_OK;
    }
    if (!find_route(self, &at->event))
        return tarn_nomem(err);
    const tarn_route *route = self->route;
    at->sink = route ? route->sink : NULL;
    if (TARN_LIKELY(at->sink && rc == TARN_OK))
        return take_event(self, chunk, at, err);

    if (!route)
        at->kind = TARN_BARRIER_TABLE;
    else if (!route->sink && !route->refusal)
        chunk->tally.excluded++;
    else
        return reject_message(self, chunk, rc == TARN_OK ? route->refusal : err->message, err);
    return TARN_OK;
}

static tarn_status take_outputs(tarn_worker *self, tarn_chunk *chunk, tarn_error *err)
{
    for (size_t i = 0; i < self->router->count; i++) {
        lane_slot *slot = &self->slots[i];
        tarn_newest newest = slot->newest;
        slot->newest = (tarn_newest){0};
        if (!slot->has_output) {
            if (self->lane_count > KEPT_LANES && tarn_chunk_is_done(chunk))
                drop_lane(self, slot);
            continue;
        }
        slot->has_output = false;
        if (!TARN_RESERVE(chunk->outputs, chunk->output_capacity, chunk->output_count + 1))
            return tarn_nomem(err);
        tarn_chunk_output *output = &chunk->outputs[chunk->output_count++];
        output->newest = newest;
        output->sink = self->router->routes[i]->sink;
        TARN_SWAP(tarn_buf, output->provenances, slot->provenances);
        tarn_status rc = tarn_lane_take(slot->lane, &output->changes, err);
        if (rc != TARN_OK)
            return rc;
    }
    return TARN_OK;
}

/* Another thread read the message, and it has waited too long to be in any core's cache. */
TARN_INLINE void prefetch(const tarn_chunk *chunk)
{
    if (chunk->next_message + PREFETCH_AHEAD >= chunk->count)
        return;
    tarn_bytes value = tarn_chunk_message(chunk)[PREFETCH_AHEAD].value;
    tarn_prefetch(tarn_bytes_over(value.data, TARN_MIN(value.size, PREFETCH_BYTES)));
}

tarn_status tarn_worker_decode(tarn_worker *worker, tarn_chunk *chunk, tarn_barrier *out, tarn_error *err)
{
    if (!TARN_RESERVE(worker->slots, worker->slot_capacity, worker->router->count))
        return tarn_nomem(err);
    for (out->kind = TARN_BARRIER_NONE; !tarn_chunk_is_done(chunk); tarn_chunk_pass_message(chunk)) {
        prefetch(chunk);
        tarn_status rc = take_message(worker, chunk, out, err);
        if (TARN_UNLIKELY(rc != TARN_OK))
            return rc;
        if (TARN_UNLIKELY(out->kind != TARN_BARRIER_NONE))
            break;
    }
    return take_outputs(worker, chunk, err);
}
