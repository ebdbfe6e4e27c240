/* The operations of a table: the small ones, and the checks before the large ones. */
#include "iceberg/handle.h"

#include "base/runtime.h"
#include "iceberg/amend.h"
#include "iceberg/append.h"
#include "iceberg/claims.h"
#include "iceberg/clean.h"
#include "iceberg/commit.h"
#include "iceberg/compact.h"
#include "iceberg/equality.h"
#include "iceberg/health.h"
#include "iceberg/inspect.h"
#include "iceberg/lineage.h"
#include "iceberg/scan.h"
#include "iceberg/schema.h"
#include "iceberg/sort_order.h"
#include "iceberg/trail.h"
#include "iceberg/version.h"

static tarn_iceberg_table *handle_of(tarn_table *self)
{
    return (tarn_iceberg_table *)self;
}

static tarn_status refuse_read_only(tarn_error *err)
{
    return tarn_fail(err, TARN_MISUSE,
                     "the table was opened by its path or at an earlier snapshot, only to be read");
}

static tarn_status refuse_mirror(const tarn_iceberg_table *table, tarn_error *err)
{
    return tarn_fail(err, TARN_UNSUPPORTED,
                     "%s is the read-only mirror of a Hudi table; write to it with --format both",
                     table->name.text);
}

/* Without them every commit would fail its requirements, as if another writer had come first. */
static tarn_status check_asserted_ids(const json_t *metadata, tarn_error *err)
{
    static const char *const keys[] = {"current-schema-id", "default-spec-id"};
    for (size_t i = 0; i < TARN_COUNT(keys); i++) {
        int64_t id = tarn_json_integer(metadata, keys[i], INT64_MAX);
        if (id != (int32_t)id)
            return tarn_fail(err, TARN_CORRUPT, "the table's %s is missing or out of range", keys[i]);
    }
    return TARN_OK;
}

tarn_status tarn_iceberg_check_alterable(const tarn_iceberg_table *table, tarn_error *err)
{
    const char *new_name = tarn_json_member_text(table->properties, TARN_RENAME_PROPERTY);
    if (table->read_only)
        return refuse_read_only(err);
    if (json_object_get(table->properties, TARN_MIRROR_PROPERTY))
        return refuse_mirror(table, err);
    if (new_name)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "it is being renamed; if that was cut short, finish it with tarn sql \"ALTER TABLE "
                         "%s RENAME TO %s\"",
                         table->name.text, new_name);
    return table->base.exists ? check_asserted_ids(table->metadata.entry.metadata, err) : TARN_OK;
}

tarn_status tarn_iceberg_check_writable(const tarn_iceberg_table *table, tarn_error *err)
{
    tarn_status rc = tarn_iceberg_check_alterable(table, err);
    if (rc != TARN_OK)
        return rc;
    if (json_object_get(table->properties, "encryption.key-id"))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the table has an encryption.key-id, and encryption is not supported");
    return tarn_partitioning_check(table->metadata.default_spec, err);
}

bool tarn_iceberg_schema_is_staged(const tarn_iceberg_table *table)
{
    return table->base.schema.last_id != table->metadata.schema.last_id ||
           !tarn_iceberg_schema_same(&table->base.schema.root, &table->metadata.schema.root);
}

tarn_status tarn_iceberg_load_files(tarn_iceberg_table *table, tarn_error *err)
{
    if (table->truncated || table->inventory.complete)
        return TARN_OK;
    size_t known_files = table->inventory.count;
    tarn_status rc = tarn_inventory_load(&table->inventory, table->base.storage, &table->metadata, err);
    return rc == TARN_OK ? tarn_equality_deletes_apply(table, known_files, err) : rc;
}

/* A promotion of a partition's source promotes its values too. */
static void follow_schema(tarn_iceberg_table *table)
{
    for (size_t i = 0; i < table->metadata.spec_count; i++)
        tarn_partitioning_follow(&table->metadata.specs[i], &table->base.schema.root);
}

tarn_status tarn_iceberg_table_adopt(tarn_iceberg_table *table, tarn_iceberg_metadata *next, tarn_error *err)
{
    tarn_iceberg_metadata_dispose(&table->metadata);
    table->metadata = *next;
    *next = (tarn_iceberg_metadata){0};
    table->base.spec = table->metadata.default_spec->spec;
    table->base.hidden = tarn_iceberg_format_version(table) >= 3 ? &tarn_lineage_fields : NULL;
    follow_schema(table);
    tarn_inventory_close_gaps(&table->inventory);
    json_t *stored = tarn_iceberg_member(&table->metadata, "properties");
    json_object_clear(table->properties);
    return tarn_allocated(
        (!table->format->sheds_history || tarn_iceberg_metadata_shed(&table->metadata)) &&
            tarn_iceberg_order_load(&table->metadata, &table->base.order) &&
            (!json_is_object(stored) || json_object_update(table->properties, stored) == 0) &&
            json_object_update(table->properties, table->staged_properties) == 0,
        err);
}

