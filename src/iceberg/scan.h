/* Visits a table's live rows: those that are neither deleted nor staged for removal. */
#pragma once

#include "iceberg/handle.h"

/* See tarn_table_ops.scan. */
TARN_NODISCARD tarn_status tarn_iceberg_scan(tarn_iceberg_table *table, const tarn_scan *scan,
                                             tarn_error *err);
/* One finished file, whatever the view. Threads may call it at once. */
TARN_NODISCARD tarn_status tarn_iceberg_scan_file(const tarn_iceberg_table *table, const tarn_data_file *file,
                                                  const tarn_scan *scan, bool *stop, tarn_error *err);
