/* The metadata tables, with the columns that they have in Spark (docs/spark-queries.md in apache/iceberg). */
#include "iceberg/inspect.h"

#include <strings.h>

#include "base/runtime.h"
#include "model/declaration.h"

enum {
    BATCH_ROWS = 1024
};

typedef struct kind {
    const char *name;
    tarn_status (*fill)(tarn_inspection *self, tarn_error *err);
    const char *columns;
    bool (*declare)(const tarn_iceberg_metadata *metadata, tarn_field *columns); /* May be NULL. */
} kind;

typedef struct metadata_table {
    tarn_table base;
    const kind *kind;
    tarn_iceberg_metadata metadata;
} metadata_table;

static void put_member(tarn_cells *cells, const json_t *object, const char *key)
{
    tarn_cells_integer(cells, json_is_integer(json_object_get(object, key)),
                       tarn_json_integer(object, key, 0));
}

static tarn_status fill_snapshots(tarn_inspection *self, tarn_error *err)
{
    const json_t *snapshots = tarn_iceberg_member(self->metadata, "snapshots");
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(snapshots); i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        json_t *summary = json_object_get(snapshot, "summary"), *value;
        const char *key;
        tarn_cells row = tarn_inspection_row(self);
        tarn_cells_time(&row, snapshot);
        put_member(&row, snapshot, "snapshot-id");
        put_member(&row, snapshot, "parent-snapshot-id");
        tarn_cells_text(&row, tarn_json_member_text(summary, "operation"));
        tarn_cells_text(&row, tarn_json_member_text(snapshot, "manifest-list"));
        tarn_cells map = tarn_cells_enter(&row);
        json_object_foreach(summary, key, value)
        {
            if (strcmp(key, "operation") == 0)
                continue;
            tarn_cells_text(&map, key);
            tarn_cells_text(&map, json_string_value(value));
        }
        tarn_cells_leave(&map);
        rc = tarn_inspection_end_row(self, err);
    }
    return rc;
}

static tarn_bytes id_key(const int64_t *id)
{
    return tarn_bytes_over(id, sizeof *id);
}

static tarn_status fill_history(tarn_inspection *self, tarn_error *err)
{
    const json_t *json = self->metadata->entry.metadata, *log = json_object_get(json, "snapshot-log");
    const json_t *at = self->metadata->snapshot;
    tarn_map ancestors = {0};
    tarn_status rc = TARN_OK;
    for (int64_t id = tarn_snapshot_id(at);
         rc == TARN_OK && at && !tarn_map_get(&ancestors, id_key(&id), &(size_t){0});) {
        rc = tarn_allocated(tarn_map_put(&ancestors, id_key(&id), 0), err);
        at = tarn_iceberg_find_snapshot(json, id = tarn_snapshot_parent_id(at));
    }
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(log); i++) {
        int64_t id = tarn_snapshot_id(json_array_get(log, i));
        tarn_cells row = tarn_inspection_row(self);
        tarn_cells_time(&row, json_array_get(log, i));
        tarn_cells_integer(&row, true, id);
        put_member(&row, tarn_iceberg_find_snapshot(json, id), "parent-snapshot-id");
        tarn_cells_integer(&row, true, tarn_map_get(&ancestors, id_key(&id), &(size_t){0}));
        rc = tarn_inspection_end_row(self, err);
    }
    tarn_map_dispose(&ancestors);
    return rc;
}

static tarn_status fill_refs(tarn_inspection *self, tarn_error *err)
{
    static const char *const members[] = {"snapshot-id", "max-ref-age-ms", "min-snapshots-to-keep",
                                          "max-snapshot-age-ms"};
    const char *name;
    json_t *ref;
    json_object_foreach(tarn_iceberg_member(self->metadata, "refs"), name, ref)
    {
        tarn_cells row = tarn_inspection_row(self);
        tarn_cells_text(&row, name);
        tarn_cells_text(&row, tarn_json_member_is(ref, "type", "branch") ? "BRANCH" : "TAG");
        for (size_t i = 0; i < TARN_COUNT(members); i++)
            put_member(&row, ref, members[i]);
        if (tarn_inspection_end_row(self, err) != TARN_OK)
            return tarn_error_status(err);
    }
    return TARN_OK;
}

static const char file_columns[] =
    "content int, file_path string, file_format string, spec_id int, record_count long, "
    "file_size_in_bytes long, column_sizes map<int,long>, value_counts map<int,long>, "
    "null_value_counts map<int,long>, nan_value_counts map<int,long>, lower_bounds map<int,binary>, "
    "upper_bounds map<int,binary>, key_metadata binary, split_offsets list<long>, equality_ids list<int>, "
    "sort_order_id int, first_row_id long, referenced_data_file string, content_offset long, "
    "content_size_in_bytes long";

