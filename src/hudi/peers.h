/* Hudi's means for several writers, as Java has them under optimistic concurrency control: the lock of
 * FileSystemBasedLockProvider, and a heartbeat for each pending write.
 *
 * Java leaves both files for others to judge by their age. tarn signs its own, and touches them only while it
 * holds its own lock, which ends with the process. So a signed file that it comes upon is that of a tarn
 * which is dead, or can no longer commit. */
#pragma once

#include "hudi/timeline.h"

#define TARN_HUDI_HEARTBEATS ".hoodie/.heartbeat"

enum {
    TARN_HUDI_LOCK_PATIENCE_MS = 120 * 1000,
    TARN_HUDI_LOCK_PAUSE_MS = 10,
    TARN_HUDI_BEAT_MS = 10 * 1000,
    TARN_HUDI_SILENCE_MS = 120 * 1000, /* After this, Java too takes a writer for dead. */
};

/* Of an instant that is pending. */
typedef enum tarn_hudi_peer {
    TARN_HUDI_DEAD_WRITE,
    TARN_HUDI_YOUNG_WRITE, /* Worth waiting for, since Spark fails its statement if it loses. */
    TARN_HUDI_LONG_WRITE,
    TARN_HUDI_LIVE_SERVICE, /* Such as a compaction, whose plan a commit must not get in the way of. */
    TARN_HUDI_IDLE_SERVICE,
} tarn_hudi_peer;

/* Waits for it. */
TARN_NODISCARD tarn_status tarn_hudi_shared_lock_take(tarn_storage *storage, const char *location,
                                                      tarn_error *err);
/* Removes it if it is a tarn's. */
void tarn_hudi_shared_lock_drop(tarn_storage *storage, const char *location);

/* The first gives TARN_EXISTS if another writer has taken that time. */
TARN_NODISCARD tarn_status tarn_hudi_heartbeat(tarn_storage *storage, const char *location,
                                               const tarn_hudi_time *time, bool is_first, tarn_error *err);
/* A write may seem dead because it has just completed, unless the timeline was listed under the lock. */
TARN_NODISCARD tarn_status tarn_hudi_judge_peer(const char *location, const tarn_hudi_timeline *timeline,
                                                const tarn_hudi_instant *instant, tarn_hudi_peer *out,
                                                tarn_error *err);
