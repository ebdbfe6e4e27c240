/* Commits the difference between the mirror's files and the original's.
 *
 * The mirror is loaded before the original is listed, and every commit adds a snapshot to the one that was
 * loaded. So writers need no lock: a stale listing never lands on top of a newer one. */
#include "iceberg/mirror.h"

#include "base/runtime.h"
#include "catalog/updates.h"
#include "iceberg/change.h"
#include "iceberg/commit.h"
#include "iceberg/expiry.h"
#include "iceberg/foreign_file.h"
#include "iceberg/name_mapping.h"
#include "iceberg/schema.h"
#include "iceberg/snapshot.h"

#define VERSION_KEY "tarn.mirrored-version"

typedef struct attempt {
    tarn_iceberg_table *table;
    tarn_listing listing;
    const char **new_uris; /* Of the listing's live files, those that the mirror lacks. */
    tarn_content_file *new_files;
    size_t new_count;
    tarn_iceberg_plan plan;
    tarn_expiry expiry;
    tarn_new_snapshot snapshot;
} attempt;

static json_t *mixed_spec_update(void)
{
    return json_pack("{ss s{si s[]}}", "action", "add-spec", "spec", "spec-id", TARN_MIXED_SPEC_ID, "fields");
}

static tarn_status draft(attempt *self, tarn_iceberg *format, const tarn_table_name *name, tarn_error *err)
{
    const tarn_listing *listing = &self->listing;
    tarn_catalog_entry entry = {0};
    char *location = NULL;
    tarn_status rc = tarn_catalog_place(format->catalog, name, &location, err);
    if (rc != TARN_OK)
        return rc;
    json_t *properties =
        json_pack("{ss ss ss ss}", TARN_MIRROR_PROPERTY, "true", TARN_GC_PROPERTY, "false",
                  TARN_DELETE_VERSIONS_PROPERTY, "true", TARN_PREVIOUS_VERSIONS_PROPERTY, "10");
    json_t *updates = tarn_iceberg_creation(location, &listing->schema, &listing->spec, properties);
    rc = updates && (listing->spec.count == 0 || tarn_json_push(updates, mixed_spec_update()))
             ? tarn_updates_apply(NULL, updates, &entry.metadata, err)
             : tarn_nomem(err);
    if (rc == TARN_OK && (rc = tarn_iceberg_table_new(format, name, &entry, &self->table, err)) == TARN_OK)
        self->table->base.exists = false;
    json_decref(updates);
    json_decref(properties);
    tarn_free(location);
    return rc;
}

/* A change that the listed files do not follow means that they were written again, or that their fields have
 * other ids. Then all are listed anew, and earlier snapshots go, since they share the one name mapping. */
static tarn_status follow_schema(attempt *self, tarn_error *err)
{
    tarn_iceberg_table *table = self->table;
    tarn_schema *schema = &table->base.schema;
    const tarn_listing *listing = &self->listing;
    int32_t last_id = TARN_MAX(schema->last_id, listing->schema.last_id);
    bool extends = false;
    if (!tarn_partitioning_same(&table->base.spec, &listing->spec))
        return tarn_fail(
            err, TARN_INVALID,
            "it is partitioned otherwise than the table; remove %s/metadata to have it made anew",
            table->metadata.folder);
    if (!tarn_name_mapping_replace(table->properties, &listing->stored, table->staged_properties, &extends) ||
        json_object_update(table->properties, table->staged_properties) != 0)
        return tarn_nomem(err);
    table->truncated = !extends || tarn_iceberg_schema_retypes(&schema->root, &listing->schema.root);
    tarn_schema_dispose(schema);
    if (!tarn_schema_copy(&listing->schema, schema))
        return tarn_nomem(err);
    schema->last_id = last_id;
    for (size_t i = 0; i < table->metadata.spec_count; i++)
        tarn_partitioning_follow(&table->metadata.specs[i], &schema->root);
    return TARN_OK;
}

