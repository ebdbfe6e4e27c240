/* Undoing a write that was never committed. */
#pragma once

#include "hudi/timeline.h"

/* Removes the instant's files, and then the instant. TARN_UNSUPPORTED if it added blocks to a log that holds
 * others. */
TARN_NODISCARD tarn_status tarn_hudi_roll_back(const char *location, const tarn_hudi_config *config,
                                               const tarn_hudi_timeline *timeline,
                                               const tarn_hudi_instant *instant, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_remove_markers(tarn_storage *storage, const char *location,
                                                    const tarn_hudi_time *time, tarn_error *err);
