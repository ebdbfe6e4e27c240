/* Carries what is staged over to another writer's version, where that cannot change its meaning. */
#include "iceberg/append.h"
#include "iceberg/claims.h"
#include "iceberg/commit.h"
#include "iceberg/schema.h"

static bool has_staged_files(const tarn_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i] && inventory->files[i]->staged)
            return true;
    return false;
}

static tarn_status check_identity(const tarn_iceberg_table *table, const tarn_iceberg_metadata *next,
                                  tarn_error *err)
{
    const json_t *uuid = tarn_iceberg_member(&table->metadata, "table-uuid");
    if (table->base.exists && uuid && !json_equal(uuid, tarn_iceberg_member(next, "table-uuid")))
        return tarn_fail(err, TARN_CONFLICT, "another writer dropped the table and created it again");
    if (!table->base.exists &&
        !tarn_storage_is_same(table->base.storage, table->metadata.folder, next->folder))
        return tarn_fail(err, TARN_CONFLICT, "another writer created the table in another folder");
    if (!table->base.exists && !tarn_partitioning_same(&table->base.spec, &next->default_spec->spec))
        return tarn_fail(err, TARN_CONFLICT, "another writer created the table with another partitioning");
    return TARN_OK;
}

static bool only_retypes(const tarn_field *from, const tarn_field *to)
{
    for (size_t i = 0; i < to->child_count; i++) {
        const tarn_field *old = tarn_field_find(from, to->children[i].id);
        if (old ? !only_retypes(old, &to->children[i])
                : to->children[i].required || to->type.kind != TARN_STRUCT)
            return false;
    }
    return (from->required || !to->required) &&
           (from->type.kind == to->type.kind ||
            (!tarn_type_is_nested(from->type) && !tarn_type_is_nested(to->type)));
}

/* Where another writer has rewritten the table with other types, the commit does the same to the staged
 * files. */
static bool convert_staged(tarn_iceberg_table *table, const tarn_field *theirs)
{
    const tarn_inventory *inventory = &table->inventory;
    bool can = only_retypes(&table->base.schema.root, theirs);
    for (size_t i = 0; can && i < inventory->count; i++)
        if (inventory->files[i] && inventory->files[i]->staged)
            inventory->files[i]->retyped = true;
    return can;
}

/* Two copies of one pipeline often make the same change of schema. Then the first one's serves both. */
static tarn_status take_schema(tarn_iceberg_table *table, const tarn_schema *theirs, tarn_error *err)
{
    tarn_schema *ours = &table->base.schema, copy;
    const tarn_schema *before = &table->metadata.schema;
    if (table->base.exists && before->last_id == theirs->last_id &&
        tarn_iceberg_schema_same(&before->root, &theirs->root))
        return TARN_OK;
    bool readable = tarn_iceberg_schema_reads(&ours->root, &theirs->root);
    if (!table->base.exists || tarn_iceberg_schema_is_staged(table)) {
        if (!readable || !tarn_iceberg_schema_includes(&theirs->root, &ours->root))
            return tarn_fail(err, TARN_CONFLICT, "another writer changed the schema in another way");
    } else if (!readable && has_staged_files(&table->inventory) && !convert_staged(table, &theirs->root)) {
        return tarn_fail(err, TARN_CONFLICT,
                         "another writer changed the schema so that the new rows do not fit");
    }
    if (!tarn_schema_copy(theirs, &copy))
        return tarn_nomem(err);
    tarn_iceberg_schema_keep_typing(&ours->root, &copy.root);
    tarn_schema_dispose(ours);
    *ours = copy;
    return TARN_OK;
}

static tarn_status move_onto(tarn_iceberg_table *table, tarn_iceberg_metadata *next, bool *rows_changed,
                             tarn_error *err)
{
    tarn_inventory *inventory = &table->inventory;
    tarn_status rc = check_identity(table, next, err);
    /* Open files are of the schema and the spec that may be about to change. */
    if (rc == TARN_OK && (next->schema_id != table->metadata.schema_id || !table->base.exists ||
                          next->default_spec->id != table->metadata.default_spec->id))
        rc = tarn_append_finish(table, err);
    if (rc == TARN_OK)
        rc = take_schema(table, &next->schema, err);
    if (rc != TARN_OK)
        return rc;
    *rows_changed = tarn_snapshot_id(next->snapshot) != tarn_snapshot_id(table->metadata.snapshot);
    tarn_former_files former = {0};
    if (*rows_changed && !tarn_claims_detach(inventory, &former))
        return tarn_nomem(err);
    if (*rows_changed)
        tarn_inventory_forget_committed(inventory);
    for (size_t i = 0; !table->base.exists && i < inventory->count; i++)
        if (inventory->files[i])
            inventory->files[i]->stored.spec_id = next->default_spec->id;
    table->base.exists = true;
    if ((rc = tarn_iceberg_table_adopt(table, next, err)) == TARN_OK)
        rc = tarn_claims_carry_over(table, &former, err);
    tarn_former_files_dispose(&former);
    return rc;
}

tarn_status tarn_iceberg_refresh(tarn_iceberg_table *table, bool *rows_changed, tarn_error *err)
{
    tarn_catalog_entry entry = {0};
    tarn_iceberg_metadata next = {0};
    *rows_changed = false;
    if (table->updates)
        return tarn_fail(err, TARN_CONFLICT, "another writer changed the table while it was being altered");
    tarn_status rc = tarn_catalog_load(table->format->catalog, &table->name, &entry, err);
    if (rc == TARN_NOT_FOUND)
        return table->base.exists ? tarn_fail(err, TARN_CONFLICT, "another writer dropped the table")
                                  : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_iceberg_metadata_init(&next, &entry, err);
    if (rc == TARN_OK)
        rc = move_onto(table, &next, rows_changed, err);
    tarn_iceberg_metadata_dispose(&next);
    return rc;
}

tarn_status tarn_iceberg_was_altered(tarn_table *base, bool *out, tarn_error *err)
{
    const tarn_iceberg_table *table = (tarn_iceberg_table *)base;
    tarn_catalog_entry newest = {0};
    if (!base->exists || table->read_only)
        return TARN_OK;
    tarn_status rc = tarn_catalog_load(table->format->catalog, &table->name, &newest, err);
    *out = rc == TARN_OK &&
           (tarn_json_integer(newest.metadata, "current-schema-id", 0) != table->metadata.schema_id ||
            tarn_json_integer(newest.metadata, "default-spec-id", 0) != table->metadata.default_spec->id);
    tarn_catalog_entry_dispose(&newest);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_iceberg_allow_for_expiry(const tarn_iceberg_table *table, tarn_status rc, tarn_error *err)
{
    tarn_catalog_entry newest = {0};
    if (rc != TARN_CORRUPT || table->read_only ||
        tarn_catalog_load(table->format->catalog, &table->name, &newest, &(tarn_error){0}) != TARN_OK)
        return rc;
    bool has_moved = tarn_json_integer(newest.metadata, "current-snapshot-id", TARN_NO_SNAPSHOT) !=
                     tarn_snapshot_id(table->metadata.snapshot);
    tarn_catalog_entry_dispose(&newest);
    return has_moved
               ? tarn_fail(err, TARN_CONFLICT, "another writer has expired the snapshot that was being read")
               : rc;
}
