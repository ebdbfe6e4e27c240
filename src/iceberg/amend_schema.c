/* A new schema for the files that there are (spec, "Schema Evolution"), or for a table that starts afresh. */
#include "base/runtime.h"
#include "iceberg/amend.h"
#include "iceberg/change.h"
#include "iceberg/name_mapping.h"
#include "iceberg/schema.h"
#include "iceberg/sort_order.h"
#include "iceberg/version.h"

#define IDENTIFIERS "identifier-field-ids"

static json_t *identifiers_of(const tarn_iceberg_metadata *metadata)
{
    return json_object_get(
        tarn_json_item(tarn_iceberg_member(metadata, "schemas"), "schema-id", metadata->schema_id),
        IDENTIFIERS);
}

static tarn_status check_kept(const tarn_iceberg_metadata *metadata, const tarn_field *root, int64_t id,
                              const char *use, tarn_error *err)
{
    const tarn_field *old = tarn_field_find(&metadata->schema.root, (int32_t)id);
    if (!old || tarn_field_find(root, old->id))
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "the column %s cannot be dropped, since %s", old->name, use);
}

/* Other engines refuse to load a table that breaks one of these rules. */
static tarn_status check_uses(const tarn_iceberg_metadata *metadata, const tarn_field *root, tarn_error *err)
{
    const tarn_partition_spec *spec = &metadata->default_spec->spec;
    const json_t *order = tarn_iceberg_order_fields(metadata), *identifiers = identifiers_of(metadata);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < spec->count; i++) {
        const tarn_partition_field *field = &spec->fields[i];
        const tarn_field *namesake = tarn_field_child(root, tarn_bytes_of(field->name));
        bool may_share = field->transform.kind == TARN_IDENTITY || field->transform.kind == TARN_VOID;
        rc = check_kept(metadata, root, field->source_id,
                        "the table is partitioned by it; DROP PARTITION FIELD first", err);
        if (rc == TARN_OK && namesake && strcmp(namesake->name, field->name) == 0 &&
            (!may_share || namesake->id != field->source_id))
            rc = tarn_fail(err, TARN_MISUSE, "a column cannot be named %s, as a partition field is",
                           field->name);
    }
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(order); i++)
        rc = check_kept(metadata, root, tarn_json_integer(json_array_get(order, i), "source-id", -1),
                        "the table is sorted by it; WRITE UNORDERED first", err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(identifiers); i++) {
        int64_t id = json_integer_value(json_array_get(identifiers, i));
        const tarn_field *field = tarn_field_find(root, (int32_t)id);
        rc = field && !field->required
                 ? tarn_fail(err, TARN_MISUSE,
                             "the column %s must stay NOT NULL, since it is an identifier field", field->name)
                 : check_kept(metadata, root, id, "it is an identifier field", err);
    }
    return rc;
}

/* Spark refuses to write while one of these properties names no column. All are removed before any is set, as
 * one may take another's name. */
static bool follow_metrics(const tarn_iceberg_table *table, const tarn_field *root, json_t *updates,
                           json_t *properties)
{
    const char *key;
    json_t *value;
    tarn_buf next = {0};
    bool ok = true;
    json_object_foreach(table->properties, key, value)
    {
        size_t prefix = strlen(TARN_COLUMN_METRICS_PREFIX);
        const tarn_field *old =
            strncmp(key, TARN_COLUMN_METRICS_PREFIX, prefix) == 0
                ? tarn_field_resolve(&table->metadata.schema.root, tarn_bytes_of(key + prefix))
                : NULL;
        if (!old)
            continue;
        next.size = 0;
        tarn_buf_text(&next, TARN_COLUMN_METRICS_PREFIX);
        ok = ok && tarn_iceberg_put_property(updates, key, NULL) &&
             (!tarn_field_path(root, old->id, &next) ||
              json_object_set(properties, tarn_buf_string(&next), value) == 0) &&
             !next.failed;
    }
    tarn_buf_dispose(&next);
    return ok;
}

