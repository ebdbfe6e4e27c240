/* Work of two steps, of which only the second must keep the order. Threads take turns at that one while the
 * others go on with the first, so none waits for it. */
#pragma once

#include "base/runtime.h"

typedef struct tarn_relay {
    /* In parallel, starting in order. No two calls at once have the same `thread`. */
    tarn_status (*prepare)(void *context, size_t thread, size_t index, tarn_error *err);
    /* One at a time and in order, on any thread. */
    tarn_task_fn finish;
    void *context;
} tarn_relay;

/* Takes each index below `count` through both steps, on up to `threads` threads. A failure ends it early. */
TARN_NODISCARD tarn_status tarn_relay_run(tarn_relay relay, size_t threads, size_t count, tarn_error *err);
