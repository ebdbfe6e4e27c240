/* Whether a table's values would survive a change of type. */
#pragma once

#include "table/table.h"

/* Appends "it holds VALUE" to `why` if a value of the field does not convert exactly to `field`'s type.
 * `columns` are those to scan, with their stored types. */
TARN_NODISCARD tarn_status tarn_table_find_misfit(tarn_table *table, const tarn_field *columns,
                                                  const tarn_field *field, tarn_buf *why, tarn_error *err);
