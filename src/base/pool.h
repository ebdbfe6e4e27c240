/* The process's worker threads. Only the system runtime calls this; everything else uses tarn_parallel. */
#pragma once

#include <pthread.h>

#include "base/runtime.h"

/* Starts a thread that takes no signals, since those are for the application's own. */
bool tarn_spawn(pthread_t *out, void *(*fn)(void *context), void *context);
/* See tarn_runtime.run. Workers start on first use and last as long as the process. */
void tarn_pool_run(size_t threads, size_t count, tarn_job_fn fn, void *context);
