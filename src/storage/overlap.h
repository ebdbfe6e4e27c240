/* Keeping requests to remote storage in flight together, within the process's threads and memory. `uri` is
 * any in the storage that the tasks use. Failures are reported as by tarn_parallel. */
#pragma once

#include "base/runtime.h"

/* For tasks that only wait. On a local disk they run in order. */
TARN_NODISCARD tarn_status tarn_storage_overlap(const char *uri, size_t count, tarn_task_fn fn, void *context,
                                                tarn_error *err);
/* For tasks that each encode or decode a file, in about `bytes_each` of memory. On a local disk this is
 * tarn_parallel. Else more of them run than there are threads, as far as those of all callers fit. */
TARN_NODISCARD tarn_status tarn_storage_parallel(const char *uri, size_t count, size_t bytes_each,
                                                 tarn_task_fn fn, void *context, tarn_error *err);

enum {
    TARN_WRITER_BYTES = 4 << 20,   /* What a task needs that writes rows which are in memory. */
    TARN_REWRITER_BYTES = 32 << 20 /* And one that reads them from a file. */
};
