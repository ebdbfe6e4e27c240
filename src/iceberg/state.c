/* The name of a table's state file is kept twice. A snapshot's summary follows a rollback but is lost to
 * expiry; a table property survives expiry but not in step with a rollback. Each checks the other. */
#include <inttypes.h>

#include "iceberg/metadata.h"

static const char *state_of(const json_t *snapshot)
{
    return tarn_json_member_text(json_object_get(snapshot, "summary"), TARN_STATE_PROPERTY);
}

static int64_t sequence_of(const json_t *snapshot)
{
    return tarn_json_integer(snapshot, "sequence-number", 0);
}

/* The newest ancestor that names a state, or else the oldest that has not expired. */
static const json_t *walk_back(const tarn_iceberg_metadata *metadata, const json_t *at)
{
    for (size_t left = json_array_size(tarn_iceberg_member(metadata, "snapshots")); left > 0 && !state_of(at);
         left--) {
        const json_t *parent =
            tarn_iceberg_find_snapshot(metadata->entry.metadata, tarn_snapshot_parent_id(at));
        if (!parent)
            break;
        at = parent;
    }
    return at;
}

/* Whether the snapshot that named `state` may be an expired ancestor of `oldest`. Some engines unlink a
 * snapshot from its parent when that expires, so having no parent proves little. */
static bool may_precede(const tarn_iceberg_metadata *metadata, const char *state, const json_t *oldest)
{
    const json_t *snapshots = tarn_iceberg_member(metadata, "snapshots");
    bool has_parent = tarn_snapshot_parent_id(oldest) != TARN_NO_SNAPSHOT;
    for (size_t i = 0; i < json_array_size(snapshots); i++) {
        const json_t *other = json_array_get(snapshots, i);
        if (tarn_json_member_is(json_object_get(other, "summary"), TARN_STATE_PROPERTY, state) &&
            (!has_parent || sequence_of(other) > sequence_of(oldest)))
            return false;
    }
    return sequence_of(oldest) > 1;
}

tarn_status tarn_iceberg_state_at(const tarn_iceberg_metadata *metadata, const json_t *snapshot,
                                  const char **out, tarn_error *err)
{
    const char *property = tarn_metadata_property(metadata->entry.metadata, TARN_STATE_PROPERTY);
    const json_t *ancestor = walk_back(metadata, snapshot);
    if ((*out = state_of(ancestor)) || !property)
        return TARN_OK;
    if (may_precede(metadata, property, ancestor))
        *out = property;
    else if (tarn_snapshot_parent_id(ancestor) != TARN_NO_SNAPSHOT)
        return tarn_fail(err, TARN_INVALID,
                         "the snapshots that told which messages that one holds have expired, so tarn ingest "
                         "could not go on from it");
    return TARN_OK;
}

tarn_status tarn_iceberg_metadata_state(const tarn_iceberg_metadata *metadata, const char **out,
                                        tarn_error *err)
{
    const char *property = tarn_metadata_property(metadata->entry.metadata, TARN_STATE_PROPERTY);
    const json_t *ancestor = walk_back(metadata, metadata->snapshot);
    const char *summary = state_of(ancestor);
    if (summary ? property && strcmp(summary, property) == 0
                : !property || may_precede(metadata, property, ancestor)) {
        *out = property;
        return TARN_OK;
    }
    if (!metadata->snapshot)
        return tarn_fail(err, TARN_INVALID,
                         "the table has the property " TARN_STATE_PROPERTY
                         " but no snapshot, as after it was replaced; to start afresh, unset the property "
                         "with ALTER TABLE");
    return tarn_fail(
        err, TARN_INVALID,
        "the table's property " TARN_STATE_PROPERTY " is %.200s, but its current snapshot goes with "
        "%.200s, as after a rollback; to go on from that snapshot, run tarn sql \"CALL "
        "system.set_current_snapshot('DB.TABLE', %" PRId64 ")\"",
        property ? property : "unset", summary ? summary : "none", tarn_snapshot_id(metadata->snapshot));
}

bool tarn_iceberg_metadata_shed(tarn_iceberg_metadata *metadata)
{
    const json_t *properties = tarn_iceberg_member(metadata, "properties"), *at = metadata->snapshot;
    const json_t *last = walk_back(metadata, at);
    if (!at || json_object_get(properties, TARN_MIRROR_PROPERTY) ||
        (!state_of(last) && json_object_get(properties, TARN_STATE_PROPERTY)))
        return true;
    json_t *lighter = json_pack("{s[] s[] s[]}", "snapshots", "snapshot-log", "metadata-log");
    json_t *snapshots = json_object_get(lighter, "snapshots");
    bool ok = json_object_update_missing(lighter, metadata->entry.metadata) == 0 &&
              json_array_append(snapshots, (json_t *)at) == 0;
    while (ok && at != last && state_of(last)) {
        at = tarn_iceberg_find_snapshot(metadata->entry.metadata, tarn_snapshot_parent_id(at));
        ok = json_array_insert(snapshots, 0, (json_t *)at) == 0;
    }
    /* jansson does not say if it left a member out for want of memory. */
    const char *key;
    json_t *value;
    json_object_foreach(metadata->entry.metadata, key, value)
    {
        ok = ok && json_object_get(lighter, key);
    }
    if (ok)
        TARN_SWAP(json_t *, lighter, metadata->entry.metadata);
    json_decref(lighter);
    return ok;
}
