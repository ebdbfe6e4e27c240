/* Opens and creates tables. */
#include "iceberg/iceberg.h"

#include "base/runtime.h"
#include "base/utf8.h"
#include "catalog/hadoop.h"
#include "catalog/updates.h"
#include "iceberg/change.h"
#include "iceberg/handle.h"
#include "iceberg/mirror.h"
#include "iceberg/rename.h"
#include "iceberg/schema.h"

/* Hands the table to the caller in that mode, or frees it. */
static tarn_status deliver(tarn_iceberg_table *table, tarn_write_mode mode, tarn_table **out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && mode != TARN_MODE_DEFAULT && i < TARN_MODE_PROPERTY_COUNT; i++)
        rc = tarn_table_set_property(&table->base, tarn_iceberg_mode_properties[i],
                                     tarn_iceberg_mode_name(mode), err);
    if (rc == TARN_OK)
        *out = &table->base;
    else
        tarn_table_free(&table->base);
    return rc;
}

static tarn_status format_open(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    tarn_iceberg *format = (tarn_iceberg *)self;
    tarn_catalog_entry entry = {0};
    tarn_iceberg_table *table = NULL;
    tarn_status rc = tarn_catalog_load(format->catalog, name, &entry, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_table_new(format, name, &entry, &table, err);
    return rc == TARN_OK ? deliver(table, mode, out, err) : rc;
}

static tarn_status format_open_path(tarn_format *self, const char *location, tarn_table **out,
                                    tarn_error *err)
{
    tarn_iceberg *format = (tarn_iceberg *)self;
    tarn_catalog_entry entry = {0};
    tarn_iceberg_table *table = NULL;
    tarn_status rc = tarn_hadoop_load_path(format->storage, location, &entry, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_table_new(format, NULL, &entry, &table, err);
    return rc == TARN_OK ? deliver(table, TARN_MODE_DEFAULT, out, err) : rc;
}

/* Spelled out, since other engines have other defaults. */
static json_t *first_properties(void)
{
    const char *const *keys = tarn_iceberg_mode_properties,
                      *mode = tarn_iceberg_mode_name(TARN_MERGE_ON_READ);
    /* Each version lists all snapshots, so keeping every one takes space that grows with their square. */
    return json_pack("{ss ss ss ss ss}", TARN_CODEC_PROPERTY, "zstd", TARN_DELETE_VERSIONS_PROPERTY, "true",
                     keys[0], mode, keys[1], mode, keys[2], mode);
}

/* The metadata that the table would have if it were created now, empty. */
static tarn_status draft(const char *location, const tarn_table_definition *definition,
                         tarn_catalog_entry *out, tarn_error *err)
{
    static const tarn_partition_spec unpartitioned;
    if (!tarn_utf8_valid(tarn_bytes_of(location)))
        return tarn_fail(err, TARN_MISUSE, "the path of an Iceberg table must be UTF-8, and %s is not",
                         location);
    json_t *properties = first_properties();
    json_t *updates = tarn_iceberg_creation(location, definition->schema,
                                            definition->spec ? definition->spec : &unpartitioned, properties);
    tarn_status rc = updates ? tarn_updates_apply(NULL, updates, &out->metadata, err) : tarn_nomem(err);
    json_decref(updates);
    json_decref(properties);
    return rc;
}

static tarn_status format_create(tarn_format *self, const tarn_table_name *name,
                                 const tarn_table_definition *definition, tarn_write_mode mode,
                                 tarn_table **out, tarn_error *err)
{
    tarn_iceberg *format = (tarn_iceberg *)self;
    tarn_catalog_entry entry = {0};
    tarn_iceberg_table *table = NULL;
    char *location = NULL;
    tarn_status rc = definition->spec
                         ? tarn_partitioning_check_new(definition->spec, &definition->schema->root, err)
                         : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_catalog_place(format->catalog, name, &location, err);
    if (rc == TARN_OK)
        rc = draft(location, definition, &entry, err);
    tarn_free(location);
    if (rc == TARN_OK)
        rc = tarn_iceberg_table_new(format, name, &entry, &table, err);
    if (rc != TARN_OK)
        return rc;
    table->base.exists = false;
    tarn_iceberg_schema_keep_typing(&definition->schema->root, &table->base.schema.root);
    return deliver(table, mode, out, err);
}

static tarn_status format_check_property(tarn_format *self, const char *key, const char *value,
                                         tarn_error *err)
{
    (void)self;
    return tarn_iceberg_check_property(key, value, err);
}

static tarn_status format_list(tarn_format *self, const char *database, tarn_strings *out, tarn_error *err)
{
    return tarn_catalog_list(((tarn_iceberg *)self)->catalog, database, out, err);
}

static void format_destroy(tarn_format *self)
{
    tarn_free(self);
}

void tarn_iceberg_shed_history(tarn_format *format)
{
    ((tarn_iceberg *)format)->sheds_history = true;
}

tarn_status tarn_iceberg_new(tarn_storage *storage, tarn_catalog *catalog, tarn_format **out, tarn_error *err)
{
    static const tarn_format_ops ops = {
        .open = format_open,
        .open_path = format_open_path,
        .create = format_create,
        .check_property = format_check_property,
        .destroy = format_destroy,
        .mirror = tarn_iceberg_mirror,
        .list = format_list,
        .drop = tarn_iceberg_drop,
        .rename = tarn_iceberg_rename,
    };
    tarn_json_use_runtime();
    tarn_iceberg *format = tarn_alloc(1, sizeof *format);
    if (!format)
        return tarn_nomem(err);
    format->base = (tarn_format){&ops, "iceberg"};
    format->storage = storage;
    format->catalog = catalog;
    *out = &format->base;
    return TARN_OK;
}
