/* Waiting for tarn's lock in order of arrival.
 *
 * Each waiter has a ticket in a folder, and only the first tries the lock. The order is a courtesy: whoever
 * ignores or loses its ticket can come too early or too late, but the lock alone keeps writers apart. */
#pragma once

#include "storage/storage.h"

/* Takes the lock of the table at `location`. TARN_CONFLICT if the queue stands still for `patience_ms`, which
 * may be 0. Sets `*has_waited` if others held the lock or wanted it. */
TARN_NODISCARD tarn_status tarn_hudi_queue_for_lock(tarn_storage *storage, const char *location,
                                                    int64_t patience_ms, tarn_lock **out, bool *has_waited,
                                                    tarn_error *err);
