#include "iceberg/deletes.h"

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/paths.h"

enum {
    BATCH_BYTES = 8 << 20,
};

static tarn_field columns[] = {
    [TARN_DELETED_PATH] = {.id = TARN_DELETED_PATH_ID,
                           .name = "file_path",
                           .required = true,
                           .type = {.kind = TARN_STRING}},
    [TARN_DELETED_POSITION] = {.id = 2147483545,
                               .name = "pos",
                               .required = true,
                               .type = {.kind = TARN_LONG}},
};
const tarn_field tarn_delete_fields = {
    .type = {.kind = TARN_STRUCT}, .children = columns, .child_count = TARN_COUNT(columns)};

typedef struct reader {
    tarn_delete_file *file;
    const tarn_map *numbers;
    tarn_data_file *const *files;
} reader;

/* The data file that a row's path names, or NULL if the deletes do not apply to it. */
static tarn_status find_target(const reader *self, tarn_bytes path, tarn_data_file **out, tarn_error *err)
{
    tarn_delete_file *file = self->file;
    size_t number;
    *out = NULL;
    if (!tarn_map_get(self->numbers, tarn_iceberg_path_key(path), &number) ||
        self->files[number]->stored.sequence > file->stored.sequence || self->files[number]->has_vector)
        return TARN_OK;
    *out = self->files[number];
    if (file->target_count > 0 && file->targets[file->target_count - 1] == number)
        return TARN_OK;
    return tarn_allocated(tarn_delete_file_add_target(file, *out), err);
}

static tarn_status read_batch(const reader *self, const tarn_column *batch, tarn_error *err)
{
    tarn_data_file *target = NULL;
    tarn_bytes previous = {0};
    tarn_status rc = TARN_OK;
    for (size_t row = 0; rc == TARN_OK && row < batch->length; row++) {
        tarn_value path = tarn_column_value(&batch->children[TARN_DELETED_PATH], row);
        tarn_value position = tarn_column_value(&batch->children[TARN_DELETED_POSITION], row);
        if (path.null || position.null)
            return tarn_fail(err, TARN_CORRUPT, "%s has a delete without its file_path or its pos",
                             self->file->stored.path);
        if (!tarn_bytes_equal(path.bytes, previous))
            rc = find_target(self, previous = path.bytes, &target, err);
        if (rc == TARN_OK && target && position.integer >= 0 &&
            position.integer < target->stored.record_count)
            rc = tarn_allocated(tarn_bitset_add(&target->deleted, (uint64_t)position.integer), err);
    }
    return rc;
}

tarn_status tarn_deletes_read(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                              tarn_delete_file *file, const tarn_map *numbers, tarn_data_file *const *files,
                              tarn_error *err)
{
    const reader self = {file, numbers, files};
    tarn_parquet_reader *parquet = NULL;
    tarn_column batch;
    if (!tarn_column_init(&batch, &tarn_delete_fields))
        return tarn_nomem(err);
    tarn_status rc = tarn_iceberg_open_file(storage, metadata, &file->stored, &parquet, err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(parquet, &batch, err)) == TARN_OK && batch.length > 0)
        rc = read_batch(&self, &batch, err);
    tarn_parquet_reader_free(parquet);
    tarn_column_dispose(&batch);
    return rc;
}

static tarn_status flush(tarn_parquet_writer *writer, tarn_column *batch, tarn_error *err)
{
    tarn_slice all = tarn_slice_all(batch);
    tarn_status rc = all.count > 0 ? tarn_parquet_write(writer, &all, 1, err) : TARN_OK;
    tarn_column_truncate(batch, 0);
    return rc;
}

static tarn_status write_deletion(tarn_parquet_writer *writer, const tarn_deletion *deletion,
                                  tarn_column *batch, tarn_error *err)
{
    tarn_bytes path = tarn_bytes_of(deletion->file->stored.path);
    tarn_status rc = TARN_OK;
    for (uint64_t position = 0; rc == TARN_OK && tarn_bitset_seek(deletion->positions, &position);
         position++) {
        if (!tarn_column_add_bytes(&batch->children[TARN_DELETED_PATH], path) ||
            !tarn_column_add_fixed(&batch->children[TARN_DELETED_POSITION], &position, sizeof position))
            return tarn_nomem(err);
        batch->length++;
        if (batch->children[TARN_DELETED_PATH].values.size + path.size >= BATCH_BYTES)
            rc = flush(writer, batch, err);
    }
    return rc;
}

tarn_status tarn_deletes_write(const tarn_iceberg_table *table, const tarn_deletion *deletions, size_t count,
                               tarn_delete_file *out, tarn_error *err)
{
    const tarn_content_file *first = &deletions->file->stored;
    const tarn_content_file model = {TARN_POSITION_DELETES, .spec_id = first->spec_id, .tuple = first->tuple};
    const tarn_partitioning *partitioning = NULL;
    tarn_parquet_writer *writer = NULL;
    tarn_column batch = {0};

    tarn_status rc = tarn_iceberg_find_spec(&table->metadata, model.spec_id, &partitioning, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_content_file_copy(&model, partitioning->spec.count, &out->stored) &&
                                tarn_column_init(&batch, &tarn_delete_fields),
                            err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_begin_file(table, &out->stored, &tarn_delete_fields, &writer, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_delete_file_add_target(out, deletions[i].file)
                 ? write_deletion(writer, &deletions[i], &batch, err)
                 : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = flush(writer, &batch, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_finish_file(table, writer, &out->stored, err);
    tarn_parquet_writer_free(writer);
    tarn_column_dispose(&batch);
    return rc;
}
