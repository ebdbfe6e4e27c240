#include "audit/redelivery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "audit/mended.h"
#include "base/budget.h"
#include "ingest/barrier.h"
#include "ingest/causes.h"
#include "ingest/receipt.h"

/* What this try makes of a letter. It counts only once the table has committed. */
typedef struct outcome {
    tarn_sink *sink;
    tarn_letter_fate fate;
    uint32_t row_end; /* Past the last of its rows that was applied. */
} outcome;

typedef struct redelivery {
    tarn_tap tap;
    tarn_source source;
    tarn_sack *sack;
    tarn_scout *scout;
    outcome *outcomes; /* For each letter. */
    tarn_run run;
    tarn_router router;
    tarn_stream *streams; /* First the receipt's. The letters' have no positions, as pipes have none. */
    tarn_message *messages;
    size_t message_count;
    json_t *mended; /* For each table's name. */
    bool is_torn;   /* Some rows of a letter were applied, and then another was rejected. */
} redelivery;

static tarn_sacked *letter_of(const redelivery *self, const tarn_message *message, size_t row)
{
    return tarn_sack_find(self->sack, self->run.streams.items[message->stream], message, row);
}

static outcome *outcome_of(const redelivery *self, const tarn_sacked *letter)
{
    return &self->outcomes[letter - self->sack->items];
}

/* How many changes the row makes, and of each whether a later one has taken its place. */
static size_t find_claims(const redelivery *self, const tarn_sacked *letter, const tarn_sink *sink,
                          size_t row, bool beaten[2])
{
    size_t count = 0;
    beaten[0] = beaten[1] = false;
    for (size_t i = letter->first_claim, seen = 0; letter->is_met && seen < letter->claim_count && count < 2;
         i++) {
        const tarn_claim *claim = &self->scout->claims[i];
        seen += claim->letter == letter;
        if (claim->letter == letter && claim->row == row)
            beaten[count++] = tarn_scout_is_beaten(self->scout, claim, &sink->state.positions);
    }
    return count;
}

/* Without the source, only an ordering column can tell a newer row, and only where no message deletes. */
static bool needs_scout(const tarn_sink *sink)
{
    return sink->run->settings->dialect != TARN_PLAIN_JSON ||
           (sink->rules.key_names.size > 0 && sink->rules.change_policy != TARN_CHANGES_APPEND &&
            (!sink->rules.order_by || sink->later_commit_wins));
}

static const char *find_obstacle(const redelivery *self, const tarn_sacked *letter, const tarn_sink *sink)
{
    if (letter->has_old_names || letter->is_overlaid)
        return letter->is_overlaid ? TARN_OVERLAID : TARN_NAME_TAKEN;
    if (letter->is_met)
        return tarn_scout_is_due(self->scout, letter, &sink->state.positions) ? NULL : TARN_NOT_DUE;
    return needs_scout(sink) || tarn_sacked_is_parquet(letter) ? TARN_CANNOT_TELL
               ", since its message is not in the sources"
                                                               : NULL;
}

/* Only one thread decodes a message, so its letters' outcomes are that thread's. */
static bool skips(const tarn_tap *tap, const tarn_sink *sink, const tarn_message *message, size_t row)
{
    const redelivery *self = (const redelivery *)tap;
    const tarn_sacked *letter = letter_of(self, message, row);
    if (!letter || letter->fate != TARN_LETTER_OPEN)
        return true;
    if (!sink)
        return false;
    outcome *result = outcome_of(self, letter);
    bool beaten[2];
    size_t claims = find_claims(self, letter, sink, row, beaten);

    result->sink = (tarn_sink *)sink;
    if ((letter->letter.target.size > 0 && !tarn_bytes_is(letter->letter.target, sink->name.text)) ||
        letter->letter.rejected_ms < sink->stub.removed_ms)
        result->fate = TARN_LETTER_FOREIGN;
    else if (tarn_letter_list_find(&sink->replayed, letter->letter.id))
        result->fate = TARN_LETTER_STORED;
    else if (claims > 0 && beaten[0] && beaten[claims - 1])
        result->fate = result->fate == TARN_LETTER_OPEN ? TARN_LETTER_SUPERSEDED : result->fate;
    else if (find_obstacle(self, letter, sink))
        result->fate = TARN_LETTER_LEFT;
    else
        return false;
    return true;
}

