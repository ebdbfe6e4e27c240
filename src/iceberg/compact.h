/* Compaction: see table/compaction.h. Files stay in their partitions and specs. */
#pragma once

#include "table/compaction.h"

TARN_NODISCARD tarn_status tarn_iceberg_survey(tarn_table *base, tarn_survey *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_plan_compaction(tarn_table *base, const tarn_file_group *groups,
                                                        size_t count, tarn_compaction **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_land(tarn_table *base, tarn_compaction *compaction,
                                             tarn_compaction_report *report, tarn_error *err);
