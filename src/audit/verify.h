/* Reads the sources again, as far as each table has taken them, and compares the rows. */
#pragma once

#include "ingest/pipeline.h"
#include "tarn/verify.h"

TARN_NODISCARD tarn_status tarn_verify(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                                       const tarn_verify_observer *observer, tarn_verdict *total,
                                       tarn_error *err);
