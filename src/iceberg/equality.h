/* Reads other writers' equality delete files (spec, "Equality Delete Files"). tarn writes none. */
#pragma once

#include "iceberg/handle.h"

/* Marks as deleted the rows that the inventory's equality deletes match, and notes the data files that each
 * applies to. This reads the key columns of all those files. Call it once after each load of the inventory,
 * with the number of the first file that the load added. */
TARN_NODISCARD tarn_status tarn_equality_deletes_apply(tarn_iceberg_table *table, size_t first_file,
                                                       tarn_error *err);