static tarn_status open_sink(tarn_tap *tap, tarn_sink *sink, tarn_error *err)
{
    redelivery *self = (redelivery *)tap;
    bool appends = sink->rules.change_policy == TARN_CHANGES_APPEND;
    if (sink->state.has_key && !appends && sink->run->settings->dialect == TARN_PLAIN_JSON &&
        sink->rules.key_names.size == 0)
        return tarn_fail(err, TARN_MISUSE, "%s is written with a key; give replay the same --key",
                         sink->name.text);
    if (sink->state.has_order && !appends && !sink->rules.order_by)
        return tarn_fail(err, TARN_MISUSE, "%s is written with --order-by; give replay the same",
                         sink->name.text);
    return self->scout ? tarn_scout_catch_up(self->scout, sink->name.text, &sink->state.positions, err)
                       : TARN_OK;
}

static tarn_status lift(tarn_tap *tap, const tarn_barrier *barrier, tarn_chunk *chunk, tarn_error *err)
{
    redelivery *self = (redelivery *)tap;
    if (barrier->kind != TARN_BARRIER_TRUNCATE && barrier->kind != TARN_BARRIER_DDL)
        return tarn_barrier_lift(barrier, &self->router, chunk, err);
    tarn_sacked *letter = letter_of(self, tarn_chunk_message(chunk), 0);
    tarn_chunk_pass_message(chunk);
    return tarn_allocated(!letter || tarn_sack_leave(self->sack, letter, TARN_LATE_STATEMENT), err);
}

/* Of an update that changes a key, one half may have been overtaken. Both changes then go to the other key:
 * the delete makes room for the row, or removes it again before it is written. */
static void keep_half(tarn_key_change pair[2], const uint8_t *encoded, bool keeps_row, tarn_buf *keys)
{
    tarn_key_change kept = pair[keeps_row];
    for (int i = 0; i < 2; i++)
        tarn_buf_append(keys, encoded + (keeps_row ? pair[0].key_size + pair[0].order_size : 0),
                        (size_t)kept.key_size + kept.order_size);
    pair[0] = pair[1] = kept;
    pair[0].is_delete = keeps_row;
    pair[1].is_delete = !keeps_row;
}

static bool has_gaps(const tarn_changes *changes, size_t change)
{
    const tarn_link *links = (const void *)changes->links.data;
    for (size_t i = 0; i < changes->links.size / sizeof *links; i++)
        if (links[i].change == change && links[i].gap_count > 0)
            return true;
    return false;
}

static bool note_mended(redelivery *self, const tarn_chunk_output *output, const tarn_provenance *from,
                        size_t change, const uint8_t *encoded)
{
    const tarn_letter *letter = &letter_of(self, from->message, from->row)->letter;
    const tarn_key_change *list = (const void *)output->changes.list.data;
    json_t *all = json_object_get(self->mended, output->sink->name.text);
    bool ok =
        all || json_object_set_new_nocheck(self->mended, output->sink->name.text, all = json_object()) == 0;
    for (; ok && change < from->change_end; change++) {
        const tarn_bytes version = {encoded, (size_t)list[change].key_size + list[change].order_size};
        ok = tarn_mended_add(all, version,
                             &(tarn_mended){letter->rejected_ms, letter->id.stream_hash, letter->id.offset,
                                            from->row, !has_gaps(&output->changes, change)});
        encoded += version.size;
    }
    return ok;
}

