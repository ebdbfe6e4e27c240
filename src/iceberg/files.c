#include "iceberg/files.h"

#include <strings.h>

#include "base/runtime.h"
#include "iceberg/metrics.h"
#include "iceberg/paths.h"

static const char parquet[] = "PARQUET";

bool tarn_iceberg_is_parquet(const tarn_content_file *file)
{
    return strcasecmp(file->format, parquet) == 0;
}

size_t tarn_iceberg_tuple_size(const tarn_iceberg_table *table, const tarn_content_file *file)
{
    const tarn_partitioning *partitioning = NULL;
    return tarn_iceberg_find_spec(&table->metadata, file->spec_id, &partitioning, &(tarn_error){0}) == TARN_OK
               ? partitioning->spec.count
               : 0;
}

tarn_status tarn_iceberg_open_file(tarn_storage *storage, const tarn_iceberg_metadata *metadata,
                                   const tarn_content_file *file, tarn_parquet_reader **out, tarn_error *err)
{
    if (!tarn_iceberg_is_parquet(file))
        return tarn_fail(err, TARN_UNSUPPORTED, "%s is in the format %s, and only Parquet is supported",
                         file->path, file->format);
    char *uri = tarn_iceberg_locate(metadata, file->path);
    tarn_status rc = uri ? tarn_parquet_reader_new(storage, uri, out, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_NOT_FOUND ? tarn_fail(err, TARN_CORRUPT, "%s", err->message) : rc;
}

char *tarn_iceberg_new_path(const tarn_iceberg_table *table, const tarn_partition_spec *spec,
                            const tarn_value *tuple, const char *suffix)
{
    const char *data_folder = tarn_iceberg_settings_of(table->properties).data_folder;
    tarn_buf path = {0};
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_random_uuid(uuid);
    if (data_folder)
        tarn_buf_add(&path, tarn_location_trim(data_folder));
    else
        tarn_buf_printf(&path, "%s/data", table->metadata.folder);
    tarn_iceberg_partition_path(spec, tuple, &path);
    tarn_buf_printf(&path, "/%s%s", uuid, suffix);
    char *text = path.failed ? NULL : tarn_copy_text(tarn_buf_bytes(&path));
    tarn_buf_dispose(&path);
    return text;
}

tarn_status tarn_iceberg_begin_file(const tarn_iceberg_table *table, tarn_content_file *file,
                                    const tarn_field *root, tarn_parquet_writer **out, tarn_error *err)
{
    const tarn_partitioning *partitioning = NULL;
    tarn_iceberg_settings settings = tarn_iceberg_settings_of(table->properties);
    tarn_status rc = tarn_iceberg_find_spec(&table->metadata, file->spec_id, &partitioning, err);
    if (rc != TARN_OK)
        return rc;
    memcpy(file->format, parquet, sizeof parquet);
    const char *suffix = file->content == TARN_DATA ? ".parquet" : "-deletes.parquet";
    if (!(file->path = tarn_iceberg_new_path(table, &partitioning->spec, file->tuple, suffix)))
        return tarn_nomem(err);
    return tarn_parquet_writer_new(table->base.storage, file->path, root, &settings.parquet, out, err);
}

tarn_status tarn_iceberg_finish_file(const tarn_iceberg_table *table, tarn_parquet_writer *writer,
                                     tarn_content_file *file, tarn_error *err)
{
    tarn_parquet_summary summary;
    tarn_status rc = tarn_parquet_finish(writer, &summary, err);
    if (rc != TARN_OK)
        return rc;
    file->record_count = summary.row_count;
    file->size_bytes = summary.size_bytes;
    if (file->content == TARN_DATA)
        tarn_metrics_encode_data(&summary, &table->base.schema.root, table->properties, &file->details);
    else
        tarn_metrics_encode_deletes(&summary, &file->details);
    return tarn_buf_status(&file->details, err);
}

void tarn_iceberg_discard_file(const tarn_iceberg_table *table, const tarn_content_file *file)
{
    if (file->path)
        tarn_storage_discard(table->base.storage, file->path);
}
