/* Several requests in flight, whatever the number of cores. */
#pragma once

#include "base/runtime.h"

/* As tarn_parallel, for tasks that mostly wait for a server: up to `width` run at once, on threads that last
 * as long as the call. */
TARN_NODISCARD tarn_status tarn_overlap(size_t width, size_t count, tarn_task_fn fn, void *context,
                                        tarn_error *err);
