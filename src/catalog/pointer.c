/* A commit writes a metadata file under a name of its own, and then swaps the pointer to it. So that name
 * tells whether a swap whose answer was lost took place, and the same swap can land only once. */
#include "catalog/pointer.h"

#include <inttypes.h>
#include <strings.h>

#include "base/backoff.h"
#include "catalog/json.h"
#include "catalog/metadata_file.h"
#include "catalog/requirements.h"
#include "catalog/table_folder.h"
#include "catalog/updates.h"

static tarn_pointer_catalog *own(tarn_catalog *catalog)
{
    return (tarn_pointer_catalog *)catalog;
}

static tarn_status find(tarn_pointer_catalog *self, const tarn_table_name *name, char **out, tarn_error *err)
{
    tarn_status rc = self->ops->find(self, name, out, err);
    if (rc == TARN_NOT_FOUND)
        return tarn_fail(err, rc, "there is no table %s in %s", name->text, self->settings.address);
    return rc == TARN_EXISTS ? err->status = TARN_NOT_FOUND : rc;
}

/* Other writers may clean a version away between the two steps. */
static tarn_status pointer_load(tarn_catalog *catalog, const tarn_table_name *name, tarn_catalog_entry *out,
                                tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    char *uri = NULL, *missing = NULL;
    tarn_status rc;
    while ((rc = find(self, name, &uri, err)) == TARN_OK) {
        if (missing && strcmp(missing, uri) == 0) {
            rc = tarn_fail(err, TARN_CORRUPT, "the catalog has %s at %s, and there is no such file",
                           name->text, uri);
            break;
        }
        if ((rc = tarn_metadata_file_read(self->settings.storage, &self->recent, uri, out, err)) !=
            TARN_NOT_FOUND)
            break;
        tarn_free(missing);
        missing = uri;
        uri = NULL;
    }
    tarn_free(missing);
    tarn_free(uri);
    return rc;
}

