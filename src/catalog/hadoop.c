/* The layout of Java's HadoopCatalog (Iceberg spec, "File System Tables").
 *
 * The newest version is the last of an unbroken run of files. The hint only says where to start looking: it
 * is written after the commit, so a crash or a race can leave it behind. DuckDB trusts it all the same, so
 * loading a table by name mends it. */
#include "catalog/hadoop.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/runtime.h"
#include "catalog/hadoop_names.h"
#include "catalog/json.h"
#include "catalog/metadata_file.h"
#include "catalog/requirements.h"
#include "catalog/table_folder.h"
#include "catalog/updates.h"
#include "model/number.h"

enum {
    NO_VERSION = -1,
    HINT_ATTEMPTS = 4,
};

typedef struct hadoop_catalog {
    tarn_catalog base;
    tarn_storage *storage;
    char *warehouse;
    tarn_recent recent;
} hadoop_catalog;

/* A table's metadata folder, and what is known of it so far. */
typedef struct folder {
    tarn_storage *storage;
    char *uri;
    int64_t hinted, newest;
    const char *suffix; /* Of the newest. */
    tarn_buf path;
    tarn_recent *recent; /* May be NULL. */
} folder;

static const char hint_name[] = "version-hint.text";
static const char *const suffixes[] = {".metadata.json", ".gz.metadata.json", ".metadata.json.gz"};

static const char *path_of(folder *f, const char *name)
{
    f->path.size = 0;
    tarn_buf_printf(&f->path, "%s/%s", f->uri, name);
    return tarn_buf_string(&f->path);
}

static const char *version_path(folder *f, int64_t version, const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "v%" PRId64 "%s", version, suffix);
    return path_of(f, name);
}

static void folder_dispose(folder *f)
{
    tarn_free(f->uri);
    tarn_buf_dispose(&f->path);
}

/* Takes over `uri`, which may be NULL after a failed allocation. Paths need no allocation after this. */
static tarn_status folder_init(folder *f, tarn_storage *storage, char *uri, tarn_error *err)
{
    *f = (folder){storage, uri, NO_VERSION, NO_VERSION, NULL, {0}, NULL};
    return tarn_allocated(uri && tarn_buf_reserve(&f->path, strlen(uri) + 128), err);
}

/* The version that `text` starts with, or NO_VERSION. Leaves what follows it. */
static int64_t take_version(tarn_bytes *text)
{
    size_t digits = 0;
    int64_t version;
    while (digits < text->size && text->data[digits] >= '0' && text->data[digits] <= '9')
        digits++;
    if (!tarn_parse_integer(tarn_bytes_over(text->data, digits), &version) || version > INT32_MAX)
        return NO_VERSION;
    *text = tarn_bytes_after(*text, digits);
    return version;
}

/* Makes `version` the newest if it exists. */
static tarn_status probe(folder *f, int64_t version, tarn_error *err)
{
    for (size_t i = 0; i < TARN_COUNT(suffixes); i++) {
        tarn_reader *reader = NULL;
        tarn_status rc = tarn_storage_open(f->storage, version_path(f, version, suffixes[i]), &reader, err);
        tarn_reader_close(reader);
        if (rc == TARN_OK) {
            f->newest = version;
            f->suffix = suffixes[i];
        }
        if (rc != TARN_NOT_FOUND)
            return rc;
    }
    return TARN_OK;
}

static tarn_status probe_upward(folder *f, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int64_t known = NO_VERSION; rc == TARN_OK && f->newest > known;) {
        known = f->newest;
        rc = probe(f, known + 1, err);
    }
    return rc;
}

static tarn_status note_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    folder *f = context;
    (void)err;
    if (entry->name[0] != 'v')
        return TARN_OK;
    tarn_bytes rest = tarn_bytes_of(entry->name + 1);
    int64_t version = take_version(&rest);
    for (size_t i = 0; i < TARN_COUNT(suffixes); i++)
        if (version > f->newest && tarn_bytes_is(rest, suffixes[i])) {
            f->newest = version;
            f->suffix = suffixes[i];
        }
    return TARN_OK;
}

