#include "iceberg/snapshot_tree.h"

bool tarn_snapshot_tree_init(tarn_snapshot_tree *tree, const tarn_iceberg_metadata *metadata)
{
    const json_t *snapshots = tarn_iceberg_member(metadata, "snapshots");
    *tree = (tarn_snapshot_tree){snapshots, .count = json_array_size(snapshots)};
    for (size_t i = 0; i < tree->count; i++) {
        int64_t id = tarn_snapshot_id(json_array_get(snapshots, i));
        if (!tarn_map_put(&tree->places, tarn_bytes_over(&id, sizeof id), i))
            return false;
    }
    return true;
}

size_t tarn_snapshot_tree_find(const tarn_snapshot_tree *tree, int64_t id)
{
    size_t place = TARN_NO_PLACE;
    if (id != TARN_NO_SNAPSHOT)
        tarn_map_get(&tree->places, tarn_bytes_over(&id, sizeof id), &place);
    return place;
}

size_t tarn_snapshot_tree_parent(const tarn_snapshot_tree *tree, size_t place)
{
    const json_t *snapshot = json_array_get(tree->snapshots, place);
    return tarn_snapshot_tree_find(tree, tarn_snapshot_parent_id(snapshot));
}

void tarn_snapshot_tree_dispose(tarn_snapshot_tree *tree)
{
    tarn_map_dispose(&tree->places);
}
