/* Writes a data file again: in the staged schema, in the same partition, with only its live rows. */
#pragma once

#include "iceberg/handle.h"

/* `out` starts zeroed; after a failure the caller discards and disposes it. Threads may call this at once. */
TARN_NODISCARD tarn_status tarn_iceberg_rewrite(const tarn_iceberg_table *table, const tarn_data_file *file,
                                                tarn_content_file *out, tarn_error *err);
