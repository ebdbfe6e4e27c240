/* Writes the page index (apache/parquet-format, PageIndex.md), which lies between the row groups and the
 * footer. Failed allocations show in the buffers. */
#pragma once

#include "parquet/page_index.h"
#include "parquet/statistics.h"

/* One chunk's data pages, as they are made. A zeroed one has none. */
typedef struct tarn_pq_page_list {
    tarn_buf places; /* A tarn_pq_indexed_page each, with offsets from the first and without bounds. */
    tarn_buf only_nulls, lowers, uppers, null_counts; /* The items of the ColumnIndex's lists. */
    bool lacks_bounds;
} tarn_pq_page_list;

void tarn_pq_page_list_dispose(tarn_pq_page_list *list);
void tarn_pq_page_list_clear(tarn_pq_page_list *list);
/* `statistics` is NULL for a page that gets none. False if memory ran out. */
TARN_NODISCARD bool tarn_pq_page_list_add(tarn_pq_page_list *list, const tarn_pq_leaf *leaf, size_t offset,
                                          size_t first_row, const tarn_pq_statistics *statistics);

/* The indexes of a file's chunks. A zeroed one has none. */
typedef struct tarn_pq_index_writer {
    tarn_buf column_indexes, offset_indexes; /* The file has them in this order. */
    tarn_buf chunks;
} tarn_pq_index_writer;

void tarn_pq_index_writer_dispose(tarn_pq_index_writer *writer);
/* Adds a chunk whose data pages lie from `offset` to `end`. Its ColumnChunk struct was the last to be written
 * to `row_groups`. */
void tarn_pq_index_writer_add(tarn_pq_index_writer *writer, const tarn_pq_page_list *pages, int64_t offset,
                              int64_t end, const tarn_buf *row_groups);
/* The same for a chunk of `file` that was copied to `offset`. */
TARN_NODISCARD tarn_status tarn_pq_index_writer_copy(tarn_pq_index_writer *writer, tarn_reader *file,
                                                     const tarn_pq_extent *chunk, int64_t row_count,
                                                     int64_t offset, const tarn_buf *row_groups,
                                                     tarn_error *err);
/* Appends `row_groups`, with each ColumnChunk now saying where its indexes are, if they start at `offset`. */
void tarn_pq_index_writer_link(const tarn_pq_index_writer *writer, tarn_bytes row_groups, int64_t offset,
                               tarn_buf *out);
