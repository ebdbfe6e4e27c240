/* Dropping and renaming tables: see tarn_format_ops. */
#pragma once

#include "iceberg/handle.h"

TARN_NODISCARD tarn_status tarn_iceberg_drop(tarn_format *base, const tarn_table_name *name, bool purge,
                                             tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_rename(tarn_format *base, const tarn_table_name *from,
                                               const tarn_table_name *to, tarn_error *err);
