#include "base/overlap.h"

#include <pthread.h>

enum {
    MOST_THREADS = 32,
    JOIN_WAIT_MS = 60 * 1000
};

typedef struct queue {
    tarn_task_fn fn;
    void *context;
    pthread_mutex_t lock;
    size_t count, taken, first_failed;
    tarn_error *err;
} queue;

static void drain(void *context)
{
    queue *self = context;
    pthread_mutex_lock(&self->lock);
    while (self->taken < self->count && self->first_failed == SIZE_MAX) {
        size_t index = self->taken++;
        tarn_error why;
        pthread_mutex_unlock(&self->lock);
        tarn_status rc = self->fn(self->context, index, &why);
        pthread_mutex_lock(&self->lock);
        if (rc != TARN_OK && index < self->first_failed) {
            self->first_failed = index;
            *self->err = why;
        }
    }
    pthread_mutex_unlock(&self->lock);
}

tarn_status tarn_overlap(size_t width, size_t count, tarn_task_fn fn, void *context, tarn_error *err)
{
    queue tasks = {fn, context, PTHREAD_MUTEX_INITIALIZER, count, 0, SIZE_MAX, err};
    tarn_thread *threads[MOST_THREADS] = {0};
    width = TARN_MIN(TARN_MIN(width, count), MOST_THREADS);
    for (size_t i = 1; i < width; i++)
        threads[i] = tarn_thread_start(drain, &tasks);
    drain(&tasks);
    for (size_t i = 1; i < width; i++)
        while (!tarn_thread_join(&threads[i], JOIN_WAIT_MS))
            continue;
    return tasks.first_failed == SIZE_MAX ? TARN_OK : tarn_error_status(err);
}
