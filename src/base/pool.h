/* The process's worker threads. Only the system runtime calls this; everything else uses tarn_parallel. */
#pragma once

#include "base/runtime.h"

/* See tarn_runtime.run. Workers start on first use and last as long as the process. */
void tarn_pool_run(size_t threads, size_t count, tarn_job_fn fn, void *context);
