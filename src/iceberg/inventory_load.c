/* Completes an inventory from the current snapshot's manifests (spec, "Scan Planning"). */
#include "base/runtime.h"
#include "iceberg/deletes.h"
#include "iceberg/inventory.h"
#include "iceberg/paths.h"
#include "iceberg/puffin.h"

typedef struct loader {
    tarn_inventory *inventory;
    const tarn_iceberg_metadata *metadata;
    tarn_map data_files;   /* From tarn_iceberg_path_key to the place in the inventory. */
    tarn_map delete_files; /* Likewise from tarn_content_file_key. */
    tarn_buf key;
    size_t known_files; /* Those with lower numbers were there before. */
} loader;

static tarn_bytes key_of(const tarn_content_file *file)
{
    return tarn_iceberg_path_key(tarn_bytes_of(file->path));
}

static bool index_known_files(loader *self)
{
    const tarn_inventory *inventory = self->inventory;
    bool ok = true;
    for (size_t i = 0; ok && i < inventory->count; i++)
        if (inventory->files[i] && !inventory->files[i]->staged)
            ok = tarn_map_put(&self->data_files, key_of(&inventory->files[i]->stored), i);
    for (size_t i = 0; ok && i < inventory->delete_count; i++)
        ok = tarn_content_file_key(&inventory->deletes[i].stored, &self->key) &&
             tarn_map_put(&self->delete_files, tarn_buf_bytes(&self->key), i);
    return ok;
}

static tarn_status add_data_file(loader *self, const tarn_content_file *file, tarn_error *err)
{
    const tarn_partitioning *partitioning = NULL;
    tarn_data_file *added = NULL;
    size_t number;
    if (tarn_map_get(&self->data_files, key_of(file), &number))
        return number < self->known_files
                   ? TARN_OK
                   : tarn_fail(err, TARN_CORRUPT, "the table lists %s twice", file->path);
    tarn_status rc = tarn_iceberg_find_spec(self->metadata, file->spec_id, &partitioning, err);
    if (rc == TARN_OK)
        rc = tarn_inventory_add(self->inventory, file, partitioning->spec.count, &added, err);
    return rc == TARN_OK ? tarn_allocated(tarn_map_put(&self->data_files, key_of(file), added->number), err)
                         : rc;
}

static tarn_status add_delete_file(loader *self, const tarn_manifest_entry *entry, tarn_error *err)
{
    const tarn_content_file *file = entry->file;
    const tarn_partitioning *partitioning = NULL;
    tarn_inventory *inventory = self->inventory;
    if (!tarn_content_file_key(file, &self->key))
        return tarn_nomem(err);
    if (tarn_map_get(&self->delete_files, tarn_buf_bytes(&self->key), &(size_t){0}))
        return TARN_OK;
    tarn_status rc = tarn_iceberg_find_spec(self->metadata, file->spec_id, &partitioning, err);
    if (rc != TARN_OK)
        return rc;
    if (!TARN_RESERVE(inventory->deletes, inventory->delete_capacity, inventory->delete_count + 1) ||
        !tarn_map_put(&self->delete_files, tarn_buf_bytes(&self->key), inventory->delete_count))
        return tarn_nomem(err);
    tarn_delete_file *added = &inventory->deletes[inventory->delete_count++];
    *added = (tarn_delete_file){0};
    return tarn_allocated(
        tarn_content_file_copy(file, partitioning->spec.count, &added->stored) &&
            (entry->equality_ids.size == 0 || tarn_buf_add(&added->equality_ids, entry->equality_ids)) &&
            (!tarn_content_file_is_vector(file) ||
             tarn_buf_add(&added->referenced_file, entry->referenced_file)),
        err);
}

static tarn_status add_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    return entry->file->content == TARN_DATA ? add_data_file(context, entry->file, err)
                                             : add_delete_file(context, entry, err);
}

static tarn_status read_manifests(loader *self, tarn_storage *storage, tarn_error *err)
{
    tarn_manifest_list list = {0};
    tarn_buf contents = {0};
    tarn_status rc = tarn_manifest_list_load(storage, self->metadata, &list, err);
    for (size_t i = list.count; rc == TARN_OK && i-- > 0;) {
        tarn_buf_clear(&contents);
        rc = tarn_iceberg_fetch(storage, self->metadata, list.items[i].path, &contents, err);
        if (rc == TARN_OK)
            rc = tarn_manifest_read(self->metadata, &list.items[i], tarn_buf_bytes(&contents),
                                    (tarn_manifest_visitor){add_entry, self, false}, err);
    }
    tarn_buf_dispose(&contents);
    tarn_manifest_list_dispose(&list);
    return rc;
}

/* Vectors come first, since they take the place of their data files' position deletes. */
static tarn_status read_deletes(loader *self, tarn_storage *storage, size_t first, tarn_error *err)
{
    const tarn_inventory *inventory = self->inventory;
    tarn_delete_file *deletes = inventory->deletes;
    tarn_status rc = TARN_OK;
    for (size_t i = first; rc == TARN_OK && i < inventory->delete_count; i++)
        if (tarn_content_file_is_vector(&deletes[i].stored))
            rc = tarn_puffin_read(storage, self->metadata, &deletes[i], &self->data_files, inventory->files,
                                  err);
    for (size_t i = first; rc == TARN_OK && i < inventory->delete_count; i++)
        if (deletes[i].stored.content == TARN_POSITION_DELETES &&
            !tarn_content_file_is_vector(&deletes[i].stored))
            rc = tarn_deletes_read(storage, self->metadata, &deletes[i], &self->data_files, inventory->files,
                                   err);
    return rc;
}

/* The files that the handle wrote are newer than any that it does not know, so no delete that is read here
 * applies to them, and their rewrites need no thought. */
tarn_status tarn_inventory_load(tarn_inventory *inventory, tarn_storage *storage,
                                const tarn_iceberg_metadata *metadata, tarn_error *err)
{
    if (inventory->complete)
        return TARN_OK;
    loader self = {inventory, metadata, .known_files = inventory->count};
    size_t known_deletes = inventory->delete_count;
    tarn_status rc = index_known_files(&self) ? read_manifests(&self, storage, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = read_deletes(&self, storage, known_deletes, err);
    inventory->complete = rc == TARN_OK;
    tarn_map_dispose(&self.data_files);
    tarn_map_dispose(&self.delete_files);
    tarn_buf_dispose(&self.key);
    return rc;
}
