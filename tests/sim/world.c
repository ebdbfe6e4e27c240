#include "world.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "scheduler.h"

#define START_US (INT64_C(1714986000) * SIM_SECOND) /* 2024-05-06 09:00 UTC */

typedef struct block {
    struct block *earlier;
    max_align_t contents[];
} block;

sim_world sim;
bool sim_is_verbose;
static block *newest;

void sim_world_begin(const sim_scenario *scenario)
{
    sim = (sim_world){.scenario = scenario, .dice = {~scenario->seed}};
}

void sim_world_end(void)
{
    while (newest) {
        block *earlier = newest->earlier;
        free(newest);
        newest = earlier;
    }
}

void *sim_alloc(size_t size)
{
    block *added = calloc(1, sizeof *added + size);
    TARN_ASSERT(added);
    added->earlier = newest;
    newest = added;
    return added->contents;
}

char *sim_copy(tarn_bytes bytes)
{
    char *copy = sim_alloc(bytes.size + 1);
    return bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}

int64_t sim_between(int64_t least, int64_t most)
{
    return tarn_dice_between(&sim.dice, least, most);
}

bool sim_one_in(size_t count)
{
    return tarn_dice_below(&sim.dice, count) == 0;
}

int64_t sim_wall_us(void)
{
    return START_US + sim.now_us + sim.jumped_us;
}

void sim_trace(const char *verb, const char *object)
{
    const sim_process *process = sim_self();
    const uint64_t parts[] = {sim.outcome.trace_hash, (uint64_t)sim.now_us,
                              process ? (uint64_t)process->id : 0, tarn_hash(tarn_bytes_of(verb)),
                              tarn_hash(tarn_bytes_of(object))};
    sim.outcome.trace_hash = tarn_hash(tarn_bytes_over(parts, sizeof parts));
    if (sim_is_verbose)
        fprintf(stderr, "%4" PRId64 ".%06" PRId64 " %2d %s %s\n", sim.now_us / SIM_SECOND,
                sim.now_us % SIM_SECOND, process ? process->id : 0, verb, object);
}

void sim_fail(const char *format, ...)
{
    if (sim.outcome.failure[0])
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(sim.outcome.failure, sizeof sim.outcome.failure, format, args);
    va_end(args);
    sim_trace("FAILURE", sim.outcome.failure);
}
