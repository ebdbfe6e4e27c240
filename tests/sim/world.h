/* What all parts of one run share: its scenario, its dice, its time, its trace and its verdict. */
#pragma once

#include "generate/dice.h"
#include "scenario.h"

#define SIM_MS INT64_C(1000)
#define SIM_SECOND (1000 * SIM_MS)
#define SIM_MINUTE (60 * SIM_SECOND)
#define SIM_HOUR (60 * SIM_MINUTE)

typedef struct sim_outcome {
    char failure[1024]; /* The first. Empty if the run passed. */
    uint64_t trace_hash;
    int64_t calls, allocations; /* Of the copies. */
    int64_t counted_calls;      /* See `planted_in`. */
    int64_t faults[SIM_FAULT_COUNT];
    int64_t starts, rebalances, compactions, commits[SIM_MOST_COPIES];
    int64_t drained_us; /* When the last message was stored. */
} sim_outcome;

typedef struct sim_world {
    const sim_scenario *scenario;
    sim_outcome outcome;
    tarn_dice dice;
    int64_t now_us;        /* Since the run began. */
    int64_t jumped_us;     /* What every wall clock has gained on that. */
    int64_t dark_until_us; /* No machine runs before. */
    bool is_ending;
} sim_world;

extern sim_world sim;
/* Whether the trace goes to standard error. */
extern bool sim_is_verbose;

void sim_world_begin(const sim_scenario *scenario);
/* Frees all that sim_alloc gave. */
void sim_world_end(void);

/* Zeroed memory that lasts for the run, and is no business of the runtime's. */
void *sim_alloc(size_t size);
char *sim_copy(tarn_bytes bytes);

int64_t sim_between(int64_t least, int64_t most);
bool sim_one_in(size_t count);
/* The time by the servers' clocks, since 1970. */
int64_t sim_wall_us(void);

/* Adds an event to the trace, with the time and the process. */
void sim_trace(const char *verb, const char *object);
/* Fails the run, which goes on to its end. */
void sim_fail(const char *format, ...) TARN_PRINTF(1, 2);
