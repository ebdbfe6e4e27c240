#include "ingest/intake.h"

#include "base/budget.h"
#include "base/relay.h"
#include "ingest/barrier.h"
#include "ingest/tables.h"
#include "ingest/tap.h"
#include "ingest/truncation.h"
#include "ingest/watcher.h"

enum {
    DELIVERY_BYTES_PER_THREAD = 2 << 20,
    CHUNK_BYTES = 256 << 10, /* Its messages and its columns stay in a core's cache. */
    /* With many tables it is longer, since handing rows to a table costs as much as decoding several. */
    CHUNK_BYTES_PER_TABLE = 4 << 10,
    LONGEST_CHUNK_BYTES = 2 << 20,
    CHUNK_NULL_BYTES = 2 << 20,
    PORTION_SHARE = 16, /* The nulls of the chunks that are cut at once take this fraction of the memory. */
    SHOWN_REJECTS = 10,
};

struct tarn_intake {
    tarn_router *router;
    tarn_rejects *rejects;
    tarn_progress *totals;
    tarn_worker **workers;
    size_t worker_count;
    tarn_chunk *chunks;
    size_t chunk_count, chunk_capacity;
    /* The most chunks to cut. While shapes keep changing, work far ahead would be thrown away. */
    size_t reach;
    size_t round_start, applied_count; /* A round decodes some chunks in parallel. */
    tarn_strings first_rejects;        /* Where each was, and why. */
    size_t reject_count, warned_count;
    bool has_truncated_rows, has_warned_of_them;
};

tarn_intake *tarn_intake_new(tarn_router *router, tarn_rejects *rejects, tarn_progress *totals)
{
    size_t threads = tarn_thread_limit();
    tarn_intake *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->router = router;
    self->rejects = rejects;
    self->totals = totals;
    self->workers = tarn_alloc(threads, sizeof(tarn_worker *));
    while (self->workers && self->worker_count < threads &&
           (self->workers[self->worker_count] = tarn_worker_new(router, rejects)))
        self->worker_count++;
    if (self->worker_count == threads)
        return self;
    tarn_intake_free(self);
    return NULL;
}

void tarn_intake_free(tarn_intake *intake)
{
    if (!intake)
        return;
    for (size_t i = 0; intake->workers && i < intake->worker_count; i++)
        tarn_worker_free(intake->workers[i]);
    for (size_t i = 0; i < intake->chunk_capacity; i++)
        tarn_chunk_dispose(&intake->chunks[i]);
    tarn_free(intake->workers);
    tarn_free(intake->chunks);
    tarn_strings_dispose(&intake->first_rejects);
    tarn_free(intake);
}

size_t tarn_intake_delivery_bytes(void)
{
    return TARN_MIN(tarn_thread_limit() * DELIVERY_BYTES_PER_THREAD, tarn_share_bytes(TARN_SHARE_DELIVERY));
}

const char *tarn_intake_first_reject(const tarn_intake *intake)
{
    return intake->first_rejects.count > 0 ? intake->first_rejects.items[0] : "";
}

void tarn_intake_warn(tarn_intake *intake)
{
    const tarn_warnings *warnings = &intake->router->run->warnings;
    if (intake->has_truncated_rows && !intake->has_warned_of_them)
        tarn_warn(warnings, "rows from before a truncate have come after it, and are skipped");
    intake->has_warned_of_them = intake->has_truncated_rows;
    for (; intake->warned_count < TARN_MIN(intake->reject_count, SHOWN_REJECTS + 1); intake->warned_count++)
        if (intake->warned_count < SHOWN_REJECTS)
            tarn_warn(warnings, "rejected %s", intake->first_rejects.items[intake->warned_count]);
        else
            tarn_warn(warnings, "more rows are rejected, but not shown here");
}

/* Of the widest table. A short message may fill few of its columns, and the nulls take room too. */
static size_t null_row_bytes(const tarn_router *router)
{
    size_t most = 0;
    for (size_t i = 0; i < router->count; i++)
        if (router->routes[i]->sink)
            most = TARN_MAX(most, router->routes[i]->sink->null_row_bytes);
    return most;
}

static size_t messages_for(size_t null_bytes)
{
    return CHUNK_NULL_BYTES / (null_bytes + 1) + 1;
}

