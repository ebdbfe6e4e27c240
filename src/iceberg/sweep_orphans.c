/* Removes the files in a table's data/ and metadata/ that nothing names, once no writer can still commit
 * them. */
#include <stdlib.h>
#include <strings.h>

#include "base/runtime.h"
#include "catalog/table_folder.h"
#include "iceberg/sweep.h"
#include "iceberg/territory.h"
#include "storage/entries.h"
#include "table/state_folder.h"

static const char too_young[] = "a writer may be about to commit it";
/* Its time is that of the last search, which spares the next short run from making one. */
static const char stamp_name[] = "orphans-sought";

typedef struct search {
    tarn_iceberg_sweep *sweep;
    int64_t limit_ms; /* A file that is older may go. */
    tarn_suspects suspects;
    bool is_fresh; /* Of the stamp. */
} search;

static bool ends(const char *name, const char *suffix)
{
    size_t size = strlen(name);
    return size >= strlen(suffix) && strcmp(name + size - strlen(suffix), suffix) == 0;
}

static bool is_version(const char *name)
{
    return ends(name, ".metadata.json") || ends(name, ".metadata.json.gz");
}

static bool is_table_file(const tarn_catalog *catalog, const char *name)
{
    static const char *const suffixes[] = {".parquet", ".avro", ".orc", ".puffin", ".stats", ".tmp"};
    for (size_t i = 0; i < TARN_COUNT(suffixes); i++)
        if (ends(name, suffixes[i]))
            return true;
    if (tarn_catalog_keeps_pointers(catalog))
        return tarn_version_number(name) >= 0;
    /* A numbered version, or Java's draft of one. Other copies of the metadata were put there on purpose. */
    size_t stem = strcspn(name, ".");
    bool is_numbered =
        name[0] == 'v' && stem > 1 && name[1] != '0' && strspn(name + 1, "0123456789") == stem - 1;
    return is_version(name) && (is_numbered || stem == TARN_UUID_TEXT_SIZE - 1) &&
           (name[stem + 1] == 'm' || name[stem + 1] == 'g');
}

/* Only one who asked for the cleaning is told what stays, so an ingest need not hold such files in memory. */
static tarn_status add(search *self, tarn_litter suspect, tarn_error *err)
{
    bool is_wanted = !suspect.spared || self->sweep->cleaning.pace == TARN_CLEAN_ALL;
    return is_wanted ? tarn_suspects_add(&self->suspects, suspect, err) : TARN_OK;
}

static tarn_status spare_folder(const search *self, const char *uri, const char *why)
{
    tarn_cleaning_note(&self->sweep->cleaning, (tarn_litter){TARN_LITTER_ORPHAN, uri, 0, why});
    return TARN_OK;
}

static bool holds_table(const tarn_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = entries->items[i].name;
        if (entries->items[i].is_folder && (strcmp(name, "metadata") == 0 || strcmp(name, ".hoodie") == 0 ||
                                            strcmp(name, "_delta_log") == 0))
            return true;
    }
    return false;
}

/* Adds a folder that is to be searched too to `folders`. */
static tarn_status walk_entry(search *self, const char *folder, const tarn_storage_entry *entry,
                              tarn_strings *folders, tarn_error *err)
{
    const char *name = entry->name;
    bool is_hidden = (name[0] == '.' || name[0] == '_') && !strchr(name, '=') && !ends(name, ".tmp");
    if (is_hidden || strcmp(name, "version-hint.text") == 0)
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", folder, name);
    const char *spared = entry->is_link                               ? "it is a link"
                         : !is_table_file(self->sweep->catalog, name) ? "it is of no kind that tarn knows"
                         : entry->modified_ms >= self->limit_ms       ? too_young
                                                                      : NULL;
    tarn_litter file = {TARN_LITTER_ORPHAN, uri, (int64_t)entry->size, spared};
    tarn_status rc = !uri                ? tarn_nomem(err)
                     : !entry->is_folder ? add(self, file, err)
                     : entry->is_link
                         ? spare_folder(self, uri, "it is a link, and what it leads to may be shared")
                         : tarn_allocated(tarn_strings_add(folders, tarn_bytes_of(name)), err);
    tarn_free(uri);
    return rc;
}

