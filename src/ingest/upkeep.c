/* The background works through a shift: the tasks of a few tables, which take turns. A compaction that has
 * run waits with its table for a moment with nothing staged, so that it holds up no other. */
#include "ingest/upkeep.h"

#include "base/runtime.h"
#include "ingest/duty.h"
#include "ingest/outside.h"
#include "ingest/share.h"
#include "ingest/watcher.h"
#include "maintain/compact.h"
#include "table/state_folder.h"

enum {
    SHIFT_TASKS = 32,
    SURVEYS_PER_STEP = 64,
    SURVEY_SHARE = 20, /* A table's surveys take at most this fraction of the time. */
    FREE_SURVEY_MS = 2,
    IDLE_INTERVALS = 5, /* A table is idle after so many commit intervals without a commit. */
    LEAST_IDLE_MS = 10 * 1000,
    TIDY_COMMITS = 100, /* After so many, a table that comes to rest is worth a closer compaction. */
    CLEANING_MS = 60 * 1000,
    FIRST_REST_MS = 10 * 1000, /* After a failure. It doubles with each. */
    LANDING_TRIES = 5,
    /* A job's files are orphans until it lands, so it is given up long before a cleaning may remove them. */
    LONGEST_WAIT_MS = TARN_HOUR_MS,
    PARTING_JOBS = 4, /* For each table. More is left to later runs. */
    PARTING_WAIT_MS = 50,
};

/* One table. */
typedef struct ward {
    tarn_sink *sink;      /* NULL for the dead letters. */
    tarn_compaction *job; /* It has run, and waits to land. */
    tarn_sweep *sweep;    /* It waits for a shift. */
    tarn_duty duty;
    bool is_in_shift; /* With a compaction. */
    bool is_behind;   /* Its job waits for a commit to catch up with another writer. */
    bool was_put_off; /* Its last survey was during a backlog. */
    bool needs_survey, was_surveyed_idle, has_committed, has_announced, has_parted;
    int parting_jobs;
    int64_t commits; /* Since it was last tidied. */
    int64_t committed_ms, ran_ms;
    int64_t survey_ms, cleaning_ms; /* Not before. */
    int64_t compaction_rest_ms, cleaning_rest_ms;
} ward;

/* The background has it until it sets `is_done`. */
typedef struct task {
    size_t ward;
    tarn_compaction *job;
    tarn_sweep *sweep;
    tarn_status status;
    tarn_error error;
    atomic_bool is_done;
} task;

struct tarn_upkeep {
    const tarn_router *router;
    tarn_rejects *rejects;
    ward *wards; /* The dead letters', and then one for each route. */
    size_t count, capacity;
    size_t turn;
    bool is_parting;

    tarn_thread *thread;
    task tasks[SHIFT_TASKS];
    size_t task_count, collected;
    atomic_bool cancelled;
};

/* The run's properties reach a table with its first commit, and may ask to keep more, or for no upkeep. */
static bool awaits_properties(const ward *at, const tarn_table *table)
{
    const tarn_rules *rules = at->sink && !at->has_committed ? &at->sink->rules : NULL;
    for (size_t i = 0; rules && i < rules->property_keys.count; i++) {
        const char *value = tarn_table_property(table, rules->property_keys.items[i]);
        if (!value || strcmp(value, rules->property_values.items[i]) != 0)
            return true;
    }
    return false;
}

/* Whether other copies write to it. */
static bool is_shared(const tarn_upkeep *self, const ward *at)
{
    const tarn_run *run = self->router->run;
    return at == self->wards ? run->has_others : tarn_shares_tables(run);
}

/* NULL if there is none, or it is to be left alone. */
static tarn_table *needy_table(const tarn_upkeep *self, const ward *at)
{
    tarn_table *table = at == self->wards ? tarn_rejects_table(self->rejects)
                        : at->sink        ? at->sink->table
                                          : NULL;
    if (!table || !table->exists || awaits_properties(at, table))
        return NULL;
    const char *wanted = tarn_table_property(table, TARN_UPKEEP_PROPERTY);
    return wanted && strcmp(wanted, "false") == 0 ? NULL : table;
}

