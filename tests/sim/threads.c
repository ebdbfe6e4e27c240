/* What the library asks of pthreads and of its process, for fibers. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#include "base/runtime.h"
#include "scheduler.h"
#include "storage/overlap.h"
#include "world.h"
#include "wrap.h"

enum {
    MOST_HELD = 1024
};

/* A mutex is here once for each time that it is locked. */
static struct hold {
    const pthread_mutex_t *mutex;
    const sim_fiber *owner;
} holds[MOST_HELD];
static size_t hold_count, waiter_count;

static struct hold *find_hold(const pthread_mutex_t *mutex)
{
    for (size_t i = hold_count; i-- > 0;)
        if (holds[i].mutex == mutex)
            return &holds[i];
    return NULL;
}

SIM_WRAP(int, pthread_mutex_lock, pthread_mutex_t *mutex)
{
    for (const struct hold *held; (held = find_hold(mutex)) && held->owner != sim_running(); waiter_count--) {
        waiter_count++;
        sim_wait(mutex, SIM_FOR_EVER);
    }
    TARN_ASSERT(hold_count < MOST_HELD);
    holds[hold_count++] = (struct hold){mutex, sim_running()};
    return 0;
}

SIM_WRAP(int, pthread_mutex_unlock, pthread_mutex_t *mutex)
{
    struct hold *held = find_hold(mutex);
    TARN_ASSERT(held && held->owner == sim_running());
    *held = holds[--hold_count];
    if (waiter_count > 0)
        sim_signal(mutex);
    return 0;
}

static int await(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t timeout_us)
{
    wrap_pthread_mutex_unlock(mutex);
    bool was_signalled = sim_wait(condition, timeout_us);
    wrap_pthread_mutex_lock(mutex);
    return was_signalled ? 0 : ETIMEDOUT;
}

SIM_WRAP(int, pthread_cond_wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return await(condition, mutex, SIM_FOR_EVER);
}

SIM_WRAP(int, pthread_cond_timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
         const struct timespec *due)
{
    return await(condition, mutex, due->tv_sec * SIM_SECOND + due->tv_nsec / 1000 - sim.now_us);
}

SIM_WRAP(int, pthread_cond_signal, pthread_cond_t *condition)
{
    sim_signal(condition);
    return 0;
}

SIM_WRAP(int, pthread_cond_broadcast, pthread_cond_t *condition)
{
    sim_signal(condition);
    return 0;
}

SIM_WRAP(pthread_t, pthread_self, void)
{
    return (pthread_t)sim_running();
}

/* Only stopwatches and timed waits read it. */
SIM_WRAP(int, clock_gettime, clockid_t clock, struct timespec *out)
{
    (void)clock;
    *out = (struct timespec){sim.now_us / SIM_SECOND, sim.now_us % SIM_SECOND * 1000};
    return 0;
}

SIM_WRAP(pid_t, getpid, void)
{
    return sim_self() ? sim_self()->id : real_getpid();
}

/* A simulated machine has no files of its own: no AWS profiles, and no /proc to find a lease's holder in. */
SIM_WRAP(FILE *, fopen, const char *path, const char *mode)
{
    errno = ENOENT;
    return sim_self() ? NULL : real_fopen(path, mode);
}

/* The real one shares out a process's memory, so here a frozen copy would hold up the others. */
SIM_WRAP(tarn_status, tarn_storage_parallel, const char *uri, size_t count, size_t bytes_each,
         tarn_task_fn fn, void *context, tarn_error *err)
{
    (void)uri, (void)bytes_each;
    return tarn_parallel(count, fn, context, err);
}
