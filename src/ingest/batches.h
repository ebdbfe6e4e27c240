/* The rows that wait in memory for a table, in the order they came. A zeroed tarn_batches is empty. */
#pragma once

#include "table/table.h"

typedef struct tarn_batches {
    tarn_column *items;
    size_t count, capacity;
    size_t bytes; /* With what writing them will take. */
} tarn_batches;

/* Takes over `rows`, or copies them if they are few. */
TARN_NODISCARD tarn_status tarn_batches_add(tarn_batches *batches, tarn_column *rows, tarn_error *err);
/* Joins the batches if their rows are scattered over the table's partitions, since a table needs memory for
 * each batch in each partition. */
TARN_NODISCARD tarn_status tarn_batches_prepare(tarn_batches *batches, const tarn_table *table,
                                                tarn_error *err);
void tarn_batches_dispose(tarn_batches *batches);
