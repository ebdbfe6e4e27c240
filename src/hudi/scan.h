/* Reads a table's live file groups, oldest first. */
#pragma once

#include "hudi/handle.h"

enum {
    TARN_HUDI_ROW_BITS = 32 /* A locator is a group's index in the view, above a row's place in its slice. */
};

TARN_NODISCARD tarn_status tarn_hudi_scan(tarn_hudi_table *table, const tarn_scan *scan, tarn_error *err);