static tarn_status find_newest(folder *f, tarn_error *err)
{
    tarn_buf hint = {0};
    if (tarn_storage_get(f->storage, path_of(f, hint_name), &hint, err) == TARN_OK) {
        tarn_bytes text = tarn_buf_bytes(&hint);
        f->hinted = take_version(&text);
    }
    tarn_buf_dispose(&hint);
    tarn_status rc = f->hinted == NO_VERSION ? TARN_OK : probe(f, f->hinted, err);
    if (rc == TARN_OK && f->newest == NO_VERSION)
        rc = tarn_storage_list(f->storage, f->uri, note_entry, f, err);
    return rc == TARN_OK ? probe_upward(f, err) : rc;
}

/* Leaves `out` alone if the folder holds no version. */
static tarn_status load_newest(folder *f, tarn_catalog_entry *out, tarn_error *err)
{
    tarn_status rc = find_newest(f, err);
    if (rc != TARN_OK || f->newest == NO_VERSION)
        return rc;
    rc = tarn_metadata_file_read(f->storage, f->recent, version_path(f, f->newest, f->suffix), out, err);
    /* To a caller, TARN_NOT_FOUND would mean that the table may be created. */
    return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_IO, "%s", err->message) : rc;
}

/* A failure is not reported, since the table is whole without its hint. */
static void write_hint(folder *f)
{
    tarn_error ignored;
    for (int attempt = 0; attempt < HINT_ATTEMPTS && f->hinted != f->newest; attempt++) {
        char text[24];
        snprintf(text, sizeof text, "%" PRId64, f->newest);
        /* Hadoop's local file system would check the new hint against the checksum of its own. */
        tarn_storage_discard(f->storage, path_of(f, ".version-hint.text.crc"));
        if (tarn_storage_replace(f->storage, path_of(f, hint_name), tarn_bytes_of(text), &ignored) != TARN_OK)
            return;
        f->hinted = f->newest;
        /* That may have overwritten the hint of a later commit. */
        if (probe_upward(f, &ignored) != TARN_OK ||
            (f->hinted != f->newest && tarn_storage_sync_folder(f->storage, f->uri, &ignored) != TARN_OK))
            return;
    }
}

static tarn_status open_folder(tarn_catalog *self, const tarn_table_name *name, folder *f, tarn_error *err)
{
    hadoop_catalog *catalog = (hadoop_catalog *)self;
    char *uri = tarn_sprintf("%s/%s/%s/metadata", catalog->warehouse, name->database, name->table);
    tarn_status rc = folder_init(f, catalog->storage, uri, err);
    f->recent = &catalog->recent;
    return rc;
}

static tarn_status hadoop_load(tarn_catalog *self, const tarn_table_name *name, tarn_catalog_entry *out,
                               tarn_error *err)
{
    folder f;
    tarn_status rc = open_folder(self, name, &f, err);
    if (rc == TARN_OK)
        rc = load_newest(&f, out, err);
    if (rc == TARN_OK && f.newest == NO_VERSION)
        rc = tarn_fail(err, TARN_NOT_FOUND,
                       "there is no table %s in %s; tarn status lists those of a --warehouse", name->text,
                       ((hadoop_catalog *)self)->warehouse);
    /* A version is durable before the hint names it. */
    if (rc == TARN_OK && f.hinted != f.newest)
        rc = tarn_storage_sync_folder(f.storage, f.uri, err);
    if (rc == TARN_OK && !self->only_reads)
        write_hint(&f);
    if (rc != TARN_OK)
        tarn_catalog_entry_dispose(out);
    folder_dispose(&f);
    return rc;
}

static tarn_status hadoop_place(tarn_catalog *self, const tarn_table_name *name, char **out, tarn_error *err)
{
    *out = tarn_sprintf("%s/%s/%s", ((hadoop_catalog *)self)->warehouse, name->database, name->table);
    return tarn_allocated(*out, err);
}

/* A name is also free once its version has been cleaned up, so a writer that stalled can create a file that
 * no reader will find. Clean-up goes oldest first: while the version before is there, that has not happened.
 */
