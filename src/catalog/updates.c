#include "catalog/updates.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/runtime.h"
#include "catalog/json.h"
#include "catalog/legacy.h"
#include "model/number.h"

enum {
    DEFAULT_PREVIOUS_VERSIONS = 100,
    LAST_ADDED = -1,
};

/* One kind of update, and the members that it reads and changes. */
typedef struct action action;
struct action {
    const char *name;
    tarn_status (*apply)(json_t *metadata, const action *self, json_t *argument, const json_t *update,
                         tarn_error *err);
    const char *argument;  /* In the update. */
    const char *member;    /* In the metadata. */
    const char *list, *id; /* A list in the metadata, and the key of its items' ids. */
};

/* An array or object of the metadata that may be changed: a shallow copy, since the base shares the old one.
 * NULL if memory ran out. */
static json_t *editable(json_t *metadata, const char *key, json_type type)
{
    json_t *old = json_object_get(metadata, key), *fresh = type == JSON_ARRAY ? json_array() : json_object();
    bool copied = !old || json_typeof(old) != type ||
                  (type == JSON_ARRAY ? json_array_extend(fresh, old) : json_object_update(fresh, old)) == 0;
    return json_object_set_new(metadata, key, fresh) == 0 && copied ? fresh : NULL;
}

static bool raise_to(json_t *metadata, const char *key, int64_t value)
{
    return tarn_json_integer(metadata, key, INT64_MIN) >= value ||
           tarn_json_set_integer(metadata, key, value);
}

static tarn_status set_member(json_t *metadata, const action *self, json_t *value, const json_t *update,
                              tarn_error *err)
{
    (void)update;
    return tarn_allocated(json_object_set(metadata, self->member, value) == 0, err);
}

static tarn_status set_version(json_t *metadata, const action *self, json_t *version, const json_t *update,
                               tarn_error *err)
{
    static const char current[] = "current-snapshot-id";
    bool ok = json_integer_value(version) < 3 || (raise_to(metadata, "next-row-id", 0) &&
                                                  (tarn_json_integer(metadata, current, -1) != -1 ||
                                                   json_object_set(metadata, current, json_null()) == 0));
    return ok ? set_member(metadata, self, version, update, err) : tarn_nomem(err);
}

static tarn_status add_item(json_t *metadata, const action *self, json_t *item, const json_t *update,
                            tarn_error *err)
{
    int64_t id = tarn_json_integer(item, self->id, -1);
    (void)update;
    if (tarn_json_item(json_object_get(metadata, self->list), self->id, id))
        return tarn_fail(err, TARN_CONFLICT, "another writer used %s %" PRId64, self->id, id);
    return tarn_allocated(json_array_append(editable(metadata, self->list, JSON_ARRAY), item) == 0, err);
}

static tarn_status choose_item(json_t *metadata, const action *self, json_t *id, const json_t *update,
                               tarn_error *err)
{
    const json_t *list = json_object_get(metadata, self->list);
    const json_t *item = json_integer_value(id) == LAST_ADDED
                             ? json_array_get(list, json_array_size(list) - 1)
                             : tarn_json_item(list, self->id, json_integer_value(id));
    if (!item)
        return tarn_fail(err, TARN_MISUSE, "%s names an unknown %s", self->name, self->id);
    return set_member(metadata, self, json_object_get(item, self->id), update, err);
}

static tarn_status add_schema(json_t *metadata, const action *self, json_t *schema, const json_t *update,
                              tarn_error *err)
{
    if (!raise_to(metadata, self->member, tarn_json_integer(update, self->member, 0)))
        return tarn_nomem(err);
    return add_item(metadata, self, schema, update, err);
}

static tarn_status add_spec(json_t *metadata, const action *self, json_t *spec, const json_t *update,
                            tarn_error *err)
{
    if (!raise_to(metadata, self->member, tarn_json_greatest(json_object_get(spec, "fields"), "field-id", 0)))
        return tarn_nomem(err);
    return add_item(metadata, self, spec, update, err);
}

