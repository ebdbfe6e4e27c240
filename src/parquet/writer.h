/* Writes Parquet files (apache/parquet-format) as Iceberg's Appendix A asks: field ids on every column,
 * three-level lists and maps, statistics, a page index, and by default only encodings that every reader
 * takes. */
#pragma once

#include "parquet/reader.h"

typedef struct tarn_parquet_writer tarn_parquet_writer;

typedef enum tarn_codec {
    TARN_ZSTD,
    TARN_SNAPPY,
    TARN_GZIP,
    TARN_UNCOMPRESSED,
    TARN_LZ4, /* Parquet's LZ4_RAW, since readers do not agree on its LZ4. */
} tarn_codec;

/* Zero in any member means its default. With no level, zstd runs at level 1, and searches less in columns
 * where that costs little space. */
typedef struct tarn_parquet_options {
    tarn_codec codec;
    int level;
    size_t row_group_rows;
    bool fixed_decimals; /* Decimals of up to 18 digits are byte arrays too, rather than integers. */
    bool uses_deltas;    /* Integers and strings outside a dictionary get delta encodings, not PLAIN. */
} tarn_parquet_options;

/* One primitive field over the whole file. */
typedef struct tarn_parquet_metrics {
    int32_t id;
    bool repeated;                                          /* It lies within a list or a map. */
    int64_t size_bytes, value_count, null_count, nan_count; /* `value_count` includes nulls and NaNs. */
    tarn_value lower, upper; /* Exact and never NaN; null if there is no such value. */
} tarn_parquet_metrics;

/* Borrowed from the writer. */
typedef struct tarn_parquet_summary {
    int64_t row_count, size_bytes;
    const tarn_parquet_metrics *columns;
    size_t column_count;
    const int64_t *row_group_offsets;
    size_t row_group_count;
} tarn_parquet_summary;

/* The memory up to which one thread collects rows for a row group. */
size_t tarn_parquet_group_bytes(void);
/* Starts a file whose columns are the children of `root`, which is copied. */
TARN_NODISCARD tarn_status tarn_parquet_writer_new(tarn_storage *storage, const char *uri,
                                                   const tarn_field *root,
                                                   const tarn_parquet_options *options,
                                                   tarn_parquet_writer **out, tarn_error *err);
/* Appends the slices' rows, in order, as one or more whole row groups, encoding in parallel. Their batches
 * may be of older schemas, as tarn_column_gather allows. Between calls the writer holds only metadata. */
TARN_NODISCARD tarn_status tarn_parquet_write(tarn_parquet_writer *writer, const tarn_slice *slices,
                                              size_t count, tarn_error *err);
/* Gives a top-level string column this value in all later rows, whatever they hold. `text` is borrowed. */
void tarn_parquet_set_constant(tarn_parquet_writer *writer, int32_t id, const char *text);
/* Gives a column the values of the one before it in all later rows, which are then encoded once. Both are
 * top-level columns of one type. The summary's `columns` leave it out. */
void tarn_parquet_set_echo(tarn_parquet_writer *writer, int32_t id);
/* Whether tarn wrote the reader's file, with a page index, just this writer's columns and codec, and no
 * encoding that this writer avoids. */
bool tarn_parquet_can_copy(const tarn_parquet_writer *writer, const tarn_parquet_reader *from);
/* Appends a row group of such a file without decoding it. The summary's `columns` leave those rows out. */
TARN_NODISCARD tarn_status tarn_parquet_copy(tarn_parquet_writer *writer, const tarn_parquet_reader *from,
                                             size_t row_group, tarn_error *err);
/* The bytes written so far. */
int64_t tarn_parquet_writer_size(const tarn_parquet_writer *writer);
/* See tarn_writer.may_come_late. */
bool tarn_parquet_may_come_late(const tarn_parquet_writer *writer);
/* Adds to the footer's key-value metadata. A failed allocation shows when the file is finished. */
void tarn_parquet_annotate(tarn_parquet_writer *writer, const char *key, tarn_bytes value);
/* Writes the footer and makes the file durable. */
TARN_NODISCARD tarn_status tarn_parquet_finish(tarn_parquet_writer *writer, tarn_parquet_summary *out,
                                               tarn_error *err);
/* Removes the file unless it was finished. */
void tarn_parquet_writer_free(tarn_parquet_writer *writer);
