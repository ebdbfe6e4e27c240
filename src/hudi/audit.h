/* Holds a view against what the timeline's commits say they wrote. A listing alone cannot tell a lost file
 * from one that never was, nor a damaged log from the torn end of a failed write. */
#pragma once

#include "hudi/view.h"

/* Reads every commit. Gives logs their spans, and of two base files with one time picks the committed one.
 * TARN_CORRUPT if a live group lacks a file that holds its rows. A group that is gone whole is no error,
 * since removing a partition's folder is a usual way to drop it. */
TARN_NODISCARD tarn_status tarn_hudi_view_audit(tarn_hudi_view *view, const tarn_hudi_timeline *timeline,
                                                tarn_error *err);
