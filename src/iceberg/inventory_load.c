/* Adds the files that a search found to an inventory, which earlier searches may have filled in part.
 *
 * Each data file in an inventory has had all its deletes read, so a delete file is only ever applied to the
 * data files that are new. The files that the handle wrote are newer than any delete that it does not know,
 * so their rewrites need no thought. */
#include "base/runtime.h"
#include "iceberg/deletes.h"
#include "iceberg/paths.h"
#include "iceberg/puffin.h"
#include "iceberg/search.h"

typedef struct loader {
    tarn_inventory *inventory;
    const tarn_iceberg_metadata *metadata;
    tarn_map known_files, new_files; /* From tarn_iceberg_path_key to the place in the inventory. */
    tarn_map delete_files;           /* Likewise from tarn_content_file_key. */
    tarn_buf key;
    tarn_bitset unread; /* The places of the delete files that may apply to the new files. */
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
            ok = tarn_map_put(&self->known_files, key_of(&inventory->files[i]->stored), i);
    for (size_t i = 0; ok && i < inventory->delete_count; i++)
        ok = tarn_content_file_key(&inventory->deletes[i].stored, &self->key) &&
             tarn_map_put(&self->delete_files, tarn_buf_bytes(&self->key), i);
    return ok;
}

static tarn_status add_data_file(loader *self, const tarn_content_file *file, size_t *number, tarn_error *err)
{
    const tarn_partitioning *partitioning = NULL;
    tarn_data_file *added = NULL;
    if (tarn_map_get(&self->known_files, key_of(file), number))
        return TARN_OK;
    if (tarn_map_get(&self->new_files, key_of(file), number))
        return tarn_fail(err, TARN_CORRUPT, "the table lists %s twice", file->path);
    tarn_status rc = tarn_iceberg_find_spec(self->metadata, file->spec_id, &partitioning, err);
    if (rc == TARN_OK)
        rc = tarn_inventory_add(self->inventory, file, partitioning->spec.count, &added, err);
    if (rc != TARN_OK)
        return rc;
    *number = added->number;
    return tarn_allocated(tarn_map_put(&self->new_files, key_of(file), added->number), err);
}

static bool add_delete_file(loader *self, tarn_delete_file *file, bool is_filtered)
{
    tarn_inventory *inventory = self->inventory;
    size_t place = inventory->delete_count;
    if (!tarn_content_file_key(&file->stored, &self->key))
        return false;
    bool has_other_targets = is_filtered && file->referenced_file.size == 0;
    if (!tarn_map_get(&self->delete_files, tarn_buf_bytes(&self->key), &place)) {
        if (!TARN_RESERVE(inventory->deletes, inventory->delete_capacity, place + 1) ||
            !tarn_map_put(&self->delete_files, tarn_buf_bytes(&self->key), place))
            return false;
        inventory->deletes[inventory->delete_count++] = *file;
        *file = (tarn_delete_file){0};
    } else if (!inventory->deletes[place].has_other_targets) {
        return true;
    }
    inventory->deletes[place].has_other_targets = has_other_targets;
    return tarn_bitset_add(&self->unread, place);
}

/* Vectors come first, since they take the place of their data files' position deletes. */
static tarn_status read_deletes(loader *self, tarn_storage *storage, tarn_error *err)
{
    const tarn_inventory *inventory = self->inventory;
    tarn_delete_file *deletes = inventory->deletes;
    tarn_preload preload = {0};
    for (uint64_t i = 0; tarn_bitset_seek(&self->unread, &i); i++)
        if (deletes[i].stored.content == TARN_POSITION_DELETES &&
            !tarn_content_file_is_vector(&deletes[i].stored))
            tarn_iceberg_expect(&preload, self->metadata, deletes[i].stored.path,
                                deletes[i].stored.size_bytes);
    storage = tarn_preload_over(&preload, storage);
    tarn_status rc = TARN_OK;
    for (uint64_t i = 0; rc == TARN_OK && tarn_bitset_seek(&self->unread, &i); i++)
        if (tarn_content_file_is_vector(&deletes[i].stored))
            rc = tarn_puffin_read(storage, self->metadata, &deletes[i], &self->new_files, inventory->files,
                                  err);
    for (uint64_t i = 0; rc == TARN_OK && tarn_bitset_seek(&self->unread, &i); i++)
        if (deletes[i].stored.content == TARN_POSITION_DELETES &&
            !tarn_content_file_is_vector(&deletes[i].stored))
            rc = tarn_deletes_read(storage, self->metadata, &deletes[i], &self->new_files, inventory->files,
                                   err);
    tarn_preload_dispose(&preload);
    return rc;
}

tarn_status tarn_inventory_take(tarn_inventory *inventory, tarn_storage *storage,
                                const tarn_iceberg_metadata *metadata, tarn_found_files *found,
                                tarn_bitset *numbers, tarn_error *err)
{
    loader self = {inventory, .metadata = metadata};
    tarn_status rc = tarn_allocated(index_known_files(&self), err);
    for (size_t i = 0, number = 0; rc == TARN_OK && i < found->data_count; i++) {
        if ((rc = add_data_file(&self, &found->data[i], &number, err)) == TARN_OK && numbers)
            rc = tarn_allocated(tarn_bitset_add(numbers, number), err);
        tarn_content_file_dispose(&found->data[i]);
    }
    for (size_t i = 0; rc == TARN_OK && i < found->delete_count; i++)
        rc = tarn_allocated(add_delete_file(&self, &found->deletes[i], found->is_filtered), err);
    if (rc == TARN_OK && self.new_files.count > 0)
        rc = read_deletes(&self, storage, err);
    inventory->complete |= rc == TARN_OK && !found->is_filtered;
    tarn_map_dispose(&self.known_files);
    tarn_map_dispose(&self.new_files);
    tarn_map_dispose(&self.delete_files);
    tarn_buf_dispose(&self.key);
    tarn_bitset_dispose(&self.unread);
    return rc;
}

tarn_status tarn_inventory_load(tarn_inventory *inventory, tarn_storage *storage,
                                const tarn_iceberg_metadata *metadata, tarn_error *err)
{
    if (inventory->complete)
        return TARN_OK;
    tarn_found_files found = {0};
    tarn_status rc = tarn_iceberg_search(storage, metadata, NULL, &found, &(tarn_scan_report){0}, err);
    if (rc == TARN_OK)
        rc = tarn_inventory_take(inventory, storage, metadata, &found, NULL, err);
    tarn_found_files_dispose(&found);
    return rc;
}