static tarn_status table_scan(tarn_table *self, const tarn_scan *scan, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_status rc = tarn_lineage_is_among(scan->columns) ? tarn_lineage_catch_up(table, err) : TARN_OK;
    return tarn_iceberg_allow_for_expiry(table, rc == TARN_OK ? tarn_iceberg_scan(table, scan, err) : rc,
                                         err);
}

static tarn_status table_travel(tarn_table *self, tarn_version version, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_status rc = tarn_iceberg_metadata_travel(&table->metadata, version, err);
    if (rc != TARN_OK)
        return rc;
    tarn_append_abandon(table);
    tarn_inventory_dispose(&table->inventory);
    table->truncated = false;
    table->read_only = true;
    tarn_schema_dispose(&self->schema);
    return tarn_allocated(tarn_schema_copy(&table->metadata.schema, &self->schema), err);
}

static const char *table_property(const tarn_table *self, const char *key)
{
    return tarn_json_member_text(((const tarn_iceberg_table *)self)->properties, key);
}

static tarn_status table_set_property(tarn_table *self, const char *key, const char *value, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_status rc = tarn_iceberg_check_alterable(table, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_check_property(key, value, err);
    if (rc == TARN_OK && strcmp(key, TARN_VERSION_PROPERTY) == 0)
        return tarn_iceberg_stage_version(table, value, err);
    if (rc != TARN_OK || (self->exists && tarn_json_member_is(table->properties, key, value)))
        return rc;
    json_t *text = json_string(value);
    bool ok = json_object_set(table->staged_properties, key, text) == 0 &&
              json_object_set(table->properties, key, text) == 0;
    json_decref(text);
    return tarn_allocated(ok, err);
}

/* Manifests hold values of every spec that the table has had, and engines read them with today's types. */
static tarn_status check_partition_sources(const tarn_iceberg_table *table, const tarn_field *root,
                                           tarn_error *err)
{
    for (size_t s = 0; s < table->metadata.spec_count; s++) {
        const tarn_partition_spec *spec = &table->metadata.specs[s].spec;
        for (size_t i = 0; i < spec->count; i++) {
            const tarn_field *from = tarn_field_find(&table->base.schema.root, spec->fields[i].source_id);
            const tarn_field *to = tarn_field_find(root, spec->fields[i].source_id);
            if (from && (!to || !tarn_type_promotes(from->type, to->type)))
                return tarn_fail(err, TARN_UNSUPPORTED,
                                 "the column %s must stay %s, since the table is or was partitioned by it",
                                 from->name, tarn_type_name(from->type).text);
        }
    }
    return TARN_OK;
}

static tarn_status table_alter(tarn_table *self, const tarn_schema *schema, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_schema copy;
    tarn_status rc = tarn_iceberg_check_writable(table, err);
    if (rc == TARN_OK)
        rc = check_partition_sources(table, &schema->root, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_schema_check_ids(&table->metadata.schema, schema, err);
    if (rc == TARN_OK && !tarn_field_equal(&self->schema.root, &schema->root))
        rc = tarn_append_finish(table, err);
    if (rc != TARN_OK)
        return rc;
    if (!tarn_schema_copy(schema, &copy))
        return tarn_nomem(err);
    bool retypes = tarn_iceberg_schema_retypes(&self->schema.root, &copy.root);
    for (size_t i = 0; retypes && i < table->inventory.count; i++)
        if (table->inventory.files[i] && table->inventory.files[i]->staged)
            table->inventory.files[i]->retyped = true;
    copy.last_id = TARN_MAX(copy.last_id, table->metadata.schema.last_id);
    tarn_schema_dispose(&self->schema);
    self->schema = copy;
    follow_schema(table);
    return TARN_OK;
}

static tarn_status table_write(tarn_table *self, const tarn_slice *slices, size_t count,
                               tarn_locator *locators, tarn_error *err)
{
    tarn_status rc = tarn_iceberg_check_writable(handle_of(self), err);
    return rc == TARN_OK ? tarn_append_rows(handle_of(self), slices, count, locators, err) : rc;
}

static tarn_status table_remove(tarn_table *self, tarn_locator row, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    return table->read_only ? refuse_read_only(err) : tarn_inventory_remove_row(&table->inventory, row, err);
}

static tarn_status table_truncate(tarn_table *self, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_status rc = tarn_iceberg_check_writable(table, err);
    if (rc != TARN_OK)
        return rc;
    tarn_append_abandon(table);
    tarn_inventory_forget_committed(&table->inventory);
    table->truncated = true;
    return TARN_OK;
}

static tarn_status table_commit(tarn_table *self, const char *state, tarn_commit_report *report,
                                tarn_error *err)
{
    tarn_status rc = tarn_iceberg_check_writable(handle_of(self), err);
    return rc == TARN_OK ? tarn_iceberg_commit(handle_of(self), state, report, err) : rc;
}

static tarn_status table_refresh(tarn_table *self, bool *rows_changed, tarn_error *err)
{
    tarn_iceberg_table *table = handle_of(self);
    return table->read_only ? refuse_read_only(err) : tarn_iceberg_refresh(table, rows_changed, err);
}

static tarn_status table_size(tarn_table *self, int64_t *out, tarn_error *err)
{
    const tarn_inventory *inventory = &handle_of(self)->inventory;
    tarn_status rc =
        tarn_iceberg_allow_for_expiry(handle_of(self), tarn_iceberg_load_files(handle_of(self), err), err);
    *out = 0;
    for (size_t i = 0; rc == TARN_OK && i < inventory->count; i++)
        if (inventory->files[i] && __builtin_add_overflow(*out, inventory->files[i]->stored.size_bytes, out))
            rc = tarn_fail(err, TARN_CORRUPT, "the table's files have impossible sizes");
    return rc;
}

static tarn_status table_state(tarn_table *self, const char **out, tarn_error *err)
{
    /* A mirror has none, which would pass for a table that has taken no message. */
    if (tarn_table_property(self, TARN_MIRROR_PROPERTY))
        return refuse_mirror(handle_of(self), err);
    return tarn_iceberg_metadata_state(&handle_of(self)->metadata, out, err);
}

static void table_destroy(tarn_table *self)
{
    tarn_iceberg_table *table = handle_of(self);
    tarn_append_abandon(table);
    tarn_free(table->open_files);
    tarn_inventory_dispose(&table->inventory);
    tarn_iceberg_amendments_clear(table);
    tarn_trail_release(table->trail);
    tarn_free(self->order.fields);
    json_decref(table->properties);
    json_decref(table->staged_properties);
    tarn_iceberg_metadata_dispose(&table->metadata);
    tarn_schema_dispose(&self->schema);
    tarn_free(self->state_folder);
    tarn_free(table);
}

static const tarn_table_ops ops = {
    .scan = table_scan,
    .travel = table_travel,
    .property = table_property,
    .set_property = table_set_property,
    .alter = table_alter,
    .write = table_write,
    .remove = table_remove,
    .is_live = tarn_iceberg_is_live,
    .save_claims = tarn_iceberg_save_claims,
    .reclaim = tarn_iceberg_reclaim,
    .truncate = table_truncate,
    .commit = table_commit,
    .refresh = table_refresh,
    .size = table_size,
    .state = table_state,
    .destroy = table_destroy,
    .amend = tarn_iceberg_amend,
    .commit_metadata = tarn_iceberg_commit_metadata,
    .measure = tarn_iceberg_measure,
    .clean = tarn_iceberg_clean,
    .survey = tarn_iceberg_survey,
    .plan_compaction = tarn_iceberg_plan_compaction,
    .land = tarn_iceberg_land,
    .describe = tarn_iceberg_describe,
    .inspect = tarn_iceberg_inspect,
    .was_altered = tarn_iceberg_was_altered,
};

tarn_status tarn_iceberg_table_new(tarn_iceberg *format, const tarn_table_name *name,
                                   tarn_catalog_entry *entry, tarn_iceberg_table **out, tarn_error *err)
{
    tarn_iceberg_metadata metadata;
    tarn_status rc = tarn_iceberg_metadata_init(&metadata, entry, err);
    if (rc != TARN_OK)
        return rc;
    tarn_iceberg_table *table = tarn_alloc(1, sizeof *table);
    if (!table) {
        tarn_iceberg_metadata_dispose(&metadata);
        return tarn_nomem(err);
    }
    table->base =
        (tarn_table){&ops, format->storage, tarn_sprintf("%s/_tarn", metadata.folder), .exists = true};
    table->format = format;
    table->read_only = !name;
    if (name)
        table->name = *name;
    table->properties = json_object();
    table->staged_properties = json_object();
    bool ok = table->base.state_folder && table->properties && table->staged_properties &&
              tarn_schema_copy(&metadata.schema, &table->base.schema);
    rc = ok ? tarn_iceberg_table_adopt(table, &metadata, err) : tarn_nomem(err);
    tarn_iceberg_metadata_dispose(&metadata);
    if (rc == TARN_OK)
        *out = table;
    else
        table_destroy(&table->base);
    return rc;
}