/* A commit to another branch takes row ids too. */
static tarn_status take_row_ids(json_t *metadata, const json_t *snapshot, tarn_error *err)
{
    int64_t first = tarn_json_integer(snapshot, "first-row-id", -1), next;
    if (first < tarn_json_integer(metadata, "next-row-id", 0))
        return tarn_fail(err, TARN_CONFLICT, "another writer used row id %" PRId64, first);
    if (__builtin_add_overflow(first, tarn_json_integer(snapshot, "added-rows", 0), &next))
        return tarn_fail(err, TARN_MISUSE, "a snapshot adds more rows than there are row ids");
    return tarn_allocated(raise_to(metadata, "next-row-id", next), err);
}

static tarn_status add_snapshot(json_t *metadata, const action *self, json_t *snapshot, const json_t *update,
                                tarn_error *err)
{
    int64_t version = tarn_json_integer(metadata, "format-version", 0);
    if (version >= 3 && take_row_ids(metadata, snapshot, err) != TARN_OK)
        return tarn_error_status(err);
    /* A commit to another branch takes a sequence number, yet breaks no requirement. */
    int64_t sequence = tarn_json_integer(snapshot, "sequence-number", 0);
    if (version >= 2 && sequence <= tarn_json_integer(metadata, self->member, 0))
        return tarn_fail(err, TARN_CONFLICT, "another writer used sequence number %" PRId64, sequence);
    if (!raise_to(metadata, self->member, sequence) ||
        !raise_to(metadata, "last-updated-ms", tarn_json_integer(snapshot, "timestamp-ms", 0)))
        return tarn_nomem(err);
    return add_item(metadata, self, snapshot, update, err);
}

/* The update is the whole ref, with its retention settings. */
static tarn_status set_ref(json_t *metadata, const action *self, json_t *name, const json_t *update,
                           tarn_error *err)
{
    json_int_t id = tarn_json_integer(update, self->id, -1);
    const json_t *snapshots = json_object_get(metadata, self->list);
    const json_t *snapshot = tarn_json_item(snapshots, self->id, id);
    if (!snapshot || !json_is_string(name))
        return tarn_fail(err, TARN_MISUSE, "%s names an unknown %s", self->name, self->id);

    json_t *ref = json_object();
    bool ok = json_object_set_new(editable(metadata, self->member, JSON_OBJECT), json_string_value(name),
                                  ref) == 0 &&
              json_object_update(ref, (json_t *)update) == 0;
    if (!ok)
        return tarn_nomem(err);
    json_object_del(ref, "action");
    json_object_del(ref, self->argument);
    if (strcmp(json_string_value(name), "main") != 0 ||
        id == tarn_json_integer(metadata, "current-snapshot-id", -1))
        return TARN_OK;

    json_int_t since_ms = tarn_json_integer(metadata, "last-updated-ms", 0);
    return tarn_allocated(
        tarn_json_set_integer(metadata, "current-snapshot-id", id) &&
            tarn_json_push(editable(metadata, "snapshot-log", JSON_ARRAY),
                           json_pack("{sI sI}", "timestamp-ms", since_ms, "snapshot-id", id)),
        err);
}

/* Without a main branch there is no current snapshot. */
static tarn_status remove_ref(json_t *metadata, const action *self, json_t *name, const json_t *update,
                              tarn_error *err)
{
    json_t *refs = editable(metadata, self->member, JSON_OBJECT);
    json_object_del(refs, json_string_value(name));
    if (tarn_json_member_is(update, self->argument, "main"))
        json_object_del(metadata, "current-snapshot-id");
    return tarn_allocated(refs && (json_object_get(metadata, "current-snapshot-id") ||
                                   tarn_json_integer(metadata, "format-version", 0) > 2 ||
                                   tarn_json_set_integer(metadata, "current-snapshot-id", -1)),
                          err);
}

static bool is_listed(const tarn_map *ids, const json_t *item, const char *key)
{
    int64_t id = tarn_json_integer(item, key, -1);
    return tarn_map_get(ids, tarn_bytes_over(&id, sizeof id), &(size_t){0});
}