/* NULL too if it is left to another copy. */
static tarn_table *table_of(const tarn_upkeep *self, const ward *at)
{
    return at->duty.lock || !is_shared(self, at) ? needy_table(self, at) : NULL;
}

static const char *name_of(const ward *at)
{
    return at->sink ? at->sink->name.text : TARN_REJECTS_TABLE;
}

static bool has_changes(const tarn_upkeep *self, const ward *at)
{
    return at->sink ? at->sink->has_changes : tarn_rejects_pending(self->rejects);
}

static bool meet_tables(tarn_upkeep *self)
{
    if (!TARN_RESERVE(self->wards, self->capacity, self->router->count + 1))
        return false;
    for (; self->count <= self->router->count; self->count++)
        self->wards[self->count] =
            (ward){self->count > 0 ? self->router->routes[self->count - 1]->sink : NULL, .needs_survey = true,
                   .committed_ms = tarn_monotonic_ms()};
    return true;
}

tarn_upkeep *tarn_upkeep_new(const tarn_router *router, tarn_rejects *rejects)
{
    tarn_upkeep *self = tarn_alloc(1, sizeof *self);
    if (self) {
        self->router = router;
        self->rejects = rejects;
    }
    return self;
}

void tarn_upkeep_free(tarn_upkeep *upkeep)
{
    if (!upkeep)
        return;
    upkeep->cancelled = true;
    while (!tarn_thread_join(&upkeep->thread, PARTING_WAIT_MS))
        continue;
    for (size_t i = upkeep->collected; i < upkeep->task_count; i++) {
        tarn_compaction_free(upkeep->tasks[i].job);
        tarn_sweep_free(upkeep->tasks[i].sweep);
    }
    for (size_t i = 0; i < upkeep->count; i++) {
        tarn_compaction_free(upkeep->wards[i].job);
        tarn_sweep_free(upkeep->wards[i].sweep);
        tarn_duty_release(&upkeep->wards[i].duty);
    }
    tarn_free(upkeep->wards);
    tarn_free(upkeep);
}

void tarn_upkeep_note_commit(tarn_upkeep *upkeep, const char *table)
{
    size_t route = 0;
    size_t place = tarn_map_get(&upkeep->router->by_name, tarn_bytes_of(table), &route) ? route + 1 : 0;
    if (!meet_tables(upkeep))
        return;
    ward *at = &upkeep->wards[place];
    at->commits++;
    at->committed_ms = tarn_monotonic_ms();
    at->has_committed = at->needs_survey = true;
    at->was_surveyed_idle = at->is_behind = false;
    if (at->cleaning_rest_ms == 0)
        at->cleaning_ms = 0;
}

/* Warns, and returns when to try again. A conflict is no fault: the table's next commit catches up. */
static int64_t rest(const tarn_upkeep *self, const ward *at, const char *work, int64_t *rest_ms,
                    const tarn_error *why)
{
    if (why->status != TARN_CONFLICT)
        tarn_warn(&self->router->run->warnings, "%s: %s failed, and is left for later: %s", name_of(at), work,
                  why->message);
    *rest_ms = TARN_MIN(TARN_MAX(*rest_ms * 2, FIRST_REST_MS), TARN_HOUR_MS);
    tarn_watcher *watcher = self->router->run->settings->watcher;
    if (watcher && why->status != TARN_CONFLICT)
        watcher->upkeep_failed(watcher, name_of(at), *rest_ms);
    return tarn_monotonic_ms() + *rest_ms;
}

static void compaction_failed(const tarn_upkeep *self, ward *at, const tarn_error *why)
{
    at->survey_ms = rest(self, at, "compaction", &at->compaction_rest_ms, why);
    at->needs_survey = true;
    at->parting_jobs = PARTING_JOBS * self->is_parting;
}