static tarn_status apply(tarn_tap *tap, tarn_chunk_output *output, tarn_error *err)
{
    redelivery *self = (redelivery *)tap;
    const tarn_provenance *from = (const void *)output->provenances.data;
    tarn_key_change *list = (void *)output->changes.list.data;
    const uint8_t *encoded = output->changes.keys.data;
    tarn_buf keys = {0};

    for (size_t i = 0, next = 0; i < output->provenances.size / sizeof *from; next = from[i++].change_end) {
        tarn_sacked *letter = letter_of(self, from[i].message, from[i].row);
        outcome *result = outcome_of(self, letter);
        bool beaten[2];
        size_t size = 0;
        for (size_t k = next; list && k < from[i].change_end; k++)
            size += (size_t)list[k].key_size + list[k].order_size;
        if (list && tarn_sacked_is_edited(letter))
            keys.failed |= !note_mended(self, output, &from[i], next, encoded);
        bool is_half = find_claims(self, letter, output->sink, from[i].row, beaten) == 2 && list &&
                       from[i].change_end - next == 2 && beaten[0] != beaten[1];
        if (is_half && has_gaps(&output->changes, next + 1))
            keys.failed |= !tarn_sack_leave(self->sack, letter, TARN_OVERLAID);
        if (is_half)
            keep_half(&list[next], encoded, beaten[0], &keys);
        else if (size > 0)
            tarn_buf_append(&keys, encoded, size);
        encoded = size > 0 ? encoded + size : encoded;
        self->is_torn |= letter->fate != TARN_LETTER_OPEN;
        result->fate = TARN_LETTER_STORED;
        result->row_end = from[i].row + 1;
    }
    tarn_buf_dispose(&output->changes.places); /* A letter is late, but no repeat. */
    TARN_SWAP(tarn_buf, keys, output->changes.keys);
    tarn_buf_dispose(&keys);
    return output->changes.keys.failed ? tarn_nomem(err)
                                       : tarn_sink_apply(output->sink, &output->changes, err);
}

static tarn_status note_reject(tarn_tap *tap, const tarn_reject *reject, tarn_error *err)
{
    redelivery *self = (redelivery *)tap;
    tarn_sacked *letter = letter_of(self, reject->message, reject->row);
    self->is_torn |= outcome_of(self, letter)->row_end > 0;
    return tarn_allocated(tarn_sack_leave(self->sack, letter, reject->reason), err);
}

static void locate(tarn_source *source, const tarn_message *message, char *out, size_t size)
{
    (void)source;
    snprintf(out, size, "the dead letter at offset %" PRId64, message->offset);
}

static int64_t time_of(const tarn_message *message)
{
    const tarn_sacked *letter = message->handle;
    return letter->is_met ? letter->sent_ms : -1;
}

/* Letters that were rejected at the same moment have no order but that of their sources. */
static int by_arrival(const void *left, const void *right)
{
    const tarn_sacked *a = ((const tarn_message *)left)->handle, *b = ((const tarn_message *)right)->handle;
    size_t first = a->is_met ? a->first_claim + 1 : 0, second = b->is_met ? b->first_claim + 1 : 0;
    return first != second ? (first > second) - (first < second) : (a->rank > b->rank) - (a->rank < b->rank);
}

static bool list_messages(redelivery *self)
{
    const tarn_sack *sack = self->sack;
    tarn_streams *streams = &self->run.streams;
    self->streams = tarn_alloc(sack->count + 1, sizeof *self->streams);
    self->messages = tarn_alloc(sack->count, sizeof *self->messages);
    self->outcomes = tarn_alloc(sack->count, sizeof *self->outcomes);
    self->mended = json_object();
    if (!self->streams || !self->messages || !self->outcomes || !self->mended)
        return false;
    self->streams[0] =
        (tarn_stream){&self->source, TARN_STREAM_PARTITION, .name = "", .id = TARN_RECEIPT_SOURCE};
    bool ok = tarn_streams_add(streams, self->streams);
    for (const tarn_sacked *at = sack->items; ok && at < sack->items + sack->count; at++) {
        const tarn_letter *letter = &at->letter;
        const char *id = (const char *)letter->source_id.data;
        if (at->fate != TARN_LETTER_OPEN ||
            (self->message_count > 0 &&
             self->messages[self->message_count - 1].value.data == letter->value.data))
            continue;
        const tarn_stream *stream = tarn_streams_find(streams, id, letter->partition);
        if (!stream) {
            tarn_stream *added = &self->streams[streams->count];
            *added = (tarn_stream){&self->source, TARN_STREAM_PIPE, .name = (const char *)letter->source.data,
                                   .id = id, .partition = letter->partition};
            const tarn_stream *original =
                self->scout ? tarn_streams_find(&self->scout->base.run.streams, id, letter->partition) : NULL;
            added->layout = original ? original->layout : NULL;
            ok = tarn_streams_add(streams, added);
            stream = added;
        }
        self->messages[self->message_count++] = (tarn_message){
            letter->value, letter->key, letter->id.offset, .stream = stream->number, .handle = (void *)at};
    }
    qsort(self->messages, self->message_count, sizeof *self->messages, by_arrival);
    return ok;
}

