/* See tarn_table_ops.measure. Only merging tells how many rows logs leave, so it scans the table for no
 * column. */
#pragma once

#include "table/table.h"

/* `self` is a tarn_hudi_table. */
TARN_NODISCARD tarn_status tarn_hudi_measure(tarn_table *self, tarn_health *out, tarn_error *err);
