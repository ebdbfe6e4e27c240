/* Opens, starts and ends a table's Parquet files. Threads may call these at once for different files. */
#pragma once

#include "iceberg/handle.h"
#include "parquet/reader.h"

bool tarn_iceberg_is_parquet(const tarn_content_file *file);
/* The number of its partition's values. It is 0 if the table lacks its spec, which no commit then takes. */
size_t tarn_iceberg_tuple_size(const tarn_iceberg_table *table, const tarn_content_file *file);

TARN_NODISCARD tarn_status tarn_iceberg_open_file(tarn_storage *storage,
                                                  const tarn_iceberg_metadata *metadata,
                                                  const tarn_content_file *file, tarn_parquet_reader **out,
                                                  tarn_error *err);
/* A name for a new file in that partition's folder, or NULL if memory ran out. */
char *tarn_iceberg_new_path(const tarn_iceberg_table *table, const tarn_partition_spec *spec,
                            const tarn_value *tuple, const char *suffix);
/* Names and starts a file whose content, spec and tuple are set. */
TARN_NODISCARD tarn_status tarn_iceberg_begin_file(const tarn_iceberg_table *table, tarn_content_file *file,
                                                   const tarn_field *root, tarn_parquet_writer **out,
                                                   tarn_error *err);
/* Makes the file durable, and describes it in `file`. The caller still frees the writer. */
TARN_NODISCARD tarn_status tarn_iceberg_finish_file(const tarn_iceberg_table *table,
                                                    tarn_parquet_writer *writer, tarn_content_file *file,
                                                    tarn_error *err);
/* Removes a file that no version names, if it was ever started. */
void tarn_iceberg_discard_file(const tarn_iceberg_table *table, const tarn_content_file *file);
