/* One version of a table's metadata (spec, "Table Metadata"), of format version 1, 2 or 3. */
#pragma once

#include "catalog/catalog.h"
#include "iceberg/partitioning.h"
#include "table/table.h"

#define TARN_STATE_PROPERTY "tarn.state"

enum {
    TARN_NO_SNAPSHOT = -1
};

/* The members of the metadata that list statistics files. An expiring note (journal.h) has them too. */
extern const char *const tarn_statistics_members[2];

typedef struct tarn_iceberg_metadata {
    tarn_catalog_entry entry;
    int64_t format_version, schema_id;
    const char *location; /* As the metadata gives it. */
    char *folder;         /* Where the table was found: elsewhere, if it was moved or copied. */
    tarn_schema schema;
    tarn_partitioning *specs;
    size_t spec_count;
    const tarn_partitioning *default_spec;
    const json_t *snapshot; /* The current one, or NULL. */
} tarn_iceberg_metadata;

/* Takes over `entry`. After a failure `out` is zeroed. */
TARN_NODISCARD tarn_status tarn_iceberg_metadata_init(tarn_iceberg_metadata *out, tarn_catalog_entry *entry,
                                                      tarn_error *err);
void tarn_iceberg_metadata_dispose(tarn_iceberg_metadata *metadata);

/* A member of the JSON, or NULL. */
static inline json_t *tarn_iceberg_member(const tarn_iceberg_metadata *metadata, const char *key)
{
    return json_object_get(metadata->entry.metadata, key);
}

static inline int64_t tarn_snapshot_id(const json_t *snapshot)
{
    return tarn_json_integer(snapshot, "snapshot-id", TARN_NO_SNAPSHOT);
}

static inline int64_t tarn_snapshot_parent_id(const json_t *snapshot)
{
    return tarn_json_integer(snapshot, "parent-snapshot-id", TARN_NO_SNAPSHOT);
}

/* A tag or a branch, or NULL. */
static inline json_t *tarn_iceberg_ref(const tarn_iceberg_metadata *metadata, const char *name)
{
    return json_object_get(tarn_iceberg_member(metadata, "refs"), name);
}

/* TARN_NOT_FOUND says which snapshots exist. */
TARN_NODISCARD tarn_status tarn_iceberg_find_version(const tarn_iceberg_metadata *metadata,
                                                     tarn_version version, const json_t **out,
                                                     tarn_error *err);
/* NULL if there is none with that id. */
const json_t *tarn_iceberg_find_snapshot(const json_t *metadata, int64_t id);
TARN_NODISCARD tarn_status tarn_iceberg_find_spec(const tarn_iceberg_metadata *metadata, int32_t id,
                                                  const tarn_partitioning **out, tarn_error *err);
/* Makes an earlier snapshot, and its schema, the current ones of this copy. */
TARN_NODISCARD tarn_status tarn_iceberg_metadata_travel(tarn_iceberg_metadata *metadata, tarn_version version,
                                                        tarn_error *err);
/* The name of the state file that `snapshot` goes with, or NULL. TARN_INVALID if expiry has lost it. */
TARN_NODISCARD tarn_status tarn_iceberg_state_at(const tarn_iceberg_metadata *metadata,
                                                 const json_t *snapshot, const char **out, tarn_error *err);
/* Leaves in this copy only the snapshots that tell the current state, unless it is a mirror's. The catalog
 * commits onto its own copy, so nothing is lost. False if memory ran out. */
TARN_NODISCARD bool tarn_iceberg_metadata_shed(tarn_iceberg_metadata *metadata);
/* See tarn_table_ops.state. */
TARN_NODISCARD tarn_status tarn_iceberg_metadata_state(const tarn_iceberg_metadata *metadata,
                                                       const char **out, tarn_error *err);
