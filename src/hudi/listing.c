/* A partition is a folder, at any depth, that has a .hoodie_partition_metadata. */
#include "hudi/listing.h"

#include "base/runtime.h"
#include "hudi/file_name.h"

enum {
    MAX_FOLDER_DEPTH = 32
};

typedef struct folder {
    tarn_hudi_view *view;
    const char *path; /* Within the table. */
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

static tarn_status add_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    folder *self = context;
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

static tarn_status list_folder(tarn_storage *storage, const char *location, const char *path, int depth,
                               tarn_hudi_view *view, tarn_error *err)
{
    if (depth > MAX_FOLDER_DEPTH)
        return tarn_fail(err, TARN_UNSUPPORTED, "the folders in %s nest more than %d deep", location,
                         MAX_FOLDER_DEPTH);
    folder self = {view, path, .children = {0}};
    size_t earlier_files = view->file_count;
    char *uri = tarn_sprintf("%s%s%s", location, path[0] ? "/" : "", path);
    tarn_status rc = uri ? tarn_storage_list(storage, uri, add_entry, &self, err) : tarn_nomem(err);
    bool is_ours = depth == 0 || !self.is_table;
    if (!is_ours || !self.is_partition)
        view->file_count = earlier_files;
    else if (rc == TARN_OK && self.foreign)
        rc = tarn_fail(err, TARN_UNSUPPORTED, "base files other than Parquet are not supported (%s)",
                       self.foreign);
    else if (rc == TARN_OK)
        rc = tarn_allocated(tarn_strings_add(&view->partitions, tarn_bytes_of(path)), err);
    for (size_t i = 0; rc == TARN_OK && is_ours && i < self.children.count; i++) {
        const char *child = join(&view->arena, path, self.children.items[i]);
        rc = child ? list_folder(storage, location, child, depth + 1, view, err) : tarn_nomem(err);
    }
    tarn_strings_dispose(&self.children);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hudi_list_files(tarn_storage *storage, const char *location, tarn_hudi_view *view,
                                 tarn_error *err)
{
    return list_folder(storage, location, "", 0, view, err);
}
