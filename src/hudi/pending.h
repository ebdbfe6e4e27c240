/* A write that has begun and is not yet committed.
 *
 * Hudi has no atomic swap, and takes the files of a failed write for data once they are older than the
 * timeline. So a write holds tarn's lock from its first file among the table's to its commit, and rolls back
 * every pending write that is dead. Other engines do not know that lock: for them it has a heartbeat, and
 * commits under the lock that all share (peers.h).
 *
 * On remote storage tarn's lock is a lease, which a paused process loses. It then gets TARN_CONFLICT from
 * listing the timeline, and from completing its write. */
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
    tarn_buf commits;          /* Of that timeline: see tarn_hudi_list_commits. */
    tarn_hudi_instant instant; /* Its time is empty until it is on the timeline. */
    _Atomic int64_t beat_ms;   /* When its heartbeat was last written. */
    /* Files of its time may appear even after they have been removed. */
    _Atomic bool may_get_late_files;
    bool holds_shared_lock, has_given_way;
    bool has_waited; /* For tarn's lock. */
    bool has_failed; /* To begin, so that what is staged cannot be committed. */
} tarn_hudi_pending;

/* Takes tarn's lock and reads the properties, but begins no write. TARN_CONFLICT, without the lock, if
 * another keeps it for `patience_ms`. */
TARN_NODISCARD tarn_status tarn_hudi_pending_enter(tarn_hudi_pending *pending, tarn_storage *storage,
                                                   const char *location, const tarn_hudi_properties *draft,
                                                   int64_t patience_ms, tarn_error *err);
/* Rolls back the pending writes that are dead. */
TARN_NODISCARD tarn_status tarn_hudi_pending_undo_others(tarn_hudi_pending *pending, tarn_error *err);
/* Takes the shared lock, unless it has it, and lists the timeline: no writer that honours the lock can then
 * commit. It first waits for other engines' services, and once in a write for their young writes. */
TARN_NODISCARD tarn_status tarn_hudi_pending_exclude(tarn_hudi_pending *pending, tarn_error *err);
/* Gives up the shared lock, if it has it. */
void tarn_hudi_pending_admit(tarn_hudi_pending *pending);

/* Waits for the lock. `draft` describes the table if it has no properties yet; `location` is borrowed. The
 * write takes the time `wished`, which may be empty, if that is later than all on the timeline. */
TARN_NODISCARD tarn_status tarn_hudi_pending_begin(tarn_hudi_pending *pending, tarn_storage *storage,
                                                   const char *location, const tarn_hudi_properties *draft,
                                                   const tarn_hudi_time *wished, tarn_error *err);
/* Begins another under the same lock. The one before is completed, or is the caller's to roll back. */
TARN_NODISCARD tarn_status tarn_hudi_pending_next(tarn_hudi_pending *pending, tarn_hudi_action action,
                                                  tarn_error *err);
/* Makes the write a replacecommit, unless it is one. */
TARN_NODISCARD tarn_status tarn_hudi_pending_replace(tarn_hudi_pending *pending, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_pending_reload(tarn_hudi_pending *pending, tarn_error *err);
/* Renews the heartbeat if that is due. Any thread may call it. */
TARN_NODISCARD tarn_status tarn_hudi_pending_beat(tarn_hudi_pending *pending, tarn_error *err);
/* Call before writing a data file, from any thread. Java's rollback finds files only by these marks. */
TARN_NODISCARD tarn_status tarn_hudi_pending_mark(tarn_hudi_pending *pending, const char *partition,
                                                  const char *path, const char *kind, tarn_error *err);
/* TARN_CONFLICT if, as the timeline was last listed, another writer has rolled this write back. */
TARN_NODISCARD tarn_status tarn_hudi_pending_check(const tarn_hudi_pending *pending, tarn_error *err);
/* The commit point. After TARN_OK or TARN_COMMIT_UNKNOWN, ending the write leaves its files alone. */
TARN_NODISCARD tarn_status tarn_hudi_pending_complete(tarn_hudi_pending *pending, const json_t *metadata,
                                                      tarn_error *err);
/* Rolls the write back unless it was completed, and gives up the locks. */
void tarn_hudi_pending_end(tarn_hudi_pending *pending);
