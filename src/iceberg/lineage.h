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

/* Replaces the nulls in those two columns of `batch`, if it has them, with what its rows inherit. They are
 * neighbours in `file`, from the physical position `first`. */
void tarn_lineage_inherit(tarn_column *batch, const tarn_content_file *file, uint64_t first);
