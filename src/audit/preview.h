/* A dry run: what an ingest would make of the next messages. */
#pragma once

#include "ingest/pipeline.h"

/* Appends the report to `out`. The observer may end the sample early. */
TARN_NODISCARD tarn_status tarn_preview(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                                        const tarn_observer *observer, tarn_buf *out, tarn_error *err);
