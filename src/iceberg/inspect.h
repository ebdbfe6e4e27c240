/* What a table tells of itself: see tarn_table_ops. */
#pragma once

#include "iceberg/handle.h"

TARN_NODISCARD tarn_status tarn_iceberg_describe(tarn_table *base, tarn_description *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_inspect(tarn_table *base, const char *name, tarn_table **out,
                                                tarn_error *err);

/* The rest is for the metadata tables' own files. Each makes its rows anew for every scan. */

typedef struct tarn_inspection {
    const tarn_iceberg_metadata *metadata;
    tarn_storage *storage;
    const tarn_field *columns;
    tarn_column batch; /* Of those columns. */
    bool failed;       /* Memory ran out. */
    bool stopped;      /* No more rows are wanted. */
    const tarn_scan *scan;
} tarn_inspection;

/* Fills a struct's fields from left to right. */
typedef struct tarn_cells {
    tarn_inspection *inspection;
    tarn_column *parent;
    size_t next;
} tarn_cells;

static inline tarn_cells tarn_inspection_row(tarn_inspection *self)
{
    return (tarn_cells){self, &self->batch, 0};
}

TARN_NODISCARD tarn_status tarn_inspection_end_row(tarn_inspection *self, tarn_error *err);

void tarn_cells_value(tarn_cells *cells, tarn_value value);
/* These two give a null unless `is_known`, and unless `text` is UTF-8. */
void tarn_cells_integer(tarn_cells *cells, bool is_known, int64_t integer);
void tarn_cells_text(tarn_cells *cells, const char *text);
/* A timestamp, from a snapshot or an entry of the log, which may be NULL. */
void tarn_cells_time(tarn_cells *cells, const json_t *object);
/* Starts the next cell, which is a struct, a list or a map. The last two take any number of items. */
tarn_cells tarn_cells_enter(tarn_cells *cells);
void tarn_cells_leave(tarn_cells *inner);

/* These two add the columns that depend on the table to those that do not. False if memory ran out. */
TARN_NODISCARD bool tarn_inspect_declare_files(const tarn_iceberg_metadata *metadata, tarn_field *columns);
TARN_NODISCARD bool tarn_inspect_declare_partitions(const tarn_iceberg_metadata *metadata,
                                                    tarn_field *columns);
TARN_NODISCARD tarn_status tarn_inspect_manifests(tarn_inspection *self, tarn_error *err);
TARN_NODISCARD tarn_status tarn_inspect_files(tarn_inspection *self, tarn_error *err);
TARN_NODISCARD tarn_status tarn_inspect_data_files(tarn_inspection *self, tarn_error *err);
TARN_NODISCARD tarn_status tarn_inspect_delete_files(tarn_inspection *self, tarn_error *err);
TARN_NODISCARD tarn_status tarn_inspect_partitions(tarn_inspection *self, tarn_error *err);
