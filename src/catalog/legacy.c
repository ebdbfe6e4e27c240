#include "catalog/legacy.h"

#include "base/runtime.h"

enum {
    FIRST_PARTITION_ID = 1000
};

/* Takes over `value`. */
static bool supply(json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key))
        return json_object_set_new(object, key, value) == 0;
    json_decref(value);
    return true;
}

static bool complete_schemas(json_t *metadata)
{
    json_t *schema = json_object_get(metadata, "schema");
    return !json_is_object(schema) || json_object_get(metadata, "schemas") ||
           (supply(schema, "schema-id", json_integer(0)) &&
            supply(metadata, "schemas", json_pack("[O]", schema)) &&
            json_object_set(metadata, "current-schema-id", json_object_get(schema, "schema-id")) == 0);
}

static bool complete_specs(json_t *metadata)
{
    json_t *lone = json_object_get(metadata, "partition-spec");
    json_int_t id = tarn_json_integer(metadata, "default-spec-id", 0), last_id = FIRST_PARTITION_ID - 1;
    bool ok = !lone ||
              (supply(metadata, "partition-specs", json_pack("[{sI sO}]", "spec-id", id, "fields", lone)) &&
               supply(metadata, "default-spec-id", json_integer(id)));
    const json_t *specs = json_object_get(metadata, "partition-specs");
    for (size_t s = 0; ok && s < json_array_size(specs); s++) {
        const json_t *fields = json_object_get(json_array_get(specs, s), "fields");
        for (size_t i = 0; ok && i < json_array_size(fields); i++) {
            json_t *field = json_array_get(fields, i);
            ok = !json_is_object(field) ||
                 supply(field, "field-id", json_integer(FIRST_PARTITION_ID + (json_int_t)i));
        }
        last_id = tarn_json_greatest(fields, "field-id", last_id);
    }
    return ok && supply(metadata, "last-partition-id", json_integer(last_id));
}

static bool complete_refs(json_t *metadata)
{
    json_int_t id = tarn_json_integer(metadata, "current-snapshot-id", -1);
    json_t *refs = json_object_get(metadata, "refs");
    if (id == -1 || json_object_get(refs, "main"))
        return true;
    return (json_is_object(refs) || json_object_set_new(metadata, "refs", refs = json_object()) == 0) &&
           supply(refs, "main", json_pack("{sI ss}", "snapshot-id", id, "type", "branch"));
}

bool tarn_legacy_complete(json_t *metadata)
{
    return complete_refs(metadata) &&
           (tarn_json_integer(metadata, "format-version", 0) != 1 ||
            (complete_schemas(metadata) && complete_specs(metadata) &&
             supply(metadata, "sort-orders", json_pack("[{si s[]}]", "order-id", 0, "fields")) &&
             supply(metadata, "default-sort-order-id", json_integer(0))));
}

static json_t *current(const json_t *metadata, const char *list, const char *id, const char *current_id)
{
    return tarn_json_item(json_object_get(metadata, list), id, tarn_json_integer(metadata, current_id, 0));
}

bool tarn_legacy_follow(json_t *metadata)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    if (tarn_json_integer(metadata, "format-version", 0) == 1) {
        json_object_del(metadata, "last-sequence-number");
        const json_t *spec = current(metadata, "partition-specs", "spec-id", "default-spec-id");
        return json_object_set(metadata, "schema",
                               current(metadata, "schemas", "schema-id", "current-schema-id")) == 0 &&
               json_object_set(metadata, "partition-spec", json_object_get(spec, "fields")) == 0;
    }
    if (json_object_del(metadata, "schema") != 0)
        return true;
    json_object_del(metadata, "partition-spec");
    tarn_random_uuid(uuid);
    return supply(metadata, "last-sequence-number", json_integer(0)) &&
           supply(metadata, "table-uuid", json_string(uuid));
}
