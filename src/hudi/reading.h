/* One way of reading a table's slices: which columns, as of when, and by which rule versions of a row merge.
 */
#pragma once

#include "hudi/timeline.h"
#include "parquet/reader.h"

/* The caller sets the first members, which are borrowed, and zeroes the rest. */
typedef struct tarn_hudi_reading {
    const char *location;
    const tarn_hudi_config *config;
    const tarn_hudi_timeline *timeline;
    const tarn_field *schema; /* The table's columns. */
    const tarn_field *wanted; /* A struct. It may hold meta columns. */
    tarn_hudi_time as_of;     /* Later log blocks are skipped, unless it is empty. */
    tarn_hudi_time since;     /* Rows last changed then or earlier are skipped, unless it is empty. */
    bool with_logs;           /* Otherwise only base files are read. */
    /* May be NULL. Of the wanted columns: rows that it does not pass may be left out. */
    const tarn_sieve *sieve;
    tarn_parquet_tally *tally;

    /* The wanted columns, and after them those that filtering and merging need. */
    tarn_field shape;
    size_t time_at, key_at, deleted_at; /* Places in `shape`, or SIZE_MAX. */
    struct tarn_hudi_ordering {
        size_t at;               /* The column that is, or holds, the field. */
        const tarn_field *field; /* In `schema`. */
    } * ordering;
    size_t ordering_count;
} tarn_hudi_reading;

/* Fills in the other members. Dispose `reading` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_reading_prepare(tarn_hudi_reading *reading, tarn_error *err);
void tarn_hudi_reading_dispose(tarn_hudi_reading *reading);
/* The record key of a row in a batch of `shape`. TARN_CORRUPT if it is null. */
TARN_NODISCARD tarn_status tarn_hudi_row_key(const tarn_hudi_reading *reading, const tarn_column *batch,
                                             size_t row, tarn_bytes *out, tarn_error *err);
/* Replaces the contents of `out` with bytes that sort as the row's ordering values do. */
void tarn_hudi_row_rank(const tarn_hudi_reading *reading, const tarn_column *batch, size_t row,
                        tarn_buf *out);
