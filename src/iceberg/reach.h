/* Visits the files that snapshots name, and reads a manifest once however many of them share it. */
#pragma once

#include "base/map.h"
#include "iceberg/metadata.h"

/* `path` is as the metadata spells it. */
typedef tarn_status (*tarn_named_fn)(void *context, const char *path, int64_t size_bytes, tarn_error *err);

/* Each function may be NULL. */
typedef struct tarn_reach {
    tarn_named_fn on_metadata; /* Manifest lists and manifests. */
    tarn_named_fn on_content;  /* The live entries of the manifests that are opened. */
    bool (*opens)(void *context, const char *manifest); /* If NULL, all are opened for `on_content`. */
    void *context;
    bool allows_missing; /* Passes over a file that is gone. Otherwise that is TARN_CORRUPT. */
    tarn_map done;       /* The paths of the lists and manifests that were visited. Starts zeroed. */
} tarn_reach;

/* `snapshot` need not be one of the metadata's. After a failure the walk may go on with another. */
TARN_NODISCARD tarn_status tarn_reach_snapshot(tarn_reach *reach, tarn_storage *storage,
                                               const tarn_iceberg_metadata *metadata, const json_t *snapshot,
                                               tarn_error *err);
void tarn_reach_dispose(tarn_reach *reach);
