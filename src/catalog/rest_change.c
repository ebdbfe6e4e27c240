#include "catalog/rest_change.h"

#include "catalog/json.h"
#include "catalog/updates.h"

/* The argument of the last update of that kind. */
static json_t *argument(const tarn_change *change, const char *action, const char *key)
{
    for (size_t i = json_array_size(change->updates); i-- > 0;)
        if (tarn_json_member_is(json_array_get(change->updates, i), "action", action))
            return json_object_get(json_array_get(change->updates, i), key);
    return NULL;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return json_object_get(a, key) == json_object_get(b, key) ||
           json_equal(json_object_get(a, key), json_object_get(b, key));
}

typedef struct layout {
    const char *adding, *member, *choosing, *chosen_id; /* In updates. */
    const char *list, *id, *choice;                     /* In the metadata. */
} layout;

static const layout layouts[] = {
    {"add-schema", "schema", "set-current-schema", "schema-id", "schemas", "schema-id", "current-schema-id"},
    {"add-spec", "spec", "set-default-spec", "spec-id", "partition-specs", "spec-id", "default-spec-id"},
    {"add-sort-order", "sort-order", "set-default-sort-order", "sort-order-id", "sort-orders", "order-id",
     "default-sort-order-id"},
};

static bool have_same_items(const json_t *a, const json_t *b, const char *key)
{
    return agree(a, b, key) ||
           json_array_size(json_object_get(a, key)) + json_array_size(json_object_get(b, key)) == 0;
}

/* A server gives a layout that the table has had before its old id, and does not count it as the last added.
 * So `user`, which means the added one, must name that id. */
static bool follow_reuse(json_t *user, const char *key, const layout *kind, const tarn_change *change,
                         const json_t *current)
{
    const json_t *added = argument(change, kind->adding, kind->member),
                 *all = json_object_get(current, kind->list);
    for (size_t i = 0; added && i < json_array_size(all); i++) {
        const json_t *old = json_array_get(all, i);
        if (have_same_items(old, added, "fields") && have_same_items(old, added, "identifier-field-ids"))
            return json_object_set(user, key, json_object_get(old, kind->id)) == 0;
    }
    return true;
}

static bool add_update(json_t *updates, const json_t *update, const tarn_change *change,
                       const json_t *current, json_t *uuid)
{
    const char *action = tarn_json_member_text(update, "action");
    const json_t *expired = json_object_get(update, "snapshot-ids");
    bool ok = true;
    /* Servers before Iceberg 1.9 take one at a time. */
    for (size_t i = 0; i < json_array_size(expired); i++)
        ok = ok && tarn_json_push(updates, json_pack("{ss s[O]}", "action", action, "snapshot-ids",
                                                     json_array_get(expired, i)));
    if (expired)
        return ok;
    json_t *copy = json_deep_copy(update);
    if (!tarn_json_push(updates, copy) || !json_equal(copy, update))
        return false;
    /* A server starts a new table at the first version that it is told, and never goes back. */
    if (strcmp(action, "upgrade-format-version") == 0)
        return json_object_set(copy, "format-version", argument(change, action, "format-version")) == 0;
    if (strcmp(action, "assign-uuid") == 0 && uuid)
        return json_object_set(copy, "uuid", uuid) == 0;
    for (const layout *kind = layouts; kind < layouts + TARN_COUNT(layouts); kind++)
        if (strcmp(action, kind->choosing) == 0)
            return follow_reuse(copy, kind->chosen_id, kind, change, current);
    return strcmp(action, "add-snapshot") != 0 ||
           follow_reuse(json_object_get(copy, "snapshot"), "schema-id", &layouts[0], change, current);
}

json_t *tarn_rest_change_body(const tarn_change *change, const json_t *current, json_t *uuid)
{
    json_t *body = json_pack("{s{s[s] ss} s[] s[]}", "identifier", "namespace", change->name->database,
                             "name", change->name->table, "requirements", "updates");
    bool ok = body != NULL;
    for (size_t i = 0; ok && i < json_array_size(change->requirements); i++) {
        json_t *requirement = json_array_get(change->requirements, i);
        ok = json_is_null(json_object_get(requirement, "uuid")) ||
             json_array_append(json_object_get(body, "requirements"), requirement) == 0;
    }
    for (size_t i = 0; ok && i < json_array_size(change->updates); i++)
        ok = add_update(json_object_get(body, "updates"), json_array_get(change->updates, i), change, current,
                        uuid);
    if (ok)
        return body;
    json_decref(body);
    return NULL;
}

