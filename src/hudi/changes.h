/* A slice's logs, folded into the one row or delete that wins for each key. Memory holds the keys and their
 * ordering values; the rows are read again, a batch at a time, when they are wanted. */
#pragma once

#include "base/map.h"
#include "hudi/log.h"
#include "hudi/reading.h"
#include "hudi/view.h"

typedef struct tarn_hudi_change {
    tarn_bytes rank; /* As tarn_hudi_row_rank gives it. Empty if the change wins whatever came before. */
    tarn_bytes deleted_key;
    uint64_t row; /* How many rows the logs have before it. */
    bool is_delete;
    bool superseded; /* By a later change. */
    bool won, lost;  /* Against rows of the base file; for the caller to set. */
} tarn_hudi_change;

/* A zeroed one is empty. */
typedef struct tarn_hudi_changes {
    tarn_hudi_change *items; /* In the order of the logs. */
    size_t count, capacity;
    tarn_map newest; /* From a key, into `items`. */
    tarn_arena arena;

    const tarn_hudi_reading *reading;
    const tarn_hudi_slice *slice;
    struct tarn_hudi_found_block *blocks; /* Those that count. */
    size_t block_count, block_capacity;
    tarn_buf *files; /* For each log. Only the first few, and the one in use, are held. */
    size_t held_count;
} tarn_hudi_changes;

/* Skips blocks that were not committed, or were rolled back. Bytes that are no block are skipped too, but
 * are TARN_CORRUPT within a file's spans. Borrows both. Dispose `changes` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_changes_load(tarn_hudi_changes *changes,
                                                  const tarn_hudi_reading *reading,
                                                  const tarn_hudi_slice *slice, tarn_error *err);
/* Visits every row of the logs, in batches of the reading's shape, until `*stop` is set. */
TARN_NODISCARD tarn_status tarn_hudi_changes_read(tarn_hudi_changes *changes, tarn_hudi_batch_fn visit,
                                                  void *context, const bool *stop, tarn_error *err);
/* NULL if the logs leave that key alone. */
tarn_hudi_change *tarn_hudi_changes_find(const tarn_hudi_changes *changes, tarn_bytes key);
void tarn_hudi_changes_dispose(tarn_hudi_changes *changes);

/* Whether a change of one rank takes the place of an earlier version of another. A tie goes to the later. */
static inline bool tarn_hudi_outranks(tarn_bytes later, tarn_bytes earlier)
{
    return later.size == 0 || tarn_bytes_compare(later, earlier) >= 0;
}
