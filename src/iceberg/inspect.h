/* What a table tells of itself: see tarn_table_ops. */
#pragma once

#include "iceberg/handle.h"

TARN_NODISCARD tarn_status tarn_iceberg_describe(tarn_table *base, tarn_description *out, tarn_error *err);
