#include "catalog/table_folder.h"

#include "base/runtime.h"
#include "catalog/hadoop.h"
#include "catalog/hadoop_names.h"
#include "catalog/json.h"
#include "catalog/metadata_file.h"
#include "model/number.h"

static const char *base_name(const char *uri)
{
    const char *slash = strrchr(uri, '/');
    return slash ? slash + 1 : uri;
}

static bool is_version(const char *name)
{
    const char *suffix = strstr(name, ".metadata.json");
    return name[0] != '.' && suffix &&
           (strcmp(suffix, ".metadata.json") == 0 || strcmp(suffix, ".metadata.json.gz") == 0);
}

int64_t tarn_version_number(const char *uri)
{
    const char *name = base_name(uri);
    size_t digits = strspn(name, "0123456789");
    int64_t number;
    return is_version(name) && digits >= 5 && digits <= 9 && name[digits] == '-' &&
                   tarn_parse_integer(tarn_bytes_over(name, digits), &number)
               ? number
               : -1;
}

static tarn_status note_version(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    return tarn_allocated(!is_version(entry->name) || tarn_strings_add(context, tarn_bytes_of(entry->name)),
                          err);
}

static tarn_status list_versions(tarn_storage *storage, const char *folder, tarn_strings *out,
                                 tarn_error *err)
{
    char *uri = tarn_sprintf("%s/metadata", folder);
    tarn_status rc = uri ? tarn_storage_list(storage, uri, note_version, out, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

static tarn_status read_version(tarn_storage *storage, const char *folder, const char *name,
                                tarn_catalog_entry *out, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/metadata/%s", folder, name);
    tarn_status rc = uri ? tarn_metadata_file_read(storage, NULL, uri, out, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_folder_find_vacant(tarn_storage *storage, const char *wanted, char **out, tarn_error *err)
{
    tarn_strings versions = {0};
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_status rc = list_versions(storage, wanted, &versions, err);
    tarn_random_uuid(uuid);
    if (rc == TARN_OK) {
        *out = versions.count > 0 ? tarn_sprintf("%s-%.8s", wanted, uuid) : tarn_strdup(wanted);
        rc = tarn_allocated(*out, err);
    }
    tarn_strings_dispose(&versions);
    return rc;
}

bool tarn_version_is_known(const tarn_catalog_entry *table, const char *uri)
{
    const char *name = base_name(uri);
    const json_t *log = json_object_get(table->metadata, "metadata-log");
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *path = tarn_json_member_text(json_array_get(log, i), "metadata-file");
        if (path && strcmp(base_name(path), name) == 0)
            return true;
    }
    return strcmp(base_name(table->metadata_location), name) == 0;
}

/* Sets whether one of the versions is another table's. One that has just been cleaned away is not. */
static tarn_status find_stranger(tarn_storage *storage, const char *folder, const tarn_strings *versions,
                                 const tarn_catalog_entry *table, bool *out, tarn_error *err)
{
    const json_t *uuid = json_object_get(table->metadata, "table-uuid");
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && !*out && i < versions->count; i++) {
        tarn_catalog_entry other = {0};
        if (tarn_version_is_known(table, versions->items[i]))
            continue;
        rc = read_version(storage, folder, versions->items[i], &other, err);
        *out = rc == TARN_OK && !json_equal(uuid, json_object_get(other.metadata, "table-uuid"));
        rc = rc == TARN_NOT_FOUND ? TARN_OK : rc;
        tarn_catalog_entry_dispose(&other);
    }
    return rc;
}

tarn_status tarn_folder_is_shared(tarn_storage *storage, const char *folder, const tarn_catalog_entry *table,
                                  bool *out, tarn_error *err)
{
    tarn_strings versions = {0};
    tarn_status rc = list_versions(storage, folder, &versions, err);
    *out = false;
    /* A commit that lost its race, or was cut short, has a number that the table has reached too. */
    for (size_t i = 0; i < versions.count; i++) {
        int64_t number = tarn_version_number(versions.items[i]);
        *out |= number < 0 || number > tarn_version_number(table->metadata_location);
    }
    if (rc == TARN_OK)
        rc = find_stranger(storage, folder, &versions, table, out, err);
    tarn_strings_dispose(&versions);
    return rc;
}

/* In a copy of a table, the location is still the original's. */
static bool is_at_home(const tarn_catalog_entry *table, tarn_storage *storage, const char *folder)
{
    char *uri = tarn_sprintf("%s/metadata/%s", folder, base_name(table->metadata_location));
    bool is_there = uri && tarn_storage_is_same(storage, uri, table->metadata_location);
    tarn_free(uri);
    return is_there;
}

tarn_status tarn_folder_plan_purge(tarn_storage *storage, const tarn_catalog_entry *table, tarn_strings *out,
                                   tarn_error *err)
{
    const char *location = tarn_json_member_text(table->metadata, "location");
    char *folder = tarn_copy_text(tarn_location_trim(location ? location : ""));
    tarn_strings versions = {0};
    bool is_shared = false;
    tarn_status rc = tarn_allocated(folder, err);
    if (rc == TARN_OK && !is_at_home(table, storage, folder))
        rc = tarn_fail(
            err, TARN_MISUSE,
            "its metadata is not in %s, so the files there may be another table's; leave out PURGE", folder);
    if (rc == TARN_OK)
        rc = list_versions(storage, folder, &versions, err);
    if (rc == TARN_OK)
        rc = find_stranger(storage, folder, &versions, table, &is_shared, err);
    if (rc == TARN_OK && is_shared)
        rc = tarn_fail(err, TARN_MISUSE, "%s holds the files of another table too; leave out PURGE", folder);
    if (rc == TARN_OK)
        rc = tarn_hadoop_list_own(storage, folder, true, out, err);
    tarn_strings_dispose(&versions);
    tarn_free(folder);
    return rc;
}

tarn_status tarn_folder_purge(tarn_storage *storage, const tarn_strings *files, tarn_error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const char *uri = files->items[i];
        if (uri[strlen(uri) - 1] == '/') /* It stays if something else is in it. */
            tarn_storage_discard(storage, uri);
        else if (tarn_storage_remove(storage, uri, err) != TARN_OK)
            return tarn_wrap(err, "the table is dropped, but some of its files are left");
    }
    return TARN_OK;
}

static tarn_status load_highest(tarn_storage *storage, const char *folder, const tarn_strings *versions,
                                tarn_catalog_entry *out, tarn_error *err)
{
    const char *highest = "";
    bool is_in_doubt = false;
    for (size_t i = 0; i < versions->count; i++) {
        int64_t lead = tarn_version_number(versions->items[i]) - tarn_version_number(highest);
        is_in_doubt = lead == 0 || (lead < 0 && is_in_doubt);
        highest = lead > 0 ? versions->items[i] : highest;
    }
    if (!highest[0])
        return tarn_fail(err, TARN_NOT_FOUND, "%s holds no Iceberg table", folder);
    tarn_status rc = read_version(storage, folder, highest, out, err);
    if (rc == TARN_OK)
        rc = find_stranger(storage, folder, versions, out, &is_in_doubt, err);
    if (rc == TARN_OK && is_in_doubt)
        rc = tarn_fail(err, TARN_MISUSE,
                       "more than one file in %s/metadata may be the table's newest; give the path of one",
                       folder);
    if (rc != TARN_OK)
        tarn_catalog_entry_dispose(out);
    return rc;
}

tarn_status tarn_folder_load(tarn_storage *storage, const char *location, tarn_catalog_entry *out,
                             tarn_error *err)
{
    tarn_strings versions = {0};
    tarn_status rc = tarn_hadoop_load_path(storage, location, out, err);
    if (rc == TARN_NOT_FOUND && !is_version(base_name(location)) &&
        (rc = list_versions(storage, location, &versions, err)) == TARN_OK)
        rc = load_highest(storage, location, &versions, out, err);
    tarn_strings_dispose(&versions);
    return rc;
}
