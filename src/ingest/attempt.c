/* Reads, and commits in an order from which a restart at any instant gives the same rows:
 *
 * 1. The rejects. A table that has passed a message never looks at it again, so its reject must be stored.
 * 2. The tables, each with its own positions.
 * 3. The mark, which is therefore never ahead of a table.
 * 4. The group's offsets, which only mirror the mark. */
#include "ingest/attempt.h"

#include <inttypes.h>

#include "base/budget.h"
#include "ingest/advice.h"
#include "ingest/feed.h"
#include "ingest/intake.h"
#include "ingest/mark.h"
#include "ingest/sink_keys.h"
#include "ingest/tables.h"
#include "ingest/transactions.h"
#include "ingest/upkeep.h"
#include "ingest/watcher.h"

enum {
    POLL_MS = 200,
    STAND_BY_MS = 10,
    IDLE_MS = 10, /* A run that waits this long for messages has time to spare. */
    /* An endless run cannot know that no good message will come, so it gives up only after this many. */
    HOPELESS_REJECTS = 100,
    LOOK_SHARE = 200,      /* A busy run spends this fraction of its time looking for altered tables. */
    SHARED_LOOK_MS = 1000, /* Many copies that looked at each delivery would swamp a catalog. */
};

typedef struct attempt {
    tarn_run *run;
    const tarn_observer *observer;
    tarn_progress *totals, at_last_commit;
    tarn_copy *copy;
    bool is_stopping, must_reopen;
    bool has_polled, has_ended; /* The feed. */
    bool is_unreachable;        /* The feed has failed for want of its servers. */
    bool has_deferred; /* A large transaction waits for a commit, so that it starts with all the memory. */
    tarn_transaction_watch watch;

    tarn_mark mark;
    tarn_feed feed;
    tarn_rejects *rejects;
    tarn_router router;
    tarn_intake *intake;
    tarn_upkeep *upkeep;
    int64_t waiting_messages, due_ms; /* The next commit's. */
    int64_t look_ms;                  /* When to look for altered tables next. */
} attempt;

static void tell_watcher(const attempt *self, tarn_stage stage)
{
    tarn_watcher *watcher = self->run->settings->watcher;
    if (watcher)
        watcher->pulse(
            watcher, &(tarn_pulse){stage, &self->router, self->totals, self->waiting_messages, self->due_ms});
}

static tarn_status open_parts(attempt *self, tarn_error *err)
{
    tarn_run *run = self->run;
    tarn_status rc =
        tarn_mark_load(&self->mark, run->warehouse->storage, run->warehouse->uri, run->settings->group, err);
    run->mark = &self->mark.start;
    if (rc == TARN_OK) {
        rc = tarn_feed_open(&self->feed, run, &self->mark.start, err);
        self->is_unreachable = rc == TARN_IO;
    }
    tarn_copy_restart(self->copy);
    if (rc == TARN_OK)
        rc = tarn_mark_advance(&self->mark, &run->streams, false, err);
    if (rc == TARN_OK)
        rc = tarn_rejects_open(run, &self->rejects, err);
    self->router.run = run;
    if (rc == TARN_OK && !(self->intake = tarn_intake_new(&self->router, self->rejects, self->totals)))
        rc = tarn_nomem(err);
    if (rc == TARN_OK && !(self->upkeep = tarn_upkeep_new(&self->router, self->rejects)))
        rc = tarn_nomem(err);
    return rc;
}

static void close_parts(attempt *self)
{
    tarn_upkeep_free(self->upkeep);
    tarn_intake_free(self->intake);
    tarn_router_dispose(&self->router);
    tarn_rejects_free(self->rejects);
    tarn_feed_dispose(&self->feed);
    tarn_mark_dispose(&self->mark);
    self->run->mark = NULL;
    tarn_streams_dispose(&self->run->streams);
}

