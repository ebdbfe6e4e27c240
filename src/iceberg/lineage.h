/* The ids of rows, and when each last changed (spec, "Row Lineage"). A file stores them only for rows that
 * came from another file. The others inherit them from its entry. */
#pragma once

#include "iceberg/handle.h"

enum {
    TARN_ROW_ID = 2147483540,
    TARN_LAST_UPDATED_ID = 2147483539,
};

/* A struct of `_row_id` and `_last_updated_sequence_number`. */
extern const tarn_field tarn_lineage_fields;

/* Whether a struct has either of them. */
static inline bool tarn_lineage_is_among(const tarn_field *columns)
{
    return tarn_field_find(columns, TARN_ROW_ID) || tarn_field_find(columns, TARN_LAST_UPDATED_ID);
}

/* Replaces the nulls in those two columns of `batch`, if it has them, with what its rows inherit. They are
 * neighbours in `file`, from the physical position `first`. */
void tarn_lineage_inherit(tarn_column *batch, const tarn_content_file *file, uint64_t first);
/* Makes `out` a copy of the table's columns, followed by the first `count` of the two. Dispose it even after
 * a failure, which is that memory ran out. */
TARN_NODISCARD bool tarn_lineage_shape(const tarn_field *root, size_t count, tarn_field *out);
/* Gives the inventory's files the first row ids that the handle's own commits have assigned to them. */
TARN_NODISCARD tarn_status tarn_lineage_catch_up(tarn_iceberg_table *table, tarn_error *err);