static void cleaning_failed(const tarn_upkeep *self, ward *at, const tarn_error *why)
{
    at->cleaning_ms = rest(self, at, "cleaning", &at->cleaning_rest_ms, why);
}

static void work(void *context)
{
    tarn_upkeep *self = context;
    for (task *at = self->tasks; at < self->tasks + self->task_count && !self->cancelled; at++) {
        at->status = at->job ? tarn_compaction_run(at->job, &self->cancelled, &at->error)
                             : tarn_sweep_run(at->sweep, &at->error);
        at->is_done = true;
    }
}

static void collect(tarn_upkeep *self, int64_t wait_ms)
{
    bool has_ended = tarn_thread_join(&self->thread, wait_ms);
    for (; self->collected < self->task_count && self->tasks[self->collected].is_done; self->collected++) {
        const task *done = &self->tasks[self->collected];
        ward *at = &self->wards[done->ward];
        at->is_in_shift &= !done->job;
        if (done->sweep && done->status != TARN_OK) {
            cleaning_failed(self, at, &done->error);
        } else if (done->job && done->status != TARN_OK) {
            compaction_failed(self, at, &done->error);
            tarn_compaction_free(done->job);
        } else if (done->job) {
            at->job = done->job;
            at->ran_ms = tarn_monotonic_ms();
        }
        tarn_sweep_free(done->sweep);
    }
    if (has_ended)
        self->task_count = self->collected = 0;
}

/* A pipeline that starts again opens the table anew, and only if it has rows for it. */
static tarn_status lose_table(const tarn_upkeep *self, const ward *at, tarn_error *err)
{
    if (self->router->run->can_rewind && err->status != TARN_NOMEM)
        err->status = TARN_CONFLICT;
    return tarn_wrap(err, "compact %s", name_of(at));
}

/* After the last commit only the handle needs to catch up, and to lose it costs nothing. */
static tarn_status catch_up(tarn_upkeep *self, ward *at, tarn_table *table, tarn_error *err)
{
    bool rows_changed;
    if (self->is_parting) {
        at->has_parted = tarn_table_refresh(table, &rows_changed, err) != TARN_OK;
        return TARN_OK;
    }
    tarn_status rc = at->sink ? tarn_sink_move_on(at->sink, err) : tarn_rejects_catch_up(self->rejects, err);
    return rc == TARN_OK ? TARN_OK : lose_table(self, at, err);
}

static void drop_job(ward *at)
{
    tarn_compaction_free(at->job);
    at->job = NULL;
    at->is_behind = false;
}

static tarn_status follow_job(tarn_upkeep *self, ward *at, const tarn_compaction_report *report,
                              tarn_error *err)
{
    at->needs_survey = true;
    if (report->groups == 0)
        at->survey_ms = tarn_monotonic_ms() + FIRST_REST_MS;
    at->compaction_rest_ms = 0;
    if (report->data_files_removed == 0 || !at->sink || self->is_parting)
        return TARN_OK;
    return tarn_sink_follow_rows(at->sink, err) == TARN_OK ? TARN_OK : lose_table(self, at, err);
}

/* A run that reads a pipe cannot start again, so it leaves catching up to the table's next commit. */
static tarn_status land(tarn_upkeep *self, ward *at, tarn_table *table, tarn_error *err)
{
    tarn_compaction_report report;
    tarn_status rc = tarn_table_land(table, at->job, &report, err);
    bool can_catch_up = self->router->run->can_rewind || self->is_parting;
    for (int tries = 1; rc == TARN_CONFLICT && can_catch_up && tries < LANDING_TRIES; tries++) {
        if ((rc = catch_up(self, at, table, err)) != TARN_OK || at->has_parted) {
            drop_job(at);
            return rc;
        }
        rc = tarn_table_land(table, at->job, &report, err);
    }
    if ((at->is_behind = rc == TARN_CONFLICT && !self->is_parting))
        return TARN_OK;
    drop_job(at);
    if (rc == TARN_OK || rc == TARN_NOMEM)
        return rc == TARN_OK ? follow_job(self, at, &report, err) : rc;
    compaction_failed(self, at, err);
    return TARN_OK;
}

