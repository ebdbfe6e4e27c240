/* The process's folder on a local disk, for what does not fit its memory and for caches. Nothing in it is
 * needed after a restart. Any thread may call these. */
#pragma once

#include "base/buf.h"

/* `folder` is copied; NULL chooses $XDG_CACHE_HOME/tarn, or ~/.cache/tarn. Call it before any work. */
TARN_NODISCARD tarn_status tarn_scratch_choose(const char *folder, tarn_error *err);
/* Where it is or would be. Empty if there can be none. */
const char *tarn_scratch_path(void);
/* Makes the folder if need be, so ask only when there is something to put in it. */
TARN_NODISCARD tarn_status tarn_scratch_folder(const char **out, tarn_error *err);

/* A file there that has no name, and so goes when the process does. A zeroed one is empty. Threads may read
 * it at once. */
typedef struct tarn_scratch_file {
    bool is_open;
    int fd;
    uint64_t size;
} tarn_scratch_file;

/* After a failure the file holds what it held. */
TARN_NODISCARD tarn_status tarn_scratch_append(tarn_scratch_file *file, tarn_bytes data, tarn_error *err);
TARN_NODISCARD tarn_status tarn_scratch_read(const tarn_scratch_file *file, uint64_t offset, size_t size,
                                             void *into, tarn_error *err);
/* Gives the disk back the space of bytes that will not be read again. */
void tarn_scratch_release(const tarn_scratch_file *file, uint64_t offset, uint64_t size);
void tarn_scratch_dispose(tarn_scratch_file *file);
