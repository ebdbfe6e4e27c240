/* Undoing a write that was never committed. */
#pragma once

#include "hudi/view.h"

/* Removes the instant's files, and then the instant. TARN_UNSUPPORTED if it added blocks to a log that holds
 * others. If more files `may_come`, on remote storage it leaves a note that the time is undone. */
TARN_NODISCARD tarn_status tarn_hudi_roll_back(const char *location, const tarn_hudi_config *config,
                                               const tarn_hudi_timeline *timeline,
                                               const tarn_hudi_instant *instant, bool may_come,
                                               tarn_error *err);
/* Takes the logs of pending writes out of the current slices of an audited view, since a rollback will remove
 * them. Only those slices stay whole. */
TARN_NODISCARD tarn_status tarn_hudi_skip_pending_logs(const char *location,
                                                       const tarn_hudi_timeline *timeline,
                                                       tarn_hudi_view *view, tarn_error *err);
/* And its heartbeat. */
TARN_NODISCARD tarn_status tarn_hudi_remove_markers(tarn_storage *storage, const char *location,
                                                    const tarn_hudi_time *time, tarn_error *err);
