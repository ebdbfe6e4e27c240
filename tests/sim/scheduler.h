/* Fibers in place of threads. One runs at a time, until it waits; the time then moves on to the earliest that
 * is due. Computing takes no time. */
#pragma once

#include "base/core.h"

#define SIM_FOR_EVER INT64_MAX

/* A killed process is not cut off, since the fibers share one heap. All its calls fail and change nothing,
 * until it has given up and freed its memory. */
typedef struct sim_process {
    int id;      /* From 1. */
    size_t copy; /* Whose it is. */
    bool is_dead, is_asked_to_stop;
    bool is_spared;     /* No fault befalls it. */
    bool has_met_fault; /* A call or an allocation has failed. */
    int64_t frozen_until_us, cut_off_until_us;
    int64_t skew_us; /* Of its wall clock. */
} sim_process;

typedef struct sim_fiber sim_fiber;

/* `process` is NULL for a part of the world. The result lasts for the run. */
sim_fiber *sim_spawn(sim_process *process, void (*fn)(void *context), void *context);
/* Runs until every fiber has returned. */
void sim_schedule(void);

/* Both are NULL outside the fibers. */
sim_fiber *sim_running(void);
sim_process *sim_self(void);

void sim_sleep(int64_t duration_us);
/* False if the time ran out before sim_signal was called with the same address. */
bool sim_wait(const void *event, int64_t timeout_us);
void sim_signal(const void *event);
/* Whether it has returned within that time. */
bool sim_join(const sim_fiber *fiber, int64_t timeout_us);