const json_t *tarn_rest_change_snapshot(const tarn_change *change)
{
    return argument(change, "add-snapshot", "snapshot");
}

bool tarn_rest_change_may_have_expired(const tarn_change *change, const tarn_catalog_entry *now)
{
    int64_t sequence = tarn_json_integer(tarn_rest_change_snapshot(change), "sequence-number", 0);
    return sequence > 0 && sequence <= tarn_json_integer(now->metadata, "last-sequence-number", 0) &&
           !tarn_json_item(json_object_get(now->metadata, "snapshots"), "sequence-number", sequence);
}

static tarn_fate fate_of_snapshot(const json_t *ours, const json_t *before, const json_t *now)
{
    const json_t *snapshots = json_object_get(now, "snapshots");
    if (tarn_json_item(snapshots, "snapshot-id", tarn_json_integer(ours, "snapshot-id", -1)))
        return TARN_LANDED;
    int64_t sequence = tarn_json_integer(ours, "sequence-number", 0);
    if (before && agree(before, now, "current-snapshot-id") && agree(before, now, "last-sequence-number"))
        return TARN_PENDING;
    /* Its absence is not enough, since it may have landed and expired. But only one can have its number. */
    return sequence > 0 && tarn_json_item(snapshots, "sequence-number", sequence) ? TARN_BEATEN : TARN_UNTOLD;
}

static const json_t *chosen_fields(const json_t *metadata, const layout *kind)
{
    int64_t id = tarn_json_integer(metadata, kind->choice, -1);
    return json_object_get(tarn_json_item(json_object_get(metadata, kind->list), kind->id, id), "fields");
}

static bool has_members(const json_t *now, const json_t *wanted, const json_t *before, const char *object)
{
    const json_t *sides[] = {json_object_get(wanted, object), json_object_get(before, object)};
    const char *key;
    json_t *value;
    for (size_t i = 0; i < TARN_COUNT(sides); i++)
        json_object_foreach((json_t *)sides[i], key, value)
        {
            if (!agree(sides[0], sides[1], key) && !agree(sides[0], json_object_get(now, object), key))
                return false;
        }
    return true;
}

/* Whether `now` has all that `wanted` changes in `before`. */
static bool shows(const json_t *now, const json_t *wanted, const json_t *before)
{
    const json_t *old = json_object_get(before, "snapshots");
    for (size_t i = 0; i < TARN_COUNT(layouts); i++)
        if (!agree(wanted, before, layouts[i].choice) &&
            !json_equal(chosen_fields(now, &layouts[i]), chosen_fields(wanted, &layouts[i])))
            return false;
    for (size_t i = 0; i < json_array_size(old); i++) {
        int64_t id = tarn_json_integer(json_array_get(old, i), "snapshot-id", -1);
        if (!tarn_json_item(json_object_get(wanted, "snapshots"), "snapshot-id", id) &&
            tarn_json_item(json_object_get(now, "snapshots"), "snapshot-id", id))
            return false;
    }
    return agree(now, wanted, "format-version") && agree(now, wanted, "location") &&
           has_members(now, wanted, before, "properties") && has_members(now, wanted, before, "refs");
}

tarn_fate tarn_rest_change_fate(const tarn_change *change, const tarn_catalog_entry *before,
                                const tarn_catalog_entry *now)
{
    const json_t *snapshot = tarn_rest_change_snapshot(change);
    if (!now->metadata)
        return before->metadata ? TARN_UNTOLD : TARN_PENDING;
    if (before->metadata && strcmp(before->metadata_location, now->metadata_location) == 0)
        return TARN_PENDING;
    if (snapshot)
        return fate_of_snapshot(snapshot, before->metadata, now->metadata);
    json_t *wanted = NULL;
    bool has_landed = tarn_updates_apply(before->metadata ? before : NULL, change->updates, &wanted,
                                         &(tarn_error){0}) == TARN_OK &&
                      shows(now->metadata, wanted, before->metadata);
    json_decref(wanted);
    return has_landed ? TARN_LANDED : TARN_UNTOLD;
}
