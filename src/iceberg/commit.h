/* Publishing what is staged, and catching up with other writers. See tarn_table_ops. */
#pragma once

#include "iceberg/handle.h"

TARN_NODISCARD tarn_status tarn_iceberg_commit(tarn_iceberg_table *table, const char *state,
                                               tarn_commit_report *report, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_refresh(tarn_iceberg_table *table, bool *rows_changed,
                                                tarn_error *err);
