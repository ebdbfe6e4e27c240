#include "runtime.h"

#include <stdlib.h>

#include "catalog/json.h"
#include "faults.h"
#include "world.h"

enum {
    MOST_HELPERS = 3
};

static int64_t live_blocks;
static bool is_sparing;

int64_t sim_live_blocks(void)
{
    return live_blocks;
}

void sim_spare_allocations(bool spares)
{
    is_sparing = spares;
    tarn_json_use_runtime(); /* It forgets an allocation that has failed. */
}

static void *reallocate(void *block, size_t size)
{
    if (!is_sparing && sim_allocation_fails())
        return NULL;
    live_blocks += !block;
    return realloc(block, size);
}

static void release(void *block)
{
    live_blocks--;
    free(block);
}

/* The streams are far too small to meet the limit. */
static size_t memory_used(void)
{
    return 0;
}

typedef struct jobs {
    tarn_job_fn fn;
    void *context;
    size_t count, taken;
} jobs;

static void take_jobs(void *context)
{
    jobs *self = context;
    while (self->taken < self->count)
        self->fn(self->context, self->taken++);
}

static void run(size_t threads, size_t count, tarn_job_fn fn, void *context)
{
    jobs all = {fn, context, count, 0};
    sim_fiber *helpers[MOST_HELPERS];
    size_t started = 0;
    while (started < MOST_HELPERS && started + 1 < TARN_MIN(threads, count))
        helpers[started++] = sim_spawn(sim_self(), take_jobs, &all);
    take_jobs(&all);
    while (started > 0)
        sim_join(helpers[--started], SIM_FOR_EVER);
}

static tarn_thread *start(void (*fn)(void *context), void *context)
{
    return (tarn_thread *)sim_spawn(sim_self(), fn, context);
}

static bool join(tarn_thread *thread, int64_t timeout_ms)
{
    return sim_join((sim_fiber *)thread, timeout_ms * SIM_MS);
}

static int64_t now_ms(void)
{
    return (sim_wall_us() + (sim_self() ? sim_self()->skew_us : 0)) / SIM_MS;
}

static int64_t monotonic_ms(void)
{
    return (SIM_HOUR + sim.now_us) / SIM_MS;
}

static void sleep_ms(int64_t duration_ms)
{
    sim_sleep(duration_ms * SIM_MS);
}

static void random_bytes(void *out, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t bits = tarn_dice_bits(&sim.dice);
        memcpy((uint8_t *)out + done, &bits, TARN_MIN(size - done, sizeof bits));
    }
}

const tarn_runtime sim_runtime = {
    .reallocate = reallocate,
    .release = release,
    .memory_used = memory_used,
    .run = run,
    .start = start,
    .join = join,
    .now_ms = now_ms,
    .monotonic_ms = monotonic_ms,
    .sleep_ms = sleep_ms,
    .random = random_bytes,
};
