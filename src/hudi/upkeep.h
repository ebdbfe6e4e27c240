/* Cleaning old versions of files, and taking old instants off the timeline. */
#pragma once

#include "hudi/pending.h"
#include "hudi/settings.h"

/* Call with a completed write, which still holds the lock. */
TARN_NODISCARD tarn_status tarn_hudi_keep_up(tarn_hudi_pending *done, const tarn_hudi_settings *settings,
                                             tarn_error *err);
