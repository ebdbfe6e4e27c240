/* Turns rows into one leaf's levels and PLAIN values (README.md, "Nested Encoding"; Encodings.md, "Plain").
 * Statistics, dictionaries and compression then work on the result, while it is still in the cache. */
#pragma once

#include "model/column.h"
#include "parquet/layout.h"

enum {
    TARN_PQ_PADDING = 64 /* So that short values can be moved and compared in whole words. */
};
_Static_assert((int)TARN_PQ_PADDING >= (int)TARN_SHORT_BYTES, "tarn_copy_short runs over into the padding");

/* A page in the making. A zeroed one is empty. */
typedef struct tarn_pq_draft {
    size_t entry_count, value_count; /* Nulls and empty lists are entries, but not values. */
    tarn_buf repetitions;            /* A uint16_t for each entry of a repeated leaf. */
    tarn_buf definitions;            /* The same. It ends early if the remaining entries are all values. */
    tarn_buf values; /* PLAIN, but a boolean takes a byte. TARN_PQ_PADDING more bytes may be read. */
    tarn_buf rows;   /* Scratch. */
} tarn_pq_draft;

/* A leaf's path through one batch. A column that the batch lacks is NULL, and so are those below it. */
typedef struct tarn_pq_trail {
    const tarn_pq_leaf *leaf;
    const tarn_column *columns[TARN_MAX_DEPTH];
} tarn_pq_trail;

/* What follows the first `count` rows, which must exist. */
static inline tarn_slice tarn_pq_slice_after(tarn_slice slice, size_t count)
{
    return (tarn_slice){slice.batch, slice.rows ? slice.rows + count : NULL, slice.first + count,
                        slice.count - count};
}

void tarn_pq_trail_init(tarn_pq_trail *trail, const tarn_pq_leaf *leaf, const tarn_column *batch);
/* About how many bytes the leaf adds to a draft for each row of the batch. At least 1. */
size_t tarn_pq_trail_row_bytes(const tarn_pq_trail *trail);

void tarn_pq_draft_dispose(tarn_pq_draft *draft);
void tarn_pq_draft_clear(tarn_pq_draft *draft);
/* Gives every entry its definition level. */
TARN_NODISCARD bool tarn_pq_draft_define_all(tarn_pq_draft *draft, const tarn_pq_leaf *leaf);

/* Appends `rows` of the trail's batch. TARN_INVALID for a null in a required field, or a value that does not
 * fit the leaf's type. */
TARN_NODISCARD tarn_status tarn_pq_shred(tarn_pq_draft *draft, const tarn_pq_trail *trail, tarn_slice rows,
                                         tarn_error *err);