/* Without a `name` it is the table's own folder, of which only data/ and metadata/ are searched. */
static tarn_status walk_folder(void *context, const char *name, const char *uri, const tarn_entries *entries,
                               tarn_error *err)
{
    search *self = context;
    tarn_strings folders = {0};
    tarn_status rc = TARN_OK;
    if (name && holds_table(entries))
        return spare_folder(self, uri, "it holds another table");
    for (size_t i = 0; rc == TARN_OK && i < entries->count; i++) {
        const tarn_storage_entry *entry = &entries->items[i];
        if (name ||
            (entry->is_folder && (strcmp(entry->name, "data") == 0 || strcmp(entry->name, "metadata") == 0)))
            rc = walk_entry(self, uri, entry, &folders, err);
    }
    if (rc == TARN_OK)
        rc = tarn_visit_folders(self->sweep->storage, uri, &folders, walk_folder, self, err);
    tarn_strings_dispose(&folders);
    return rc;
}

static tarn_status walk_table(search *self, tarn_error *err)
{
    const char *uri = self->sweep->metadata.folder;
    tarn_entries entries = {0};
    tarn_status rc = tarn_entries_list(&entries, self->sweep->storage, uri, err);
    if (rc == TARN_OK)
        rc = walk_folder(self, NULL, uri, &entries, err);
    tarn_entries_dispose(&entries);
    return rc;
}

static tarn_status clear_versions(search *self, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &self->sweep->metadata;
    const json_t *log = tarn_iceberg_member(metadata, "metadata-log");
    tarn_status rc = tarn_suspects_clear(&self->suspects, metadata->entry.metadata_location, err);
    for (size_t i = 0; rc == TARN_OK && i < json_array_size(log); i++) {
        const char *path = tarn_json_member_text(json_array_get(log, i), "metadata-file");
        rc = path ? tarn_suspects_clear(&self->suspects, path, err) : TARN_OK;
    }
    return rc;
}

/* A file passes from the table to the first kind of note, and from there to the second. They are asked in
 * that order, so that it is met even while another cleaning moves it on. */
static tarn_status clear_noted(search *self, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = self->sweep;
    tarn_status rc = TARN_OK;
    for (tarn_note_kind kind = TARN_NOTE_EXPIRING; rc == TARN_OK && kind <= TARN_NOTE_RELEASED; kind++) {
        tarn_notes notes = {0};
        if ((rc = tarn_sweep_list_notes(sweep, kind, &notes, err)) == TARN_OK)
            rc = tarn_notes_read(&notes, sweep->storage, err);
        for (size_t n = 0; rc == TARN_OK && n < notes.count; n++) {
            const json_t *files = json_object_get(notes.items[n].body, "files");
            rc = tarn_sweep_clear_expiring(sweep, notes.items[n].body, &self->suspects, err);
            for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++) {
                char *uri = tarn_sweep_released_uri(sweep, json_array_get(files, i));
                rc = uri ? tarn_suspects_clear(&self->suspects, uri, err) : tarn_nomem(err);
                tarn_free(uri);
            }
        }
        tarn_notes_dispose(&notes);
    }
    return rc;
}

/* Spares the suspects in `folder`, if that lies in the table's. */
static tarn_status spare_under(search *self, const char *folder, const char *why, tarn_error *err)
{
    const char *own = self->sweep->metadata.folder, *within = NULL;
    tarn_status rc = folder ? tarn_path_within(self->sweep->storage, folder, own, &within, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && within && i < self->suspects.count; i++) {
        tarn_litter *file = &self->suspects.items[i];
        const char *rest = NULL;
        if (!file->spared && tarn_suspects_holds(&self->suspects, file->name) &&
            (rc = tarn_path_within(self->sweep->storage, file->name, folder, &rest, err)) == TARN_OK && rest)
            file->spared = why;
    }
    return rc;
}

