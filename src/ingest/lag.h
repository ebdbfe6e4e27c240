/* How far tables are behind their Kafka partitions.
 *
 * A table's own position stands still while no message is for it. So it counts as being at least where the
 * hindmost of the warehouse's pipelines is in that partition, since one of them feeds it. */
#pragma once

#include "ingest/positions.h"
#include "ingest/settings.h"
#include "table/table.h"

/* A zeroed one may be disposed. */
typedef struct tarn_lags {
    tarn_positions marks; /* The lowest in each partition. */
    tarn_positions ends;
} tarn_lags;

/* Reads the marks, and asks for the ends of the topics in `settings->from`, if any. It reads no message, and
 * changes no group's offsets. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_lags_load(tarn_storage *storage, const char *warehouse,
                                          const tarn_ingest_settings *settings, tarn_lags *out,
                                          tarn_error *err);
void tarn_lags_dispose(tarn_lags *lags);
/* Appends the table's next offset in each partition of the topics that it has taken from, in order. */
TARN_NODISCARD tarn_status tarn_lags_locate(const tarn_lags *lags, tarn_table *table, tarn_positions *out,
                                            tarn_error *err);
/* The messages after a position, or TARN_UNKNOWN. */
int64_t tarn_lag_of(const tarn_lags *lags, const tarn_position *position);
