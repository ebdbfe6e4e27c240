/* Chooses a new table's format version, and upgrades that of one that exists. */
#pragma once

#include "iceberg/handle.h"

/* `value` has passed tarn_iceberg_check_property. TARN_MISUSE for a downgrade. */
TARN_NODISCARD tarn_status tarn_iceberg_stage_version(tarn_iceberg_table *table, const char *value,
                                                      tarn_error *err);
/* Says that the feature needs a later version, and how to get there. */
tarn_status tarn_iceberg_refuse_version_1(const tarn_iceberg_table *table, const char *feature,
                                          tarn_error *err);
/* Refuses merge-on-read if it is staged for a table of version 1, which has no delete files. */
TARN_NODISCARD tarn_status tarn_iceberg_check_mode(const tarn_iceberg_table *table, tarn_error *err);