static tarn_status confirm(folder *f, int64_t version, tarn_error *err)
{
    int64_t before = f->newest;
    f->newest = NO_VERSION;
    tarn_status rc = before == NO_VERSION ? TARN_OK : probe(f, before, err);
    if (rc == TARN_OK && f->newest == NO_VERSION)
        rc = tarn_storage_list(f->storage, f->uri, note_entry, f, err);
    if (rc != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s", err->message);
    if (f->newest > version)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN,
                         "other writers reached version %" PRId64 " while version %" PRId64
                         " was being written",
                         f->newest, version);
    f->newest = version;
    return TARN_OK;
}

/* Writers must race for one name. So its suffix follows the codec of the version that they all start from,
 * and a change of codec takes effect one version later. */
static tarn_status publish(folder *f, const json_t *current, tarn_catalog_entry *next, tarn_error *err)
{
    int64_t version = TARN_MAX(f->newest + 1, 1);
    bool gzip = tarn_metadata_file_is_gzipped(current);
    if (!(next->metadata_location = tarn_strdup(version_path(f, version, suffixes[gzip]))))
        return tarn_nomem(err);
    tarn_status rc = tarn_metadata_file_create(f->storage, f->recent, next, current, err);
    if (rc == TARN_EXISTS)
        return tarn_fail(err, TARN_CONFLICT, "another writer committed version %" PRId64, version);
    if (rc == TARN_OK)
        rc = confirm(f, version, err);
    if (rc == TARN_OK)
        write_hint(f);
    return rc;
}

/* Removes the versions that have just left the metadata's log, if the table asks for that. By number, since
 * the paths in a copied table's log are those of the original. */
static void remove_old_versions(folder *f, const json_t *before, const json_t *after)
{
    const char *setting = tarn_metadata_property(after, TARN_DELETE_VERSIONS_PROPERTY);
    if (!setting || strcasecmp(setting, "true") != 0)
        return;
    int64_t first = f->newest - 1 - (int64_t)json_array_size(json_object_get(before, "metadata-log"));
    int64_t end = f->newest - (int64_t)json_array_size(json_object_get(after, "metadata-log"));
    for (int64_t version = TARN_MAX(first, 0); version < end; version++)
        for (size_t i = 0; i < TARN_COUNT(suffixes); i++)
            tarn_storage_discard(f->storage, version_path(f, version, suffixes[i]));
}

/* Starts from the newest version rather than the base, whose successor may have come and been cleaned up. */
static tarn_status hadoop_commit(tarn_catalog *self, const tarn_change *change, tarn_catalog_entry *out,
                                 tarn_error *err)
{
    tarn_catalog_entry current = {0}, next = {0};
    folder f;

    tarn_status rc = open_folder(self, change->name, &f, err);
    if (rc == TARN_OK)
        rc = load_newest(&f, &current, err);
    if (rc == TARN_OK)
        rc = tarn_requirements_check(change, current.metadata, err);
    if (rc == TARN_OK)
        rc = tarn_updates_apply(current.metadata ? &current : NULL, change->updates, &next.metadata, err);
    if (rc == TARN_OK)
        rc = publish(&f, current.metadata, &next, err);
    if (rc == TARN_OK) {
        remove_old_versions(&f, current.metadata, next.metadata);
        *out = next;
    } else {
        tarn_catalog_entry_dispose(&next);
    }
    tarn_catalog_entry_dispose(&current);
    folder_dispose(&f);
    return rc;
}

static tarn_status hadoop_register(tarn_catalog *self, const tarn_table_name *name, json_t *metadata,
                                   tarn_error *err)
{
    tarn_catalog_entry first = {NULL, json_incref(metadata)};
    folder f;
    tarn_status rc = open_folder(self, name, &f, err);
    if (rc == TARN_OK)
        rc = find_newest(&f, err);
    if (rc == TARN_OK)
        rc = f.newest == NO_VERSION ? publish(&f, NULL, &first, err)
                                    : tarn_fail(err, TARN_CONFLICT, "another writer created %s", name->text);
    tarn_catalog_entry_dispose(&first);
    folder_dispose(&f);
    return rc;
}

static tarn_status remove_older(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    folder *f = context, seen = {.newest = NO_VERSION};
    note_entry(&seen, entry, err);
    if (seen.newest == NO_VERSION || seen.newest >= f->newest)
        return TARN_OK;
    return tarn_storage_remove(f->storage, version_path(f, seen.newest, seen.suffix), err);
}

