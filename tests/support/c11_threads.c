/* C11's threads by way of POSIX's, for a program under ThreadSanitizer.
 *
 * librdkafka uses C11's, which glibc serves without calling the functions that the sanitizer watches. It
 * would then see no lock, and crash in a thread that it does not know. In glibc the two sets share their
 * types. */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

#define EXPORTED __attribute__((visibility("default")))

typedef struct job {
    thrd_start_t fn;
    void *context;
} job;

static int verdict(int error)
{
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static void *run(void *context)
{
    job own = *(job *)context;
    free(context);
    return (void *)(intptr_t)own.fn(own.context); /* NOLINT(performance-no-int-to-ptr) */
}

EXPORTED int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    job *start = malloc(sizeof *start);
    if (!start)
        return thrd_nomem;
    *start = (job){func, arg};
    int error = pthread_create(thr, NULL, run, start);
    if (error != 0)
        free(start);
    return verdict(error);
}

EXPORTED int thrd_join(thrd_t thr, int *res)
{
    void *returned = NULL;
    int error = pthread_join(thr, &returned);
    if (res)
        *res = (int)(intptr_t)returned;
    return verdict(error);
}

EXPORTED int mtx_lock(mtx_t *mutex)
{
    return verdict(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

EXPORTED int mtx_unlock(mtx_t *mutex)
{
    return verdict(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

EXPORTED void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

EXPORTED int cnd_wait(cnd_t *cond, mtx_t *mutex)
{
    return verdict(pthread_cond_wait((pthread_cond_t *)cond, (pthread_mutex_t *)mutex));
}

EXPORTED int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point)
{
    return verdict(pthread_cond_timedwait((pthread_cond_t *)cond, (pthread_mutex_t *)mutex, time_point));
}
