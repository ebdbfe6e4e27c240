/* A slice's logs, folded into the one row or delete that wins for each key. All of it is held in memory. */
#pragma once

#include "base/map.h"
#include "hudi/reading.h"
#include "hudi/view.h"

typedef struct tarn_hudi_change {
    tarn_bytes rank; /* As tarn_hudi_row_rank gives it. Empty if the change wins whatever came before. */
    tarn_bytes deleted_key;
    size_t batch; /* Where its row is, unless it is a delete. */
    uint32_t row;
    bool is_delete;
    bool superseded; /* By a later change. */
    bool won, lost;  /* Against rows of the base file; for the caller to set. */
} tarn_hudi_change;

/* A zeroed one is empty. */
typedef struct tarn_hudi_changes {
    tarn_hudi_change *items; /* In the order of the logs. */
    size_t count, capacity;
    tarn_map newest;      /* From a key, into `items`. */
    tarn_column *batches; /* Of the reading's shape. */
    size_t batch_count, batch_capacity;
    tarn_arena arena;
} tarn_hudi_changes;

/* Skips blocks that were not committed, or were rolled back. Bytes that are no block are skipped too, but
 * are TARN_CORRUPT within a file's spans. Dispose `changes` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_changes_load(tarn_hudi_changes *changes,
                                                  const tarn_hudi_reading *reading,
                                                  const tarn_hudi_slice *slice, tarn_error *err);
/* NULL if the logs leave that key alone. */
tarn_hudi_change *tarn_hudi_changes_find(const tarn_hudi_changes *changes, tarn_bytes key);
void tarn_hudi_changes_dispose(tarn_hudi_changes *changes);

/* Whether a change of one rank takes the place of an earlier version of another. A tie goes to the later. */
static inline bool tarn_hudi_outranks(tarn_bytes later, tarn_bytes earlier)
{
    return later.size == 0 || tarn_bytes_compare(later, earlier) >= 0;
}
