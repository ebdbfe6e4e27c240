#include "audit/verify.h"

#include <inttypes.h>

#include "audit/balance.h"
#include "base/budget.h"
#include "ingest/receipt.h"

enum {
    MOST_LESSONS = 2,   /* Readings that are thrown away for what they have taught. */
    MOST_CONFLICTS = 3, /* A writer may clean away the version that is being read. */
    MOST_NAMED_REJECTS = 1000,
};

/* One reading of the sources. */
typedef struct reading {
    tarn_rehearsal base;
    const tarn_verify_observer *observer;
    json_t *lessons; /* By the table's name. */
    tarn_ledger ledger;
    tarn_findings findings;
    int64_t reject_count, tableless_rejects;
} reading;

static tarn_account *account_of(const tarn_sink *sink)
{
    return tarn_twin_of(sink)->own;
}

static bool was_truncated(const tarn_account *account)
{
    return account->truncate.era > account->first_era;
}

static bool skips(const tarn_tap *tap, const tarn_sink *sink, const tarn_message *message, size_t row)
{
    const tarn_rehearsal *self = (const tarn_rehearsal *)tap;
    return !tarn_rehearsal_is_passed(self, sink, message, row) ||
           tarn_rehearsal_is_rejected(self, sink, message, row);
}

static tarn_status open_account(tarn_rehearsal *base, tarn_twin *twin, tarn_error *err)
{
    reading *self = (reading *)base;
    tarn_account *account = NULL;
    tarn_status rc = tarn_account_new(twin, &self->ledger,
                                      json_object_get(self->lessons, twin->sink->name.text), &account, err);
    twin->own = account;
    return rc;
}

static bool follows(tarn_tap *tap, const tarn_sink *sink, const tarn_message *message)
{
    return tarn_rehearsal_is_passed((tarn_rehearsal *)tap, sink, message, 0);
}

static tarn_status lift(tarn_tap *tap, const tarn_barrier *barrier, tarn_chunk *chunk, tarn_error *err)
{
    tarn_rehearsal *self = (tarn_rehearsal *)tap;
    const tarn_message *message = tarn_chunk_message(chunk);
    tarn_sink *sink = barrier->sink;
    bool is_truncate = barrier->kind == TARN_BARRIER_TRUNCATE, has_emptied = false;
    if (is_truncate && !follows(tap, sink, message)) {
        tarn_chunk_pass_message(chunk);
        return TARN_OK;
    }
    tarn_status rc = is_truncate ? tarn_rehearsal_truncate(self, barrier, chunk, &has_emptied, err)
                                 : tarn_barrier_lift(barrier, &self->router, chunk, err);
    if (has_emptied) {
        tarn_entry *last = &account_of(sink)->truncate;
        *last = (tarn_entry){message->offset, message->stream, .era = last->era + 1};
    }
    if (rc == TARN_OK && sink && sink->is_ready && tarn_account_follow(account_of(sink), err) != TARN_OK)
        return tarn_wrap(err, "%s", sink->name.text);
    return rc;
}

static tarn_status apply(tarn_tap *tap, tarn_chunk_output *output, tarn_error *err)
{
    (void)tap;
    tarn_rehearsal_pass(output);
    tarn_status rc = tarn_account_follow(account_of(output->sink), err);
    return rc == TARN_OK ? tarn_account_enter(account_of(output->sink), output, err) : rc;
}

static tarn_status note_reject(tarn_tap *tap, const tarn_reject *reject, tarn_error *err)
{
    reading *self = (reading *)tap;
    const tarn_message *message = reject->message;
    size_t route = 0;
    bool has_table = tarn_map_get(&self->base.router.by_name, tarn_bytes_of(reject->target), &route);
    tarn_account *account = has_table ? account_of(self->base.router.routes[route]->sink) : NULL;
    tarn_finding finding =
        tarn_finding_at(&self->base, TARN_ROW_LOST, has_table ? reject->target : NULL,
                        &(tarn_entry){message->offset, message->stream, .row = (uint32_t)reject->row});
    tarn_error detail;

    ++*(account ? &account->lost : &self->tableless_rejects);
    if (account)
        account->has_rejects = true;
    tarn_error_set(&detail, TARN_INVALID,
                   "it is not in " TARN_REJECTS_TABLE ", and these flags reject it: %s", reject->reason);
    finding.detail = detail.message;
    /* They must wait in memory, since this reading may be thrown away. */
    return ++self->reject_count <= MOST_NAMED_REJECTS ? tarn_findings_add(&self->findings, finding, err)
                                                      : TARN_OK;
}

