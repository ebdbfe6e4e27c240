#include "iceberg/puffin.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/metrics.h"
#include "iceberg/paths.h"
#include "iceberg/vector.h"

enum {
    ROW_POSITION_ID = 2147483645 /* Of the hidden column `_pos`. */
};

static const char magic[] = "PFA1";

static tarn_status fetch_blob(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                              const tarn_content_file *vector, tarn_buf *out, tarn_error *err)
{
    tarn_reader *reader = NULL;
    char *uri = tarn_iceberg_locate(metadata, vector->path);
    tarn_status rc = uri ? tarn_storage_open(storage, uri, &reader, err) : tarn_nomem(err);
    tarn_free(uri);
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_CORRUPT, "%s", err->message) : rc;
    tarn_range range = {(uint64_t)vector->content_offset, (size_t)vector->content_size, NULL};
    if (range.offset > reader->size || range.size > reader->size - range.offset)
        rc = tarn_fail(err, TARN_CORRUPT, "it lies past the end of the file");
    else if (!(range.into = tarn_buf_extend(out, range.size)))
        rc = tarn_nomem(err);
    else
        rc = tarn_reader_read(reader, &range, 1, err);
    tarn_reader_close(reader);
    return rc;
}

tarn_status tarn_puffin_read(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                             tarn_delete_file *vector, const tarn_map *numbers, tarn_data_file *const *files,
                             tarn_error *err)
{
    const tarn_content_file *stored = &vector->stored;
    size_t number;
    if (!tarn_map_get(numbers, tarn_iceberg_path_key(tarn_buf_bytes(&vector->referenced_file)), &number) ||
        files[number]->stored.sequence > stored->sequence)
        return TARN_OK;
    tarn_data_file *target = files[number];
    if (target->has_vector)
        return tarn_fail(err, TARN_CORRUPT, "%s has two deletion vectors", target->stored.path);
    target->has_vector = true;

    tarn_buf blob = {0};
    int64_t cardinality = 0;
    tarn_status rc = tarn_delete_file_add_target(vector, target)
                         ? fetch_blob(storage, metadata, stored, &blob, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_vector_decode(tarn_buf_bytes(&blob), (uint64_t)target->stored.record_count,
                                &target->deleted, &cardinality, err);
    if (rc == TARN_OK && cardinality != stored->record_count)
        rc = tarn_fail(err, TARN_CORRUPT, "it deletes %" PRId64 " rows, but its manifest says %" PRId64,
                       cardinality, stored->record_count);
    tarn_buf_dispose(&blob);
    return rc == TARN_CORRUPT ? tarn_wrap(err, "read the deletion vector at byte %" PRId64 " of %s",
                                          stored->content_offset, stored->path)
                              : rc;
}

/* Appends the blob to `file`, and describes it in `out`. */
static tarn_status add_vector(const tarn_iceberg_table *table, const tarn_deletion *deletion, char *path,
                              tarn_buf *file, tarn_delete_file *out, tarn_error *err)
{
    const tarn_content_file *data = &deletion->file->stored;
    const tarn_partitioning *partitioning = NULL;
    size_t offset = file->size;
    tarn_vector_encode(deletion->positions, file);
    const tarn_content_file model = {TARN_POSITION_DELETES,
                                     path,
                                     "PUFFIN",
                                     data->spec_id,
                                     data->tuple,
                                     .record_count = (int64_t)tarn_bitset_count(deletion->positions),
                                     .content_offset = (int64_t)offset,
                                     .content_size = (int64_t)(file->size - offset)};
    tarn_status rc = tarn_iceberg_find_spec(&table->metadata, data->spec_id, &partitioning, err);
    if (rc != TARN_OK)
        return rc;
    if (!tarn_content_file_copy(&model, partitioning->spec.count, &out->stored) ||
        !tarn_delete_file_add_target(out, deletion->file))
        return tarn_nomem(err);
    tarn_metrics_encode_vector(data->path, &out->stored.details);
    return tarn_buf_status(&out->stored.details, err);
}

/* The snapshot and the sequence number are not known yet, which -1 says. */
static json_t *describe_blob(const tarn_content_file *vector, const char *data_path)
{
    return json_pack("{ss s[i] si si sI sI s{ss so}}", "type", "deletion-vector-v1", "fields",
                     ROW_POSITION_ID, "snapshot-id", -1, "sequence-number", -1, "offset",
                     (json_int_t)vector->content_offset, "length", (json_int_t)vector->content_size,
                     "properties", "referenced-data-file", data_path, "cardinality",
                     json_sprintf("%" PRId64, vector->record_count));
}

static void put_footer(const tarn_deletion *deletions, const tarn_delete_file *vectors, size_t count,
                       tarn_buf *file)
{
    json_t *footer = json_pack("{s[] s{ss}}", "blobs", "properties", "created-by", "tarn " TARN_VERSION);
    for (size_t i = 0; i < count; i++)
        file->failed |= !tarn_json_push(json_object_get(footer, "blobs"),
                                        describe_blob(&vectors[i].stored, deletions[i].file->stored.path));
    tarn_buf_text(file, magic);
    size_t start = file->size;
    tarn_json_dump(footer, file);
    const uint32_t size_and_flags[] = {(uint32_t)(file->size - start), 0};
    tarn_buf_append(file, size_and_flags, sizeof size_and_flags);
    tarn_buf_text(file, magic);
    json_decref(footer);
}

tarn_status tarn_puffin_write(const tarn_iceberg_table *table, const tarn_deletion *deletions, size_t count,
                              tarn_delete_file *out, tarn_error *err)
{
    tarn_buf file = {0};
    char *path = tarn_iceberg_new_path(table, &(tarn_partition_spec){0}, NULL, "-deletes.puffin");
    tarn_status rc = tarn_allocated(path && tarn_buf_text(&file, magic), err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = add_vector(table, &deletions[i], path, &file, &out[i], err);
    if (rc == TARN_OK) {
        put_footer(deletions, out, count, &file);
        rc = file.failed ? tarn_nomem(err)
                         : tarn_iceberg_store(table->base.storage, path, tarn_buf_bytes(&file), err);
    }
    for (size_t i = 0; i < count; i++)
        out[i].stored.size_bytes = (int64_t)file.size;
    tarn_buf_dispose(&file);
    tarn_free(path);
    return rc;
}
