/* Writes one base file: the rows, Hudi's five columns before them, and a bloom filter of the keys. */
#pragma once

#include "hudi/keys.h"
#include "hudi/timeline.h"
#include "parquet/writer.h"

typedef struct tarn_hudi_file_writer tarn_hudi_file_writer;

/* All is borrowed until the writer is freed. */
typedef struct tarn_hudi_file_spec {
    tarn_storage *storage;
    const char *location, *partition, *path; /* The path is within the location. */
    const tarn_field *stored;
    const tarn_hudi_keying *keying;
    tarn_hudi_time time;
    size_t serial; /* No other file of that time has it. */
    tarn_parquet_options parquet;
} tarn_hudi_file_spec;

TARN_NODISCARD tarn_status tarn_hudi_file_writer_new(const tarn_hudi_file_spec *spec,
                                                     tarn_hudi_file_writer **out, tarn_error *err);
/* Rows that come from a base file, with its meta columns, keep their time and key. Others are new. */
TARN_NODISCARD tarn_status tarn_hudi_file_add(tarn_hudi_file_writer *writer, tarn_slice rows,
                                              tarn_error *err);
/* Ends the row group, after which the writer holds no rows. */
TARN_NODISCARD tarn_status tarn_hudi_file_flush(tarn_hudi_file_writer *writer, tarn_error *err);
int64_t tarn_hudi_file_size(const tarn_hudi_file_writer *writer);
TARN_NODISCARD tarn_status tarn_hudi_file_finish(tarn_hudi_file_writer *writer, int64_t *size_bytes,
                                                 tarn_error *err);
/* Removes the file unless it was finished. */
void tarn_hudi_file_writer_free(tarn_hudi_file_writer *writer);

/* A struct of the meta columns and then those of `root`. It borrows from both: free only its `children`,
 * which are NULL if memory ran out. */
tarn_field tarn_hudi_with_meta(const tarn_field *root);