/* Sets `*place` to its folder. TARN_NOT_FOUND if it is the table that is being swept. */
static tarn_status load_neighbour(const tarn_iceberg_sweep *sweep, const tarn_table_name *name,
                                  tarn_catalog_entry *out, char **place, tarn_error *err)
{
    tarn_catalog *catalog = sweep->catalog;
    if (!tarn_catalog_keeps_pointers(catalog)) {
        tarn_status rc = tarn_catalog_place(catalog, name, place, err);
        if (rc == TARN_OK && tarn_storage_is_same(sweep->storage, *place, sweep->metadata.folder))
            return TARN_NOT_FOUND;
        return rc == TARN_OK ? tarn_catalog_load(catalog, name, out, err) : rc;
    }
    if ((catalog->folds_names ? strcasecmp : strcmp)(name->text, sweep->name.text) == 0)
        return TARN_NOT_FOUND;
    tarn_status rc = tarn_catalog_load(catalog, name, out, err);
    const char *location = tarn_json_member_text(out->metadata, "location");
    return rc == TARN_OK ? tarn_allocated((*place = tarn_strdup(location ? location : "")), err) : rc;
}

static tarn_status ask_neighbour(search *self, const tarn_table_name *name, tarn_error *err)
{
    static const char why[] = "another table of the warehouse keeps files there";
    const tarn_iceberg_sweep *sweep = self->sweep;
    tarn_catalog_entry entry = {0};
    char *place = NULL;
    tarn_status rc = load_neighbour(sweep, name, &entry, &place, err);
    if (rc == TARN_OK) {
        const json_t *properties = json_object_get(entry.metadata, "properties");
        char *data = tarn_sprintf("%s/data", place);
        const char *folders[] = {data, tarn_json_member_text(entry.metadata, "location"),
                                 tarn_json_member_text(properties, "write.data.path"),
                                 tarn_json_member_text(properties, "write.metadata.path")};
        rc = tarn_allocated(data, err);
        for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(folders); i++)
            rc = spare_under(self, folders[i], why, err);
        tarn_free(data);
    }
    tarn_catalog_entry_dispose(&entry);
    tarn_free(place);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

/* Another table may write into this one's folder, or be a copy that still names its files. */
static tarn_status ask_neighbours(search *self, tarn_error *err)
{
    tarn_catalog *catalog = self->sweep->catalog;
    tarn_strings databases = {0};
    tarn_status rc = tarn_catalog_list(catalog, NULL, &databases, err);
    for (size_t d = 0; rc == TARN_OK && d < databases.count; d++) {
        tarn_strings tables = {0};
        tarn_table_name name;
        /* A table that was given by its path may lie among folders that are closed to us. */
        if ((rc = tarn_catalog_list(catalog, databases.items[d], &tables, err)) == TARN_IO &&
            strcmp(databases.items[d], self->sweep->name.database) != 0)
            rc = TARN_OK;
        for (size_t t = 0; rc == TARN_OK && t < tables.count; t++)
            if ((rc = tarn_table_name_init(&name, tarn_bytes_of(databases.items[d]),
                                           tarn_bytes_of(tables.items[t]), err)) == TARN_OK)
                rc = ask_neighbour(self, &name, err);
        tarn_strings_dispose(&tables);
    }
    tarn_strings_dispose(&databases);
    if (rc == TARN_OK || rc == TARN_NOMEM)
        return rc;
    return spare_under(self, self->sweep->metadata.folder,
                       "another table of the warehouse cannot be read, and may keep files there", err);
}

static tarn_status look_for_other_catalog(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    search *self = context;
    const json_t *log = tarn_iceberg_member(&self->sweep->metadata, "metadata-log");
    if (tarn_version_number(entry->name) < 0) /* Only other catalogs start the name with a number. */
        return TARN_OK;
    for (size_t i = 0; i < json_array_size(log); i++) {
        const char *path = tarn_json_member_text(json_array_get(log, i), "metadata-file");
        if (path && ends(path, entry->name))
            return TARN_OK;
    }
    return spare_under(self, self->sweep->metadata.folder,
                       "another catalog has written metadata for the table, which may name it", err);
}

static tarn_status look_for_other_tables(search *self, tarn_error *err)
{
    static const char why[] = "the folder holds metadata of another table or catalog, which may name it";
    const tarn_iceberg_sweep *sweep = self->sweep;
    if (tarn_catalog_keeps_pointers(sweep->catalog)) {
        bool is_shared = false;
        tarn_status rc = tarn_folder_is_shared(sweep->storage, sweep->metadata.folder, &sweep->metadata.entry,
                                               &is_shared, err);
        if (rc == TARN_NOMEM || (rc == TARN_OK && !is_shared))
            return rc;
        return spare_under(self, sweep->metadata.folder, why, err);
    }
    char *folder = tarn_sprintf("%s/metadata", sweep->metadata.folder);
    tarn_status rc = folder ? tarn_storage_list(sweep->storage, folder, look_for_other_catalog, self, err)
                            : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}

