/* Decides when to start again. When the fence stops a commit, or its share shrinks, the pipeline does just
 * what a restart would. */
#include "ingest/pipeline.h"

#include "base/budget.h"
#include "ingest/attempt.h"
#include "ingest/sample.h"
#include "ingest/watcher.h"

enum {
    RECONNECT_MS = 1000
};

typedef struct pipeline {
    tarn_copy *copy;
    const tarn_observer *observer;
    tarn_progress *totals;
    tarn_attempt_end last;
    int64_t due_commits; /* The count to reach before it outlives another commit that is in doubt. */
} pipeline;

/* So that a wrong file is refused before any work. */
static tarn_status check_samples(const tarn_ingest_settings *settings, tarn_error *err)
{
    tarn_status rc = tarn_check_backfill(settings, err);
    for (size_t i = 0; rc == TARN_OK && i < settings->rule_count; i++) {
        const tarn_table_rule *rule = &settings->rules[i];
        tarn_draft draft = {.schema = TARN_EMPTY_SCHEMA, .declared = &rule->columns};
        if (rule->sample.size > 0)
            rc = tarn_follow_sample(&draft, rule->sample, settings, NULL, err);
        tarn_schema_dispose(&draft.schema);
    }
    return rc;
}

/* No table is open between attempts. */
static void tell_watcher(const pipeline *self, tarn_stage stage)
{
    tarn_watcher *watcher = self->copy->run->settings->watcher;
    if (watcher)
        watcher->pulse(watcher, &(tarn_pulse){stage, &(tarn_router){0}, self->totals,
                                              self->last.waiting_messages, self->last.due_ms});
}

static tarn_status await_servers(pipeline *self, tarn_error *err)
{
    tell_watcher(self, TARN_STAGE_CUT_OFF);
    tarn_sleep_ms(RECONNECT_MS);
    if (self->observer->progress)
        self->last.is_stopping = !self->observer->progress(self->observer->context, self->totals);
    tarn_copy_let_go(self->copy);
    return tarn_copy_poll(self->copy, err);
}

/* Whether the pipeline starts again after an attempt has ended with `rc`. */
static bool goes_on(pipeline *self, tarn_status rc, tarn_error *err)
{
    const tarn_run *run = self->copy->run;
    bool is_endless = run->members && !run->settings->until_end;
    /* A copy that was paused in its commit may not be able to tell how that ended. Nor need a restart. */
    bool is_in_doubt = rc == TARN_COMMIT_UNKNOWN && is_endless && self->totals->commits >= self->due_commits;
    if (is_in_doubt)
        self->due_commits = self->totals->commits + 1;
    if (is_in_doubt || (rc == TARN_CONFLICT && run->can_rewind)) {
        tarn_warn(&run->warnings, "%s; %s", err->message,
                  self->last.is_stopping ? "the next run goes on from its commits"
                                         : "going on from its commits");
        return true;
    }
    if (self->last.is_unreachable && is_endless) {
        tarn_warn(&run->warnings, "%s; trying again", err->message);
        return await_servers(self, err) == TARN_OK;
    }
    return rc == TARN_OK && self->last.must_reopen;
}

/* Each conflict means that another writer has got further, and each doubt that this one has, so this cannot
 * spin. */
static tarn_status run_until_done(tarn_copy *copy, const tarn_observer *observer, tarn_progress *totals,
                                  tarn_error *err)
{
    pipeline self = {.copy = copy, .observer = observer, .totals = totals};
    tarn_attempt_end *last = &self.last;
    for (bool is_first = true;; is_first = false) {
        tarn_status rc = tarn_attempt_run(copy, observer, totals, last, err);
        if (is_first && !last->has_opened)
            last->is_unreachable = false; /* The address may be mistyped. */
        if (!goes_on(&self, rc, err))
            return rc;
        totals->changes = last->at_last_commit.changes;
        totals->rejected = last->at_last_commit.rejected;
        totals->dropped_deletes = last->at_last_commit.dropped_deletes;
        if (!last->is_unreachable)
            tell_watcher(&self,
                         last->must_reopen && rc == TARN_OK ? TARN_STAGE_RESHARING : TARN_STAGE_STARTING);
        if (last->is_stopping)
            return TARN_OK;
    }
}

tarn_status tarn_pipeline_run(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                              const tarn_observer *observer, tarn_progress *totals, tarn_error *err)
{
    tarn_run run = {
        .warehouse = warehouse, .settings = settings, .warnings = {observer->warn, observer->context}};

    *totals = (tarn_progress){0};
    if (settings->table && strcmp(settings->table->text, TARN_REJECTS_TABLE) == 0)
        return tarn_fail(err, TARN_MISUSE, "--table: " TARN_REJECTS_TABLE " holds only dead letters");
    tarn_status rc = check_samples(settings, err);
    if (rc == TARN_OK && settings->source_timezone)
        rc = tarn_zone_load(&run.zone, settings->source_timezone, err);
    tarn_key_store keys;
    tarn_key_store_init(run.keys = &keys, tarn_share_bytes(TARN_SHARE_KEYS));
    tarn_copy copy = {0};
    if (rc == TARN_OK)
        rc = tarn_copy_init(&copy, &run, err);
    if (rc == TARN_OK)
        rc = run_until_done(&copy, observer, totals, err);
    tarn_copy_dispose(&copy);
    tarn_key_store_dispose(&keys);
    tarn_zone_dispose(&run.zone);
    return rc;
}
