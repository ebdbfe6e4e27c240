/* The runtime of a real process: malloc, the kernel's clocks and randomness, and the thread pool. */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "base/pool.h"
#include "base/runtime.h"

static atomic_size_t used;

static void *reallocate(void *block, size_t size)
{
    size_t before = malloc_usable_size(block);
    void *moved = realloc(block, size);
    if (moved)
        atomic_fetch_add_explicit(&used, malloc_usable_size(moved) - before, memory_order_relaxed);
    return moved;
}

static void release(void *block)
{
    atomic_fetch_sub_explicit(&used, malloc_usable_size(block), memory_order_relaxed);
    free(block);
}

/* By itself glibc comes to take blocks of up to 32 MB from its heaps, one for each thread, and the holes that
 * they leave stay resident. */
void tarn_system_fit_allocator(size_t memory_bytes)
{
    mallopt(M_MMAP_THRESHOLD, (int)TARN_MIN(memory_bytes / 256, 32 << 20));
    mallopt(M_TRIM_THRESHOLD, (int)TARN_MIN(memory_bytes / 16, 64 << 20));
}

static size_t memory_used(void)
{
    return used;
}

static int64_t read_clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t tarn_stopwatch_us(void)
{
    return read_clock_us(CLOCK_MONOTONIC);
}

static int64_t now_ms(void)
{
    return read_clock_us(CLOCK_REALTIME) / 1000;
}

static int64_t monotonic_ms(void)
{
    return read_clock_us(CLOCK_MONOTONIC) / 1000;
}

static void sleep_ms(int64_t duration_ms)
{
    nanosleep(&(struct timespec){duration_ms / 1000, duration_ms % 1000 * 1000000}, NULL);
}

struct tarn_thread {
    pthread_t id;
    void (*fn)(void *context);
    void *context;
};

static void *enter_thread(void *context)
{
    const tarn_thread *thread = context;
    thread->fn(thread->context);
    return NULL;
}

static tarn_thread *start_thread(void (*fn)(void *context), void *context)
{
    tarn_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread = (tarn_thread){.fn = fn, .context = context};
    if (tarn_spawn(&thread->id, enter_thread, thread))
        return thread;
    free(thread);
    return NULL;
}

static bool join_thread(tarn_thread *thread, int64_t timeout_ms)
{
    int64_t until_us = read_clock_us(CLOCK_REALTIME) + timeout_ms * 1000;
    const struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
    if (timeout_ms > 0 ? pthread_timedjoin_np(thread->id, NULL, &until)
                       : pthread_tryjoin_np(thread->id, NULL))
        return false;
    free(thread);
    return true;
}

static void random_bytes(void *out, size_t size)
{
    enum {
        MOST_PER_CALL = 256
    };
    for (size_t done = 0; done < size; done += MOST_PER_CALL) {
        int failed = getentropy((uint8_t *)out + done, TARN_MIN(size - done, MOST_PER_CALL));
        TARN_ASSERT(!failed);
    }
}

const tarn_runtime tarn_system_runtime = {
    .reallocate = reallocate,
    .release = release,
    .memory_used = memory_used,
    .run = tarn_pool_run,
    .start = start_thread,
    .join = join_thread,
    .now_ms = now_ms,
    .monotonic_ms = monotonic_ms,
    .sleep_ms = sleep_ms,
    .random = random_bytes,
};