static bool is_passed(const tarn_positions *positions, tarn_letter_id id)
{
    for (const tarn_position *at = positions->items; at && at < positions->items + positions->count; at++)
        if (id.offset < at->offset &&
            tarn_letter_stream_hash(tarn_bytes_of(at->source_id), at->partition) == id.stream_hash)
            return true;
    return false;
}

static bool list_receipt(const redelivery *self, const tarn_sink *sink, tarn_letter_list *out)
{
    const tarn_sack *sack = self->sack;
    bool ok = true;
    for (size_t i = 0; ok && i < sink->replayed.count; i++) {
        tarn_letter_id id = sink->replayed.items[i].id;
        const tarn_letter_entry *queued = tarn_letter_list_find(&sack->queue, id);
        /* The letters of earlier sacks have been removed. */
        if (!is_passed(&sink->state.positions, id) ||
            (queued && (size_t)queued->number >= sack->items[0].rank))
            ok = tarn_letter_list_add(out, id, 0);
    }
    for (size_t i = 0; ok && i < sack->count; i++) {
        const tarn_letter *letter = &sack->items[i].letter;
        if (self->outcomes[i].sink != sink || self->outcomes[i].fate < TARN_LETTER_STORED ||
            sack->items[i].fate != TARN_LETTER_OPEN)
            continue;
        ok = tarn_letter_list_add(out, letter->id, 0);
        for (size_t row = 0; ok && sack->items[i].is_whole && row < self->outcomes[i].row_end; row++)
            ok = tarn_letter_list_add(out, tarn_letter_id_for(letter, row, sink->name.text), 0);
    }
    return ok;
}

/* A superseded letter changes no row. But once it is removed, only a receipt keeps ingest from its message.
 */
static bool needs_receipt(const redelivery *self, const tarn_sink *sink)
{
    for (size_t i = 0; sink->table && i < self->sack->count; i++)
        if (self->outcomes[i].sink == sink && self->outcomes[i].fate == TARN_LETTER_SUPERSEDED &&
            !is_passed(&sink->state.positions, self->sack->items[i].letter.id))
            return true;
    return false;
}

static bool may_leave_letters(const redelivery *self, const tarn_sink *sink)
{
    const tarn_sack *sack = self->sack;
    bool may = sack->count < sack->queue.count;
    for (size_t i = 0; !may && i < sack->count; i++) {
        const tarn_sacked *at = &sack->items[i];
        may = (at->fate == TARN_LETTER_OPEN ? self->outcomes[i].fate : at->fate) < TARN_LETTER_STORED &&
              (at->letter.target.size == 0 || tarn_bytes_is(at->letter.target, sink->name.text));
    }
    return may;
}

static tarn_status list_mended(const redelivery *self, const tarn_sink *sink, json_t **out, tarn_error *err)
{
    json_t *added = json_object_get(self->mended, sink->name.text);
    tarn_status rc = tarn_receipt_load_mended(sink->table, &sink->state.positions, out, err);
    if (rc != TARN_OK || !added)
        return rc;
    if (!*out)
        *out = json_object();
    return tarn_allocated(json_object_update(*out, added) == 0, err);
}

static tarn_status commit_sink(redelivery *self, tarn_sink *sink, const tarn_observer *observer,
                               tarn_error *err)
{
    const tarn_position *before = tarn_positions_find(&sink->state.positions, TARN_RECEIPT_SOURCE, 0);
    tarn_position *now = tarn_alloc(self->run.streams.count, sizeof *now);
    tarn_letter_list receipt = {0};
    json_t *mended = NULL;
    tarn_commit_report report;

    tarn_status rc = tarn_allocated(now && list_receipt(self, sink, &receipt), err);
    if (rc == TARN_OK && may_leave_letters(self, sink))
        rc = list_mended(self, sink, &mended, err);
    if (rc == TARN_OK) {
        now[0] = (tarn_position){TARN_RECEIPT_SOURCE, .offset = before ? before->offset + 1 : 1};
        rc = tarn_receipt_store(sink->table, &receipt, mended, &now[0].hash, err);
    }
    if (rc == TARN_OK)
        rc = tarn_cursors_meet(&sink->cursors, &sink->state.positions, &self->run.streams, 0, err);
    if (rc == TARN_OK) {
        tarn_sink_advance(sink, 0);
        rc = tarn_sink_commit(sink, now, &report, err);
    }
    if (rc == TARN_OK && observer->committed)
        observer->committed(observer->context,
                            &(tarn_commit_event){sink->name.text, report.version, report.rows_added,
                                                 report.rows_removed, report.files_added, report.bytes_added,
                                                 0});
    tarn_letter_list_dispose(&receipt);
    json_decref(mended);
    tarn_free(now);
    return rc;
}