/* The newest version goes last, so that a crash leaves the table as it was or not at all. The hint goes
 * first, since it could lead to an old version that has lost its successor. */
static tarn_status remove_versions(folder *f, tarn_error *err)
{
    tarn_status rc = find_newest(f, err);
    while (rc == TARN_OK && f->newest != NO_VERSION) {
        rc = tarn_storage_remove_durably(f->storage, path_of(f, hint_name), err);
        if (rc == TARN_OK)
            rc = tarn_storage_list(f->storage, f->uri, remove_older, f, err);
        if (rc == TARN_OK)
            rc = tarn_storage_remove_durably(f->storage, version_path(f, f->newest, f->suffix), err);
        /* A commit may have landed meanwhile. */
        int64_t removed = f->newest;
        f->newest = NO_VERSION;
        if (rc == TARN_OK)
            rc = probe(f, removed + 1, err);
    }
    return rc;
}

/* Whether it is a version or the hint, whose names a new table of that name takes again. */
static bool is_reused(const folder *f, const char *uri)
{
    folder seen = {.newest = NO_VERSION};
    const char *name = strrchr(uri, '/') + 1;
    note_entry(&seen, &(tarn_storage_entry){.name = name}, NULL);
    return name == uri + strlen(f->uri) + 1 && tarn_bytes_starts(tarn_bytes_of(uri), tarn_bytes_of(f->uri)) &&
           (seen.newest != NO_VERSION || strcmp(name, hint_name) == 0);
}

/* Whether another catalog has written metadata in the folder, which the table does not descend from. */
static bool is_taken_over(folder *f, const tarn_strings *files)
{
    tarn_catalog_entry table = {0};
    bool is_taken = false;
    for (size_t i = 0; !is_taken && i < files->count; i++)
        if (tarn_version_number(files->items[i]) >= 0)
            is_taken = (!table.metadata &&
                        (load_newest(f, &table, &(tarn_error){0}) != TARN_OK || !table.metadata)) ||
                       !tarn_version_is_known(&table, files->items[i]);
    tarn_catalog_entry_dispose(&table);
    return is_taken;
}

/* The files are listed while the name is still taken, so none can be a new table's. */
static tarn_status hadoop_drop(tarn_catalog *self, const tarn_table_name *name, bool with_data,
                               tarn_error *err)
{
    tarn_strings files = {0};
    char *place = NULL;
    folder f;
    tarn_status rc = open_folder(self, name, &f, err);
    if (rc == TARN_OK)
        rc = hadoop_place(self, name, &place, err);
    if (rc == TARN_OK)
        rc = tarn_hadoop_list_own(f.storage, place, with_data, &files, err);
    if (rc == TARN_OK && is_taken_over(&f, &files))
        tarn_strings_dispose(&files);
    if (rc == TARN_OK)
        rc = remove_versions(&f, err);
    for (size_t i = 0; rc == TARN_OK && i < files.count; i++) {
        const char *uri = files.items[i];
        if (uri[strlen(uri) - 1] == '/') /* It stays if something else is in it. */
            tarn_storage_discard(f.storage, uri);
        else if (!is_reused(&f, uri) && tarn_storage_remove(f.storage, uri, err) != TARN_OK)
            rc = tarn_wrap(err, "the table is dropped, but some of its files are left");
    }
    tarn_strings_dispose(&files);
    tarn_free(place);
    folder_dispose(&f);
    return rc;
}

static tarn_status hadoop_list(tarn_catalog *self, const char *database, tarn_strings *out, tarn_error *err)
{
    const hadoop_catalog *catalog = (hadoop_catalog *)self;
    if (!database)
        return tarn_hadoop_list_folders(catalog->storage, catalog->warehouse, out, err);
    tarn_strings names = {0};
    char *uri = tarn_sprintf("%s/%s", catalog->warehouse, database);
    tarn_status rc = uri ? tarn_hadoop_list_folders(catalog->storage, uri, &names, err) : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        folder f;
        rc = folder_init(&f, catalog->storage, tarn_sprintf("%s/%s/metadata", uri, names.items[i]), err);
        if (rc == TARN_OK)
            rc = find_newest(&f, err);
        if (rc == TARN_OK && f.newest != NO_VERSION)
            rc = tarn_allocated(tarn_strings_add(out, tarn_bytes_of(names.items[i])), err);
        folder_dispose(&f);
    }
    tarn_strings_dispose(&names);
    tarn_free(uri);
    return rc;
}

