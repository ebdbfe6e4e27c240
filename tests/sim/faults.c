#include "faults.h"

#include "copies.h"
#include "disk.h"
#include "world.h"

enum {
    READS_PER_WRITE = 4, /* A write is so much likelier to be struck, since it has more to go wrong. */
    MOST_ALLOCATIONS_AHEAD = 2000,
};

static struct {
    size_t left;
    int64_t full_until_us;
    int64_t failing_allocation;
    bool was_dark;
} self;

/* SIM_NO_FAULT if the scenario has none of them. */
static sim_fault draw(sim_fault first, sim_fault last)
{
    uint32_t kinds = sim.scenario->fault_kinds & ((2U << last) - (1U << first));
    sim_fault fault = SIM_NO_FAULT;
    while (kinds && !(kinds >> fault & 1))
        fault = (sim_fault)sim_between(first, last);
    return fault;
}

/* Some outlast a group's session, and a lease. */
static int64_t draw_while_us(void)
{
    return sim.scenario->planted || sim_one_in(4) ? sim_between(22 * SIM_SECOND, 30 * SIM_SECOND)
                                                  : sim_between(SIM_MS, 6 * SIM_SECOND);
}

static void cut_power(void)
{
    sim_copies_kill_all();
    sim_disk_lose_power();
}

/* Less than a day in all, since a writer may take that long before its files count as orphans. */
static void jump_clock(sim_process *process)
{
    int64_t most_us = sim_one_in(2) ? 5 * SIM_SECOND : 2 * SIM_HOUR;
    if (sim_one_in(2))
        sim.jumped_us += sim_between(0, most_us);
    else
        process->skew_us = sim_between(-most_us, most_us);
}

/* Only one, since deletes are remembered for a week. */
static void black_out(void)
{
    cut_power();
    if (!self.was_dark)
        sim.dark_until_us = sim.now_us + 4 * 24 * SIM_HOUR;
    self.was_dark = true;
}

static void strike(sim_fault fault, sim_process *process)
{
    sim.outcome.faults[fault]++;
    self.left -= self.left > 0;
    sim_trace("FAULT", sim_fault_names[fault]);
    switch (fault) {
    case SIM_STALL:
        sim_sleep(draw_while_us());
        break;
    case SIM_PAUSE:
        process->frozen_until_us = sim.now_us + draw_while_us();
        sim_sleep(0);
        break;
    case SIM_KILL:
        sim_copy_kill(process);
        break;
    case SIM_POWER_CUT:
        cut_power();
        break;
    case SIM_FULL:
        self.full_until_us = sim.now_us + sim_between(SIM_MS, 2 * SIM_SECOND);
        break;
    case SIM_CUT_OFF:
        process->cut_off_until_us = sim.now_us + (sim_one_in(8) ? 3 * SIM_MINUTE : draw_while_us());
        break;
    case SIM_NO_MEMORY:
        self.failing_allocation = sim.outcome.allocations + sim_between(1, MOST_ALLOCATIONS_AHEAD);
        break;
    case SIM_STOP:
        process->is_asked_to_stop = true;
        break;
    case SIM_CLOCK_JUMP:
        jump_clock(process);
        break;
    case SIM_BLACKOUT:
        black_out();
        break;
    default:
        break;
    }
}

static void strike_at_times(void *unused)
{
    (void)unused;
    for (;;) {
        sim_wait(&self, sim_between(0, sim.scenario->duration_us));
        if (self.left == 0)
            return;
        sim_fault fault = draw(SIM_STOP, SIM_BLACKOUT);
        sim_process *process = sim_copy_process((size_t)sim_between(0, (int64_t)sim.scenario->copies - 1));
        if (fault != SIM_NO_FAULT && process)
            strike(fault, process);
        sim_sleep(sim.dark_until_us - sim.now_us);
    }
}

void sim_faults_begin(void)
{
    memset(&self, 0, sizeof self);
    self.left = sim.scenario->most_faults;
    self.failing_allocation = sim.scenario->planted == SIM_NO_MEMORY ? sim.scenario->planted_at : 0;
    sim_spawn(NULL, strike_at_times, NULL);
}

void sim_faults_end(void)
{
    self.left = 0;
    sim_signal(&self);
}

static bool is_counted(const char *object, bool writes)
{
    const char *ending = sim.scenario->planted_in, *found = ending ? strstr(object, ending) : NULL;
    return !ending || (writes && found && strcmp(found, ending) == 0);
}

static sim_fault choose(const char *object, bool writes)
{
    const sim_scenario *scenario = sim.scenario;
    sim.outcome.calls++;
    if (is_counted(object, writes) && ++sim.outcome.counted_calls == scenario->planted_at &&
        scenario->planted != SIM_NO_MEMORY)
        return scenario->planted;
    if (self.left == 0 || !sim_one_in(scenario->calls_per_fault * (writes ? 1 : READS_PER_WRITE)))
        return SIM_NO_FAULT;
    return draw(SIM_REFUSAL, SIM_NO_MEMORY);
}

sim_fault sim_call(const char *verb, const char *object, bool writes)
{
    sim_process *process = sim_self();
    if (process->is_spared)
        return SIM_NO_FAULT;
    sim_sleep(sim_between(sim.scenario->least_latency_us, sim.scenario->most_latency_us));
    sim_fault fault = process->is_dead ? SIM_NO_FAULT : choose(object, writes);
    if (fault != SIM_NO_FAULT)
        strike(fault, process);
    if (process->is_dead)
        return SIM_REFUSAL;
    if (sim.now_us < process->cut_off_until_us)
        fault = SIM_REFUSAL;
    else if (writes && sim.now_us < self.full_until_us)
        fault = SIM_FULL;
    else if (fault > SIM_LATE)
        fault = SIM_NO_FAULT;
    process->has_met_fault |= fault != SIM_NO_FAULT;
    sim_trace(verb, object);
    return fault;
}

bool sim_allocation_fails(void)
{
    sim_process *process = sim_self();
    if (!process || process->is_spared || ++sim.outcome.allocations != self.failing_allocation)
        return false;
    sim_trace("FAULT", "an allocation fails");
    return process->has_met_fault = true;
}