static void report_commit(void *context, const char *table, const tarn_commit_report *report)
{
    attempt *self = context;
    tarn_commit_event event = {table,
                               report->version,
                               report->rows_added,
                               report->rows_removed,
                               report->files_added,
                               report->bytes_added,
                               self->totals->lag};
    self->totals->commits++;
    tarn_upkeep_note_commit(self->upkeep, table);
    if (self->observer->committed)
        self->observer->committed(self->observer->context, &event);
}

static void acknowledge(attempt *self)
{
    tarn_feed_acknowledge(&self->feed);
    self->copy->owes_offsets = false;
}

static tarn_status commit(attempt *self, tarn_error *err)
{
    tarn_commit_report report;
    tarn_status rc = TARN_OK;

    tell_watcher(self, TARN_STAGE_COMMITTING);
    if (tarn_rejects_pending(self->rejects) &&
        (rc = tarn_rejects_commit(self->rejects, &report, err)) == TARN_OK)
        report_commit(self, TARN_REJECTS_TABLE, &report);
    if (rc == TARN_OK)
        rc = tarn_tables_commit(&self->router, report_commit, self, err);
    if (rc == TARN_OK)
        rc = tarn_mark_advance(&self->mark, &self->run->streams, self->totals->changes > 0, err);
    if (rc != TARN_OK)
        return rc;
    acknowledge(self);
    if (self->totals->dropped_deletes > self->at_last_commit.dropped_deletes)
        tarn_warn(&self->run->warnings, "deletes dropped so far: %" PRId64 "; their rows stay",
                  self->totals->dropped_deletes);
    self->at_last_commit = *self->totals;
    self->waiting_messages = 0;
    tell_watcher(self, TARN_STAGE_COMMITTED);
    return TARN_OK;
}

static bool rejects_everything(const tarn_progress *totals)
{
    return totals->rejected > 0 && totals->changes == 0 && totals->repeated == 0 &&
           totals->dropped_deletes == 0;
}

/* A new pipeline that rejects everything was most likely given a wrong flag. A recorded reject stays
 * rejected, so it records none as long as it can read them again. But a copy whose share has ended cannot
 * wait to see whether the others find good rows. */
static bool is_on_trial(const attempt *self)
{
    return rejects_everything(self->totals) && self->run->can_rewind &&
           !(self->run->has_others && self->has_ended) &&
           !tarn_mark_has_stored_rows(&self->mark, &self->run->streams);
}

static tarn_status give_up(const attempt *self, bool recorded, tarn_error *err)
{
    const char *first = tarn_intake_first_reject(self->intake);
    return tarn_fail(
        err, TARN_INVALID, "every row was rejected (%" PRId64 "), %s; the first was %s%s",
        self->totals->rejected, recorded ? "and went to " TARN_REJECTS_TABLE : "so nothing was stored", first,
        strstr(first, "not valid JSON") ? "; tarn reads JSON, Avro and Parquet, but no CSV or other text"
                                        : "");
}

static tarn_poll next_poll(const attempt *self)
{
    int64_t most = self->run->settings->commit_messages - self->waiting_messages;
    int64_t wait_ms = self->waiting_messages > 0 ? self->due_ms - tarn_monotonic_ms() : POLL_MS;
    return (tarn_poll){.max_messages = most > 0 ? (size_t)most : SIZE_MAX,
                       .max_bytes = tarn_intake_delivery_bytes(),
                       .timeout_ms = wait_ms > 0 ? TARN_MIN(wait_ms, POLL_MS) : POLL_MS,
                       .defers_large =
                           self->waiting_messages > 0 && !self->watch.stream && !is_on_trial(self)};
}

/* Each commit would notice too, but by then rows may have been rejected that the new schema takes. */
static tarn_status follow_tables(attempt *self, tarn_error *err)
{
    int64_t start_ms = tarn_monotonic_ms();
    if (start_ms < self->look_ms)
        return TARN_OK;
    tarn_status rc = tarn_tables_follow(&self->router, err);
    self->look_ms = start_ms + (tarn_monotonic_ms() - start_ms) * LOOK_SHARE +
                    (self->run->has_others ? SHARED_LOOK_MS : 0);
    return rc;
}