/* Whatever was written through Iceberg is dropped too: the original's readers never saw it. */
static bool compare_files(attempt *self)
{
    const tarn_inventory *inventory = &self->table->inventory;
    const tarn_strings *live = &self->listing.live;
    tarn_map places = {0};
    tarn_bitset known = {0};
    bool ok = (self->new_uris = tarn_alloc(live->count, sizeof *self->new_uris)) != NULL;
    for (size_t i = 0; ok && i < live->count; i++)
        ok = tarn_map_put(&places, tarn_bytes_of(live->items[i]), i);
    for (size_t i = 0, place = 0; ok && i < inventory->count; i++) {
        const tarn_content_file *file = &inventory->files[i]->stored;
        ok = tarn_map_get(&places, tarn_bytes_of(file->path), &place)
                 ? tarn_bitset_add(&known, place)
                 : tarn_file_list_add(&self->plan.dropped, file);
    }
    for (size_t i = 0; ok && i < inventory->delete_count; i++)
        ok = tarn_file_list_add(&self->plan.dropped, &inventory->deletes[i].stored);
    for (size_t i = 0; ok && i < live->count; i++)
        if (!tarn_bitset_has(&known, i))
            self->new_uris[self->new_count++] = live->items[i];
    tarn_map_dispose(&places);
    tarn_bitset_dispose(&known);
    return ok && (self->new_files = tarn_alloc(self->new_count, sizeof *self->new_files));
}

static tarn_status describe_file(void *context, size_t index, tarn_error *err)
{
    attempt *self = context;
    return tarn_foreign_file_describe(self->table, &self->listing, self->new_uris[index],
                                      &self->new_files[index], err);
}

static tarn_status make_plan(attempt *self, tarn_error *err)
{
    tarn_iceberg_table *table = self->table;
    tarn_status rc = follow_schema(self, err);
    if (rc == TARN_OK && !table->truncated)
        rc = tarn_inventory_load(&table->inventory, table->base.storage, &table->metadata, err);
    if (rc == TARN_OK)
        rc = compare_files(self) ? tarn_parallel(self->new_count, describe_file, self, err) : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < self->new_count; i++)
        if (self->new_files[i].record_count > 0)
            rc = tarn_allocated(tarn_file_list_add(&self->plan.added, &self->new_files[i]), err);
    return rc == TARN_OK ? tarn_expiry_plan(table, &self->listing, !table->truncated, &self->expiry, err)
                         : rc;
}

static bool is_level(const attempt *self)
{
    const tarn_iceberg_table *table = self->table;
    return self->plan.added.count + self->plan.dropped.count == 0 && !self->expiry.is_overdue &&
           !tarn_iceberg_schema_is_staged(table) && json_object_size(table->staged_properties) == 0 &&
           tarn_json_member_is(json_object_get(table->metadata.snapshot, "summary"), VERSION_KEY,
                               self->listing.version);
}

static bool make_change(const attempt *self, json_t *schema, tarn_change *out)
{
    const tarn_iceberg_table *table = self->table;
    json_t *snapshot = tarn_new_snapshot_json(&self->snapshot, table, schema, NULL);
    bool ok = json_object_set_new(json_object_get(snapshot, "summary"), VERSION_KEY,
                                  json_string(self->listing.version)) == 0;
    ok = tarn_iceberg_change_init(out, table, schema, NULL) && ok &&
         tarn_iceberg_change_add_snapshot(out, table, snapshot);
    json_decref(snapshot);
    return ok &&
           (table->base.exists || table->base.spec.count == 0 ||
            tarn_json_push(out->updates, mixed_spec_update())) &&
           tarn_json_push(out->updates, json_pack("{ss sO}", "action", "remove-snapshots", "snapshot-ids",
                                                  self->expiry.snapshot_ids));
}

