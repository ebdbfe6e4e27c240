/* Writes a log file: blocks of rows, which hold a Parquet file each, and blocks of deletes. */
#pragma once

#include "hudi/timeline.h"

/* The caller sets the first four members and zeroes the rest. The file starts with its first block. */
typedef struct tarn_hudi_log_writer {
    tarn_storage *storage;
    tarn_hudi_time time; /* Of the commit. */
    tarn_bytes schema;   /* In Avro's JSON, with the meta columns. Borrowed. */
    char *uri;           /* Owned. */
    tarn_writer *file;
    uint64_t size;
} tarn_hudi_log_writer;

/* Copies the Parquet file at `uri` into a block, and says where in the log it starts. */
TARN_NODISCARD tarn_status tarn_hudi_log_add_rows(tarn_hudi_log_writer *log, const char *uri,
                                                  uint64_t *offset, tarn_error *err);
/* Appends a delete that holds whatever the row's ordering value is. */
void tarn_hudi_encode_delete(tarn_bytes key, const char *partition, tarn_buf *out);
/* Adds a block of `count` such deletes. */
TARN_NODISCARD tarn_status tarn_hudi_log_add_deletes(tarn_hudi_log_writer *log, tarn_bytes deletes,
                                                     size_t count, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_log_finish(tarn_hudi_log_writer *log, tarn_error *err);
/* Removes the file unless it was finished. */
void tarn_hudi_log_writer_dispose(tarn_hudi_log_writer *log);
