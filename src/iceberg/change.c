#include "iceberg/change.h"

#include "base/runtime.h"
#include "iceberg/name_mapping.h"
#include "iceberg/schema.h"

json_t *tarn_iceberg_creation(const char *location, const tarn_schema *schema,
                              const tarn_partition_spec *spec, json_t *properties)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    json_t *const updates[] = {
        json_pack("{ss ss}", "action", "assign-uuid", "uuid", uuid),
        json_pack("{ss si}", "action", "upgrade-format-version", "format-version", 2),
        json_pack("{ss ss}", "action", "set-location", "location", location),
        json_pack("{ss so si}", "action", "add-schema", "schema", tarn_iceberg_schema_json(&schema->root, 0),
                  "last-column-id", schema->last_id),
        json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1),
        json_pack("{ss s{si so}}", "action", "add-spec", "spec", "spec-id", 0, "fields",
                  tarn_partitioning_json(spec)),
        json_pack("{ss si}", "action", "set-default-spec", "spec-id", -1),
        json_pack("{ss s{si s[]}}", "action", "add-sort-order", "sort-order", "order-id", 0, "fields"),
        json_pack("{ss si}", "action", "set-default-sort-order", "sort-order-id", -1),
        json_pack("{ss sO}", "action", "set-properties", "updates", properties),
    };
    json_t *array = json_array();
    bool ok = true;
    for (size_t i = 0; i < TARN_COUNT(updates); i++)
        ok &= tarn_json_push(array, updates[i]);
    if (ok)
        return array;
    json_decref(array);
    return NULL;
}

/* Iceberg allows only required fields as identifiers. */
static bool can_identify(const json_t *ids, const tarn_field *root)
{
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const tarn_field *field = tarn_field_find(root, (int32_t)json_integer_value(json_array_get(ids, i)));
        if (!field || !field->required || field->type.kind == TARN_FLOAT || field->type.kind == TARN_DOUBLE)
            return false;
    }
    return json_array_size(ids) > 0;
}

json_t *tarn_iceberg_next_schema(const tarn_iceberg_table *table)
{
    static const char key[] = "identifier-field-ids";
    const tarn_field *root = &table->base.schema.root;
    const json_t *schemas = tarn_iceberg_member(&table->metadata, "schemas");
    int64_t id = table->metadata.schema_id;
    json_t *identifiers = json_object_get(tarn_json_item(schemas, "schema-id", id), key);
    if (table->base.exists && tarn_iceberg_schema_is_staged(table))
        id = (int32_t)tarn_json_greatest(schemas, "schema-id", id) + INT64_C(1);
    json_t *schema = tarn_iceberg_schema_json(root, id);
    if (!can_identify(identifiers, root) || json_object_set(schema, key, identifiers) == 0)
        return schema;
    json_decref(schema);
    return NULL;
}

/* The schema and the spec are asserted even if they stay, since the new files were written for them. */
json_t *tarn_iceberg_requirements(const tarn_iceberg_table *table)
{
    const tarn_iceberg_metadata *metadata = &table->metadata;
    if (!table->base.exists)
        return json_pack("[{ss}]", "type", "assert-create");
    if (table->requirements)
        return json_incref(table->requirements);
    // clang-format off
    return json_pack("[{ss sO?} {ss ss sO?} {ss sI} {ss sO?} {ss si}]",
        "type", "assert-table-uuid", "uuid", tarn_iceberg_member(metadata, "table-uuid"),
        "type", "assert-ref-snapshot-id", "ref", "main", "snapshot-id",
            json_object_get(metadata->snapshot, "snapshot-id"),
        "type", "assert-current-schema-id", "current-schema-id", (json_int_t)metadata->schema_id,
        "type", "assert-last-assigned-field-id", "last-assigned-field-id",
            tarn_iceberg_member(metadata, "last-column-id"),
        "type", "assert-default-spec-id", "default-spec-id", metadata->default_spec->id);
    // clang-format on
}

bool tarn_iceberg_add_schema(json_t *updates, json_t *schema, int32_t last_id)
{
    return tarn_json_push(updates, json_pack("{ss sO si}", "action", "add-schema", "schema", schema,
                                             "last-column-id", last_id)) &&
           tarn_json_push(updates, json_pack("{ss si}", "action", "set-current-schema", "schema-id", -1));
}

static bool set_properties(json_t *updates, const tarn_iceberg_table *table, const char *state)
{
    json_t *properties = json_object();
    return tarn_json_push(updates, json_pack("{ss so}", "action", "set-properties", "updates", properties)) &&
           json_object_update(properties, table->staged_properties) == 0 &&
           (!tarn_iceberg_schema_is_staged(table) ||
            tarn_name_mapping_follow(table->properties, &table->base.schema.root, properties)) &&
           (!state || json_object_set_new(properties, TARN_STATE_PROPERTY, json_string(state)) == 0);
}

static bool set_version(json_t *updates, const tarn_iceberg_table *table)
{
    int version = tarn_iceberg_format_version(table);
    return version == table->metadata.format_version ||
           tarn_json_push(
               updates, json_pack("{ss si}", "action", "upgrade-format-version", "format-version", version));
}

bool tarn_iceberg_move_main(json_t *updates, const tarn_iceberg_metadata *metadata, int64_t snapshot_id)
{
    json_t *old = tarn_iceberg_ref(metadata, "main");
    json_t *update = json_pack("{ss ss ss sI}", "action", "set-snapshot-ref", "ref-name", "main", "type",
                               "branch", "snapshot-id", (json_int_t)snapshot_id);
    return tarn_json_push(updates, update) &&
           (!json_is_object(old) || json_object_update_missing(update, old) == 0);
}

bool tarn_iceberg_change_init(tarn_change *out, const tarn_iceberg_table *table, json_t *schema,
                              const char *state)
{
    const tarn_table *base = &table->base;
    json_t *updates = base->exists ? json_array()
                                   : tarn_iceberg_creation(table->metadata.location, &base->schema,
                                                           &base->spec, table->properties);
    const tarn_catalog_entry *before = table->updates ? &table->unamended : &table->metadata.entry;
    *out =
        (tarn_change){&table->name, base->exists ? before : NULL, tarn_iceberg_requirements(table), updates};
    return out->requirements && set_version(updates, table) &&
           (!table->updates || json_array_extend(updates, table->updates) == 0) &&
           (!base->exists || !tarn_iceberg_schema_is_staged(table) ||
            tarn_iceberg_add_schema(updates, schema, base->schema.last_id)) &&
           set_properties(updates, table, state);
}

bool tarn_iceberg_change_add_snapshot(tarn_change *change, const tarn_iceberg_table *table, json_t *snapshot)
{
    return tarn_json_push(change->updates,
                          json_pack("{ss sO}", "action", "add-snapshot", "snapshot", snapshot)) &&
           tarn_iceberg_move_main(change->updates, &table->metadata, tarn_snapshot_id(snapshot));
}

void tarn_iceberg_change_dispose(tarn_change *change)
{
    json_decref(change->requirements);
    json_decref(change->updates);
    *change = (tarn_change){0};
}
