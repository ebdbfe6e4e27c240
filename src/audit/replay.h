/* Ingests dead letters again. Each is taken once, wherever a run is killed:
 *
 * 1. A table commits the letters' rows together with a receipt for them (ingest/receipt.h).
 * 2. The letters are removed. A run that still finds one with a receipt only removes it.
 *
 * A live ingest and a replay fence each other as two ingests do, and whichever loses goes on from the other's
 * commit. */
#pragma once

#include "ingest/pipeline.h"
#include "tarn/replay.h"

TARN_NODISCARD tarn_status tarn_replay(const tarn_warehouse *warehouse, const tarn_ingest_settings *settings,
                                       const tarn_observer *observer, tarn_replay_totals *totals,
                                       tarn_error *err);
