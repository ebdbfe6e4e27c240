/* The simulator's command line. docs/testing.md describes the method. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "mutants.h"
#include "run.h"

static const char usage[] =
    "usage: sim seeds FIRST COUNT       run the scenarios of those seeds\n"
    "       sim trace SEED              run one, and show all that happens\n"
    "       sim twice FIRST COUNT       check that each takes the same course again\n"
    "       sim calls STEP [RUN]        in small runs, strike every STEP-th call with each fault in turn\n"
    "       sim writes ENDING [RUN]     the same for each write to a name with that ending\n"
    "       sim allocations STEP [RUN]  the same for allocations; with RUN, show only that one\n"
    "       sim mutant NAME COUNT       check that one of the first seeds fails without that safeguard\n"
    "       sim crowd COPIES MINUTES    check that so many copies all commit to one table\n";

static char running[128]; /* How to run it again. */

static void tell_running(int number)
{
    fprintf(stderr, "%s: signal %d\n", running, number); // NOLINT(bugprone-signal-handler): it ends anyway.
    _exit(1);
}

static bool passes(const sim_scenario *scenario, sim_outcome *out)
{
    *out = sim_run(scenario);
    if (out->failure[0])
        printf("%s (%s): %s\n", running, sim_scenario_text(scenario), out->failure);
    return !out->failure[0];
}

static bool seed_passes(uint64_t seed, sim_outcome *out)
{
    const sim_scenario scenario = sim_scenario_draw(seed);
    snprintf(running, sizeof running, "sim trace %" PRIu64, seed);
    return passes(&scenario, out);
}

static bool run_seeds(uint64_t first, uint64_t count)
{
    sim_outcome one, sum = {0};
    uint64_t passed = 0;
    for (uint64_t i = 0; i < count; i++) {
        passed += seed_passes(first + i, &one);
        sum.calls += one.calls;
        sum.compactions += one.compactions;
        sum.starts += one.starts;
        sum.rebalances += one.rebalances;
        for (size_t copy = 0; copy < SIM_MOST_COPIES; copy++)
            sum.commits[0] += one.commits[copy];
        for (size_t fault = 0; fault < SIM_FAULT_COUNT; fault++)
            sum.faults[fault] += one.faults[fault];
    }
    printf("%" PRIu64 " of %" PRIu64 " runs passed: %" PRId64 " calls, %" PRId64 " commits, %" PRId64
           " compactions, %" PRId64 " starts, %" PRId64 " rebalances\n",
           passed, count, sum.calls, sum.commits[0], sum.compactions, sum.starts, sum.rebalances);
    for (size_t fault = SIM_REFUSAL; fault < SIM_FAULT_COUNT; fault++)
        printf("%s %" PRId64 "%s", sim_fault_names[fault], sum.faults[fault],
               fault + 1 < SIM_FAULT_COUNT ? ", " : "\n");
    return passed == count;
}

/* Other runs come in between, so that what one leaves behind in the process would show. */
static bool run_twice(uint64_t first, uint64_t count)
{
    uint64_t *hashes = calloc(count + 1, sizeof *hashes), repeated = 0;
    sim_outcome outcome;
    TARN_ASSERT(hashes);
    for (uint64_t i = 0; i < count; i++) {
        seed_passes(first + i, &outcome);
        hashes[i] = outcome.trace_hash;
    }
    for (uint64_t i = count; i-- > 0;) {
        seed_passes(first + i, &outcome);
        if (outcome.trace_hash == hashes[i] && hashes[i] != hashes[i + 1])
            repeated++;
        else
            printf("%s: it takes another course the second time\n", running);
    }
    printf("%" PRIu64 " of %" PRIu64 " runs gave the same trace again\n", repeated, count);
    free(hashes);
    return repeated == count;
}

typedef struct sweep {
    char **words;          /* The command and its argument. */
    uint64_t step, traced; /* If the second is not 0, only the run of that number is made. */
    uint64_t count, passed;
} sweep;

static void strike_in_turn(sweep *self, sim_scenario scenario, sim_fault fault, int64_t last)
{
    sim_outcome outcome;
    scenario.planted = fault;
    for (scenario.planted_at = 1 + (int64_t)(self->count % self->step); scenario.planted_at <= last;
         scenario.planted_at += (int64_t)self->step) {
        snprintf(running, sizeof running, "sim %s %s %" PRIu64, self->words[0], self->words[1],
                 ++self->count);
        sim_is_verbose = self->count == self->traced;
        self->passed += (self->traced > 0 && !sim_is_verbose) || passes(&scenario, &outcome);
        sim_is_verbose = false;
    }
}

