/* In the Hadoop layout a table's name is its folder, so renaming goes in four steps:
 *
 * 1. A property stops tarn's writers.
 * 2. The files are copied, with the paths in them changed.
 * 3. The copy is registered under the new name.
 * 4. The original is dropped, if no other engine has written to it meanwhile.
 *
 * The original is whole until the copy is, and the same call finishes what a crash has cut short. */
#include "iceberg/rename.h"

#include "base/runtime.h"
#include "iceberg/amend.h"
#include "iceberg/relocate.h"

enum {
    MOST_TRIES = 100
};

static tarn_status load_own(tarn_catalog *catalog, const tarn_table_name *name, tarn_catalog_entry *out,
                            tarn_error *err)
{
    tarn_status rc = tarn_catalog_load(catalog, name, out, err);
    if (rc == TARN_OK && tarn_metadata_property(out->metadata, TARN_MIRROR_PROPERTY))
        return tarn_fail(err, TARN_UNSUPPORTED, "%s is the read-only mirror of a Hudi table", name->text);
    return rc;
}

tarn_status tarn_iceberg_drop(tarn_format *base, const tarn_table_name *name, bool purge, tarn_error *err)
{
    tarn_catalog *catalog = ((tarn_iceberg *)base)->catalog;
    tarn_catalog_entry entry = {0};
    if (tarn_catalog_keeps_pointers(catalog) && !purge) /* Even a table that cannot be read. */
        return tarn_catalog_drop(catalog, name, false, err);
    tarn_status rc = load_own(catalog, name, &entry, err);
    if (rc == TARN_OK && purge && tarn_iceberg_shares_files(entry.metadata))
        rc = tarn_fail(err, TARN_MISUSE,
                       "%s has gc.enabled=false, so its files may be another table's too; leave out PURGE",
                       name->text);
    if (rc == TARN_OK)
        rc = tarn_catalog_drop(catalog, name, !tarn_iceberg_shares_files(entry.metadata), err);
    tarn_catalog_entry_dispose(&entry);
    return rc;
}

/* Sets the property, or with NULL removes it, and moves `entry` onto the result. */
static tarn_status mark(tarn_catalog *catalog, const tarn_table_name *name, const char *new_name,
                        tarn_catalog_entry *entry, tarn_error *err)
{
    tarn_catalog_entry next = {0};
    tarn_change change = {name, entry, json_array(), json_array()};
    json_t *uuid = json_object_get(entry->metadata, "table-uuid");
    tarn_status rc = tarn_allocated(
        tarn_iceberg_put_property(change.updates, TARN_RENAME_PROPERTY, new_name) &&
            (!uuid || tarn_json_push(change.requirements,
                                     json_pack("{ss sO}", "type", "assert-table-uuid", "uuid", uuid))),
        err);
    for (int tries = 1;
         rc == TARN_OK && (rc = tarn_catalog_commit(catalog, &change, &next, err)) == TARN_CONFLICT &&
         tries < MOST_TRIES;
         tries++)
        rc = TARN_OK;
    if (rc == TARN_OK)
        TARN_SWAP(tarn_catalog_entry, *entry, next);
    tarn_catalog_entry_dispose(&next);
    json_decref(change.requirements);
    json_decref(change.updates);
    return rc;
}

static tarn_status copy(tarn_iceberg *format, const tarn_catalog_entry *original, const tarn_table_name *to,
                        tarn_error *err)
{
    tarn_catalog_entry entry;
    tarn_iceberg_metadata metadata = {0};
    json_t *moved = NULL;
    char *folder = NULL;
    tarn_status rc = tarn_catalog_entry_copy(original, &entry)
                         ? tarn_iceberg_metadata_init(&metadata, &entry, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_catalog_place(format->catalog, to, &folder, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_relocate(format->storage, &metadata, folder, &moved, err);
    if (rc == TARN_OK) {
        json_object_del(json_object_get(moved, "properties"), TARN_RENAME_PROPERTY);
        rc = tarn_catalog_register(format->catalog, to, moved, err);
    }
    json_decref(moved);
    tarn_free(folder);
    tarn_iceberg_metadata_dispose(&metadata);
    tarn_catalog_entry_dispose(&entry);
    return rc;
}

static tarn_status check_unchanged(tarn_catalog *catalog, const tarn_table_name *name,
                                   const tarn_catalog_entry *copied, tarn_error *err)
{
    tarn_catalog_entry newest = {0};
    tarn_status rc = tarn_catalog_load(catalog, name, &newest, err);
    if (rc == TARN_OK && strcmp(newest.metadata_location, copied->metadata_location) != 0)
        rc = tarn_fail(err, TARN_CONFLICT, "another engine wrote to %s while it was being renamed",
                       name->text);
    tarn_catalog_entry_dispose(&newest);
    return rc;
}

/* Whether `found` is the copy that an earlier call made, and `original` has not changed since. */
static bool is_copy(const json_t *original, const tarn_table_name *to, const json_t *found)
{
    return tarn_json_member_is(json_object_get(original, "properties"), TARN_RENAME_PROPERTY, to->text) &&
           !tarn_metadata_property(found, TARN_RENAME_PROPERTY) &&
           json_equal(json_object_get(original, "table-uuid"), json_object_get(found, "table-uuid")) &&
           json_equal(json_object_get(original, "last-updated-ms"),
                      json_object_get(found, "last-updated-ms"));
}

static tarn_status move(tarn_iceberg *format, const tarn_table_name *from, const tarn_table_name *to,
                        tarn_catalog_entry *entry, tarn_error *err)
{
    tarn_catalog *catalog = format->catalog;
    tarn_error ignored;
    tarn_status rc = mark(catalog, from, to->text, entry, err);
    if (rc != TARN_OK)
        return rc;
    rc = copy(format, entry, to, err);
    if (rc == TARN_OK && (rc = check_unchanged(catalog, from, entry, err)) != TARN_OK &&
        (rc != TARN_CONFLICT || tarn_catalog_drop(catalog, to, true, &ignored) != TARN_OK))
        return rc;
    if (rc != TARN_OK && rc != TARN_COMMIT_UNKNOWN)
        mark(catalog, from, NULL, entry, &ignored);
    return rc;
}

tarn_status tarn_iceberg_rename(tarn_format *base, const tarn_table_name *from, const tarn_table_name *to,
                                tarn_error *err)
{
    tarn_iceberg *format = (tarn_iceberg *)base;
    tarn_catalog_entry entry = {0}, found = {0};
    tarn_status rc = load_own(format->catalog, from, &entry, err);
    if (rc != TARN_OK)
        goto done;
    if (tarn_catalog_keeps_pointers(format->catalog)) {
        rc = tarn_catalog_rename(format->catalog, from, to, err);
        goto done;
    }
    rc = tarn_catalog_load(format->catalog, to, &found, err);
    if (rc == TARN_NOT_FOUND)
        rc = move(format, from, to, &entry, err);
    else if (rc == TARN_OK && !is_copy(entry.metadata, to, found.metadata))
        rc = tarn_fail(err, TARN_EXISTS, "there is a table %s already", to->text);
    if (rc == TARN_OK)
        rc = tarn_catalog_drop(format->catalog, from, !tarn_iceberg_shares_files(entry.metadata), err);
done:
    tarn_catalog_entry_dispose(&entry);
    tarn_catalog_entry_dispose(&found);
    return rc;
}
