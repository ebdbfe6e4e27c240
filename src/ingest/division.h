/* Which copy of a keyed pipeline reads which topic. Each copy works it out alike, from the same two lists.
 *
 * No copy gets more than its even part, rounded up. With more copies than topics the youngest stand by, and a
 * change to either list moves few topics, since each move means reading a table's keys again. */
#pragma once

#include "base/core.h"

/* `topics` are distinct hashes in rising order, and `copies` at least one number, the oldest first. Sets
 * `owners[i]` to the index of the copy that gets topic i. */
TARN_NODISCARD bool tarn_divide(const uint64_t *topics, size_t topic_count, const uint64_t *copies,
                                size_t copy_count, size_t *owners);
