/* Taking a schema from a sample message. */
#pragma once

#include "event/evolve.h"
#include "ingest/settings.h"

/* Adds the fields of the first message in `file`, unless that names a table other than `table`, which may be
 * NULL for any. TARN_MISUSE if it holds no row of the dialect. */
TARN_NODISCARD tarn_status tarn_follow_sample(tarn_draft *draft, tarn_bytes file,
                                              const tarn_ingest_settings *settings,
                                              const tarn_table_name *table, tarn_error *err);
/* TARN_MISUSE if the settings ask for a backfill, and lack what it needs. */
TARN_NODISCARD tarn_status tarn_check_backfill(const tarn_ingest_settings *settings, tarn_error *err);
