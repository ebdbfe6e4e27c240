/* Delete files that share a partition and key columns are applied together, as one set of keys. A key deletes
 * the rows of data files that are strictly older than the newest delete file that has it. */
#include "iceberg/equality.h"

#include "base/runtime.h"
#include "iceberg/projection.h"
#include "iceberg/schema.h"
#include "model/defaults.h"
#include "table/tuple.h"

typedef struct group {
    tarn_iceberg_table *table;
    size_t first_file;
    const tarn_delete_file *first;
    const tarn_partitioning *partitioning;
    tarn_field columns;
    tarn_map keys;       /* To the place in the inventory of the newest delete file with the key. */
    tarn_bitset targets; /* The numbers of the data files that some member applies to. */
    tarn_buf key;
} group;

/* Adds to `to` the field `id` of `from`, with the structs around it. False if memory ran out. */
static bool copy_path(const tarn_field *from, int32_t id, tarn_field *to)
{
    for (size_t i = 0; from->type.kind == TARN_STRUCT && i < from->child_count; i++) {
        const tarn_field *child = &from->children[i];
        if (child->id != id && !tarn_field_find(child, id))
            continue;
        tarn_field *copy = tarn_field_find(to, child->id);
        if (!copy && !((copy = tarn_field_add(to, child->id, tarn_bytes_of(child->name), child->type)) &&
                       tarn_field_copy_defaults(child, copy)))
            return false;
        return copy_path(child, id, copy);
    }
    return true;
}

/* A key column may since have been dropped. Then the last schema to have it counts. */
static tarn_status add_column(group *self, int32_t id, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &self->table->metadata;
    const json_t *schemas = tarn_iceberg_member(metadata, "schemas");
    tarn_status rc = tarn_allocated(copy_path(&metadata->schema.root, id, &self->columns), err);
    for (size_t i = json_array_size(schemas);
         rc == TARN_OK && !tarn_field_find(&self->columns, id) && i-- > 0;) {
        tarn_schema old;
        rc = tarn_iceberg_schema_parse(json_array_get(schemas, i), &old, err);
        if (rc == TARN_OK)
            rc = tarn_allocated(copy_path(&old.root, id, &self->columns), err);
        tarn_schema_dispose(&old);
    }
    const tarn_field *found = tarn_field_find(&self->columns, id);
    if (rc == TARN_OK && (!found || tarn_type_is_nested(found->type)))
        return tarn_fail(err, TARN_CORRUPT, "%s deletes by field %d, which is no single value of the table",
                         self->first->stored.path, id);
    return rc;
}

static size_t id_count(const tarn_delete_file *file)
{
    return file->equality_ids.size / sizeof(int32_t);
}

static int32_t id_at(const tarn_delete_file *file, size_t index)
{
    int32_t id;
    memcpy(&id, file->equality_ids.data + index * sizeof id, sizeof id);
    return id;
}

static bool shares_partition(const group *self, const tarn_content_file *file)
{
    const tarn_content_file *first = &self->first->stored;
    return file->spec_id == first->spec_id &&
           tarn_tuple_compare(file->tuple, first->tuple, self->partitioning->spec.count) == 0;
}

static bool encode_key(group *self, const tarn_column *batch, size_t row)
{
    self->key.size = 0;
    for (size_t i = 0; i < id_count(self->first); i++) {
        tarn_value value = tarn_column_value(tarn_column_find(batch, id_at(self->first, i)), row);
        tarn_value_encode(&value, &self->key);
    }
    return !self->key.failed;
}

static tarn_status collect_keys(group *self, size_t place, tarn_error *err)
{
    const tarn_delete_file *deletes = self->table->inventory.deletes;
    tarn_projection rows;
    tarn_status rc = tarn_projection_init(&rows, self->table, self->table->base.storage,
                                          &deletes[place].stored, &self->columns, err);
    while (rc == TARN_OK && (rc = tarn_projection_read(&rows, err)) == TARN_OK && rows.batch.length > 0) {
        for (size_t row = 0, known; rc == TARN_OK && row < rows.batch.length; row++) {
            if (!encode_key(self, &rows.batch, row))
                rc = tarn_nomem(err);
            else if (!tarn_map_get(&self->keys, tarn_buf_bytes(&self->key), &known) ||
                     deletes[known].stored.sequence < deletes[place].stored.sequence)
                rc = tarn_allocated(tarn_map_put(&self->keys, tarn_buf_bytes(&self->key), place), err);
        }
    }
    tarn_projection_dispose(&rows);
    return rc;
}

