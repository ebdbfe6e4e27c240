#include "storage/overlap.h"

#include <pthread.h>

#include "base/budget.h"
#include "base/overlap.h"
#include "storage/uri.h"

enum {
    MOST_HELPERS = 64,      /* Threads of all calls together, since calls nest. */
    MOST_HELPERS_EACH = 23, /* Of one call. */
    BYTES_PER_HELPER = 4 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static size_t helpers, running_tasks, reserved_bytes;
static _Thread_local bool has_reservation;

static tarn_status overlap(size_t width, size_t count, tarn_task_fn fn, void *context, tarn_error *err)
{
    if (count == 0)
        return TARN_OK;
    size_t most = TARN_MIN(MOST_HELPERS, tarn_memory_limit() / BYTES_PER_HELPER) + tarn_thread_limit();
    pthread_mutex_lock(&lock);
    size_t taken = TARN_MIN(TARN_MIN(width, count) - 1, most - TARN_MIN(helpers, most));
    helpers += taken;
    pthread_mutex_unlock(&lock);
    tarn_status rc = tarn_overlap(taken + 1, count, fn, context, err);
    pthread_mutex_lock(&lock);
    helpers -= taken;
    pthread_mutex_unlock(&lock);
    return rc;
}

tarn_status tarn_storage_overlap(const char *uri, size_t count, tarn_task_fn fn, void *context,
                                 tarn_error *err)
{
    return overlap(tarn_uri_is_remote(uri) ? 1 + MOST_HELPERS_EACH : 1, count, fn, context, err);
}

typedef struct sized_task {
    tarn_task_fn fn;
    void *context;
    size_t bytes;
} sized_task;

/* A commit has written the buffered rows, so it has some of their share too. */
static size_t room_bytes(void)
{
    return tarn_share_bytes(TARN_SHARE_WRITERS) + tarn_share_bytes(TARN_SHARE_ROWS) / 2;
}

static tarn_status run_with_room(void *context, size_t index, tarn_error *err)
{
    const sized_task *task = context;
    pthread_mutex_lock(&lock);
    while (running_tasks > 0 && reserved_bytes + task->bytes > room_bytes())
        pthread_cond_wait(&has_room, &lock);
    running_tasks++;
    reserved_bytes += task->bytes;
    pthread_mutex_unlock(&lock);

    has_reservation = true;
    tarn_status rc = task->fn(task->context, index, err);
    has_reservation = false;

    pthread_mutex_lock(&lock);
    running_tasks--;
    reserved_bytes -= task->bytes;
    pthread_cond_broadcast(&has_room);
    pthread_mutex_unlock(&lock);
    return rc;
}

tarn_status tarn_storage_parallel(const char *uri, size_t count, size_t bytes_each, tarn_task_fn fn,
                                  void *context, tarn_error *err)
{
    if (!tarn_uri_is_remote(uri))
        return tarn_parallel(count, fn, context, err);
    if (has_reservation) /* It would wait for the room that it holds. */
        return overlap(1, count, fn, context, err);
    size_t bytes = TARN_MAX(bytes_each, TARN_WRITER_BYTES);
    size_t width = TARN_MIN(room_bytes() / bytes, TARN_MAX(1 + MOST_HELPERS_EACH, tarn_thread_limit()));
    return overlap(TARN_MAX(width, 1), count, run_with_room, &(sized_task){fn, context, bytes}, err);
}
