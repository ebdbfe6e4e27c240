/* Lists a copy-on-write table for a mirror in another format. */
#pragma once

#include "table/table.h"

/* See tarn_table_ops.list. `table` is a writer. */
TARN_NODISCARD tarn_status tarn_hudi_export(tarn_table *table, tarn_listing *out, tarn_error *err);
