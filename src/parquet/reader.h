/* Reads Parquet files, whoever wrote them, into batches. One thread at a time per reader. */
#pragma once

#include "model/sieve.h"
#include "storage/storage.h"

typedef struct tarn_parquet_reader tarn_parquet_reader;

/* Reads the footer. */
TARN_NODISCARD tarn_status tarn_parquet_reader_new(tarn_storage *storage, const char *uri,
                                                   tarn_parquet_reader **out, tarn_error *err);
/* The same for an open file, which it takes over even if it fails. Messages call it `name`. */
TARN_NODISCARD tarn_status tarn_parquet_reader_over(tarn_reader *file, const char *name,
                                                    tarn_parquet_reader **out, tarn_error *err);
void tarn_parquet_reader_free(tarn_parquet_reader *reader);

/* Before the first read: matches columns by the names in `shape`, whatever ids the file has. `shape` is the
 * field that the batch was made from, and is borrowed until that read. */
void tarn_parquet_match_names(tarn_parquet_reader *reader, const tarn_field *shape);

/* Before the schema is used: makes strings of the times that have nanoseconds, so that none is cut off. */
void tarn_parquet_spell_nanoseconds(tarn_parquet_reader *reader);

typedef struct tarn_parquet_tally {
    int64_t row_groups, row_groups_dropped;
    int64_t pages, pages_dropped; /* Of the tested columns, where they have a page index. */
} tarn_parquet_tally;

/* Before the first read: leaves out the row groups and pages that `sieve` does not pass, and counts them in
 * `tally`. The batch has the shape of `shape`, whose ids are the sieve's. A column that the file lacks may
 * hold anything. All are borrowed. False if memory ran out. */
TARN_NODISCARD bool tarn_parquet_prune(tarn_parquet_reader *reader, const tarn_sieve *sieve,
                                       const tarn_field *shape, tarn_parquet_tally *tally);
/* The place in the file of the last batch's first row, which the others follow without a gap. At the end, the
 * number of the file's rows. */
uint64_t tarn_parquet_position(const tarn_parquet_reader *reader);

/* The file's columns, as children of a struct. A file without field ids has them numbered from 1. */
const tarn_field *tarn_parquet_schema(const tarn_parquet_reader *reader);
bool tarn_parquet_has_ids(const tarn_parquet_reader *reader);
int64_t tarn_parquet_row_count(const tarn_parquet_reader *reader);
size_t tarn_parquet_row_group_count(const tarn_parquet_reader *reader);
/* The value of that key in the footer, borrowed; empty if there is none. */
tarn_bytes tarn_parquet_annotation(const tarn_parquet_reader *reader, const char *key);

typedef struct tarn_parquet_row_group {
    size_t index, row_count;
    int64_t size_bytes;
} tarn_parquet_row_group;

/* The row group that the next read would start. False within one, and at the end. */
bool tarn_parquet_next_row_group(const tarn_parquet_reader *reader, tarn_parquet_row_group *out);
/* Passes over it. */
void tarn_parquet_skip_row_group(tarn_parquet_reader *reader);

/* Replaces the rows of `batch` with the file's next rows, in order; a length of 0 is the end. The batch's
 * shape picks the columns and must stay the same between calls: they are matched by id, null where the file
 * lacks them, and converted as tarn_column_gather does. Only their chunks are fetched. A batch is of bounded
 * size, however large the row group. */
TARN_NODISCARD tarn_status tarn_parquet_read(tarn_parquet_reader *reader, tarn_column *batch,
                                             tarn_error *err);
