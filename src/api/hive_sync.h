/* Runs the pipeline with Hudi's Hive sync beside it. */
#pragma once

#include "api/request.h"
#include "ingest/pipeline.h"

/* Checks the settings, and reaches no server. */
TARN_NODISCARD tarn_status tarn_hive_sync_check(const tarn_request *request, tarn_error *err);
/* As tarn_pipeline_run, for a request with --hive-sync. */
TARN_NODISCARD tarn_status tarn_hive_sync_run(const tarn_request *request, const tarn_warehouse *warehouse,
                                              const tarn_observer *observer, tarn_progress *totals,
                                              tarn_error *err);