static bool run_sweep(sweep self)
{
    static const sim_fault of_calls[] = {SIM_REFUSAL, SIM_LOST_ANSWER, SIM_DUPLICATE, SIM_LATE,
                                         SIM_PAUSE,   SIM_KILL,        SIM_POWER_CUT};
    bool is_of_memory = strcmp(self.words[0], "allocations") == 0;
    sim_scenario scenario;
    sim_outcome whole;
    for (size_t kind = 0; sim_scenario_small(kind, &scenario); kind++) {
        scenario.planted_in = strcmp(self.words[0], "writes") == 0 ? self.words[1] : NULL;
        snprintf(running, sizeof running, "sim %s, without a fault", self.words[0]);
        if (!passes(&scenario, &whole))
            return false;
        if (is_of_memory)
            strike_in_turn(&self, scenario, SIM_NO_MEMORY, whole.allocations);
        for (size_t i = 0; !is_of_memory && i < TARN_COUNT(of_calls); i++)
            if (sim_fault_fits(of_calls[i], scenario.store) &&
                (of_calls[i] != SIM_PAUSE || scenario.copies > 1))
                strike_in_turn(&self, scenario, of_calls[i], whole.counted_calls);
    }
    if (self.traced == 0)
        printf("%" PRIu64 " of %" PRIu64 " runs passed\n", self.passed, self.count);
    return self.count > 0 && self.passed == self.count;
}

static bool catch_mutant(const char *name, uint64_t count)
{
    sim_mutant mutant = SIM_NO_MUTANT + 1;
    sim_outcome outcome;
    while (mutant < SIM_MUTANT_COUNT && strcmp(name, sim_mutant_names[mutant]) != 0)
        mutant++;
    for (uint64_t seed = 0; mutant < SIM_MUTANT_COUNT && seed < count; seed++) {
        const sim_scenario scenario = sim_scenario_draw(seed);
        if (!sim_mutant_fits(mutant, &scenario))
            continue;
        sim_mutate(mutant);
        if (seed_passes(seed, &outcome))
            continue;
        sim_mutate(SIM_NO_MUTANT);
        return seed_passes(seed, &outcome);
    }
    printf("no run fails without the %s\n", name);
    return false;
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* Each must commit in at least half of the intervals. */
static bool crowd_passes(sim_format format, sim_store store, size_t copies, int64_t minutes)
{
    const sim_scenario scenario = sim_scenario_crowd(format, store, copies, minutes * SIM_MINUTE);
    sim_outcome outcome;
    bool ok = passes(&scenario, &outcome);
    int64_t *commits = outcome.commits;
    qsort(commits, copies, sizeof *commits, by_size);
    printf("%s: commits for each: least %" PRId64 ", median %" PRId64 ", most %" PRId64 "; %" PRId64
           " calls, %" PRId64 " starts; all stored after %" PRId64 " s\n",
           sim_scenario_text(&scenario), commits[0], commits[copies / 2], commits[copies - 1], outcome.calls,
           outcome.starts, outcome.drained_us / SIM_SECOND);
    return ok && commits[0] * 2 >= minutes;
}

static bool run_crowds(size_t copies, int64_t minutes)
{
    snprintf(running, sizeof running, "sim crowd %zu %" PRId64, copies, minutes);
    bool ok = crowd_passes(SIM_ICEBERG, SIM_BUCKET_AND_CATALOG, copies, minutes);
    ok &= crowd_passes(SIM_ICEBERG, SIM_BUCKET, copies, minutes);
    ok &= crowd_passes(SIM_HUDI, SIM_DISK, copies, minutes);
    return crowd_passes(SIM_HUDI, SIM_BUCKET, copies, minutes) && ok;
}

int main(int argc, char **argv)
{
    const char *command = argc > 2 ? argv[1] : "";
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 0,
             second = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGABRT, tell_running);
    signal(SIGSEGV, tell_running);
    sim_install();
    if ((sim_is_verbose = strcmp(command, "trace") == 0))
        return !run_seeds(first, 1);
    if (strcmp(command, "seeds") == 0 && second > 0)
        return !run_seeds(first, second);
    if (strcmp(command, "twice") == 0 && second > 0)
        return !run_twice(first, second);
    if ((strcmp(command, "calls") == 0 || strcmp(command, "allocations") == 0) && first > 0)
        return !run_sweep((sweep){argv + 1, first, .traced = second});
    if (strcmp(command, "writes") == 0)
        return !run_sweep((sweep){argv + 1, 1, .traced = second});
    if (strcmp(command, "mutant") == 0)
        return !catch_mutant(argv[2], second);
    if (strcmp(command, "crowd") == 0 && first > 0 && first <= SIM_MOST_COPIES && second > 0)
        return !run_crowds(first, (int64_t)second);
    fputs(usage, stderr);
    return 2;
}
