/* Reads a file's metadata (parquet.thrift, "FileMetaData"). What it returns has been checked. */
#pragma once

#include "parquet/tree.h"
#include "storage/storage.h"

/* Bytes within the file. None if the size is 0. */
typedef struct tarn_pq_span {
    int64_t offset, size;
} tarn_pq_span;

/* Where a column chunk is. It lies within the file. */
typedef struct tarn_pq_extent {
    tarn_pq_compression compression;
    int64_t offset, size, uncompressed_size, entry_count;
    tarn_bytes description; /* Its ColumnMetaData struct, as the file has it. */
    tarn_pq_span offset_index, column_index;
} tarn_pq_extent;

typedef struct tarn_pq_row_group {
    int64_t row_count;
    tarn_pq_extent *chunks; /* One for each leaf. */
    size_t chunk_count;
} tarn_pq_row_group;

typedef struct tarn_pq_footer {
    tarn_pq_tree tree;
    tarn_pq_row_group *row_groups; /* Empty ones are left out. */
    size_t row_group_count;
    int64_t row_count;
    tarn_bytes schema;      /* That list, as the file has it. */
    tarn_bytes annotations; /* From the start of that list. */
    tarn_bytes creator;
    tarn_buf tail; /* Of the file. All bytes above lie in it. */
    tarn_arena arena;
} tarn_pq_footer;

/* `footer` starts zeroed. Dispose it even after a failure. */
TARN_NODISCARD tarn_status tarn_pq_footer_load(tarn_pq_footer *footer, tarn_reader *file, tarn_error *err);
/* The value of that key in the key-value metadata; empty if there is none. */
tarn_bytes tarn_pq_footer_annotation(const tarn_pq_footer *footer, const char *key);
void tarn_pq_footer_dispose(tarn_pq_footer *footer);