/* With NULL, of the letters that reached no table: they are control messages, or of tables that are left out.
 */
static tarn_status settle(redelivery *self, const tarn_sink *sink, tarn_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < self->sack->count; i++) {
        tarn_sacked *letter = &self->sack->items[i];
        const outcome *result = &self->outcomes[i];
        if (letter->fate != TARN_LETTER_OPEN || result->sink != sink)
            continue;
        if (sink && result->fate == TARN_LETTER_LEFT)
            ok = tarn_sack_leave(self->sack, letter, find_obstacle(self, letter, sink));
        else if (result->fate == TARN_LETTER_OPEN)
            ok = tarn_sack_leave(self->sack, letter, TARN_GIVES_NO_ROW);
        else
            letter->fate = result->fate;
    }
    return tarn_allocated(ok, err);
}

static tarn_status deliver(redelivery *self, const tarn_observer *observer, tarn_lock *lock, tarn_error *err)
{
    tarn_rejects *rejects = NULL;
    tarn_intake *intake = NULL;
    tarn_progress totals = {0};

    tarn_status rc = list_messages(self) ? tarn_rejects_open(&self->run, &rejects, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = (intake = tarn_intake_new(&self->router, rejects, &totals))
                 ? tarn_intake_take(intake,
                                    &(tarn_delivery){self->messages, self->message_count, .ended = true}, err)
                 : tarn_nomem(err);
    if (rc == TARN_OK && self->is_torn)
        rc = tarn_fail(err, TARN_CONFLICT, "only some rows of a dead letter could be stored");
    for (size_t i = 0; rc == TARN_OK && i < self->router.count; i++) {
        tarn_sink *sink = self->router.routes[i]->sink;
        if (sink && (sink->has_changes || needs_receipt(self, sink)) &&
            (rc = tarn_lock_check(lock, err)) == TARN_OK)
            rc = commit_sink(self, sink, observer, err);
        if (sink && rc == TARN_OK)
            rc = settle(self, sink, err);
    }
    tarn_intake_free(intake);
    tarn_rejects_free(rejects);
    return rc == TARN_OK ? settle(self, NULL, err) : rc;
}

tarn_status tarn_redeliver(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                           const tarn_observer *observer, tarn_sack *sack, tarn_scout *scout, tarn_lock *lock,
                           tarn_error *err)
{
    static const tarn_source_ops ops = {.locate = locate, .time_ms = time_of};
    static const tarn_positions no_mark;
    tarn_key_store keys;
    redelivery self = {
        {skips, lift, apply, note_reject, .open = open_sink}, {.ops = &ops}, sack, .scout = scout};

    self.run = (tarn_run){.warehouse = warehouse,
                          .settings = settings,
                          .warnings = {observer->warn, observer->context},
                          .keys = &keys,
                          .can_rewind = true,
                          .batch_wall_us = tarn_wall_clock_now_us(),
                          .mark = &no_mark,
                          .tap = &self.tap};
    self.router.run = &self.run;
    tarn_key_store_init(&keys, tarn_share_bytes(TARN_SHARE_KEYS));
    tarn_status rc =
        settings->source_timezone ? tarn_zone_load(&self.run.zone, settings->source_timezone, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = deliver(&self, observer, lock, err);
    tarn_router_dispose(&self.router);
    tarn_key_store_dispose(&keys);
    tarn_zone_dispose(&self.run.zone);
    tarn_streams_dispose(&self.run.streams);
    tarn_free(self.streams);
    tarn_free(self.messages);
    tarn_free(self.outcomes);
    json_decref(self.mended);
    return rc;
}
