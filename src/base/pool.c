/* A job stays on the open list while it has indexes that nobody has taken. Its owner works on it, and then,
 * while it waits for the others to finish, on jobs that were opened later: those nested in its own tasks. */
#include "base/pool.h"

#include <pthread.h>
#include <signal.h>

typedef struct job {
    tarn_job_fn fn;
    void *context;
    size_t count, taken, finished;
    uint64_t serial;
    struct job *older;
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job *newest;
    uint64_t serial;
    size_t workers, busy_workers, worker_limit;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Called and returns with the lock held. */
static void run_one(job *open)
{
    size_t index = open->taken++;
    if (open->taken == open->count) {
        job **link = &pool.newest;
        while (*link != open)
            link = &(*link)->older;
        *link = open->older;
    }
    pthread_mutex_unlock(&pool.lock);
    open->fn(open->context, index);
    pthread_mutex_lock(&pool.lock);
    if (++open->finished == open->count)
        pthread_cond_broadcast(&pool.changed);
}

static void *work(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.newest || pool.busy_workers >= pool.worker_limit)
            pthread_cond_wait(&pool.changed, &pool.lock);
        pool.busy_workers++;
        run_one(pool.newest);
        pool.busy_workers--;
    }
    return unused;
}

bool tarn_spawn(pthread_t *out, void *(*fn)(void *context), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(out, NULL, fn, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

/* A worker that cannot start costs only speed: the owner of a job can finish it alone. */
static void start_workers(void)
{
    for (pthread_t thread; pool.workers < pool.worker_limit && tarn_spawn(&thread, work, NULL);) {
        pthread_detach(thread);
        pool.workers++;
    }
}

void tarn_pool_run(size_t threads, size_t count, tarn_job_fn fn, void *context)
{
    if (threads <= 1 || count <= 1) {
        for (size_t i = 0; i < count; i++)
            fn(context, i);
        return;
    }
    pthread_mutex_lock(&pool.lock);
    pool.worker_limit = threads - 1;
    if (pool.workers < pool.worker_limit)
        start_workers();
    job own = {fn, context, count, .serial = ++pool.serial, .older = pool.newest};
    pool.newest = &own;
    pthread_cond_broadcast(&pool.changed);
    while (own.finished < count) {
        if (own.taken < count)
            run_one(&own);
        else if (pool.newest && pool.newest->serial > own.serial)
            run_one(pool.newest);
        else
            pthread_cond_wait(&pool.changed, &pool.lock);
    }
    TARN_ASSERT(pool.newest != &own);
    pthread_mutex_unlock(&pool.lock);
}