/* `identifiers` may be NULL. */
static bool put_schema(const tarn_iceberg_table *table, const tarn_schema *schema, json_t *identifiers,
                       json_t *updates)
{
    int64_t id =
        (int32_t)tarn_json_greatest(tarn_iceberg_member(&table->metadata, "schemas"), "schema-id", 0) +
        INT64_C(1);
    json_t *json = tarn_iceberg_schema_json(&schema->root, id), *properties = json_object();
    bool ok =
        properties && (!identifiers || json_object_set(json, IDENTIFIERS, identifiers) == 0) &&
        tarn_iceberg_add_schema(updates, json, TARN_MAX(schema->last_id, table->metadata.schema.last_id)) &&
        follow_metrics(table, &schema->root, updates, properties) &&
        tarn_name_mapping_follow(table->properties, &schema->root, properties) &&
        tarn_json_push(updates, json_pack("{ss sO}", "action", "set-properties", "updates", properties));
    json_decref(json);
    json_decref(properties);
    return ok;
}

tarn_status tarn_iceberg_amend_schema(const tarn_iceberg_table *table, const tarn_schema *schema,
                                      json_t *updates, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &table->metadata;
    if (tarn_iceberg_schema_same(&metadata->schema.root, &schema->root))
        return TARN_OK;
    if (!tarn_iceberg_schema_reads(&metadata->schema.root, &schema->root))
        return tarn_fail(err, TARN_MISUSE, "the table's files would not be valid under the new schema");
    tarn_status rc = check_uses(metadata, &schema->root, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_schema_check_ids(&metadata->schema, schema, err);
    return rc == TARN_OK ? tarn_allocated(put_schema(table, schema, identifiers_of(metadata), updates), err)
                         : rc;
}

/* A field that `old` has too stays that field, so that branches and rollbacks still find its values. */
static void inherit_ids(tarn_field *parent, const tarn_field *old, int32_t *last_id)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        tarn_field *field = &parent->children[i];
        const tarn_field *before = tarn_field_child(old, tarn_bytes_of(field->name));
        if (before && tarn_type_promotes(before->type, field->type)) {
            field->id = before->id;
            inherit_ids(field, before, last_id);
        } else {
            tarn_field_renumber(field, last_id);
        }
    }
}

/* The id in `to` of the field that has `id` in `from`, which is of the same shape; or 0. */
static int32_t translate_id(const tarn_field *from, const tarn_field *to, int32_t id)
{
    int32_t found = from->id == id ? to->id : 0;
    for (size_t i = 0; !found && i < from->child_count; i++)
        found = translate_id(&from->children[i], &to->children[i], id);
    return found;
}

static bool forget_rows(const tarn_iceberg_metadata *metadata, json_t *updates)
{
    return tarn_iceberg_order_set(metadata, (tarn_sort_order){0}, updates) &&
           tarn_iceberg_put_property(updates, TARN_STATE_PROPERTY, NULL) &&
           (!metadata->snapshot ||
            tarn_json_push(updates,
                           json_pack("{ss ss}", "action", "remove-snapshot-ref", "ref-name", "main")));
}

tarn_status tarn_iceberg_amend_definition(const tarn_iceberg_table *table, tarn_table_definition definition,
                                          json_t *updates, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &table->metadata;
    tarn_partition_spec spec = {0};
    tarn_schema schema;
    if (metadata->format_version == 1)
        return tarn_iceberg_refuse_version_1(table, "replacing a table", err);
    bool ok = tarn_schema_copy(definition.schema, &schema);
    schema.last_id = metadata->schema.last_id;
    inherit_ids(&schema.root, &metadata->schema.root, &schema.last_id);
    for (size_t i = 0; ok && i < definition.spec->count; i++) {
        const tarn_partition_field *given = &definition.spec->fields[i];
        tarn_partition_field field = {
            given->transform,
            .source_id = translate_id(&definition.schema->root, &schema.root, given->source_id)};
        ok = tarn_partition_spec_add(&spec, field, tarn_bytes_of(given->name));
    }
    tarn_status rc = ok ? tarn_iceberg_schema_check_ids(&metadata->schema, &schema, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = put_schema(table, &schema, NULL, updates) && forget_rows(metadata, updates)
                 ? tarn_iceberg_amend_spec(metadata, &schema.root, &spec, updates, err)
                 : tarn_nomem(err);
    tarn_partition_spec_dispose(&spec);
    tarn_schema_dispose(&schema);
    return rc;
}
