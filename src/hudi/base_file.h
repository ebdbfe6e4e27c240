/* Reads one Parquet file as batches of the wanted columns, which Hudi matches by name. */
#pragma once

#include "parquet/reader.h"

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_base_file {
    tarn_column batch; /* The rows that were last read. */
    tarn_parquet_reader *reader;
} tarn_hudi_base_file;

/* `path` is within the folder `location`. Borrows `wanted`, a struct. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_base_file_open(tarn_hudi_base_file *out, tarn_storage *storage,
                                                    const char *location, const char *path,
                                                    const tarn_field *wanted, tarn_error *err);
/* The same for one that is `size` bytes of another, from `offset` on. A size of 0 means the whole. */
TARN_NODISCARD tarn_status tarn_hudi_base_file_within(tarn_hudi_base_file *out, tarn_storage *storage,
                                                      const char *location, const char *path, uint64_t offset,
                                                      uint64_t size, const tarn_field *wanted,
                                                      tarn_error *err);
/* The same for a file in memory, which it borrows. */
TARN_NODISCARD tarn_status tarn_hudi_base_file_over(tarn_hudi_base_file *out, tarn_bytes bytes,
                                                    const tarn_field *wanted, tarn_error *err);
/* Replaces the rows of `batch` with the next ones. None is the end. */
TARN_NODISCARD tarn_status tarn_hudi_base_file_read(tarn_hudi_base_file *file, tarn_error *err);
void tarn_hudi_base_file_dispose(tarn_hudi_base_file *file);