/* Cuts the first of the messages into as many chunks as are worth decoding at once, and fit the memory. */
static bool cut_chunks(tarn_intake *self, const tarn_message *messages, size_t count)
{
    size_t null_bytes = null_row_bytes(self->router), most_messages = messages_for(null_bytes);
    size_t most_bytes =
        TARN_MIN(TARN_MAX(self->router->count * CHUNK_BYTES_PER_TABLE, CHUNK_BYTES), LONGEST_CHUNK_BYTES);
    self->chunk_count = self->applied_count = 0;
    for (size_t first = 0, end = 0; first < count && self->chunk_count < self->reach; first = end) {
        if (first * null_bytes > tarn_memory_limit() / PORTION_SHARE)
            break;
        for (size_t bytes = 0; end < count && bytes < most_bytes && end - first < most_messages;)
            bytes += messages[end++].value.size;
        if (!TARN_RESERVE(self->chunks, self->chunk_capacity, self->chunk_count + 1))
            return false;
        tarn_chunk *chunk = &self->chunks[self->chunk_count++];
        tarn_chunk_rewind(chunk);
        chunk->messages = messages + first;
        chunk->count = end - first;
    }
    return true;
}

static tarn_status decode_chunk(void *context, size_t worker, size_t index, tarn_error *err)
{
    tarn_intake *self = context;
    tarn_chunk *chunk = &self->chunks[self->round_start + index],
               own = *chunk; /* Neighbours share cache lines. */
    tarn_barrier barrier;
    tarn_status rc = tarn_worker_decode(self->workers[worker], &own, &barrier, err);
    *chunk = own;
    return rc;
}

static tarn_status record_reject(tarn_intake *self, const tarn_reject *reject, tarn_error *err)
{
    const tarn_run *run = self->router->run;
    if (run->tap)
        return run->tap->reject(run->tap, reject, err);
    if (++self->reject_count <= SHOWN_REJECTS) {
        char place[512];
        tarn_stream_locate(run->streams.items[reject->message->stream], reject->message, place, sizeof place);
        tarn_error_set(err, TARN_INVALID, "%s: %s%s%s", place, reject->target, reject->target[0] ? ": " : "",
                       reject->reason);
        if (run->settings->stop_on_error)
            return TARN_INVALID;
        if (!tarn_strings_add(&self->first_rejects, tarn_bytes_of(err->message)))
            return tarn_nomem(err);
    }
    tarn_watcher *watcher = run->settings->watcher;
    if (watcher)
        watcher->rejected(watcher, run->streams.items[reject->message->stream], reject);
    return tarn_rejects_add(self->rejects, reject, err);
}

static tarn_status apply_output(const tarn_intake *self, tarn_chunk_output *output, tarn_error *err)
{
    tarn_tap *tap = self->router->run->tap;
    tarn_truncation_note(output);
    return tap ? tap->apply(tap, output, err) : tarn_sink_apply(output->sink, &output->changes, err);
}

/* Only the sink can tell that no row is stored to fill a change's gaps. */
static tarn_status reject_unfilled(tarn_intake *self, const tarn_chunk_output *output, tarn_progress *tally,
                                   tarn_error *err)
{
    const tarn_link *links = (const void *)output->changes.links.data;
    tarn_status rc = TARN_OK;
    tarn_error why;
    for (size_t i = 0; rc == TARN_OK && i < output->changes.links.size / sizeof *links; i++) {
        if (!links[i].lacking_id)
            continue;
        tarn_heirs_explain(output->sink, &links[i], &why);
        tally->changes--;
        tally->rejected++;
        rc = record_reject(
            self, &(tarn_reject){links[i].message, links[i].row, output->sink->name.text, why.message}, err);
    }
    return rc;
}

static tarn_status lift(const tarn_intake *self, const tarn_barrier *barrier, tarn_chunk *chunk,
                        tarn_error *err)
{
    tarn_tap *tap = self->router->run->tap;
    return tap ? tap->lift(tap, barrier, chunk, err) : tarn_barrier_lift(barrier, self->router, chunk, err);
}

static tarn_status apply_results(tarn_intake *self, tarn_chunk *chunk, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < chunk->reject_count; i++)
        rc = record_reject(self, &chunk->rejects[i], err);
    for (size_t i = 0; rc == TARN_OK && i < chunk->output_count; i++)
        if (apply_output(self, &chunk->outputs[i], err) != TARN_OK)
            rc = tarn_wrap(err, "%s", chunk->outputs[i].sink->name.text);
    self->has_truncated_rows |= chunk->has_truncated_rows;
    for (size_t i = 0; rc == TARN_OK && i < chunk->output_count; i++)
        rc = reject_unfilled(self, &chunk->outputs[i], &chunk->tally, err);
    self->totals->changes += chunk->tally.changes;
    self->totals->rejected += chunk->tally.rejected;
    self->totals->repeated += chunk->tally.repeated;
    self->totals->control += chunk->tally.control;
    self->totals->excluded += chunk->tally.excluded;
    self->totals->dropped_deletes += chunk->tally.dropped_deletes;
    tarn_chunk_clear(chunk);
    return rc;
}

