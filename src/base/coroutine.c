#include "base/coroutine.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/runtime.h"

struct tarn_coroutine {
    void (*fn)(void *context);
    void *context;
    pthread_t thread;
    sem_t own_turn, callers_turn;
    bool has_returned;
};

static void await(sem_t *turn)
{
    while (sem_wait(turn) != 0) /* A signal was handled. */
        continue;
}

static void *run(void *context)
{
    tarn_coroutine *self = context;
    await(&self->own_turn);
    self->fn(self->context);
    self->has_returned = true;
    sem_post(&self->callers_turn);
    return NULL;
}

tarn_status tarn_coroutine_new(void (*fn)(void *context), void *context, tarn_coroutine **out,
                               tarn_error *err)
{
    tarn_coroutine *self = tarn_alloc(1, sizeof *self);
    sigset_t all, before;
    if (!self)
        return tarn_nomem(err);
    self->fn = fn;
    self->context = context;
    sem_init(&self->own_turn, 0, 0);
    sem_init(&self->callers_turn, 0, 0);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* Signals are for the application's own threads. */
    int error = pthread_create(&self->thread, NULL, run, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0) {
        tarn_free(self);
        return tarn_fail(err, TARN_NOMEM, "cannot start a thread: %s", strerror(error));
    }
    *out = self;
    return TARN_OK;
}

bool tarn_coroutine_resume(tarn_coroutine *coroutine)
{
    if (!coroutine->has_returned) {
        sem_post(&coroutine->own_turn);
        await(&coroutine->callers_turn);
    }
    return !coroutine->has_returned;
}

void tarn_coroutine_yield(tarn_coroutine *coroutine)
{
    sem_post(&coroutine->callers_turn);
    await(&coroutine->own_turn);
}

void tarn_coroutine_free(tarn_coroutine *coroutine)
{
    if (!coroutine)
        return;
    while (tarn_coroutine_resume(coroutine))
        continue;
    pthread_join(coroutine->thread, NULL);
    sem_destroy(&coroutine->own_turn);
    sem_destroy(&coroutine->callers_turn);
    tarn_free(coroutine);
}
