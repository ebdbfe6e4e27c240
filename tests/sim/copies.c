#include "copies.h"

#include "options.h"
#include "table/compaction.h"
#include "world.h"
#include "wrap.h"

#define STOP_PATIENCE_US (10 * SIM_MINUTE)

typedef struct copy {
    sim_fiber *manager;
    sim_process *process;
    bool has_succeeded; /* Its last process. */
} copy;

static struct {
    copy copies[SIM_MOST_COPIES];
    tarn_options *options;
    bool has_given_up;
} self;

static bool goes_on(void *context, const tarn_progress *progress)
{
    const sim_process *process = context;
    (void)progress;
    return !process->is_asked_to_stop && !process->is_dead && !sim.is_ending;
}

static void note_commit(void *context, const tarn_commit_event *commit)
{
    const sim_process *process = context;
    sim.outcome.commits[process->copy] += strcmp(commit->table, TARN_REJECTS_TABLE) != 0 && !sim.is_ending;
    sim_trace("committed", commit->table);
}

SIM_WRAP(tarn_status, tarn_table_land, tarn_table *table, tarn_compaction *job,
         tarn_compaction_report *report, tarn_error *err)
{
    tarn_status rc = real_tarn_table_land(table, job, report, err);
    sim.outcome.compactions += rc == TARN_OK && report->groups > 0;
    return rc;
}

static void note_warning(void *context, const char *line)
{
    if (!((sim_process *)context)->is_dead)
        sim_trace("warning:", line);
}

/* A fault may end a run, but must not make it blame the data or the flags. */
static bool is_excused(const sim_process *process, tarn_status status)
{
    return process->has_met_fault || status == TARN_IO || status == TARN_COMMIT_UNKNOWN;
}

static void ingest(void *context)
{
    sim_process *process = context;
    const tarn_observer observer = {process, goes_on, note_commit, note_warning};
    tarn_error err;
    sim_trace("start", "");
    tarn_status rc = tarn_run_ingest(self.options, &observer, NULL, &err);
    if (process->is_dead)
        return;
    sim_trace("exit", rc == TARN_OK ? "" : err.message);
    if (rc != TARN_OK && !is_excused(process, rc))
        sim_fail("a copy that met no fault failed: %s", err.message);
    self.copies[process->copy].has_succeeded = rc == TARN_OK;
}

static void manage(void *context)
{
    copy *own = context;
    for (bool is_first = true; !self.has_given_up && !(sim.is_ending && own->has_succeeded);
         is_first = false) {
        sim_sleep(sim_between(0, is_first && sim_one_in(2) ? SIM_MS : 3 * SIM_SECOND));
        while (sim.now_us < sim.dark_until_us)
            sim_sleep(sim.dark_until_us - sim.now_us + sim_between(0, SIM_SECOND));
        sim_process *process = own->process = sim_alloc(sizeof *process);
        *process = (sim_process){(int)++sim.outcome.starts, (size_t)(own - self.copies),
                                 .is_dead = self.has_given_up};
        own->has_succeeded = false;
        sim_join(sim_spawn(process, ingest, process), SIM_FOR_EVER);
        own->process = NULL;
    }
}

void sim_copies_start(void)
{
    memset(&self, 0, sizeof self);
    self.options = sim_ingest_options();
    for (size_t i = 0; i < sim.scenario->copies; i++)
        self.copies[i].manager = sim_spawn(NULL, manage, &self.copies[i]);
}

void sim_copies_stop(void)
{
    sim.is_ending = true;
    for (size_t i = 0; i < sim.scenario->copies; i++) {
        if (!sim.outcome.failure[0] && !sim_join(self.copies[i].manager, STOP_PATIENCE_US))
            sim_fail("a copy does not come to a clean stop");
        if ((self.has_given_up = sim.outcome.failure[0]))
            sim_copies_kill_all();
        sim_join(self.copies[i].manager, SIM_FOR_EVER);
    }
    tarn_options_free(self.options);
}

sim_process *sim_copy_process(size_t index)
{
    return self.copies[index].process;
}

void sim_copy_kill(sim_process *process)
{
    process->is_dead = true;
    process->frozen_until_us = 0;
}

void sim_copies_kill_all(void)
{
    for (size_t i = 0; i < sim.scenario->copies; i++)
        if (self.copies[i].process)
            sim_copy_kill(self.copies[i].process);
}
