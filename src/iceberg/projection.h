/* Reads a data file's rows as the wanted columns (spec, "Column Projection"): by field id, by name if the
 * file has no ids, and for a column that it lacks, from the partition or the initial default. So such a
 * column need not be null, and neither need the columns of iceberg/lineage.h. */
#pragma once

#include "iceberg/handle.h"
#include "parquet/reader.h"

/* A zeroed one may be disposed. */
typedef struct tarn_projection {
    tarn_column batch; /* The rows that were last read. */
    tarn_parquet_reader *reader;
    const tarn_content_file *file;
    const tarn_field *wanted;
    tarn_field renumbered; /* If the file has no ids: `wanted` with the numbers that the reader gives out. */
    const tarn_value **constants; /* For each wanted column: its value in every row, or NULL. */
    const tarn_field **defaulted; /* The fields, at any depth, that the file lacks and that have a default. */
    size_t defaulted_count, defaulted_capacity;
} tarn_projection;

/* Borrows `file` and `wanted`. Dispose `out` even after a failure. */
TARN_NODISCARD tarn_status tarn_projection_init(tarn_projection *out, const tarn_iceberg_table *table,
                                                tarn_storage *storage, const tarn_content_file *file,
                                                const tarn_field *wanted, tarn_error *err);
/* Replaces the rows of `batch` with the next ones. None is the end. */
TARN_NODISCARD tarn_status tarn_projection_read(tarn_projection *projection, tarn_error *err);
void tarn_projection_dispose(tarn_projection *projection);
