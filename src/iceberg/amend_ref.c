/* Tags, branches and rollbacks (spec, "Snapshot References"). */
#include <inttypes.h>

#include "iceberg/amend.h"
#include "iceberg/change.h"
#include "iceberg/schema.h"

/* A branch is read with the table's schema, whichever its snapshot was written with. */
static tarn_status check_readable(const tarn_iceberg_metadata *metadata, const json_t *snapshot,
                                  tarn_error *err)
{
    const json_t *json = tarn_json_item(tarn_iceberg_member(metadata, "schemas"), "schema-id",
                                        tarn_json_integer(snapshot, "schema-id", -1));
    tarn_schema then = TARN_EMPTY_SCHEMA;
    tarn_status rc = json ? tarn_iceberg_schema_parse(json, &then, err) : TARN_OK;
    if (rc == TARN_OK && tarn_iceberg_schema_retypes(&then.root, &metadata->schema.root))
        rc = tarn_fail(err, TARN_UNSUPPORTED,
                       "the files of snapshot %" PRId64
                       " are from before a column was rewritten with another type, so they can "
                       "only be read with VERSION AS OF or through a tag",
                       tarn_snapshot_id(snapshot));
    tarn_schema_dispose(&then);
    return rc;
}

/* The newest ancestor of the current snapshot that is `version`, or is from before its time. */
static const json_t *find_ancestor(const tarn_iceberg_metadata *metadata, tarn_version version)
{
    const json_t *at = metadata->snapshot;
    for (size_t left = json_array_size(tarn_iceberg_member(metadata, "snapshots")); at && left > 0; left--) {
        if (version.by_time ? tarn_json_integer(at, "timestamp-ms", INT64_MAX) < version.id_or_ms
                            : tarn_snapshot_id(at) == version.id_or_ms)
            return at;
        at = tarn_iceberg_find_snapshot(metadata->entry.metadata, tarn_snapshot_parent_id(at));
    }
    return NULL;
}

/* The positions go with the rows, so that a table never claims a message whose rows it lacks. */
static tarn_status follow_state(const tarn_iceberg_metadata *metadata, const json_t *snapshot,
                                json_t *updates, tarn_error *err)
{
    const json_t *properties = tarn_iceberg_member(metadata, "properties");
    const char *state = NULL;
    tarn_status rc = check_readable(metadata, snapshot, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_state_at(metadata, snapshot, &state, err);
    if (rc != TARN_OK || (state ? tarn_json_member_is(properties, TARN_STATE_PROPERTY, state)
                                : !json_object_get(properties, TARN_STATE_PROPERTY)))
        return rc;
    return tarn_allocated(tarn_iceberg_put_property(updates, TARN_STATE_PROPERTY, state) &&
                              tarn_iceberg_put_property(updates, TARN_ROLLBACK_PROPERTY, state ? state : ""),
                          err);
}

tarn_status tarn_iceberg_amend_current(const tarn_iceberg_metadata *metadata, tarn_version version,
                                       bool only_ancestors, json_t *updates, tarn_error *err)
{
    const json_t *snapshot = NULL;
    if (!version.by_time && tarn_iceberg_find_version(metadata, version, &snapshot, err) != TARN_OK)
        return tarn_error_status(err);
    if (only_ancestors && !(snapshot = find_ancestor(metadata, version)))
        return tarn_fail(
            err, TARN_MISUSE, "%s",
            version.by_time
                ? "no ancestor of the current snapshot is older than that"
                : "that snapshot is no ancestor of the current one; set_current_snapshot takes any");
    tarn_status rc = follow_state(metadata, snapshot, updates, err);
    return rc == TARN_OK
               ? tarn_allocated(tarn_iceberg_move_main(updates, metadata, tarn_snapshot_id(snapshot)), err)
               : rc;
}

static bool set_limit(json_t *update, const char *key, int64_t value)
{
    return value == 0 || tarn_json_set_integer(update, key, value);
}

static tarn_status set_ref(const tarn_iceberg_metadata *metadata, const tarn_ref_change *change, json_t *old,
                           json_t *updates, tarn_error *err)
{
    const json_t *snapshot = metadata->snapshot;
    tarn_status rc =
        change->has_version
            ? tarn_iceberg_find_version(metadata, (tarn_version){.id_or_ms = change->version}, &snapshot, err)
            : TARN_OK;
    if (rc == TARN_OK && !snapshot)
        rc = tarn_fail(err, TARN_UNSUPPORTED,
                       "a tag or a branch needs a snapshot, and the table has none yet");
    if (rc == TARN_OK && change->is_branch)
        rc = strcmp(change->name, "main") == 0 ? follow_state(metadata, snapshot, updates, err)
                                               : check_readable(metadata, snapshot, err);
    if (rc != TARN_OK)
        return rc;
    json_t *update = json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", change->name,
                               "type", change->is_branch ? "branch" : "tag", "snapshot-id",
                               (json_int_t)tarn_snapshot_id(snapshot));
    return tarn_allocated(tarn_json_push(updates, update) &&
                              (!old || json_object_update_missing(update, old) == 0) &&
                              set_limit(update, "max-ref-age-ms", change->max_ref_age_ms) &&
                              set_limit(update, "min-snapshots-to-keep", change->min_versions) &&
                              set_limit(update, "max-snapshot-age-ms", change->max_version_age_ms),
                          err);
}

tarn_status tarn_iceberg_amend_ref(const tarn_iceberg_table *table, const tarn_ref_change *change,
                                   json_t *updates, tarn_error *err)
{
    const char *kind = change->is_branch ? "branch" : "tag", *name = change->name;
    json_t *old = tarn_iceberg_ref(&table->metadata, name);
    if (old ? !change->replaces && !change->drops : !change->creates)
        return change->is_optional ? TARN_OK
               : old ? tarn_fail(err, TARN_EXISTS, "the table has a tag or branch %.200s already", name)
                     : tarn_fail(err, TARN_NOT_FOUND, "the table has no %s %.200s", kind, name);
    if (strcmp(name, "main") == 0 && (change->drops || !change->is_branch))
        return tarn_fail(err, TARN_MISUSE, "main is the table's own branch");
    if (old && !tarn_json_member_is(old, "type", kind))
        return tarn_fail(err, TARN_MISUSE, "%.200s is not a %s", name, kind);
    if (!tarn_json_push(table->requirements,
                        json_pack("{ss ss sO?}", "type", "assert-ref-snapshot-id", "ref", name, "snapshot-id",
                                  json_object_get(old, "snapshot-id"))))
        return tarn_nomem(err);
    if (!change->drops)
        return set_ref(&table->metadata, change, old, updates, err);
    return tarn_allocated(
        tarn_json_push(updates, json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name", name)),
        err);
}
