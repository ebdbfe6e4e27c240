#include "audit/stage.h"

#include "base/runtime.h"

typedef struct stage_table {
    tarn_table base;
    const tarn_table *original;
} stage_table;

static tarn_status storage_get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    (void)self, (void)out;
    return tarn_fail(err, TARN_NOT_FOUND, "there is no %s", uri);
}

static tarn_status storage_replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    (void)self, (void)uri, (void)data, (void)err;
    return TARN_OK;
}

tarn_storage *tarn_stage_storage(void)
{
    static const tarn_storage_ops ops = {.get = storage_get, .replace = storage_replace};
    static tarn_storage storage = {&ops};
    return &storage;
}

static tarn_status table_scan(tarn_table *self, const tarn_scan *scan, tarn_error *err)
{
    (void)self, (void)scan, (void)err;
    return TARN_OK;
}

static const char *table_property(const tarn_table *self, const char *key)
{
    const tarn_table *original = ((const stage_table *)self)->original;
    return original && strcmp(key, TARN_ROLLBACK_PROPERTY) != 0 ? tarn_table_property(original, key) : NULL;
}

static tarn_status table_set_property(tarn_table *self, const char *key, const char *value, tarn_error *err)
{
    (void)self, (void)key, (void)value, (void)err;
    return TARN_OK;
}

static tarn_status table_alter(tarn_table *self, const tarn_schema *schema, tarn_error *err)
{
    tarn_schema_dispose(&self->schema);
    return tarn_allocated(tarn_schema_copy(schema, &self->schema), err);
}

static tarn_status table_truncate(tarn_table *self, tarn_error *err)
{
    (void)self, (void)err;
    return TARN_OK;
}

static tarn_status table_size(tarn_table *self, int64_t *out, tarn_error *err)
{
    (void)self, (void)err;
    *out = 0;
    return TARN_OK;
}

static tarn_status table_state(tarn_table *self, const char **out, tarn_error *err)
{
    (void)self, (void)err;
    *out = NULL;
    return TARN_OK;
}

static void table_destroy(tarn_table *self)
{
    tarn_schema_dispose(&self->schema);
    tarn_partition_spec_dispose(&self->spec);
    tarn_free(self);
}

tarn_status tarn_stage_table_new(const tarn_table_definition *definition, const tarn_table *original,
                                 tarn_table **out, tarn_error *err)
{
    static const tarn_table_ops ops = {.scan = table_scan,
                                       .property = table_property,
                                       .set_property = table_set_property,
                                       .alter = table_alter,
                                       .truncate = table_truncate,
                                       .size = table_size,
                                       .state = table_state,
                                       .destroy = table_destroy};
    stage_table *table = tarn_alloc(1, sizeof *table);
    if (!table)
        return tarn_nomem(err);
    *table = (stage_table){{&ops, .storage = tarn_stage_storage()}, original};
    bool ok = tarn_schema_copy(definition->schema, &table->base.schema);
    for (size_t i = 0; ok && i < definition->spec->count; i++) {
        const tarn_partition_field *field = &definition->spec->fields[i];
        ok = tarn_partition_spec_add(&table->base.spec, *field, tarn_bytes_of(field->name));
    }
    if (ok)
        *out = &table->base;
    else
        table_destroy(&table->base);
    return tarn_allocated(ok, err);
}