static tarn_status read_all(reading *self, tarn_error *err)
{
    tarn_rehearsal *base = &self->base;
    tarn_status rc = tarn_rehearsal_init(base, err);
    if (rc == TARN_OK && base->settings.start_latest && base->mark.first.count == 0)
        return tarn_fail(err, TARN_MISUSE,
                         "--start latest: the warehouse does not tell where this pipeline began; give its "
                         "--group, or the offsets with --start");
    if (rc == TARN_OK)
        rc = tarn_rehearsal_open(base, &base->mark.first, err);
    if (rc == TARN_OK && !base->run.can_rewind)
        return tarn_fail(
            err, TARN_MISUSE,
            "--from: a pipe has no position, so nothing tells which of its messages the tables hold");
    for (tarn_delivery delivery = {0}; rc == TARN_OK && !delivery.ended;) {
        if ((rc = tarn_rehearsal_poll(base, SIZE_MAX, &delivery, err)) == TARN_OK)
            rc = tarn_intake_take(base->intake, &delivery, err);
        base->totals.lag = tarn_feed_lag(&base->feed);
        if (rc == TARN_OK && self->observer->progress &&
            !self->observer->progress(self->observer->context, &base->totals))
            rc = tarn_fail(err, TARN_INVALID, "stopped before the check was done");
    }
    return rc;
}

static tarn_status review(reading *self, bool *is_wrong, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < self->base.twin_count; i++) {
        tarn_account *account = self->base.twins[i]->own;
        const char *name = account->twin->sink->name.text;
        if ((rc = tarn_account_follow(account, err)) == TARN_OK)
            rc = tarn_account_review(account, is_wrong, err);
        rc = rc == TARN_OK
                 ? tarn_allocated(json_object_set_nocheck(self->lessons, name, account->guesses) == 0, err)
                 : tarn_wrap(err, "%s", name);
    }
    return rc;
}

#define NOTE(self, table, err, ...)                                                                          \
    (tarn_error_set((err), TARN_INVALID, __VA_ARGS__), add_note((self), (table), (err)))

/* Its text is in `err`. */
static tarn_status add_note(reading *self, const char *table, tarn_error *err)
{
    tarn_finding finding = tarn_finding_at(&self->base, TARN_UNCHECKED, table, NULL);
    finding.detail = err->message;
    return tarn_findings_add(&self->findings, finding, err);
}

static tarn_status note_expiries(reading *self, tarn_error *err)
{
    const tarn_streams *streams = &self->base.run.streams;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < streams->count; i++) {
        const tarn_stream *stream = streams->items[i];
        const tarn_position *first =
            tarn_positions_find(&self->base.mark.first, stream->id, stream->partition);
        if (stream->kind != TARN_STREAM_PARTITION || stream->first_offset == 0)
            continue;
        rc = first && first->offset < stream->first_offset
                 ? NOTE(self, NULL, err, "%s[%" PRId32 "] offsets %" PRId64 " to %" PRId64 " have expired",
                        stream->name, stream->partition, first->offset, stream->first_offset - 1)
                 : NOTE(self, NULL, err, "%s[%" PRId32 "] offsets below %" PRId64 " %s", stream->name,
                        stream->partition, stream->first_offset,
                        first ? "are from before the pipeline began"
                              : "have expired, or are from before the pipeline began");
    }
    return rc;
}

/* A truncate leaves nothing of the messages that came before it. */
static tarn_status note_unread(reading *self, tarn_account *account, tarn_error *err)
{
    const tarn_twin *twin = account->twin;
    const tarn_positions *positions = &twin->state.positions;
    const char *other = NULL;
    for (size_t i = 0; i < positions->count; i++) {
        const tarn_position *at = &positions->items[i];
        const tarn_stream *stream = tarn_streams_find(&self->base.run.streams, at->source_id, at->partition);
        if (stream && stream->kind == TARN_STREAM_PARTITION)
            account->is_partial |= stream->first_offset > 0 && !was_truncated(account);
        else if (!twin->is_met[i] && !tarn_position_is_receipt(at))
            other = tarn_topic_of(at) ? tarn_topic_of(at) : "a file";
    }
    bool is_copy = twin->sink->commits_first && !was_truncated(account);
    bool has_new_key = account->first_era > 0 && !was_truncated(account);
    account->is_partial |= other || is_copy || has_new_key;
    if (has_new_key && !other)
        return NOTE(self, twin->sink->name.text, err, "the rows from before the source changed its key");
    if (is_copy && !other)
        return NOTE(self, twin->sink->name.text, err,
                    "the rows that it took over when its source was renamed");
    return other ? NOTE(self, twin->sink->name.text, err,
                        "it also has messages from %s, which is not among --from or has changed since", other)
                 : TARN_OK;
}

static tarn_status note_columns(reading *self, const tarn_account *account, tarn_error *err)
{
    const tarn_sink *sink = account->twin->sink;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && account->twin->table && i < account->target_count; i++)
        if (!account->targets[i])
            rc = NOTE(self, sink->name.text, err, "the source's column %s is not in the table",
                      sink->shape.schema.root.children[i].name);
    for (size_t i = 0; rc == TARN_OK && i < account->twin->schema.root.child_count; i++)
        if (account->rules[i] == TARN_NOT_COMPARED)
            rc = NOTE(self, sink->name.text, err, "the column %s is derived from the clock",
                      account->twin->schema.root.children[i].name);
    return rc;
}

