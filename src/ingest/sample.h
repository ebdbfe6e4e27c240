/* Taking a schema from a sample message. */
#pragma once

#include "event/evolve.h"
#include "ingest/sink.h"

/* Adds the fields of the first message in `file`, as `sink` would store them, unless they are another
 * table's. With a NULL `sink` it adds them as they are. TARN_MISUSE if it holds no row of the dialect. */
TARN_NODISCARD tarn_status tarn_follow_sample(tarn_draft *draft, tarn_bytes file,
                                              const tarn_ingest_settings *settings, const tarn_sink *sink,
                                              tarn_error *err);
/* TARN_MISUSE if the settings ask for a backfill, and lack what it needs. */
TARN_NODISCARD tarn_status tarn_check_backfill(const tarn_ingest_settings *settings, tarn_error *err);
