/* A write that has begun and is not yet committed.
 *
 * Hudi has no atomic swap, and takes the files of a failed write for data once they are older than the
 * timeline. So a write holds the table's lock from its first file to its commit, and starts by rolling back
 * every other pending write, as Java does by default. Java does not know the lock: take turns with it. */
#pragma once

#include "hudi/timeline.h"

/* A zeroed one has not begun. */
typedef struct tarn_hudi_pending {
    tarn_lock *lock;
    tarn_storage *storage;
    const char *location;
    tarn_hudi_properties properties; /* The table's, as they were when the write began. */
    tarn_hudi_config config;
    tarn_hudi_timeline timeline;
    tarn_hudi_instant instant; /* Its time is empty until it is on the timeline. */
} tarn_hudi_pending;

/* Waits for the lock. `draft` describes the table if it has no properties yet; `location` is borrowed. */
TARN_NODISCARD tarn_status tarn_hudi_pending_begin(tarn_hudi_pending *pending, tarn_storage *storage,
                                                   const char *location, const tarn_hudi_properties *draft,
                                                   tarn_error *err);
/* After a completed write, begins another under the same lock. */
TARN_NODISCARD tarn_status tarn_hudi_pending_next(tarn_hudi_pending *pending, tarn_hudi_action action,
                                                  tarn_error *err);
/* Makes the write a replacecommit, unless it is one. */
TARN_NODISCARD tarn_status tarn_hudi_pending_replace(tarn_hudi_pending *pending, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_pending_reload(tarn_hudi_pending *pending, tarn_error *err);
/* Call before writing a data file, from any thread. Java's rollback finds files only by these marks. */
TARN_NODISCARD tarn_status tarn_hudi_pending_mark(const tarn_hudi_pending *pending, const char *partition,
                                                  const char *path, const char *kind, tarn_error *err);
/* Lists the timeline again. TARN_CONFLICT if another writer has rolled this write back. */
TARN_NODISCARD tarn_status tarn_hudi_pending_check(tarn_hudi_pending *pending, tarn_error *err);
/* The commit point. After TARN_OK or TARN_COMMIT_UNKNOWN, ending the write leaves its files alone. */
TARN_NODISCARD tarn_status tarn_hudi_pending_complete(tarn_hudi_pending *pending, const json_t *metadata,
                                                      tarn_error *err);
/* Rolls the write back unless it was completed, and gives up the lock. */
void tarn_hudi_pending_end(tarn_hudi_pending *pending);
