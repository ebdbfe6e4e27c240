/* An open Iceberg table, as the parts of this layer share it. */
#pragma once

#include <stdatomic.h>

#include "iceberg/inventory.h"
#include "iceberg/properties.h"

typedef struct tarn_iceberg {
    tarn_format base;
    tarn_storage *storage;
    tarn_catalog *catalog;
    atomic_size_t open_files; /* Those that all its tables keep open between writes. */
    bool sheds_history;
} tarn_iceberg;

/* What a handle's routine cleaning has done so far. */
typedef struct tarn_cleaning_record {
    int64_t snapshot_id;  /* The current one at the last call. */
    size_t commits, kept; /* Since snapshots last expired, and how many that left. */
    bool has_swept;
    int64_t swept_ms, orphans_sought_ms; /* By the monotonic clock. */
} tarn_cleaning_record;

typedef struct tarn_iceberg_table {
    tarn_table base; /* Its spec borrows from `metadata`. */
    tarn_iceberg *format;
    tarn_table_name name;
    tarn_iceberg_metadata metadata; /* The version that changes are staged on. Made up, for a new table. */
    json_t *properties;             /* The metadata's, with the staged ones. */
    json_t *staged_properties;
    int staged_version; /* Of the format, or 0. */
    /* Staged amendments, which `metadata` has already: the version under them, and their change to it. */
    tarn_catalog_entry unamended;
    json_t *requirements, *updates;
    tarn_inventory inventory;
    struct tarn_trail *trail;          /* NULL unless a compaction may be running. */
    struct tarn_open_file *open_files; /* Staged files that take more rows. */
    size_t open_count, open_capacity;
    tarn_cleaning_record cleaned;
    bool truncated; /* Staged: every committed file goes. The inventory has none of them. */
    bool read_only;
    bool in_doubt; /* A commit may have landed, so the staged files must stay. */
} tarn_iceberg_table;

/* The version of the format that the next commit writes. A table that exists never goes back. */
static inline int tarn_iceberg_format_version(const tarn_iceberg_table *table)
{
    int stored = (int)table->metadata.format_version;
    return table->staged_version > (table->base.exists ? stored : 0) ? table->staged_version : stored;
}

/* Takes over `entry`. `name` is NULL for a table that can only be read. */
TARN_NODISCARD tarn_status tarn_iceberg_table_new(tarn_iceberg *format, const tarn_table_name *name,
                                                  tarn_catalog_entry *entry, tarn_iceberg_table **out,
                                                  tarn_error *err);
/* Moves the handle onto `next`, which it takes over. `base.schema` stays as it is. */
TARN_NODISCARD tarn_status tarn_iceberg_table_adopt(tarn_iceberg_table *table, tarn_iceberg_metadata *next,
                                                    tarn_error *err);
/* Whether its metadata may change, and whether its rows may. */
TARN_NODISCARD tarn_status tarn_iceberg_check_alterable(const tarn_iceberg_table *table, tarn_error *err);
TARN_NODISCARD tarn_status tarn_iceberg_check_writable(const tarn_iceberg_table *table, tarn_error *err);
bool tarn_iceberg_schema_is_staged(const tarn_iceberg_table *table);
/* Makes the inventory hold every file that is not staged to go. */
TARN_NODISCARD tarn_status tarn_iceberg_load_files(tarn_iceberg_table *table, tarn_error *err);