static tarn_status land_if_able(tarn_upkeep *self, ward *at, tarn_error *err)
{
    tarn_table *table = table_of(self, at);
    bool is_able = !has_changes(self, at) && (!at->is_behind || self->is_parting);
    if (!table || tarn_monotonic_ms() - at->ran_ms >= LONGEST_WAIT_MS || (self->is_parting && !is_able))
        drop_job(at);
    return at->job && is_able ? land(self, at, table, err) : TARN_OK;
}

static void clean(tarn_upkeep *self, ward *at, tarn_cleaning_pace pace)
{
    const tarn_cleaning cleaning = tarn_cleaning_defaults(pace);
    tarn_table *table = table_of(self, at);
    tarn_sweep *sweep = NULL;
    tarn_error why;
    at->cleaning_ms = tarn_monotonic_ms() + CLEANING_MS;
    if (table && tarn_table_clean(table, &cleaning, &sweep, &why) != TARN_OK)
        cleaning_failed(self, at, &why);
    else
        at->cleaning_rest_ms = 0;
    if (sweep) {
        tarn_sweep_free(at->sweep);
        at->sweep = sweep;
    }
}

/* Tells other processes' cleanings how long this run's files may wait for their commit. */
static void announce(const tarn_upkeep *self, ward *at)
{
    const tarn_table *table = at->sink ? at->sink->table : NULL;
    tarn_error why;
    if (at->has_announced || !table || !table->exists)
        return;
    at->has_announced = true;
    if (tarn_state_folder_announce(table->storage, table->state_folder,
                                   self->router->run->settings->commit_interval_ms, &why) != TARN_OK)
        tarn_warn(&self->router->run->warnings, "%s: %s", name_of(at), why.message);
}

static bool is_idle(const tarn_upkeep *self, const ward *at)
{
    int64_t quiet_ms = tarn_monotonic_ms() - at->committed_ms;
    return !self->is_parting && quiet_ms >= LEAST_IDLE_MS &&
           quiet_ms / IDLE_INTERVALS >= self->router->run->settings->commit_interval_ms;
}

static bool awaits_survey(const tarn_upkeep *self, const ward *at)
{
    if (at->job || at->is_in_shift || at->has_parted)
        return false;
    if (self->is_parting)
        return at->needs_survey && at->parting_jobs < PARTING_JOBS &&
               (at->compaction_rest_ms == 0 || tarn_monotonic_ms() >= at->survey_ms);
    return (at->needs_survey || (!at->was_surveyed_idle && is_idle(self, at))) &&
           tarn_monotonic_ms() >= at->survey_ms;
}

static tarn_zeal take_zeal(const tarn_upkeep *self, ward *at)
{
    if (at->was_put_off)
        return TARN_ZEAL_BACKLOG;
    if (at->commits < TIDY_COMMITS || !(at->was_surveyed_idle || self->is_parting))
        return at->was_surveyed_idle ? TARN_ZEAL_IDLE : TARN_ZEAL_BUSY;
    at->commits = 0;
    return TARN_ZEAL_TIDY;
}

static tarn_status survey(tarn_upkeep *self, ward *at, tarn_compaction **out, tarn_error *err)
{
    tarn_table *table = table_of(self, at);
    int64_t start_ms = tarn_monotonic_ms();
    at->needs_survey = false;
    at->was_surveyed_idle = is_idle(self, at);
    at->was_put_off = self->router->run->is_in_backlog && !at->was_surveyed_idle && !self->is_parting;
    at->parting_jobs += self->is_parting;
    tarn_watcher *watcher = self->router->run->settings->watcher;
    tarn_health files = {0};
    tarn_status rc = table ? tarn_compact_plan(table, take_zeal(self, at), &files, out, err) : TARN_OK;
    if (watcher && table && rc == TARN_OK)
        watcher->surveyed(watcher, name_of(at), &files);
    int64_t spent_ms = tarn_monotonic_ms() - start_ms;
    at->survey_ms = start_ms + (spent_ms > FREE_SURVEY_MS ? spent_ms * SURVEY_SHARE : 0);
    at->is_in_shift = *out != NULL;
    if (rc != TARN_OK && rc != TARN_NOMEM)
        compaction_failed(self, at, err);
    return rc == TARN_NOMEM ? rc : TARN_OK;
}

