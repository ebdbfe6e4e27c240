#include "base/relay.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct race {
    tarn_relay relay;
    size_t count;
    atomic_size_t taken;
    pthread_mutex_t lock; /* For the rest. */
    bool *is_prepared;
    size_t finished;
    bool is_finishing; /* A thread has the turn. After a failure it keeps it. */
} race;

/* Finishes all that can be, unless another thread is at it and will. */
static tarn_status hand_over(race *self, size_t index, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    pthread_mutex_lock(&self->lock);
    self->is_prepared[index] = true;
    while (!self->is_finishing && self->finished < self->count && self->is_prepared[self->finished]) {
        size_t next = self->finished++;
        self->is_finishing = true;
        pthread_mutex_unlock(&self->lock);
        rc = self->relay.finish(self->relay.context, next, err);
        pthread_mutex_lock(&self->lock);
        self->is_finishing = rc != TARN_OK;
    }
    pthread_mutex_unlock(&self->lock);
    return rc;
}

static tarn_status run_thread(void *context, size_t thread, tarn_error *err)
{
    race *self = context;
    for (size_t index; (index = self->taken++) < self->count;) {
        tarn_status rc = self->relay.prepare(self->relay.context, thread, index, err);
        if (rc != TARN_OK || (rc = hand_over(self, index, err)) != TARN_OK) {
            self->taken = self->count;
            return rc;
        }
    }
    return TARN_OK;
}

tarn_status tarn_relay_run(tarn_relay relay, size_t threads, size_t count, tarn_error *err)
{
    race self = {.relay = relay,
                 .count = count,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .is_prepared = tarn_alloc(count, sizeof(bool))};
    tarn_status rc =
        self.is_prepared ? tarn_parallel(TARN_MIN(threads, count), run_thread, &self, err) : tarn_nomem(err);
    tarn_free(self.is_prepared);
    return rc;
}
