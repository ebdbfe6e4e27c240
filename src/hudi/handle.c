/* The operations of a table. */
#include "hudi/handle.h"

#include "base/runtime.h"
#include "hudi/audit.h"
#include "hudi/health.h"
#include "hudi/ledger.h"
#include "hudi/scan.h"
#include "hudi/schema.h"
#include "hudi/versions.h"

static tarn_hudi_table *handle_of(tarn_table *self)
{
    return (tarn_hudi_table *)self;
}

tarn_status tarn_hudi_load_view(tarn_hudi_table *table, tarn_error *err)
{
    if (table->has_view)
        return TARN_OK;
    tarn_hudi_view_dispose(&table->view);
    tarn_status rc = tarn_hudi_view_load(table->location, &table->config, &table->timeline, table->as_of,
                                         &table->view, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_view_audit(&table->view, &table->timeline, err);
    table->has_view = rc == TARN_OK;
    return rc;
}

static tarn_status load_schema(tarn_hudi_table *table, tarn_error *err)
{
    tarn_schema_dispose(&table->base.schema);
    tarn_free(table->avro_schema);
    table->avro_schema = NULL;
    return tarn_hudi_schema_at(&table->timeline, &table->properties, table->as_of, &table->base.schema,
                               &table->avro_schema, err);
}

static tarn_status table_scan(tarn_table *self, const tarn_scan *scan, tarn_error *err)
{
    return tarn_hudi_scan(handle_of(self), scan, err);
}

static tarn_status table_travel(tarn_table *self, tarn_version version, tarn_error *err)
{
    tarn_hudi_table *table = handle_of(self);
    if (version.ref)
        return tarn_fail(
            err, TARN_UNSUPPORTED,
            "\"%.80s\" is neither an instant nor a time, and a Hudi table has no tags or branches",
            version.ref);
    table->has_view = false;
    tarn_status rc = tarn_hudi_find_version(&table->timeline, &table->config, version, &table->as_of, err);
    return rc == TARN_OK ? load_schema(table, err) : rc;
}

static tarn_status table_narrow(tarn_table *self, tarn_narrowing narrowing, tarn_error *err)
{
    tarn_hudi_table *table = handle_of(self);
    table->read_optimized = narrowing.read_optimized;
    table->since = (tarn_hudi_time){0};
    if (!narrowing.since)
        return TARN_OK;
    if (!table->config.has_meta_fields)
        return tarn_fail(
            err, TARN_UNSUPPORTED,
            "the table has hoodie.populate.meta.fields=false, so its rows do not say when they changed");
    return tarn_hudi_instant_parse(narrowing.since, &table->since, err);
}

static const char *table_property(const tarn_table *self, const char *key)
{
    return tarn_hudi_properties_get(&((const tarn_hudi_table *)self)->properties, key);
}

static tarn_status table_size(tarn_table *self, int64_t *out, tarn_error *err)
{
    const tarn_hudi_view *view = &handle_of(self)->view;
    tarn_status rc = tarn_hudi_load_view(handle_of(self), err);
    *out = 0;
    for (size_t g = 0; rc == TARN_OK && g < view->group_count; g++) {
        const tarn_hudi_slice *slice = &view->groups[g].current;
        if (view->groups[g].replaced.text[0])
            continue;
        *out += slice->base ? (int64_t)slice->base->size : 0;
        for (size_t i = 0; i < slice->log_count; i++)
            *out += (int64_t)slice->logs[i].size;
    }
    return rc;
}

static tarn_status table_state(tarn_table *self, const char **out, tarn_error *err)
{
    tarn_hudi_table *table = handle_of(self);
    tarn_status rc = table->ledger
                         ? TARN_OK
                         : tarn_hudi_ledger_find(&table->timeline, table->location, &table->ledger, err);
    *out = tarn_json_member_text(table->ledger, "state");
    return rc;
}

static tarn_status table_describe(tarn_table *self, tarn_description *out, tarn_error *err)
{
    const tarn_hudi_properties *properties = &handle_of(self)->properties;
    bool ok = true;
    out->location = handle_of(self)->location;
    out->format = "hudi";
    for (size_t i = 0; ok && i < properties->keys.count; i++)
        ok = tarn_description_add(out, properties->keys.items[i], properties->values.items[i]);
    return tarn_allocated(ok, err);
}

static void table_destroy(tarn_table *self)
{
    tarn_hudi_table *table = handle_of(self);
    if (table->sharers-- > 0)
        return;
    json_decref(table->ledger);
    tarn_hudi_view_dispose(&table->view);
    tarn_hudi_timeline_dispose(&table->timeline);
    tarn_hudi_properties_dispose(&table->properties);
    tarn_schema_dispose(&self->schema);
    tarn_free(self->state_folder);
    tarn_free(table->avro_schema);
    tarn_free(table->location);
    tarn_free(table);
}

static const tarn_table_ops ops = {
    .scan = table_scan,
    .travel = table_travel,
    .narrow = table_narrow,
    .property = table_property,
    .size = table_size,
    .state = table_state,
    .destroy = table_destroy,
    .measure = tarn_hudi_measure,
    .describe = table_describe,
};

static tarn_status load(tarn_hudi_table *table, tarn_error *err)
{
    tarn_storage *storage = table->base.storage;
    tarn_status rc = tarn_hudi_properties_load(storage, table->location, &table->properties, err);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, TARN_NOT_FOUND, "%s holds no .hoodie/hoodie.properties", table->location);
    if (rc == TARN_OK)
        rc = tarn_hudi_config_init(&table->config, &table->properties, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_timeline_load(storage, table->location, &table->config, &table->timeline, err);
    return rc == TARN_OK ? load_schema(table, err) : rc;
}

tarn_status tarn_hudi_table_open(tarn_storage *storage, const char *location, tarn_hudi_table **out,
                                 tarn_error *err)
{
    tarn_hudi_table *table = tarn_alloc(1, sizeof *table);
    if (!table)
        return tarn_nomem(err);
    table->base = (tarn_table){&ops, storage, tarn_sprintf("%s/.hoodie/tarn", location), .exists = true,
                               .hidden = &tarn_hudi_meta_fields};
    table->location = tarn_strdup(location);
    tarn_status rc = table->location && table->base.state_folder ? load(table, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = table;
    else
        table_destroy(&table->base);
    return rc;
}