static tarn_status note_limits(reading *self, tarn_account *account, tarn_error *err)
{
    const char *name = account->twin->sink->name.text;
    if (account->changes + account->lost == 0 && !was_truncated(account) && account->stored_rows > 0)
        account->obstacle = "it has taken none of these messages";
    if (account->obstacle) {
        account->unchecked = account->stored_rows;
        return NOTE(self, name, err, "%s", account->obstacle);
    }
    tarn_status rc = note_unread(self, account, err);
    return rc == TARN_OK ? note_columns(self, account, err) : rc;
}

static void pronounce(const reading *self, tarn_verdict *total)
{
    *total = (tarn_verdict){.lost = self->tableless_rejects};
    for (size_t i = 0; i < self->base.twin_count; i++) {
        const tarn_account *of = self->base.twins[i]->own;
        const tarn_verdict verdict = {of->twin->sink->name.text,
                                      of->stored_rows,
                                      of->changes,
                                      of->lost,
                                      of->doubled,
                                      of->stale,
                                      of->extra,
                                      of->unchecked};
        total->rows += verdict.rows;
        total->changes += of->obstacle ? 0 : verdict.changes + was_truncated(of);
        total->lost += verdict.lost;
        total->doubled += verdict.doubled;
        total->stale += verdict.stale;
        total->extra += verdict.extra;
        total->unchecked += verdict.unchecked;
        if (self->observer->judged && (of->twin->table || verdict.lost > 0))
            self->observer->judged(self->observer->context, &verdict);
    }
}

/* Its positions in files went with it, so none of its rows counts as lost. */
static tarn_status check_presence(const reading *self, tarn_error *err)
{
    for (size_t i = 0; i < self->base.twin_count; i++) {
        const tarn_twin *twin = self->base.twins[i];
        if (!twin->table && twin->stub.has_existed && ((const tarn_account *)twin->own)->lost == 0)
            return tarn_fail(err, TARN_NOT_FOUND,
                             "%s was ingested, but %s has no such %s table now; give verify the flags that "
                             "ingest had, or if the table was dropped on purpose, --exclude",
                             twin->sink->name.text, self->base.warehouse->uri,
                             self->base.warehouse->format->name);
    }
    return TARN_OK;
}

static tarn_status judge(reading *self, tarn_verdict *total, tarn_error *err)
{
    tarn_status rc = note_expiries(self, err);
    for (size_t i = 0; rc == TARN_OK && i < self->base.twin_count; i++)
        rc = note_limits(self, self->base.twins[i]->own, err);
    if (rc == TARN_OK && self->reject_count > MOST_NAMED_REJECTS)
        rc = NOTE(self, NULL, err,
                  "%" PRId64 " more rows that these flags reject count as lost, and are not named",
                  self->reject_count - MOST_NAMED_REJECTS);
    if (rc == TARN_OK)
        rc = tarn_balance(&self->base, &self->ledger, tarn_share_bytes(TARN_SHARE_KEYS) / 2, &self->findings,
                          err);
    if (rc != TARN_OK)
        return rc;
    tarn_findings_flush(&self->findings);
    pronounce(self, total);
    if (total->changes + total->lost > 0)
        return check_presence(self, err);
    return tarn_fail(err, TARN_NOT_FOUND,
                     "nothing could be checked: of the %" PRId64
                     " messages that were read, no table in %s has "
                     "any to compare; give verify the flags that ingest had",
                     self->base.totals.messages, self->base.warehouse->uri);
}

static void dispose_reading(reading *self)
{
    for (size_t i = 0; i < self->base.twin_count; i++)
        tarn_account_free(self->base.twins[i]->own);
    tarn_findings_dispose(&self->findings);
    tarn_ledger_dispose(&self->ledger);
    tarn_rehearsal_dispose(&self->base);
}

tarn_status tarn_verify(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                        const tarn_verify_observer *observer, tarn_verdict *total, tarn_error *err)
{
    json_t *lessons = json_object();
    tarn_status rc = tarn_allocated(lessons, err);
    int taught = 0, conflicts = 0;

    for (bool repeats = rc == TARN_OK; repeats;) {
        reading self = {{{skips, lift, apply, note_reject, .follows = follows},
                         warehouse,
                         *settings,
                         open_account,
                         .retraces = true},
                        observer,
                        lessons,
                        .ledger.memory_bytes = tarn_share_bytes(TARN_SHARE_ROWS),
                        .findings.observer = observer};
        bool is_wrong = false;
        self.base.settings.skips_gaps = true;
        if ((rc = read_all(&self, err)) == TARN_OK)
            rc = review(&self, &is_wrong, err);
        repeats = rc == TARN_OK ? is_wrong && taught++ < MOST_LESSONS
                                : rc == TARN_CONFLICT && conflicts++ < MOST_CONFLICTS;
        if (rc == TARN_OK && !repeats)
            rc = judge(&self, total, err);
        dispose_reading(&self);
    }
    json_decref(lessons);
    return rc;
}
