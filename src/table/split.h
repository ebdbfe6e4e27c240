/* Sorts slices' rows into partitions without copying them. Within a partition they keep their order. */
#pragma once

#include "base/arena.h"
#include "model/column.h"
#include "model/partition.h"

/* The rows that one given slice has in one partition. */
typedef struct tarn_split_origin {
    size_t base;             /* The rows in all slices before that one. */
    const uint32_t *indexes; /* Of these rows within that slice, or NULL if they are all of it. */
} tarn_split_origin;

/* Where row `index` of such a piece stood among all the rows given. */
static inline size_t tarn_split_ordinal(const tarn_split_origin *origin, size_t index)
{
    return origin->base + (origin->indexes ? origin->indexes[index] : index);
}

typedef struct tarn_split_part {
    tarn_bytes key;          /* As tarn_tuple_encode gives it. */
    const tarn_value *tuple; /* May borrow from the batches. */
    tarn_slice *slices;      /* None is empty. */
    tarn_split_origin *origins;
    size_t slice_count, row_count;
} tarn_split_part;

typedef struct tarn_split {
    tarn_split_part *parts; /* Largest first. */
    size_t count, capacity;
    tarn_arena *arenas; /* One for each given slice, so that threads need no lock. */
    size_t arena_count;
} tarn_split;

/* Works in parallel. The batches may be of earlier schemas. Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_split_rows(const tarn_schema *schema, const tarn_partition_spec *spec,
                                           const tarn_slice *slices, size_t count, tarn_split *out,
                                           tarn_error *err);
void tarn_split_dispose(tarn_split *split);
