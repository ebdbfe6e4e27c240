/* Writes one base file: the rows, Hudi's five columns before them, and a bloom filter of the keys. */
#pragma once

#include "hudi/keys.h"
#include "hudi/timeline.h"
#include "parquet/writer.h"

typedef struct tarn_hudi_file_writer tarn_hudi_file_writer;

/* All but `name` is borrowed until the writer is freed. */
typedef struct tarn_hudi_file_spec {
    tarn_storage *storage;
    const char *location, *partition, *path; /* The path is within the location. */
    const char *name;                        /* For _hoodie_file_name. */
    const tarn_field *stored, *derived;
    const tarn_hudi_keying *keying;
    tarn_hudi_time time;
    size_t serial;  /* No other file of that time has it. */
    bool restamps;  /* Rows that come from other files take that time too. */
    bool has_bloom; /* A log's block needs none. */
    tarn_parquet_options parquet;
    _Atomic bool *may_come_late; /* Set if the file may. It may be NULL. */
} tarn_hudi_file_spec;

/* A file's bloom filter is in memory whole whenever it is written or read, so files are kept to about this.
 */
int64_t tarn_hudi_most_file_rows(void);
/* About what it takes to finish a file of that many rows, and to write one from others. */
size_t tarn_hudi_footer_memory(int64_t rows);
size_t tarn_hudi_file_memory(int64_t rows);

TARN_NODISCARD tarn_status tarn_hudi_file_writer_new(const tarn_hudi_file_spec *spec,
                                                     tarn_hudi_file_writer **out, tarn_error *err);
/* Makes it a file of new rows, with these values in the derived columns. Otherwise its rows come from base
 * files, with the columns of tarn_hudi_carried_columns, and keep their time and key. */
TARN_NODISCARD bool tarn_hudi_file_take_new_rows(tarn_hudi_file_writer *writer, const tarn_strings *derived);
TARN_NODISCARD tarn_status tarn_hudi_file_add(tarn_hudi_file_writer *writer, tarn_slice rows,
                                              tarn_error *err);
/* Adds a row group of another base file without decoding it, if that can be done and is worth it. */
TARN_NODISCARD tarn_status tarn_hudi_file_copy(tarn_hudi_file_writer *writer, const tarn_parquet_reader *from,
                                               const tarn_parquet_row_group *group, bool *copied,
                                               tarn_error *err);
/* Ends the row group, after which the writer holds no rows. */
TARN_NODISCARD tarn_status tarn_hudi_file_flush(tarn_hudi_file_writer *writer, tarn_error *err);
/* Whether memory allows a flushed file to stay open for more rows. If not, finish it. */
bool tarn_hudi_file_may_wait(tarn_hudi_file_writer *writer);
int64_t tarn_hudi_file_size(const tarn_hudi_file_writer *writer);
TARN_NODISCARD tarn_status tarn_hudi_file_finish(tarn_hudi_file_writer *writer, int64_t *size_bytes,
                                                 int64_t *row_count, tarn_error *err);
/* Removes the file unless it was finished. */
void tarn_hudi_file_writer_free(tarn_hudi_file_writer *writer);

/* A struct of the first `meta_count` meta columns, and then those of `root` and of `derived`. It borrows from
 * them: free only its `children`, which are NULL if memory ran out. */
tarn_field tarn_hudi_join_columns(size_t meta_count, const tarn_field *root, const tarn_field *derived);
/* The same for the columns that a row takes from one file to the next. */
tarn_field tarn_hudi_carried_columns(const tarn_field *root, const tarn_field *derived);
