/* See tarn_table_ops.measure. It reads the manifests and the delete files. */
#pragma once

#include "table/table.h"

TARN_NODISCARD tarn_status tarn_iceberg_measure(tarn_table *self, tarn_health *out, tarn_error *err);