static tarn_status weigh_doubts(search *self, tarn_error *err)
{
    bool has_orphans = false;
    for (size_t i = 0; !has_orphans && i < self->suspects.count; i++) {
        const tarn_litter *file = &self->suspects.items[i];
        has_orphans = !file->spared && tarn_suspects_holds(&self->suspects, file->name);
    }
    if (!has_orphans)
        return TARN_OK;
    tarn_status rc = look_for_other_tables(self, err);
    return rc == TARN_OK ? ask_neighbours(self, err) : rc;
}

/* Numbered versions then go oldest first, on which the catalog relies. */
static int shorter_first(const void *left, const void *right)
{
    const char *a = ((const tarn_litter *)left)->name, *b = ((const tarn_litter *)right)->name;
    size_t a_size = strlen(a), b_size = strlen(b);
    return a_size != b_size ? (a_size > b_size) - (a_size < b_size) : strcmp(a, b);
}

static tarn_status look_for_stamp(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    search *self = context;
    (void)err;
    self->is_fresh |=
        strcmp(entry->name, stamp_name) == 0 && entry->modified_ms > tarn_now_ms() - TARN_DAY_MS;
    return TARN_OK;
}

static tarn_status leave_stamp(const tarn_iceberg_sweep *sweep, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s", sweep->state_folder, stamp_name);
    tarn_status rc =
        uri ? tarn_storage_replace(sweep->storage, uri, tarn_bytes_of(""), err) : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_COMMIT_UNKNOWN ? TARN_OK : rc;
}

static tarn_status settle(search *self, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = self->sweep;
    tarn_status rc = tarn_sweep_reload(sweep, err);
    if (rc == TARN_OK)
        rc = clear_versions(self, err);
    if (rc == TARN_OK)
        rc = tarn_sweep_clear_named(sweep, (tarn_inquiry){.opens_manifests = true, .follows_links = true},
                                    &self->suspects, err);
    if (rc == TARN_OK && self->suspects.open_count > 0)
        rc = clear_noted(self, err);
    if (rc == TARN_OK)
        rc = weigh_doubts(self, err);
    qsort(self->suspects.items, self->suspects.count, sizeof *self->suspects.items, shorter_first);
    if (rc == TARN_OK)
        rc = tarn_sweep_remove(sweep, &self->suspects, err);
    return rc == TARN_OK && sweep->cleaning.pace != TARN_CLEAN_ALL && !sweep->cleaning.is_dry_run
               ? leave_stamp(sweep, err)
               : rc;
}

tarn_status tarn_sweep_orphans(tarn_iceberg_sweep *sweep, tarn_error *err)
{
    search self = {.sweep = sweep};
    tarn_status rc = sweep->cleaning.pace == TARN_CLEAN_ALL
                         ? TARN_OK
                         : tarn_storage_list(sweep->storage, sweep->state_folder, look_for_stamp, &self, err);
    if (rc != TARN_OK || self.is_fresh)
        return rc;
    rc = tarn_state_folder_orphan_limit(sweep->storage, sweep->state_folder, &sweep->cleaning, &self.limit_ms,
                                        err);
    if (rc == TARN_OK && !sweep->metadata.folder)
        rc = tarn_sweep_reload(sweep, err);
    if (rc != TARN_OK)
        return rc;
    const char *folder = sweep->metadata.folder, *within = NULL;
    const char *data_folder =
        tarn_iceberg_settings_of(tarn_iceberg_member(&sweep->metadata, "properties")).data_folder;
    if (data_folder &&
        (rc = tarn_path_within(sweep->storage, data_folder, folder, &within, err)) == TARN_OK && !within)
        spare_folder(&self, data_folder, "other tables may share a write.data.path, so it is not searched");
    if (rc == TARN_OK)
        rc = walk_table(&self, err);
    if (rc == TARN_OK && self.suspects.count > 0)
        rc = settle(&self, err);
    tarn_suspects_dispose(&self.suspects);
    return rc;
}