static tarn_status mark_rows(group *self, tarn_data_file *file, tarn_error *err)
{
    const tarn_delete_file *deletes = self->table->inventory.deletes;
    uint64_t position = 0;
    tarn_projection rows;
    tarn_status rc = tarn_projection_init(&rows, self->table, self->table->base.storage, &file->stored,
                                          &self->columns, err);
    while (rc == TARN_OK && (rc = tarn_projection_read(&rows, err)) == TARN_OK && rows.batch.length > 0) {
        for (size_t row = 0, place; rc == TARN_OK && row < rows.batch.length; row++, position++) {
            if (!encode_key(self, &rows.batch, row))
                rc = tarn_nomem(err);
            else if (tarn_map_get(&self->keys, tarn_buf_bytes(&self->key), &place) &&
                     deletes[place].stored.sequence > file->stored.sequence)
                rc = tarn_allocated(tarn_bitset_add(&file->deleted, position), err);
        }
    }
    tarn_projection_dispose(&rows);
    return rc;
}

static bool note_targets(group *self, tarn_delete_file *file)
{
    const tarn_inventory *inventory = &self->table->inventory;
    bool everywhere = tarn_partition_spec_is_void(&self->partitioning->spec), ok = true;
    for (size_t i = self->first_file; ok && i < inventory->count; i++) {
        const tarn_data_file *data = inventory->files[i];
        if (data && data->stored.sequence < file->stored.sequence &&
            (everywhere || shares_partition(self, &data->stored)))
            ok = tarn_delete_file_add_target(file, data) && tarn_bitset_add(&self->targets, i);
    }
    return ok;
}

/* Applies the file at `first` and the later ones of its group, and adds their places to `done`. */
static tarn_status apply_group(group *self, size_t first, tarn_bitset *done, tarn_error *err)
{
    tarn_inventory *inventory = &self->table->inventory;
    const tarn_content_file *stored = &self->first->stored;
    tarn_status rc =
        tarn_iceberg_find_spec(&self->table->metadata, stored->spec_id, &self->partitioning, err);
    if (rc != TARN_OK)
        return rc;
    if (self->partitioning->unknown)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "cannot apply the equality deletes of %s with the partition transform %.80s",
                         stored->path, self->partitioning->unknown);
    if (id_count(self->first) == 0)
        return tarn_fail(err, TARN_CORRUPT, "the entry of %s has no equality_ids", stored->path);
    for (size_t i = 0; rc == TARN_OK && i < id_count(self->first); i++)
        rc = add_column(self, id_at(self->first, i), err);

    for (size_t i = first; rc == TARN_OK && i < inventory->delete_count; i++) {
        tarn_delete_file *file = &inventory->deletes[i];
        if (!tarn_bytes_equal(tarn_buf_bytes(&file->equality_ids),
                              tarn_buf_bytes(&self->first->equality_ids)) ||
            !shares_partition(self, &file->stored))
            continue;
        size_t known_targets = file->target_count;
        rc = tarn_allocated(tarn_bitset_add(done, i) && note_targets(self, file), err);
        if (rc == TARN_OK && file->target_count > known_targets)
            rc = collect_keys(self, i, err);
    }
    for (uint64_t number = 0; rc == TARN_OK && tarn_bitset_seek(&self->targets, &number); number++)
        rc = mark_rows(self, inventory->files[number], err);
    return rc;
}

tarn_status tarn_equality_deletes_apply(tarn_iceberg_table *table, size_t first_file, tarn_error *err)
{
    const tarn_inventory *inventory = &table->inventory;
    tarn_bitset done = {0};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < inventory->delete_count; i++) {
        if (inventory->deletes[i].stored.content != TARN_EQUALITY_DELETES || tarn_bitset_has(&done, i))
            continue;
        group self = {table, first_file, &inventory->deletes[i], .columns = TARN_EMPTY_SCHEMA.root};
        rc = apply_group(&self, i, &done, err);
        tarn_field_dispose(&self.columns);
        tarn_map_dispose(&self.keys);
        tarn_bitset_dispose(&self.targets);
        tarn_buf_dispose(&self.key);
    }
    tarn_bitset_dispose(&done);
    return rc;
}
