#include "iceberg/puffin.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "iceberg/paths.h"
#include "iceberg/vector.h"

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
