/* Finds a table's partitions and data files. */
#pragma once

#include "hudi/view.h"

/* Fills the view's `partitions` and `files`, the latter in no order and with no slice. */
TARN_NODISCARD tarn_status tarn_hudi_list_files(tarn_storage *storage, const char *location,
                                                tarn_hudi_view *view, tarn_error *err);
