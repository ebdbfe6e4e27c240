#include "hudi/base_file.h"

#include "base/runtime.h"
#include "storage/memory.h"
#include "storage/part.h"

static tarn_status choose_columns(tarn_hudi_base_file *file, const tarn_field *wanted, tarn_error *err)
{
    tarn_parquet_match_names(file->reader, wanted);
    return tarn_allocated(tarn_column_init(&file->batch, wanted), err);
}

tarn_status tarn_hudi_base_file_open(tarn_hudi_base_file *out, tarn_storage *storage, const char *location,
                                     const char *path, const tarn_field *wanted, tarn_error *err)
{
    return tarn_hudi_base_file_within(out, storage, location, path, 0, 0, wanted, err);
}

tarn_status tarn_hudi_base_file_within(tarn_hudi_base_file *out, tarn_storage *storage, const char *location,
                                       const char *path, uint64_t offset, uint64_t size,
                                       const tarn_field *wanted, tarn_error *err)
{
    *out = (tarn_hudi_base_file){0};
    tarn_reader *file = NULL;
    char *uri = tarn_sprintf("%s/%s", location, path);
    tarn_status rc = uri ? tarn_storage_open(storage, uri, &file, err) : tarn_nomem(err);
    if (rc == TARN_OK && size > 0)
        rc = tarn_allocated((file = tarn_part_reader_new(file, offset, size)) != NULL, err);
    if (rc == TARN_OK)
        rc = tarn_parquet_reader_over(file, uri, &out->reader, err);
    tarn_free(uri);
    return rc == TARN_OK ? choose_columns(out, wanted, err) : rc;
}

tarn_status tarn_hudi_base_file_over(tarn_hudi_base_file *out, tarn_bytes bytes, const tarn_field *wanted,
                                     tarn_error *err)
{
    *out = (tarn_hudi_base_file){0};
    tarn_reader *file = tarn_memory_reader_new(bytes);
    tarn_status rc =
        file ? tarn_parquet_reader_over(file, "its Parquet", &out->reader, err) : tarn_nomem(err);
    return rc == TARN_OK ? choose_columns(out, wanted, err) : rc;
}

tarn_status tarn_hudi_base_file_read(tarn_hudi_base_file *file, tarn_error *err)
{
    return tarn_parquet_read(file->reader, &file->batch, err);
}

void tarn_hudi_base_file_dispose(tarn_hudi_base_file *file)
{
    tarn_parquet_reader_free(file->reader);
    tarn_column_dispose(&file->batch);
    *file = (tarn_hudi_base_file){0};
}
