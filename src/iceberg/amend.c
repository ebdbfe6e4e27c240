#include "iceberg/amend.h"

#include "base/runtime.h"
#include "catalog/updates.h"
#include "iceberg/change.h"
#include "iceberg/sort_order.h"

void tarn_iceberg_amendments_clear(tarn_iceberg_table *table)
{
    tarn_catalog_entry_dispose(&table->unamended);
    json_decref(table->requirements);
    json_decref(table->updates);
    table->requirements = table->updates = NULL;
}

bool tarn_iceberg_put_property(json_t *updates, const char *key, const char *value)
{
    return tarn_json_push(updates,
                          value ? json_pack("{ss s{ss}}", "action", "set-properties", "updates", key, value)
                                : json_pack("{ss s[s]}", "action", "remove-properties", "removals", key));
}

static bool require(tarn_iceberg_table *table, const char *type, const char *key, const char *member)
{
    json_t *value = tarn_iceberg_member(&table->metadata, member);
    return !value || tarn_json_push(table->requirements, json_pack("{ss sO}", "type", type, key, value));
}

static bool begin(tarn_iceberg_table *table)
{
    return (table->requirements = tarn_iceberg_requirements(table)) && (table->updates = json_array()) &&
           tarn_catalog_entry_copy(&table->metadata.entry, &table->unamended) &&
           require(table, "assert-last-assigned-partition-id", "last-assigned-partition-id",
                   "last-partition-id") &&
           require(table, "assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id");
}

static tarn_status unset(tarn_iceberg_table *table, const char *key, json_t *updates, tarn_error *err)
{
    json_object_del(table->staged_properties, key);
    if (strcmp(key, TARN_STATE_PROPERTY) == 0 &&
        tarn_iceberg_metadata_state(&table->metadata, &(const char *){0}, err) == TARN_OK)
        return tarn_fail(err, TARN_MISUSE, "the table property %s is reserved", key);
    return tarn_allocated(tarn_iceberg_put_property(updates, key, NULL), err);
}

static tarn_status translate(tarn_iceberg_table *table, const tarn_amendment *amendment, json_t *updates,
                             tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &table->metadata;
    switch (amendment->kind) {
    case TARN_AMEND_SCHEMA:
        return tarn_iceberg_amend_schema(table, amendment->schema, updates, err);
    case TARN_AMEND_SPEC:
        if (tarn_partitioning_check(metadata->default_spec, err) != TARN_OK)
            return tarn_error_status(err);
        return tarn_iceberg_amend_spec(metadata, &metadata->schema.root, amendment->spec, updates, err);
    case TARN_AMEND_ORDER:
        return tarn_allocated(tarn_iceberg_order_set(metadata, amendment->order, updates), err);
    case TARN_AMEND_UNSET:
        return unset(table, amendment->property, updates, err);
    case TARN_AMEND_REF:
        return tarn_iceberg_amend_ref(table, &amendment->ref, updates, err);
    case TARN_AMEND_REPLACE:
        return tarn_iceberg_amend_definition(table, amendment->definition, updates, err);
    default:
        return tarn_iceberg_amend_current(metadata, amendment->version,
                                          amendment->kind == TARN_AMEND_ROLL_BACK, updates, err);
    }
}

static tarn_status preview(tarn_iceberg_table *table, tarn_error *err)
{
    tarn_catalog_entry entry = {0};
    tarn_iceberg_metadata next = {0};
    tarn_status rc = tarn_updates_apply(&table->unamended, table->updates, &entry.metadata, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((entry.metadata_location = tarn_strdup(table->unamended.metadata_location)), err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_metadata_init(&next, &entry, err);
    if (rc == TARN_OK) {
        tarn_inventory_dispose(&table->inventory);
        tarn_schema_dispose(&table->base.schema);
        rc = tarn_schema_copy(&next.schema, &table->base.schema) ? tarn_iceberg_table_adopt(table, &next, err)
                                                                 : tarn_nomem(err);
    }
    tarn_iceberg_metadata_dispose(&next);
    tarn_catalog_entry_dispose(&entry);
    return rc;
}

tarn_status tarn_iceberg_amend(tarn_table *base, const tarn_amendment *amendment, tarn_error *err)
{
    tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    TARN_ASSERT(base->exists && !table->truncated && table->open_count == 0);
    tarn_status rc = tarn_iceberg_check_alterable(table, err);
    if (rc == TARN_OK && !table->updates)
        rc = tarn_allocated(begin(table), err);
    if (rc == TARN_OK)
        rc = translate(table, amendment, table->updates, err);
    return rc == TARN_OK ? preview(table, err) : rc;
}
