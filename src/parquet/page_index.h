/* Reads where a chunk's pages are and what they hold (apache/parquet-format, PageIndex.md). */
#pragma once

#include "parquet/bounds.h"

typedef struct tarn_pq_indexed_page {
    int64_t offset, first_row;
    bool only_nulls;
    tarn_pq_stated stated;
} tarn_pq_indexed_page;

/* A zeroed one is empty. Its memory is kept from chunk to chunk. */
typedef struct tarn_pq_page_index {
    tarn_pq_indexed_page *pages; /* The first starts at row 0, and both places rise. */
    size_t count, capacity;
    tarn_buf bytes;
} tarn_pq_page_index;

void tarn_pq_page_index_dispose(tarn_pq_page_index *index);
/* Loads the offset index, and the column index too if `with_bounds`. The rows can be read without them, so if
 * one is missing or makes no sense, `index` is left empty. */
TARN_NODISCARD tarn_status tarn_pq_page_index_load(tarn_pq_page_index *index, tarn_reader *file,
                                                   const tarn_pq_extent *chunk, int64_t row_count,
                                                   bool with_bounds, tarn_error *err);
