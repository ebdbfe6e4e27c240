/* An Iceberg table that only describes the Parquet files of a table in another format. */
#pragma once

#include "iceberg/handle.h"

/* See tarn_format_ops.mirror. */
TARN_NODISCARD tarn_status tarn_iceberg_mirror(tarn_format *self, const tarn_table_name *name,
                                               tarn_table *original, tarn_error *err);