static tarn_status on_database(tarn_catalog *self, const char *database,
                               tarn_status (*act)(tarn_storage *, const char *, tarn_error *),
                               tarn_error *err)
{
    const hadoop_catalog *catalog = (hadoop_catalog *)self;
    char *uri = tarn_sprintf("%s/%s", catalog->warehouse, database);
    tarn_status rc = uri ? act(catalog->storage, uri, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

static tarn_status hadoop_create_database(tarn_catalog *self, const char *database, tarn_error *err)
{
    return on_database(self, database, tarn_storage_make_folder, err);
}

static tarn_status hadoop_drop_database(tarn_catalog *self, const char *database, tarn_error *err)
{
    return on_database(self, database, tarn_storage_remove_durably, err);
}

static void hadoop_destroy(tarn_catalog *self)
{
    tarn_recent_dispose(&((hadoop_catalog *)self)->recent);
    tarn_free(((hadoop_catalog *)self)->warehouse);
    tarn_free(self);
}

tarn_status tarn_hadoop_catalog_new(tarn_storage *storage, const char *warehouse, tarn_catalog **out,
                                    tarn_error *err)
{
    static const tarn_catalog_ops ops = {
        .load = hadoop_load,
        .place = hadoop_place,
        .commit = hadoop_commit,
        .register_table = hadoop_register,
        .drop = hadoop_drop,
        .list = hadoop_list,
        .create_database = hadoop_create_database,
        .drop_database = hadoop_drop_database,
        .destroy = hadoop_destroy,
    };
    tarn_json_use_runtime();
    hadoop_catalog *catalog = tarn_alloc(1, sizeof *catalog);
    char *root = catalog ? tarn_copy_text(tarn_location_trim(warehouse)) : NULL;
    if (!root) {
        tarn_free(catalog);
        return tarn_nomem(err);
    }
    *catalog = (hadoop_catalog){{.ops = &ops}, storage, .warehouse = root};
    tarn_recent_init(&catalog->recent);
    *out = &catalog->base;
    return TARN_OK;
}

static bool names_metadata_file(const char *location)
{
    size_t size = strlen(location);
    for (size_t i = 0; i < TARN_COUNT(suffixes); i++)
        if (size >= strlen(suffixes[i]) && strcmp(location + size - strlen(suffixes[i]), suffixes[i]) == 0)
            return true;
    return false;
}

/* DuckDB's hint may hold a file's name, less its suffix. Leaves `out` alone if there is no such file. */
static tarn_status load_by_stem(folder *f, tarn_catalog_entry *out, tarn_error *err)
{
    tarn_buf name = {0};
    tarn_status rc = tarn_storage_get(f->storage, path_of(f, hint_name), &name, err);
    name.size = strcspn(tarn_buf_string(&name), "/\r\n");
    tarn_buf_text(&name, suffixes[0]);
    if (rc == TARN_OK && (rc = tarn_buf_status(&name, err)) == TARN_OK)
        rc = tarn_metadata_file_read(f->storage, f->recent, path_of(f, tarn_buf_string(&name)), out, err);
    tarn_buf_dispose(&name);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

tarn_status tarn_hadoop_load_path(tarn_storage *storage, const char *location, tarn_catalog_entry *out,
                                  tarn_error *err)
{
    if (names_metadata_file(location))
        return tarn_metadata_file_read(storage, NULL, location, out, err);
    folder f;
    tarn_status rc = folder_init(
        &f, storage, tarn_sprintf("%.*s/metadata", (int)tarn_location_trim(location).size, location), err);
    if (rc == TARN_OK)
        rc = load_newest(&f, out, err);
    if (rc == TARN_OK && f.newest == NO_VERSION && (rc = load_by_stem(&f, out, err)) == TARN_OK &&
        !out->metadata)
        rc = tarn_fail(err, TARN_NOT_FOUND,
                       "%s holds no metadata/vN.metadata.json; for a table of another catalog, give the path "
                       "of its metadata file",
                       location);
    folder_dispose(&f);
    return rc;
}