/* Takes the rest of a chunk that stopped at a barrier. If that changes a shape, later chunks are wrong and
 * are dropped, and this one is cut to what suits the new shape. */
static tarn_status finish_chunk(tarn_intake *self, tarn_chunk *chunk, tarn_error *err)
{
    for (;;) {
        tarn_barrier barrier;
        tarn_status rc = tarn_worker_decode(self->workers[0], chunk, &barrier, err);
        if (rc == TARN_OK)
            rc = apply_results(self, chunk, err);
        if (rc != TARN_OK || barrier.kind == TARN_BARRIER_NONE)
            return rc;
        uint64_t generation = barrier.sink ? barrier.sink->generation : 0;
        if ((rc = lift(self, &barrier, chunk, err)) != TARN_OK)
            return rc;
        const tarn_sink *reshaped =
            barrier.sink && barrier.sink->generation != generation ? barrier.sink : chunk->reshaped;
        if (!reshaped)
            continue;
        self->chunk_count = self->applied_count;
        self->reach = 0;
        chunk->count = TARN_MIN(chunk->count, chunk->next_message + messages_for(reshaped->null_row_bytes));
        if ((rc = tarn_tables_relieve(self->router, err)) != TARN_OK)
            return rc;
    }
}

/* Applies a chunk while later ones are decoded, if that changes nothing that decoding reads and gives no
 * warning. From the first for which it might, chunks wait for the end of the round. */
static tarn_status apply_early(void *context, size_t index, tarn_error *err)
{
    tarn_intake *self = context;
    tarn_chunk *chunk = &self->chunks[self->round_start + index];
    bool is_plain = self->applied_count == self->round_start + index && tarn_chunk_is_done(chunk) &&
                    chunk->reject_count == 0;
    for (size_t i = 0; is_plain && i < chunk->output_count; i++)
        is_plain = chunk->outputs[i].changes.list.size == 0 ||
                   (chunk->outputs[i].sink->knows_keys && chunk->outputs[i].changes.gaps.size == 0);
    self->applied_count += is_plain;
    return is_plain ? apply_results(self, chunk, err) : TARN_OK;
}

/* Decodes the chunks that are left, and applies them up to and including one that met a barrier. */
static tarn_status run_round(tarn_intake *self, tarn_error *err)
{
    self->round_start = self->applied_count;
    tarn_status rc = tarn_relay_run((tarn_relay){decode_chunk, apply_early, self}, self->worker_count,
                                    self->chunk_count - self->round_start, err);
    while (rc == TARN_OK && self->applied_count < self->chunk_count) {
        tarn_chunk *chunk = &self->chunks[self->applied_count++];
        if (!tarn_chunk_is_done(chunk))
            return finish_chunk(self, chunk, err);
        rc = apply_results(self, chunk, err);
    }
    return rc;
}

tarn_status tarn_intake_take(tarn_intake *intake, const tarn_delivery *delivery, tarn_error *err)
{
    const tarn_message *next = delivery->messages, *end = next + delivery->count;
    tarn_status rc = tarn_rejects_meet_streams(intake->rejects, delivery, err);

    intake->totals->messages += (int64_t)delivery->count;
    for (size_t i = 0; i < delivery->count; i++)
        intake->totals->bytes += (int64_t)next[i].value.size;
    while (rc == TARN_OK && next < end) {
        intake->reach = TARN_MAX(TARN_MIN(2 * intake->reach, SIZE_MAX / 2), intake->worker_count);
        rc = tarn_allocated(cut_chunks(intake, next, (size_t)(end - next)), err);
        while (rc == TARN_OK && intake->applied_count < intake->chunk_count)
            rc = run_round(intake, err);
        if (rc != TARN_OK)
            return rc;
        const tarn_chunk *last = &intake->chunks[intake->chunk_count - 1];
        next = last->messages + last->count;
        rc = tarn_tables_relieve(intake->router, err);
    }
    return rc;
}
