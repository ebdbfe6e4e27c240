/* Delete files name data files: position deletes in each row, and Puffin files in their footers. */
#include "base/runtime.h"
#include "iceberg/deletes.h"
#include "iceberg/paths.h"
#include "iceberg/relocate.h"
#include "parquet/writer.h"

enum {
    PUFFIN_TAIL_BYTES = 12, /* The footer's size, its flags and the magic. */
};

static tarn_status change_paths(const tarn_relocation *self, tarn_column *paths, tarn_error *err)
{
    tarn_column next;
    tarn_bytes previous = {0};
    tarn_buf path = {0};
    bool ok = tarn_column_init(&next, &tarn_delete_fields.children[TARN_DELETED_PATH]);
    for (size_t row = 0; ok && row < paths->length; row++) {
        tarn_value old = tarn_column_value(paths, row);
        if (!old.null && !tarn_bytes_equal(old.bytes, previous))
            tarn_relocation_path(self, previous = old.bytes, NULL, &path);
        ok = old.null ? tarn_column_add_nulls(&next, 1)
                      : !path.failed && tarn_column_add_bytes(&next, tarn_buf_bytes(&path));
    }
    if (ok)
        TARN_SWAP(tarn_column, *paths, next);
    tarn_column_dispose(&next);
    tarn_buf_dispose(&path);
    return tarn_allocated(ok, err);
}

tarn_status tarn_relocate_position_deletes(tarn_relocation *self, const char *from, const char *to,
                                           int64_t *size, tarn_error *err)
{
    tarn_parquet_reader *reader = NULL;
    tarn_parquet_writer *writer = NULL;
    tarn_parquet_summary summary = {0};
    tarn_column batch;
    if (!tarn_column_init(&batch, &tarn_delete_fields))
        return tarn_nomem(err);
    tarn_status rc = tarn_parquet_reader_new(self->storage, from, &reader, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_writer_new(self->storage, to, &tarn_delete_fields, &(tarn_parquet_options){0},
                                     &writer, err);
    while (rc == TARN_OK && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK && batch.length > 0) {
        tarn_slice all = tarn_slice_all(&batch);
        if ((rc = change_paths(self, &batch.children[TARN_DELETED_PATH], err)) == TARN_OK)
            rc = tarn_parquet_write(writer, &all, 1, err);
    }
    if (rc == TARN_OK)
        rc = tarn_parquet_finish(writer, &summary, err);
    *size = summary.size_bytes;
    tarn_parquet_writer_free(writer);
    tarn_parquet_reader_free(reader);
    tarn_column_dispose(&batch);
    return rc;
}

static bool change_references(const tarn_relocation *self, const json_t *footer)
{
    static const char key[] = "referenced-data-file";
    const json_t *blobs = json_object_get(footer, "blobs");
    tarn_buf path = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(blobs); i++) {
        json_t *properties = json_object_get(json_array_get(blobs, i), "properties");
        const char *old = tarn_json_member_text(properties, key);
        if (old && tarn_relocation_path(self, tarn_bytes_of(old), NULL, &path))
            ok = json_object_set_new(properties, key, json_string(tarn_buf_string(&path))) == 0;
        ok &= !path.failed;
    }
    tarn_buf_dispose(&path);
    return ok;
}

/* The footer comes last, so the vectors keep their offsets. */
static tarn_status change_footer(const tarn_relocation *self, tarn_buf *file, tarn_error *err)
{
    struct {
        uint32_t size, flags;
        char magic[4];
    } tail = {0};
    json_t *footer = NULL;
    if (file->size >= PUFFIN_TAIL_BYTES)
        memcpy(&tail, file->data + file->size - PUFFIN_TAIL_BYTES, PUFFIN_TAIL_BYTES);
    if (memcmp(tail.magic, "PFA1", sizeof tail.magic) != 0) /* Some writers leave out all but the vector. */
        return TARN_OK;
    if (tail.flags != 0 || tail.size > file->size - PUFFIN_TAIL_BYTES)
        return tarn_fail(err, TARN_UNSUPPORTED, "its Puffin footer is compressed or damaged");
    size_t start = file->size - PUFFIN_TAIL_BYTES - tail.size;
    tarn_status rc = tarn_json_load(tarn_bytes_over(file->data + start, tail.size), &footer, err);
    if (rc != TARN_OK)
        return rc;
    file->size = start;
    tarn_json_dump(change_references(self, footer) ? footer : NULL, file);
    tail.size = (uint32_t)(file->size - start);
    tarn_buf_append(file, &tail, PUFFIN_TAIL_BYTES);
    json_decref(footer);
    return tarn_buf_status(file, err);
}

tarn_status tarn_relocate_vectors(tarn_relocation *self, const char *from, const char *to, int64_t *size,
                                  tarn_error *err)
{
    tarn_buf file = {0};
    tarn_status rc = tarn_storage_get(self->storage, from, &file, err);
    if (rc == TARN_OK)
        rc = change_footer(self, &file, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_store(self->storage, to, tarn_buf_bytes(&file), err);
    *size = (int64_t)file.size;
    tarn_buf_dispose(&file);
    return rc;
}
