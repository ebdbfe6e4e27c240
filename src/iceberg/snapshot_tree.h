/* A table's snapshots by their ids, for walks that would otherwise search the list at each step. */
#pragma once

#include "base/map.h"
#include "iceberg/metadata.h"

#define TARN_NO_PLACE SIZE_MAX

/* Borrows from the metadata. A zeroed one may be disposed. */
typedef struct tarn_snapshot_tree {
    const json_t *snapshots;
    size_t count;
    tarn_map places;
} tarn_snapshot_tree;

TARN_NODISCARD bool tarn_snapshot_tree_init(tarn_snapshot_tree *tree, const tarn_iceberg_metadata *metadata);
/* These give a place in `snapshots`, or TARN_NO_PLACE. */
size_t tarn_snapshot_tree_find(const tarn_snapshot_tree *tree, int64_t id);
size_t tarn_snapshot_tree_parent(const tarn_snapshot_tree *tree, size_t place);
void tarn_snapshot_tree_dispose(tarn_snapshot_tree *tree);
