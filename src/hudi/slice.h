/* Reads the rows of one slice: its base file, merged with its logs. */
#pragma once

#include "hudi/reading.h"
#include "hudi/view.h"
#include "table/table.h"

/* Visits the base file's live rows, and then those of the logs, as batches of the reading's wanted columns.
 * A base row's locator is `first` plus its position in the file; those of the logs' rows follow the file's.
 */
TARN_NODISCARD tarn_status tarn_hudi_slice_scan(const tarn_hudi_reading *reading,
                                                const tarn_hudi_slice *slice, tarn_locator first,
                                                tarn_rows_fn visit, void *context, bool *stop,
                                                tarn_error *err);