static tarn_status publish(attempt *self, tarn_error *err)
{
    tarn_iceberg_table *table = self->table;
    json_t *schema = tarn_iceberg_next_schema(table);
    tarn_change change = {0};
    tarn_catalog_entry result = {0};
    tarn_iceberg_metadata next = {0};

    tarn_status rc = schema ? tarn_expiry_list_files(&self->expiry, table, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_new_snapshot_write(table, &self->plan, schema, &self->snapshot, err);
    if (rc == TARN_OK)
        rc = make_change(self, schema, &change)
                 ? tarn_catalog_commit(table->format->catalog, &change, &result, err)
                 : tarn_nomem(err);
    if (rc == TARN_OK && tarn_iceberg_metadata_init(&next, &result, &(tarn_error){0}) == TARN_OK)
        tarn_expiry_remove_files(&self->expiry, table->base.storage, &next);
    else if (rc != TARN_OK && rc != TARN_COMMIT_UNKNOWN)
        tarn_new_snapshot_discard(&self->snapshot, table->base.storage);
    tarn_iceberg_metadata_dispose(&next);
    tarn_iceberg_change_dispose(&change);
    json_decref(schema);
    return rc;
}

/* Once another writer has moved the mirror on, files of either format may have gone from under this attempt.
 */
static tarn_status allow_for_others(const attempt *self, tarn_iceberg *format, const tarn_table_name *name,
                                    tarn_status rc)
{
    tarn_catalog_entry newest = {0};
    if (rc == TARN_OK || tarn_catalog_load(format->catalog, name, &newest, &(tarn_error){0}) != TARN_OK)
        return rc;
    int64_t loaded = tarn_snapshot_id(self->table ? self->table->metadata.snapshot : NULL);
    bool has_moved = tarn_json_integer(newest.metadata, "current-snapshot-id", TARN_NO_SNAPSHOT) != loaded;
    tarn_catalog_entry_dispose(&newest);
    return has_moved ? TARN_CONFLICT : rc;
}

static void attempt_dispose(attempt *self)
{
    tarn_new_snapshot_dispose(&self->snapshot);
    tarn_expiry_dispose(&self->expiry);
    tarn_iceberg_plan_dispose(&self->plan);
    for (size_t i = 0; self->new_files && i < self->new_count; i++)
        tarn_content_file_dispose(&self->new_files[i]);
    tarn_free(self->new_files);
    tarn_free(self->new_uris);
    tarn_listing_dispose(&self->listing);
    tarn_table_free(self->table ? &self->table->base : NULL);
}

tarn_status tarn_iceberg_mirror(tarn_format *self, const tarn_table_name *name, tarn_table *original,
                                tarn_error *err)
{
    tarn_iceberg *format = (tarn_iceberg *)self;
    tarn_catalog_entry entry = {0};
    attempt work = {0};
    tarn_status rc = tarn_catalog_load(format->catalog, name, &entry, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_table_new(format, name, &entry, &work.table, err);
    if (rc != TARN_OK && rc != TARN_NOT_FOUND)
        return rc;
    rc = work.table ? tarn_table_check_mirror(&work.table->base, err) : TARN_OK;
    if (rc == TARN_OK && work.table && name->location && tarn_catalog_keeps_pointers(format->catalog) &&
        !tarn_storage_is_same(format->storage, work.table->metadata.folder, name->location))
        rc = tarn_fail(err, TARN_INVALID, "the catalog's table of that name mirrors the one in %s",
                       work.table->metadata.folder);
    if (rc == TARN_OK)
        rc = tarn_table_list(original, &work.listing, err);
    if (rc == TARN_OK && !work.table)
        rc = draft(&work, format, name, err);
    if (rc == TARN_OK)
        rc = make_plan(&work, err);
    if (rc == TARN_OK && !is_level(&work))
        rc = publish(&work, err);
    if (rc != TARN_OK)
        rc = err->status = allow_for_others(&work, format, name, rc);
    attempt_dispose(&work);
    return rc;
}