static void add_task(tarn_upkeep *self, tarn_compaction *job, tarn_sweep *sweep)
{
    if (job || sweep)
        self->tasks[self->task_count++] = (task){self->turn, job, sweep, .status = TARN_OK};
}

static tarn_status start_shift(tarn_upkeep *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t seen = 0, surveys = 0; rc == TARN_OK && seen < self->count && surveys < SURVEYS_PER_STEP &&
                                       self->task_count + 2 <= SHIFT_TASKS;
         seen++) {
        self->turn = (self->turn + 1) % self->count;
        ward *at = &self->wards[self->turn];
        tarn_compaction *job = NULL;
        if (awaits_survey(self, at)) {
            rc = survey(self, at, &job, err);
            surveys++;
        }
        add_task(self, job, NULL);
        add_task(self, NULL, at->sweep);
        at->sweep = NULL;
    }
    if (rc == TARN_OK && self->task_count > 0)
        self->thread = tarn_thread_start(work, self);
    return rc;
}

static bool is_compacted(const tarn_upkeep *self, const ward *at)
{
    return !at->job && !at->is_in_shift && !awaits_survey(self, at);
}

/* A copy sees the others' files only when it commits, so an idle one leaves the duty to them. */
static void tend_duty(const tarn_upkeep *self, ward *at)
{
    bool has_work = at->job || at->is_in_shift || at->sweep || at->needs_survey;
    if (!is_shared(self, at) || (at->was_surveyed_idle && !has_work))
        tarn_duty_release(&at->duty);
    else if (has_work && needy_table(self, at))
        tarn_duty_claim(&at->duty, self->router->run->warehouse, name_of(at));
}

static tarn_status step(tarn_upkeep *self, int64_t wait_ms, tarn_error *err)
{
    tarn_status rc = tarn_allocated(meet_tables(self), err);
    collect(self, wait_ms);
    for (ward *at = self->wards; rc == TARN_OK && at < self->wards + self->count; at++) {
        announce(self, at);
        tend_duty(self, at);
        if (at->job && (rc = land_if_able(self, at, err)) != TARN_OK)
            break;
        if (!self->is_parting && tarn_monotonic_ms() >= at->cleaning_ms && !has_changes(self, at))
            clean(self, at, TARN_CLEAN_ROUTINE);
        if (self->is_parting && !at->has_parted && !at->sweep && is_compacted(self, at)) {
            clean(self, at, TARN_CLEAN_PARTING);
            at->has_parted = true;
        }
    }
    return rc == TARN_OK && self->task_count == 0 ? start_shift(self, err) : rc;
}

tarn_status tarn_upkeep_step(tarn_upkeep *upkeep, tarn_error *err)
{
    return step(upkeep, 0, err);
}

tarn_status tarn_upkeep_finish(tarn_upkeep *upkeep, bool *is_done, tarn_error *err)
{
    for (size_t i = 0; !upkeep->is_parting && i < upkeep->count; i++)
        upkeep->wards[i].needs_survey |=
            upkeep->wards[i].commits >= TIDY_COMMITS || upkeep->wards[i].was_put_off;
    upkeep->is_parting = true;
    tarn_status rc = step(upkeep, PARTING_WAIT_MS, err);
    *is_done = upkeep->task_count == 0;
    for (size_t i = 0; i < upkeep->count; i++)
        *is_done &= upkeep->wards[i].has_parted && !upkeep->wards[i].sweep;
    return rc;
}
