/* Writes a new snapshot's manifests and manifest list (spec, "Snapshots").
 *
 * The parent's manifests are carried over unread, but for those that lose a file, and for small ones once
 * there are many. Their entries are copied into the new manifests. */
#pragma once

#include "base/strings.h"
#include "iceberg/plan.h"
#include "iceberg/summary.h"

/* A zeroed one may be disposed. */
typedef struct tarn_new_snapshot {
    tarn_snapshot_header header;
    int64_t next_row_id; /* The table's, after it. */
    tarn_file_tally added, removed;
    bool is_replace;
    tarn_strings files; /* Those written for it. After success the last is its manifest list. */
} tarn_new_snapshot;

/* `schema` is the JSON of the staged schema. `out` starts zeroed, and is disposed even after a failure. */
TARN_NODISCARD tarn_status tarn_new_snapshot_write(const tarn_iceberg_table *table,
                                                   const tarn_iceberg_plan *plan, const json_t *schema,
                                                   tarn_new_snapshot *out, tarn_error *err);
/* Its entry for the table's metadata, or NULL if memory ran out. */
json_t *tarn_new_snapshot_json(const tarn_new_snapshot *snapshot, const tarn_iceberg_table *table,
                               const json_t *schema, const char *state);
/* Removes the files of a snapshot that surely did not land. */
void tarn_new_snapshot_discard(const tarn_new_snapshot *snapshot, tarn_storage *storage);
void tarn_new_snapshot_dispose(tarn_new_snapshot *snapshot);
