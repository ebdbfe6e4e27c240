#include "catalog/requirements.h"

#include "catalog/json.h"

/* Requirements that one member of the metadata still has a value. */
static const struct {
    const char *type, *asserted, *stored;
} equalities[] = {
    {"assert-table-uuid", "uuid", "table-uuid"},
    {"assert-current-schema-id", "current-schema-id", "current-schema-id"},
    {"assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id"},
    {"assert-default-spec-id", "default-spec-id", "default-spec-id"},
    {"assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id"},
    {"assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id"},
};

static tarn_status changed(const char *what, tarn_error *err)
{
    return tarn_fail(err, TARN_CONFLICT, "another writer changed the table's %s", what);
}

static tarn_status check_ref(const json_t *requirement, const json_t *metadata, tarn_error *err)
{
    const char *name = tarn_json_member_text(requirement, "ref");
    if (!name)
        return tarn_fail(err, TARN_MISUSE, "assert-ref-snapshot-id names no ref");
    /* Early writers kept no refs, only the current snapshot. */
    int64_t stored =
        strcmp(name, "main") == 0
            ? tarn_json_integer(metadata, "current-snapshot-id", -1)
            : tarn_json_integer(json_object_get(json_object_get(metadata, "refs"), name), "snapshot-id", -1);
    if (stored != tarn_json_integer(requirement, "snapshot-id", -1))
        return tarn_fail(err, TARN_CONFLICT, "another writer moved the branch or tag %s", name);
    return TARN_OK;
}

/* A table of version 1 may have no uuid. */
static bool holds(const json_t *asserted, const json_t *stored)
{
    return json_equal(asserted, stored ? stored : json_null());
}

static tarn_status check(const json_t *requirement, const json_t *metadata, tarn_error *err)
{
    const char *type = tarn_json_member_text(requirement, "type");
    if (tarn_json_member_is(requirement, "type", "assert-create"))
        return metadata ? tarn_fail(err, TARN_CONFLICT, "another writer created the table") : TARN_OK;
    if (tarn_json_member_is(requirement, "type", "assert-ref-snapshot-id"))
        return check_ref(requirement, metadata, err);
    for (size_t i = 0; i < TARN_COUNT(equalities); i++)
        if (tarn_json_member_is(requirement, "type", equalities[i].type))
            return holds(json_object_get(requirement, equalities[i].asserted),
                         json_object_get(metadata, equalities[i].stored))
                       ? TARN_OK
                       : changed(equalities[i].stored, err);
    return tarn_fail(err, TARN_UNSUPPORTED, "the requirement \"%s\" is not supported", type ? type : "");
}

static bool is_leaving(const json_t *metadata)
{
    return json_object_get(json_object_get(metadata, "properties"), TARN_RENAME_PROPERTY) != NULL;
}

/* Snapshots were chosen to expire by the refs of the base. A ref that has come or changed since may need
 * them, unless it is a branch that has only grown. No requirement can say that there is no new ref. */
static tarn_status check_expiry(const tarn_change *change, const json_t *metadata, tarn_error *err)
{
    const json_t *before = change->base->metadata, *old_refs = json_object_get(before, "refs");
    const char *name;
    json_t *ref;
    bool expires = false;
    for (size_t i = 0; i < json_array_size(change->updates); i++)
        expires |= tarn_json_member_is(json_array_get(change->updates, i), "action", "remove-snapshots");
    json_object_foreach(expires ? json_object_get(metadata, "refs") : NULL, name, ref)
    {
        const json_t *old = json_object_get(old_refs, name);
        int64_t id = tarn_json_integer(ref, "snapshot-id", -1);
        if (!json_equal(old, ref) &&
            (!old || tarn_json_item(json_object_get(before, "snapshots"), "snapshot-id", id)))
            return tarn_fail(err, TARN_CONFLICT, "another writer set the branch or tag %s", name);
    }
    return TARN_OK;
}

/* An update holds the whole ref, so it would undo retention settings that have changed since the base. */
static tarn_status check_retention(const tarn_change *change, const json_t *metadata, tarn_error *err)
{
    for (size_t i = 0; i < json_array_size(change->updates); i++) {
        const json_t *update = json_array_get(change->updates, i);
        const char *name = tarn_json_member_text(update, "ref-name");
        const json_t *old = json_object_get(json_object_get(change->base->metadata, "refs"), name);
        const json_t *ref = json_object_get(json_object_get(metadata, "refs"), name);
        if (json_equal(json_object_get(old, "snapshot-id"), json_object_get(ref, "snapshot-id")) &&
            !json_equal(old, ref))
            return tarn_fail(err, TARN_CONFLICT, "another writer changed the branch or tag %s", name);
    }
    return TARN_OK;
}

tarn_status tarn_requirements_check(const tarn_change *change, const json_t *metadata, tarn_error *err)
{
    if (change->base && !metadata)
        return tarn_fail(err, TARN_CONFLICT, "another writer dropped the table");
    /* No requirement can say this, but updates are built for one version of the format. */
    if (change->base && tarn_json_integer(change->base->metadata, "format-version", 0) !=
                            tarn_json_integer(metadata, "format-version", 0))
        return changed("format-version", err);
    if (change->base && is_leaving(metadata) && !is_leaving(change->base->metadata))
        return changed("name", err);
    tarn_status rc = change->base ? check_expiry(change, metadata, err) : TARN_OK;
    if (rc == TARN_OK && change->base)
        rc = check_retention(change, metadata, err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(change->requirements); i++)
        rc = check(json_array_get(change->requirements, i), metadata, err);
    return rc;
}
