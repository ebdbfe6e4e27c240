/* A snapshot's list of manifests (spec, "Manifest Lists"). */
#pragma once

#include "iceberg/metadata.h"

typedef enum tarn_entry_status {
    TARN_EXISTING,
    TARN_ADDED,
    TARN_DELETED,
    TARN_ENTRY_STATUS_COUNT,
} tarn_entry_status;

/* Its texts and bytes are in the list's arena. */
typedef struct tarn_manifest_file {
    const char *path;
    int64_t length;
    int32_t spec_id;
    bool has_deletes; /* Its files are delete files. */
    int64_t sequence, min_sequence, snapshot_id;
    bool counted; /* Version 1 may leave out the counts. */
    int64_t files[TARN_ENTRY_STATUS_COUNT], rows[TARN_ENTRY_STATUS_COUNT];
    bool has_row_ids; /* From version 3 on, once a snapshot has given them out. */
    int64_t first_row_id;
    tarn_bytes partitions; /* The optional array of field summaries, encoded as we write it. */
} tarn_manifest_file;

/* Newest first. A zeroed list is empty. */
typedef struct tarn_manifest_list {
    tarn_manifest_file *items;
    size_t count, capacity;
    tarn_arena arena;
} tarn_manifest_list;

/* What a new snapshot's manifests and list say of it. */
typedef struct tarn_snapshot_header {
    int format_version;
    int64_t id, parent_id, sequence; /* The sequence number is 0 in version 1. */
    int64_t first_row_id;            /* From version 3 on. */
} tarn_snapshot_header;

/* Whether it may name a live file. */
static inline bool tarn_manifest_is_live(const tarn_manifest_file *manifest)
{
    return !manifest->counted || manifest->files[TARN_ADDED] > 0 || manifest->files[TARN_EXISTING] > 0;
}

void tarn_manifest_list_dispose(tarn_manifest_list *list);
/* Appends a deep copy. False if memory ran out. */
TARN_NODISCARD bool tarn_manifest_list_add(tarn_manifest_list *list, const tarn_manifest_file *manifest);
/* Appends the current snapshot's manifests, if there is one. */
TARN_NODISCARD tarn_status tarn_manifest_list_load(tarn_storage *storage,
                                                   const tarn_iceberg_metadata *metadata,
                                                   tarn_manifest_list *out, tarn_error *err);
/* Gives row ids, from `*next` on, to the data manifests that have none, and moves that past them. */
TARN_NODISCARD tarn_status tarn_manifest_list_assign_row_ids(tarn_manifest_list *list, int64_t *next,
                                                             tarn_error *err);
/* Writes a durable file. */
TARN_NODISCARD tarn_status tarn_manifest_list_store(tarn_storage *storage, const char *uri,
                                                    const tarn_snapshot_header *snapshot,
                                                    const tarn_manifest_list *list, tarn_error *err);
