/* Hands checked options to the pipeline. */
#pragma once

#include "model/row_feed.h"
#include "tarn/tarn.h"

/* As tarn_run_ingest. If `rows` is not NULL it is the source, and the options name none. */
TARN_NODISCARD tarn_status tarn_ingest_from(const tarn_options *options, tarn_row_feed *rows,
                                            const tarn_observer *observer, tarn_progress *totals,
                                            tarn_error *err);