/* Takes the listed snapshots' items out of an array. With `cuts`, all that come before them go too. */
static bool strike(json_t *metadata, const char *key, const tarn_map *ids, bool cuts)
{
    const json_t *old = json_object_get(metadata, key);
    if (!json_is_array(old))
        return true;
    json_t *kept = json_array();
    bool ok = kept != NULL;
    for (size_t i = 0; ok && i < json_array_size(old); i++) {
        json_t *item = json_array_get(old, i);
        if (!is_listed(ids, item, "snapshot-id"))
            ok = json_array_append(kept, item) == 0;
        else if (cuts)
            json_array_clear(kept);
    }
    return json_object_set_new(metadata, key, kept) == 0 && ok;
}

/* Their refs and statistics go too, and the log up to the last of them, so that no time picks the wrong
 * snapshot. */
static tarn_status remove_snapshots(json_t *metadata, const action *self, json_t *list, const json_t *update,
                                    tarn_error *err)
{
    tarn_map ids = {0};
    json_t *refs = editable(metadata, self->member, JSON_OBJECT);
    bool ok = refs != NULL;
    (void)update;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        int64_t id = json_integer_value(json_array_get(list, i));
        ok = tarn_map_put(&ids, tarn_bytes_over(&id, sizeof id), 0);
    }
    ok = ok && strike(metadata, self->list, &ids, false) && strike(metadata, "snapshot-log", &ids, true) &&
         strike(metadata, "statistics", &ids, false) && strike(metadata, "partition-statistics", &ids, false);
    for (void *at = json_object_iter(refs), *next; at; at = next) {
        next = json_object_iter_next(refs, at);
        if (is_listed(&ids, json_object_iter_value(at), self->id))
            json_object_del(refs, json_object_iter_key(at));
    }
    bool takes_current = is_listed(&ids, metadata, "current-snapshot-id");
    tarn_map_dispose(&ids);
    return takes_current ? tarn_fail(err, TARN_MISUSE, "%s names the current snapshot", self->name)
                         : tarn_allocated(ok, err);
}

static tarn_status set_properties(json_t *metadata, const action *self, json_t *properties,
                                  const json_t *update, tarn_error *err)
{
    (void)update;
    return tarn_allocated(json_object_update(editable(metadata, self->member, JSON_OBJECT), properties) == 0,
                          err);
}

static tarn_status remove_properties(json_t *metadata, const action *self, json_t *keys, const json_t *update,
                                     tarn_error *err)
{
    json_t *properties = editable(metadata, self->member, JSON_OBJECT);
    (void)update;
    for (size_t i = 0; i < json_array_size(keys); i++)
        json_object_del(properties, json_string_value(json_array_get(keys, i)));
    return tarn_allocated(properties, err);
}

static const action actions[] = {
    {"assign-uuid", set_member, "uuid", "table-uuid", NULL, NULL},
    {"upgrade-format-version", set_version, "format-version", "format-version", NULL, NULL},
    {"set-location", set_member, "location", "location", NULL, NULL},
    {"add-schema", add_schema, "schema", "last-column-id", "schemas", "schema-id"},
    {"set-current-schema", choose_item, "schema-id", "current-schema-id", "schemas", "schema-id"},
    {"add-spec", add_spec, "spec", "last-partition-id", "partition-specs", "spec-id"},
    {"set-default-spec", choose_item, "spec-id", "default-spec-id", "partition-specs", "spec-id"},
    {"add-sort-order", add_item, "sort-order", NULL, "sort-orders", "order-id"},
    {"set-default-sort-order", choose_item, "sort-order-id", "default-sort-order-id", "sort-orders",
     "order-id"},
    {"add-snapshot", add_snapshot, "snapshot", "last-sequence-number", "snapshots", "snapshot-id"},
    {"set-snapshot-ref", set_ref, "ref-name", "refs", "snapshots", "snapshot-id"},
    {"remove-snapshots", remove_snapshots, "snapshot-ids", "refs", "snapshots", "snapshot-id"},
    {"set-properties", set_properties, "updates", "properties", NULL, NULL},
    {"remove-properties", remove_properties, "removals", "properties", NULL, NULL},
    {"remove-snapshot-ref", remove_ref, "ref-name", "refs", NULL, NULL},
};

