/* See tarn_table_ops.clean. */
#pragma once

#include "table/table.h"

TARN_NODISCARD tarn_status tarn_iceberg_clean(tarn_table *base, const tarn_cleaning *cleaning,
                                              tarn_sweep **rest, tarn_error *err);