static const kind kinds[] = {
    {"snapshots", fill_snapshots,
     "committed_at timestamptz, snapshot_id long, parent_id long, operation string, "
     "manifest_list string, summary map<string,string>",
     NULL},
    {"history", fill_history,
     "made_current_at timestamptz, snapshot_id long, parent_id long, is_current_ancestor boolean", NULL},
    {"refs", fill_refs,
     "name string, type string, snapshot_id long, max_reference_age_in_ms long, "
     "min_snapshots_to_keep int, max_snapshot_age_in_ms long",
     NULL},
    {"manifests", tarn_inspect_manifests,
     "content int, path string, length long, partition_spec_id int, added_snapshot_id long, "
     "added_data_files_count int, existing_data_files_count int, deleted_data_files_count int, "
     "added_delete_files_count int, existing_delete_files_count int, deleted_delete_files_count int, "
     "partition_summaries list<struct<contains_null boolean, contains_nan boolean, lower_bound string, "
     "upper_bound string>>",
     NULL},
    {"partitions", tarn_inspect_partitions,
     "spec_id int, record_count long, file_count int, total_data_file_size_in_bytes long, "
     "position_delete_record_count long, position_delete_file_count int, equality_delete_record_count long, "
     "equality_delete_file_count int, last_updated_at timestamptz, last_updated_snapshot_id long",
     tarn_inspect_declare_partitions},
    {"files", tarn_inspect_files, file_columns, tarn_inspect_declare_files},
    {"data_files", tarn_inspect_data_files, file_columns, tarn_inspect_declare_files},
    {"delete_files", tarn_inspect_delete_files, file_columns, tarn_inspect_declare_files},
};

static tarn_status deliver(tarn_inspection *self, tarn_error *err)
{
    static const tarn_locator locators[BATCH_ROWS];
    const tarn_scan *scan = self->scan;
    tarn_column wanted = {0};
    tarn_status rc = TARN_OK;
    if (self->batch.length > 0 && !self->stopped) {
        rc = tarn_column_init(&wanted, scan->columns)
                 ? tarn_column_gather(&wanted, tarn_slice_all(&self->batch), err)
                 : tarn_nomem(err);
        if (rc == TARN_OK)
            rc = scan->visit(scan->context, tarn_slice_all(&wanted), locators, &self->stopped, err);
    }
    tarn_column_dispose(&wanted);
    tarn_column_truncate(&self->batch, 0);
    return rc;
}

tarn_status tarn_inspection_end_row(tarn_inspection *self, tarn_error *err)
{
    if (self->failed)
        return tarn_nomem(err);
    return ++self->batch.length == BATCH_ROWS ? deliver(self, err) : TARN_OK;
}

static tarn_status table_scan(tarn_table *base, const tarn_scan *scan, tarn_error *err)
{
    const metadata_table *table = (metadata_table *)base;
    tarn_inspection self = {&table->metadata, base->storage, &base->schema.root, .scan = scan};
    if (scan->plan_only)
        return TARN_OK;
    tarn_status rc =
        tarn_column_init(&self.batch, self.columns) ? table->kind->fill(&self, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = deliver(&self, err);
    tarn_column_dispose(&self.batch);
    return rc;
}

static const char *table_property(const tarn_table *base, const char *key)
{
    (void)base;
    (void)key;
    return NULL;
}

static tarn_status table_size(tarn_table *base, int64_t *out, tarn_error *err)
{
    (void)base;
    (void)err;
    *out = 0;
    return TARN_OK;
}

static void table_destroy(tarn_table *base)
{
    tarn_iceberg_metadata_dispose(&((metadata_table *)base)->metadata);
    tarn_schema_dispose(&base->schema);
    tarn_free(base);
}

static tarn_status load(metadata_table *table, const tarn_iceberg_metadata *from, tarn_error *err)
{
    tarn_schema *schema = &table->base.schema;
    tarn_catalog_entry entry;
    tarn_status rc = tarn_catalog_entry_copy(&from->entry, &entry)
                         ? tarn_iceberg_metadata_init(&table->metadata, &entry, err)
                         : tarn_nomem(err);
    tarn_catalog_entry_dispose(&entry);
    table->metadata.snapshot = from->snapshot;
    if (rc == TARN_OK)
        rc = tarn_declaration_parse(table->kind->columns, &schema->root, err);
    if (rc == TARN_OK && table->kind->declare)
        rc = tarn_allocated(table->kind->declare(&table->metadata, &schema->root), err);
    for (size_t i = 0; i < schema->root.child_count; i++)
        tarn_field_renumber(&schema->root.children[i], &schema->last_id);
    return rc;
}

tarn_status tarn_iceberg_inspect(tarn_table *base, const char *name, tarn_table **out, tarn_error *err)
{
    static const tarn_table_ops ops = {
        .scan = table_scan, .property = table_property, .size = table_size, .destroy = table_destroy};
    const kind *found = kinds;
    while (found < kinds + TARN_COUNT(kinds) && strcasecmp(found->name, name) != 0)
        found++;
    if (found == kinds + TARN_COUNT(kinds))
        return tarn_fail(err, TARN_NOT_FOUND,
                         "there is no metadata table %.80s; there are snapshots, history, refs, manifests, "
                         "partitions, files, data_files and delete_files",
                         name);
    metadata_table *table = tarn_alloc(1, sizeof *table);
    if (!table)
        return tarn_nomem(err);
    *table =
        (metadata_table){{&ops, base->storage, .schema = TARN_EMPTY_SCHEMA, .exists = true}, .kind = found};
    tarn_status rc = load(table, &((tarn_iceberg_table *)base)->metadata, err);
    if (rc == TARN_OK)
        *out = &table->base;
    else
        table_destroy(&table->base);
    return rc;
}
