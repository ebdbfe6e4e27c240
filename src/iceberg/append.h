/* Writes rows to staged data files, one for each partition. A file stays open for later rows until it reaches
 * the target size, or until its place is needed: all tables together keep a bounded number open.
 * Rows that are stowed wait in their file's pile until it is worth a place, or is finished. */
#pragma once

#include "iceberg/handle.h"

/* See tarn_table_ops.write. */
TARN_NODISCARD tarn_status tarn_append_rows(tarn_iceberg_table *table, const tarn_slice *slices, size_t count,
                                            tarn_locator *locators, tarn_error *err);
/* Finishes every open file. */
TARN_NODISCARD tarn_status tarn_append_finish(tarn_iceberg_table *table, tarn_error *err);
/* Forgets every staged file, and removes it unless a commit is in doubt. */
void tarn_append_abandon(tarn_iceberg_table *table);
