/* Puts any number of rows into a table's sort order within a bound of memory, by way of sorted runs in the
 * cache folder. Rows that tie keep their order. */
#pragma once

#include <stdatomic.h>

#include "model/column.h"
#include "table/amendment.h"

enum {
    /* Sorted rows come with one more column, a long: how many rows were added before each. */
    TARN_ORDINAL_ID = INT32_MAX - 1
};

typedef struct tarn_sorter tarn_sorter;

/* The rows are borrowed for the call. */
typedef tarn_status (*tarn_sorted_fn)(void *context, tarn_slice rows, tarn_error *err);

/* Borrows the order's fields and `cancelled`. NULL if memory ran out. */
tarn_sorter *tarn_sorter_new(const tarn_field *shape, tarn_sort_order order, size_t memory_bytes,
                             const atomic_bool *cancelled);
void tarn_sorter_free(tarn_sorter *sorter);
TARN_NODISCARD tarn_status tarn_sorter_add(tarn_sorter *sorter, tarn_slice rows, tarn_error *err);
/* Once, after the last rows. */
TARN_NODISCARD tarn_status tarn_sorter_drain(tarn_sorter *sorter, tarn_sorted_fn take, void *context,
                                             tarn_error *err);
