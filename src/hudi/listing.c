/* A partition is a folder, at any depth, that has a .hoodie_partition_metadata. */
#include "hudi/listing.h"

#include "base/runtime.h"
#include "hudi/file_name.h"
#include "storage/entries.h"
#include "table/folder_rules.h"

typedef struct folder {
    tarn_storage *storage;
    tarn_hudi_view *view;
    const char *path; /* Within the table. */
    int depth;
    tarn_strings children;
    bool is_partition, is_table;
    const char *foreign; /* A base file that is not Parquet. */
} folder;

static char *join(tarn_arena *arena, const char *parent, const char *name)
{
    char *path = tarn_arena_alloc(arena, strlen(parent) + strlen(name) + 2, 1);
    if (path)
        stpcpy(stpcpy(stpcpy(path, parent), parent[0] ? "/" : ""), name);
    return path;
}

static tarn_status add_file(folder *self, const tarn_storage_entry *entry, const tarn_hudi_file_name *name,
                            tarn_error *err)
{
    tarn_hudi_view *view = self->view;
    const char *path = join(&view->arena, self->path, entry->name),
               *file_id = tarn_arena_copy(&view->arena, name->file_id);
    if (!path || !file_id || !TARN_RESERVE(view->files, view->file_capacity, view->file_count + 1))
        return tarn_nomem(err);
    if (name->is_log || tarn_bytes_is(name->extension, "parquet"))
        view->files[view->file_count++] = (tarn_hudi_file){
            .path = path,
            .name = path + strlen(path) - strlen(entry->name),
            .partition = self->path,
            .file_id = file_id,
            .size = entry->size,
            .is_log = name->is_log,
            .log_version = name->log_version,
            .time = name->time,
        };
    else if (tarn_bytes_is(name->extension, "orc") || tarn_bytes_is(name->extension, "hfile") ||
             tarn_bytes_is(name->extension, "lance"))
        self->foreign = path;
    return TARN_OK;
}

static tarn_status add_entry(folder *self, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_bytes text = tarn_bytes_of(entry->name);
    tarn_hudi_file_name name;
    if (tarn_bytes_is(text, ".hoodie"))
        self->is_table = true;
    else if (entry->is_folder)
        return tarn_allocated(tarn_strings_add(&self->children, text), err);
    else if (tarn_bytes_starts(text, tarn_bytes_of(".hoodie_partition_metadata")))
        self->is_partition = true;
    else if (tarn_hudi_file_name_parse(entry->name, &name))
        return add_file(self, entry, &name, err);
    return TARN_OK;
}

static tarn_status take_child(void *context, const char *name, const char *uri, const tarn_entries *entries,
                              tarn_error *err);

static tarn_status take_folder(folder self, const char *uri, const tarn_entries *entries, tarn_error *err)
{
    tarn_hudi_view *view = self.view;
    size_t earlier_files = view->file_count;
    tarn_status rc = TARN_OK;
    if (self.depth > TARN_MAX_FOLDER_DEPTH)
        return tarn_fail(err, TARN_UNSUPPORTED, "the folders nest more than %d deep in %s",
                         TARN_MAX_FOLDER_DEPTH, uri);
    for (size_t i = 0; rc == TARN_OK && i < entries->count; i++)
        rc = add_entry(&self, &entries->items[i], err);
    bool is_ours = self.depth == 0 || !self.is_table;
    if (!is_ours || !self.is_partition)
        view->file_count = earlier_files;
    else if (rc == TARN_OK && self.foreign)
        rc = tarn_fail(err, TARN_UNSUPPORTED, "base files other than Parquet are not supported (%s)",
                       self.foreign);
    else if (rc == TARN_OK)
        rc = tarn_allocated(tarn_strings_add(&view->partitions, tarn_bytes_of(self.path)), err);
    if (rc == TARN_OK && is_ours)
        rc = tarn_visit_folders(self.storage, uri, &self.children, take_child, &self, err);
    tarn_strings_dispose(&self.children);
    return rc;
}

static tarn_status take_child(void *context, const char *name, const char *uri, const tarn_entries *entries,
                              tarn_error *err)
{
    const folder *parent = context;
    const folder self = {parent->storage, parent->view, join(&parent->view->arena, parent->path, name),
                         .depth = parent->depth + 1};
    return self.path ? take_folder(self, uri, entries, err) : tarn_nomem(err);
}

tarn_status tarn_hudi_list_files(tarn_storage *storage, const char *location, tarn_hudi_view *view,
                                 tarn_error *err)
{
    tarn_entries entries = {0};
    tarn_status rc = tarn_entries_list(&entries, storage, location, err);
    if (rc == TARN_OK)
        rc = take_folder((folder){storage, view, .path = ""}, location, &entries, err);
    tarn_entries_dispose(&entries);
    return rc;
}
