/* Brings a metastore level with one table. What is done is recorded only there, and last, so a try that fails
 * at any point leaves the next one to do the rest. */
#pragma once

#include "sync/sync.h"

/* `partition_names` count where the table's own metadata has none, as before Hudi 0.9. A table that does not
 * exist yet is no error. */
TARN_NODISCARD tarn_status tarn_sync_level(const tarn_sync_settings *settings, const tarn_table_name *name,
                                           const char *partition_names, tarn_error *err);
