/* A Hudi table as a metastore's record, in the form that Hudi's HiveSyncTool gives it. */
#pragma once

#include "metastore/metastore.h"
#include "table/outline.h"

/* One of the names under which Hive reads a table. */
typedef struct tarn_sync_view {
    const char *suffix;
    bool merges_logs, is_read_optimized;
    bool is_optional; /* Kept level if somebody has made it, but never created. */
} tarn_sync_view;

/* Fills all of `out` but its names. Timestamps are bigint, unless `has_timestamps`. False if memory ran out.
 */
TARN_NODISCARD bool tarn_sync_describe(const tarn_outline *outline, const char *location, tarn_sync_view view,
                                       bool has_timestamps, tarn_arena *arena, tarn_metastore_table *out);
/* The partition in the folder `path` of that table. TARN_INVALID if the path does not fit its keys. */
TARN_NODISCARD tarn_status tarn_sync_partition(const tarn_outline *outline, const tarn_metastore_table *table,
                                               const char *path, tarn_arena *arena,
                                               tarn_metastore_partition *out, tarn_error *err);
/* In lower case, with "_" for each character that Hive takes in no name. NULL if memory ran out. */
char *tarn_sync_name(tarn_arena *arena, tarn_bytes name, const char *suffix);