static void report_progress(attempt *self)
{
    if (self->observer->progress)
        self->is_stopping = !self->observer->progress(self->observer->context, self->totals);
}

static tarn_status read_some(attempt *self, tarn_error *err)
{
    tarn_delivery delivery;
    int64_t start_ms = tarn_monotonic_ms();
    tarn_status rc = tarn_feed_poll(&self->feed, next_poll(self), &delivery, err);
    if (rc != TARN_OK)
        return rc;
    if (!self->run->has_others && (delivery.count == 0 || tarn_monotonic_ms() - start_ms >= IDLE_MS))
        self->look_ms = 0;
    self->has_polled = true;
    self->has_ended = delivery.ended;
    self->has_deferred = delivery.has_deferred;
    tarn_transactions_watch(&self->watch, &self->run->streams);
    if (self->waiting_messages == 0) {
        self->due_ms = tarn_monotonic_ms() + self->run->settings->commit_interval_ms;
        self->run->batch_wall_us = tarn_wall_clock_now_us();
    }
    self->waiting_messages += (int64_t)delivery.count;
    tell_watcher(self, tarn_feed_is_cut_off(&self->feed) ? TARN_STAGE_CUT_OFF : TARN_STAGE_READING);
    if (delivery.count > 0 && (rc = follow_tables(self, err)) == TARN_OK)
        rc = tarn_intake_take(self->intake, &delivery, err);
    self->totals->lag = tarn_feed_lag(&self->feed);
    if (rc == TARN_OK)
        report_progress(self);
    return rc;
}

static bool has_too_many_rejects(const attempt *self)
{
    return tarn_rejects_pending_bytes(self->rejects) > tarn_share_bytes(TARN_SHARE_ROWS) / 2;
}

static bool is_memory_full(const attempt *self)
{
    return has_too_many_rejects(self) || tarn_keys_need_commit(self->run);
}

static bool is_due(const attempt *self)
{
    int64_t most = self->run->settings->commit_messages;
    return self->waiting_messages > 0 &&
           ((most > 0 && self->waiting_messages >= most) || tarn_monotonic_ms() >= self->due_ms ||
            self->has_deferred || is_memory_full(self));
}

/* Tables that only ever see short runs need upkeep too. The rows are in by now, so nothing here is a failure.
 */
static void finish_upkeep(attempt *self)
{
    tarn_error err;
    for (bool is_done = self->is_stopping; !is_done;) {
        if (tarn_upkeep_finish(self->upkeep, &is_done, &err) != TARN_OK) {
            tarn_warn(&self->run->warnings, "upkeep is left for later: %s", err.message);
            return;
        }
        if (!is_done && self->observer->progress)
            is_done = !self->observer->progress(self->observer->context, self->totals);
    }
    if (tarn_keys_tend(&self->router, true, &err) != TARN_OK)
        tarn_warn(&self->run->warnings, "the next run will read more keys: %s", err.message);
}

static tarn_status read_and_commit(attempt *self, tarn_error *err)
{
    tarn_status rc = read_some(self, err);
    if (rc != TARN_OK)
        return rc;
    bool caught_up = self->feed.current == self->feed.count && self->totals->lag == 0;
    if (is_on_trial(self) && (self->has_ended || (caught_up && self->totals->rejected >= HOPELESS_REJECTS)))
        return give_up(self, false, err);
    if (is_on_trial(self) && has_too_many_rejects(self))
        return tarn_fail(err, TARN_INVALID,
                         "the first %" PRId64 " rows were all rejected, so nothing was stored; to read "
                         "further, give more --memory; the first was %s",
                         self->totals->rejected, tarn_intake_first_reject(self->intake));
    if (is_on_trial(self) && !caught_up)
        return TARN_OK;
    tarn_intake_warn(self->intake);
    if (self->copy->owes_offsets && self->waiting_messages == 0 && !self->run->settings->until_end)
        acknowledge(self);
    bool is_last = self->has_ended || self->is_stopping;
    if ((is_last || is_due(self)) &&
        tarn_transactions_allow_commit(&self->watch, self->run, is_memory_full(self), is_last)) {
        self->run->is_in_backlog = self->has_deferred || tarn_keys_need_commit(self->run);
        if ((rc = commit(self, err)) == TARN_OK && !is_last)
            rc = tarn_keys_tend(&self->router, false, err);
    }
    return rc == TARN_OK && !is_last ? tarn_upkeep_step(self->upkeep, err) : rc;
}