/* TARN_UNSUPPORTED if the name is that of a view, or of a table of another kind. */
static tarn_status check_kind(tarn_pointer_catalog *self, const tarn_table_name *name, tarn_error *err)
{
    char *uri = NULL;
    tarn_status rc = self->ops->find(self, name, &uri, err);
    tarn_free(uri);
    return rc == TARN_EXISTS ? err->status = TARN_UNSUPPORTED : rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static tarn_status find_usual_place(tarn_pointer_catalog *self, const tarn_table_name *name, char **out,
                                    tarn_error *err)
{
    char *parent = NULL;
    tarn_status rc = self->ops->locate(self, name->database, &parent, err);
    if (rc == TARN_OK && !parent && !self->settings.warehouse)
        rc = tarn_fail(err, TARN_MISUSE, "the database %s names no place for its tables; give --warehouse",
                       name->database);
    if (rc == TARN_OK) {
        *out = parent ? tarn_sprintf("%.*s/%s", (int)tarn_location_trim(parent).size, parent, name->table)
                      : tarn_sprintf("%s/%s/%s", self->settings.warehouse, name->database, name->table);
        rc = tarn_allocated(*out, err);
    }
    tarn_free(parent);
    return rc;
}

static tarn_status pointer_place(tarn_catalog *catalog, const tarn_table_name *name, char **out,
                                 tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    char *usual = NULL;
    tarn_status rc = check_kind(self, name, err);
    if (rc == TARN_OK)
        rc = self->ops->create_database(self, name->database, err);
    if (rc == TARN_OK && name->location)
        return tarn_allocated((*out = tarn_copy_text(tarn_location_trim(name->location))), err);
    if (rc == TARN_OK)
        rc = find_usual_place(self, name, &usual, err);
    if (rc == TARN_OK)
        rc = tarn_folder_find_vacant(self->settings.storage, usual, out, err);
    tarn_free(usual);
    return rc;
}

static const char *logged_file(const json_t *metadata, size_t index)
{
    return tarn_json_member_text(json_array_get(json_object_get(metadata, "metadata-log"), index),
                                 "metadata-file");
}

static bool descends_from(const tarn_catalog_entry *entry, const char *uri)
{
    const char *file;
    for (size_t i = 0; (file = logged_file(entry->metadata, i)); i++)
        if (strcmp(file, uri) == 0)
            return true;
    return strcmp(entry->metadata_location, uri) == 0;
}

static tarn_fate look_up(tarn_pointer_catalog *self, const tarn_table_name *name,
                         const tarn_catalog_entry *from, const tarn_catalog_entry *to)
{
    tarn_catalog_entry now = {0};
    tarn_status rc = pointer_load(&self->base, name, &now, &(tarn_error){0});
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND && !from ? TARN_PENDING : TARN_UNTOLD;
    tarn_fate found = TARN_UNTOLD;
    if (descends_from(&now, to->metadata_location))
        found = TARN_LANDED;
    else if (from && strcmp(now.metadata_location, from->metadata_location) == 0)
        found = TARN_PENDING;
    else if (from ? descends_from(&now, from->metadata_location)
                  : !json_equal(json_object_get(now.metadata, "table-uuid"),
                                json_object_get(to->metadata, "table-uuid")))
        found = TARN_BEATEN;
    tarn_catalog_entry_dispose(&now);
    return found;
}

/* Once a try is in doubt, a later one's failure proves nothing: the first may have landed in between. */
static tarn_status swap(tarn_pointer_catalog *self, const tarn_table_name *name,
                        const tarn_catalog_entry *from, const tarn_catalog_entry *to, tarn_error *err)
{
    tarn_backoff backoff = {0};
    tarn_status rc = self->ops->swap(self, name, from, to, err);
    if (rc != TARN_COMMIT_UNKNOWN)
        return rc;
    while (tarn_backoff_pause(&backoff, TARN_PATIENCE_MS)) {
        tarn_fate found = look_up(self, name, from, to);
        if (found == TARN_LANDED)
            return TARN_OK;
        if (found == TARN_BEATEN)
            return tarn_fail(err, TARN_CONFLICT, "another writer committed to %s first", name->text);
        if (found == TARN_UNTOLD || (rc != TARN_COMMIT_UNKNOWN && rc != TARN_CONFLICT))
            break;
        if ((rc = self->ops->swap(self, name, from, to, err)) == TARN_OK)
            return rc;
    }
    return err->status = TARN_COMMIT_UNKNOWN;
}

/* A proxy that repeats a request makes it conflict with itself. */
static tarn_status swap_for_commit(tarn_pointer_catalog *self, const tarn_table_name *name,
                                   const tarn_catalog_entry *from, const tarn_catalog_entry *to,
                                   tarn_error *err)
{
    tarn_status rc = swap(self, name, from, to, err);
    if (rc != TARN_CONFLICT)
        return rc;
    tarn_fate found = look_up(self, name, from, to);
    return found == TARN_LANDED ? TARN_OK : found == TARN_UNTOLD ? (err->status = TARN_COMMIT_UNKNOWN) : rc;
}

/* Where the table's metadata files go. */
static char *metadata_folder(const json_t *metadata)
{
    const char *chosen = tarn_metadata_property(metadata, "write.metadata.path");
    const char *folder = chosen ? chosen : tarn_json_member_text(metadata, "location");
    return folder ? tarn_sprintf("%.*s%s", (int)tarn_location_trim(folder).size, folder,
                                 chosen ? "" : "/metadata")
                  : NULL;
}

static tarn_status write_version(tarn_pointer_catalog *self, const tarn_catalog_entry *current,
                                 tarn_catalog_entry *next, tarn_error *err)
{
    char uuid[TARN_UUID_TEXT_SIZE], *folder = metadata_folder(next->metadata);
    int64_t number = current->metadata ? tarn_version_number(current->metadata_location) + 1 : 0;
    tarn_random_uuid(uuid);
    if (folder)
        next->metadata_location = tarn_sprintf("%s/%05" PRId64 "-%s%s.metadata.json", folder, number, uuid,
                                               tarn_metadata_file_is_gzipped(current->metadata) ? ".gz" : "");
    tarn_free(folder);
    if (!next->metadata_location)
        return tarn_nomem(err);
    tarn_status rc =
        tarn_metadata_file_create(self->settings.storage, &self->recent, next, current->metadata, err);
    return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc; /* Nothing points to it yet. */
}

/* Removes the versions that have just left the log, if the table asks for that. Those of a table that was
 * adopted may be another catalog's, as their names or their folder show. */
static void remove_old_versions(tarn_storage *storage, const json_t *before, const tarn_catalog_entry *after)
{
    const char *setting = tarn_metadata_property(after->metadata, TARN_DELETE_VERSIONS_PROPERTY), *file;
    if (!setting || strcasecmp(setting, "true") != 0)
        return;
    const char *uri = after->metadata_location;
    size_t folder_size = (size_t)(strrchr(uri, '/') - uri) + 1;
    for (size_t i = 0; (file = logged_file(before, i)) && !descends_from(after, file); i++)
        if (strncmp(file, uri, folder_size) == 0 && tarn_version_number(file) >= 0)
            tarn_storage_discard(storage, file);
}

/* Of metadata that nobody shares yet. */
static bool raise_first_flag(const tarn_pointer_catalog *self, json_t *metadata)
{
    return !self->first_flag || tarn_metadata_property(metadata, self->first_flag) ||
           json_object_set_new(json_object_get(metadata, "properties"), self->first_flag,
                               json_string("true")) == 0;
}

static tarn_status pointer_commit(tarn_catalog *catalog, const tarn_change *change, tarn_catalog_entry *out,
                                  tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    tarn_catalog_entry current = {0}, next = {0};
    tarn_status rc = pointer_load(catalog, change->name, &current, err);
    const tarn_catalog_entry *from = rc == TARN_OK ? &current : NULL;
    if (rc == TARN_OK || rc == TARN_NOT_FOUND)
        rc = tarn_requirements_check(change, current.metadata, err);
    if (rc == TARN_OK)
        rc = tarn_updates_apply(from, change->updates, &next.metadata, err);
    if (rc == TARN_OK && !from)
        rc = tarn_allocated(raise_first_flag(self, next.metadata), err);
    if (rc == TARN_OK)
        rc = write_version(self, &current, &next, err);
    if (rc == TARN_OK && (rc = swap_for_commit(self, change->name, from, &next, err)) != TARN_OK &&
        rc != TARN_COMMIT_UNKNOWN)
        tarn_storage_discard(self->settings.storage, next.metadata_location);
    if (rc == TARN_OK) {
        remove_old_versions(self->settings.storage, current.metadata, &next);
        *out = next;
    } else {
        tarn_catalog_entry_dispose(&next);
    }
    tarn_catalog_entry_dispose(&current);
    return rc;
}

static tarn_status refuse_taken(const tarn_table_name *name, tarn_error *err)
{
    return tarn_fail(err, TARN_EXISTS, "there is a table %s already", name->text);
}

static tarn_status pointer_adopt(tarn_catalog *catalog, const tarn_table_name *name,
                                 const tarn_catalog_entry *entry, tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    tarn_status rc = self->ops->create_database(self, name->database, err);
    if (rc == TARN_OK)
        rc = swap(self, name, NULL, entry, err);
    return rc == TARN_CONFLICT ? refuse_taken(name, err) : rc;
}

/* Takes the name from a table, and unless `to` is NULL gives it that one. After a lost answer it tries again
 * only while the name still leads to the same file. */
static tarn_status unname(tarn_pointer_catalog *self, const tarn_table_name *from, const tarn_table_name *to,
                          tarn_error *err)
{
    tarn_backoff backoff = {0};
    char *before = NULL;
    tarn_status rc = find(self, from, &before, err);
    for (bool goes_on = rc == TARN_OK; goes_on;) {
        char *now = NULL;
        rc = to ? self->ops->rename(self, from, to, err) : self->ops->remove(self, from, err);
        if (rc != TARN_COMMIT_UNKNOWN || !tarn_backoff_pause(&backoff, TARN_PATIENCE_MS))
            break;
        tarn_status found = find(self, from, &now, &(tarn_error){0});
        if (found == TARN_NOT_FOUND && (!to || find(self, to, &now, &(tarn_error){0}) == TARN_OK))
            rc = TARN_OK;
        goes_on = found == TARN_OK && strcmp(now, before) == 0;
        tarn_free(now);
    }
    tarn_free(before);
    return rc;
}

static tarn_status pointer_rename(tarn_catalog *catalog, const tarn_table_name *from,
                                  const tarn_table_name *to, tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    char *uri = NULL;
    tarn_status rc = self->ops->find(self, to, &uri, err);
    tarn_free(uri);
    if (rc == TARN_NOT_FOUND && (rc = self->ops->create_database(self, to->database, err)) == TARN_OK)
        rc = unname(self, from, to, err);
    else if (rc == TARN_OK)
        rc = TARN_EXISTS;
    return rc == TARN_EXISTS ? refuse_taken(to, err) : rc;
}

static tarn_status pointer_drop(tarn_catalog *catalog, const tarn_table_name *name, bool with_data,
                                tarn_error *err)
{
    tarn_pointer_catalog *self = own(catalog);
    tarn_catalog_entry table = {0};
    tarn_strings files = {0};
    tarn_status rc = with_data ? pointer_load(catalog, name, &table, err) : TARN_OK;
    if (rc == TARN_OK && with_data)
        rc = tarn_folder_plan_purge(self->settings.storage, &table, &files, err);
    if (rc == TARN_OK)
        rc = unname(self, name, NULL, err);
    if (rc == TARN_OK)
        rc = tarn_folder_purge(self->settings.storage, &files, err);
    tarn_strings_dispose(&files);
    tarn_catalog_entry_dispose(&table);
    return rc;
}

static tarn_status pointer_list(tarn_catalog *catalog, const char *database, tarn_strings *out,
                                tarn_error *err)
{
    return own(catalog)->ops->list(own(catalog), database, out, err);
}

static tarn_status pointer_create_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    return own(catalog)->ops->create_database(own(catalog), database, err);
}

static tarn_status pointer_drop_database(tarn_catalog *catalog, const char *database, tarn_error *err)
{
    return own(catalog)->ops->drop_database(own(catalog), database, err);
}

static void pointer_destroy(tarn_catalog *catalog)
{
    own(catalog)->ops->dispose(own(catalog));
    tarn_recent_dispose(&own(catalog)->recent);
    tarn_free(catalog);
}

void *tarn_pointer_catalog_new(size_t size, const tarn_pointer_ops *ops,
                               const tarn_catalog_settings *settings)
{
    static const tarn_catalog_ops catalog_ops = {
        .load = pointer_load,
        .place = pointer_place,
        .commit = pointer_commit,
        .drop = pointer_drop,
        .list = pointer_list,
        .create_database = pointer_create_database,
        .drop_database = pointer_drop_database,
        .destroy = pointer_destroy,
        .rename = pointer_rename,
        .adopt = pointer_adopt,
    };
    tarn_json_use_runtime();
    tarn_pointer_catalog *self = tarn_alloc(1, size);
    if (self) {
        *self = (tarn_pointer_catalog){{.ops = &catalog_ops}, ops, .settings = *settings};
        tarn_recent_init(&self->recent);
    }
    return self;
}
