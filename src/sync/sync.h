/* Hudi's Hive sync: keeps a metastore's records of the tables that a format writes. The work is done on a
 * thread of its own, from what the tables have committed, so no commit waits for a metastore or depends on
 * one. */
#pragma once

#include "metastore/metastore.h"
#include "table/outline.h"

typedef struct tarn_sync tarn_sync;

/* All is borrowed, and must outlive the sync. */
typedef struct tarn_sync_settings {
    tarn_storage *storage;
    const char *warehouse;
    const char *roll; /* A folder in which the sync lists its tables, for the pipeline's next run. */
    tarn_format *format;
    tarn_outline_fn outline;
    tarn_metastore *metastore;
    const char *database; /* In place of each table's own, unless NULL. */
    bool has_timestamps;
} tarn_sync_settings;

TARN_NODISCARD tarn_status tarn_sync_start(const tarn_sync_settings *settings, tarn_sync **out,
                                           tarn_error *err);
/* The settings' format, but that a table is synced when it is opened. It is the sync's. */
tarn_format *tarn_sync_format(tarn_sync *sync);
/* Has a table synced that may never be opened. It need not exist. `partition_names`, which may be NULL, count
 * if its own metadata has none. */
TARN_NODISCARD tarn_status tarn_sync_watch(tarn_sync *sync, const tarn_table_name *name,
                                           const char *partition_names, tarn_error *err);
/* Has "database.table" synced again, if it has been opened or watched. */
void tarn_sync_note_commit(tarn_sync *sync, const char *table);
/* Appends, as "database/table", the tables that earlier runs have put on the roll. */
TARN_NODISCARD tarn_status tarn_sync_read_roll(tarn_sync *sync, tarn_strings *out, tarn_error *err);
/* Warns, on the caller's thread, of each failure that is new. */
void tarn_sync_report(tarn_sync *sync, const tarn_warnings *warnings);
/* Gives each table that is behind its last tries, and fails if one stays behind. */
TARN_NODISCARD tarn_status tarn_sync_finish(tarn_sync *sync, tarn_error *err);
/* After all tables of its format are freed. */
void tarn_sync_free(tarn_sync *sync);