static tarn_status follow_share(attempt *self, tarn_error *err)
{
    const tarn_review review = {&self->mark, &self->router, .is_committed = self->waiting_messages == 0,
                                .can_wake = !self->has_polled || !self->run->settings->until_end};
    tarn_copy_step step;
    tarn_status rc = tarn_copy_review(self->copy, &review, &step, err);
    if (rc != TARN_OK || step == TARN_GO_ON)
        return rc;
    if (step != TARN_REOPEN && self->waiting_messages > 0 && !self->watch.stream && !is_on_trial(self))
        rc = commit(self, err);
    tarn_copy_let_go(self->copy);
    self->must_reopen = step != TARN_COMMIT_AND_GO_ON;
    return rc;
}

/* An endless feed is polled with no share too, since it finds new topics. */
static bool has_work(const attempt *self)
{
    const tarn_streams *streams = &self->run->streams;
    if (self->has_ended || tarn_copy_is_joining(self->copy))
        return false;
    bool has_share = !self->run->has_others || !self->run->settings->until_end;
    for (size_t i = 0; !has_share && i < streams->count; i++)
        has_share = !streams->items[i]->is_idle;
    return has_share;
}

static void stand_by(attempt *self)
{
    tell_watcher(self, TARN_STAGE_READING);
    tarn_sleep_ms(STAND_BY_MS);
    report_progress(self);
}

/* A run with an end succeeds only when all is stored, whichever copy's it was. */
static bool is_complete(attempt *self)
{
    if (!self->run->members)
        return self->has_ended;
    return self->run->settings->until_end && !has_work(self) && !tarn_copy_is_joining(self->copy) &&
           tarn_copy_await_others(self->copy, &self->mark);
}

static tarn_status pump(attempt *self, tarn_error *err)
{
    while (!self->is_stopping && !is_complete(self)) {
        tarn_status rc = follow_share(self, err);
        if (rc == TARN_OK && !self->must_reopen && has_work(self))
            rc = read_and_commit(self, err);
        else if (rc == TARN_OK && !self->must_reopen)
            stand_by(self);
        if (rc != TARN_OK || self->must_reopen)
            return rc;
    }
    tell_watcher(self, TARN_STAGE_STOPPING);
    finish_upkeep(self);
    tarn_rejects_sum_up(self->rejects);
    tarn_advise_on_selection(&self->router, &self->run->warnings);
    bool others_stored =
        self->copy->has_had_others && tarn_mark_has_stored_rows(&self->mark, &self->run->streams);
    return !self->is_stopping && !others_stored && rejects_everything(self->totals) ? give_up(self, true, err)
                                                                                    : TARN_OK;
}

tarn_status tarn_attempt_run(tarn_copy *copy, const tarn_observer *observer, tarn_progress *totals,
                             tarn_attempt_end *out, tarn_error *err)
{
    attempt self = {
        .run = copy->run, .copy = copy, .observer = observer, .totals = totals, .at_last_commit = *totals};
    tarn_status rc = open_parts(&self, err);
    bool has_opened = rc == TARN_OK;
    if (has_opened && (rc = pump(&self, err)) == TARN_IO)
        self.is_unreachable = tarn_feed_is_cut_off(&self.feed);
    close_parts(&self);
    *out = (tarn_attempt_end){.has_opened = has_opened,
                              .is_unreachable = self.is_unreachable,
                              .is_stopping = self.is_stopping,
                              .must_reopen = self.must_reopen,
                              .at_last_commit = self.at_last_commit,
                              .waiting_messages = self.waiting_messages,
                              .due_ms = self.due_ms};
    return rc;
}