static tarn_status apply(json_t *metadata, const json_t *update, tarn_error *err)
{
    for (const action *next = actions; next < actions + TARN_COUNT(actions); next++) {
        if (!tarn_json_member_is(update, "action", next->name))
            continue;
        json_t *argument = json_object_get(update, next->argument);
        return argument ? next->apply(metadata, next, argument, update, err)
                        : tarn_fail(err, TARN_MISUSE, "%s lacks \"%s\"", next->name, next->argument);
    }
    const char *name = tarn_json_member_text(update, "action");
    return tarn_fail(err, TARN_UNSUPPORTED, "the update \"%s\" is not supported", name ? name : "");
}

static bool log_previous_version(json_t *metadata, const tarn_catalog_entry *base)
{
    const char *setting = tarn_metadata_property(metadata, TARN_PREVIOUS_VERSIONS_PROPERTY);
    int64_t limit;
    if (!setting || !tarn_parse_integer(tarn_bytes_of(setting), &limit))
        limit = DEFAULT_PREVIOUS_VERSIONS;
    json_t *log = editable(metadata, "metadata-log", JSON_ARRAY);
    json_int_t written_ms = tarn_json_integer(base->metadata, "last-updated-ms", 0);
    if (!tarn_json_push(
            log, json_pack("{sI ss}", "timestamp-ms", written_ms, "metadata-file", base->metadata_location)))
        return false;
    while ((int64_t)json_array_size(log) > TARN_MAX(limit, 1))
        json_array_remove(log, 0);
    return true;
}

/* A snapshot that is current from the start has been so since its own time, which people travel to. */
static bool backdate_new_snapshot(json_t *metadata, const tarn_catalog_entry *base)
{
    const json_t *log = json_object_get(metadata, "snapshot-log");
    json_t *last = json_array_get(log, json_array_size(log) - 1);
    int64_t id = tarn_json_integer(last, "snapshot-id", -1);
    const json_t *snapshot = tarn_json_item(json_object_get(metadata, "snapshots"), "snapshot-id", id);
    json_t *time_ms = json_object_get(snapshot, "timestamp-ms");
    return !time_ms ||
           (base && tarn_json_item(json_object_get(base->metadata, "snapshots"), "snapshot-id", id)) ||
           json_object_set(last, "timestamp-ms", time_ms) == 0;
}

static json_t *blank_metadata(void)
{
    return json_pack("{si si si si si s{} s{} s[] s[] s[]}", "format-version", 2, "last-sequence-number", 0,
                     "last-column-id", 0, "last-partition-id", 999, "current-snapshot-id", -1, "properties",
                     "refs", "snapshots", "snapshot-log", "metadata-log");
}

tarn_status tarn_updates_apply(const tarn_catalog_entry *base, const json_t *updates, json_t **out,
                               tarn_error *err)
{
    /* Not json_copy, which leaves members out when memory runs short. */
    json_t *metadata = base ? json_object() : blank_metadata();
    /* Time never steps back in the logs, whatever the clock does: Java refuses such metadata. */
    tarn_status rc =
        tarn_allocated(metadata && (!base || json_object_update(metadata, base->metadata) == 0) &&
                           raise_to(metadata, "last-updated-ms", tarn_now_ms()),
                       err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(updates); i++)
        rc = apply(metadata, json_array_get(updates, i), err);
    if (rc == TARN_OK)
        rc = tarn_allocated(backdate_new_snapshot(metadata, base) && tarn_legacy_follow(metadata) &&
                                (!base || log_previous_version(metadata, base)),
                            err);
    if (rc == TARN_OK)
        *out = metadata;
    else
        json_decref(metadata);
    return rc;
}
