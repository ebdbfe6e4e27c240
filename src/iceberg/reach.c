#include "iceberg/reach.h"

#include "base/runtime.h"
#include "iceberg/manifest.h"
#include "iceberg/paths.h"

typedef struct walk {
    tarn_reach *reach;
    tarn_storage *storage;
    tarn_iceberg_metadata then; /* A shallow copy, with the snapshot as its current one. */
} walk;

static bool is_done(const walk *self, const char *path)
{
    return path && tarn_map_get(&self->reach->done, tarn_bytes_of(path), &(size_t){0});
}

static tarn_status finish(const walk *self, const char *path, int64_t size_bytes, tarn_error *err)
{
    tarn_reach *reach = self->reach;
    tarn_status rc = reach->on_metadata ? reach->on_metadata(reach->context, path, size_bytes, err) : TARN_OK;
    return rc == TARN_OK ? tarn_allocated(tarn_map_put(&reach->done, tarn_bytes_of(path), 0), err) : rc;
}

/* Whether the failure to read `path` is one to pass over. A damaged file gives the same status. */
static bool is_excused(const walk *self, const char *path, tarn_status rc)
{
    if (rc != TARN_CORRUPT || !path || !self->reach->allows_missing)
        return false;
    tarn_reader *reader = NULL;
    char *uri = tarn_iceberg_locate(&self->then, path);
    bool is_gone = uri && tarn_storage_open(self->storage, uri, &reader, &(tarn_error){0}) == TARN_NOT_FOUND;
    tarn_reader_close(reader);
    tarn_free(uri);
    return is_gone;
}

static tarn_status visit_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    const tarn_reach *reach = context;
    return reach->on_content(reach->context, entry->file->path, entry->file->size_bytes, err);
}

static tarn_status visit_manifest(const walk *self, const tarn_manifest_file *manifest, tarn_error *err)
{
    tarn_reach *reach = self->reach;
    tarn_buf contents = {0};
    tarn_status rc = TARN_OK;
    if (reach->on_content && (!reach->opens || reach->opens(reach->context, manifest->path)) &&
        (rc = tarn_iceberg_fetch(self->storage, &self->then, manifest->path, &contents, err)) == TARN_OK)
        rc = tarn_manifest_read(&self->then, manifest, tarn_buf_bytes(&contents),
                                (tarn_manifest_visitor){visit_entry, reach, false}, err);
    tarn_buf_dispose(&contents);
    if (rc == TARN_OK)
        return finish(self, manifest->path, manifest->length, err);
    return is_excused(self, manifest->path, rc) ? TARN_OK : rc;
}

tarn_status tarn_reach_snapshot(tarn_reach *reach, tarn_storage *storage,
                                const tarn_iceberg_metadata *metadata, const json_t *snapshot,
                                tarn_error *err)
{
    walk self = {reach, storage, *metadata};
    tarn_manifest_list manifests = {0};
    const char *list = tarn_json_member_text(snapshot, "manifest-list");
    if (is_done(&self, list))
        return TARN_OK;
    self.then.snapshot = snapshot;
    tarn_status rc = tarn_manifest_list_load(storage, &self.then, &manifests, err);
    bool is_gone = is_excused(&self, list, rc);
    for (size_t i = 0; rc == TARN_OK && i < manifests.count; i++)
        if (!is_done(&self, manifests.items[i].path))
            rc = visit_manifest(&self, &manifests.items[i], err);
    if (rc == TARN_OK && list)
        rc = finish(&self, list, 0, err);
    tarn_manifest_list_dispose(&manifests);
    return is_gone ? TARN_OK : rc;
}

void tarn_reach_dispose(tarn_reach *reach)
{
    tarn_map_dispose(&reach->done);
}
