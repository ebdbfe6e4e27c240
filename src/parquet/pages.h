/* Fetches, checks and decompresses the pages of a column chunk (parquet.thrift, "PageHeader"). Only a window
 * of the chunk is in memory, however large it is. */
#pragma once

#include "parquet/codec.h"
#include "parquet/footer.h"

/* Both versions of data page in one shape. Its bytes last until the next page is read. */
typedef struct tarn_pq_page {
    bool is_dictionary;
    tarn_pq_encoding encoding;
    size_t entry_count;
    tarn_bytes repetitions, definitions, values;
} tarn_pq_page;

/* Starts as {file, codec}. Several may share the two, within one thread. */
typedef struct tarn_pq_pages {
    tarn_reader *file;
    tarn_pq_codec *codec;
    tarn_pq_compression compression;
    uint64_t offset, end; /* What is still to be fetched. */
    tarn_buf window, expanded;
    size_t consumed; /* Of the window. */
} tarn_pq_pages;

void tarn_pq_pages_dispose(tarn_pq_pages *pages);
/* The caller fills the range, so that it can fetch those of all columns at once. `into` is NULL if memory ran
 * out. */
TARN_NODISCARD tarn_range tarn_pq_pages_start(tarn_pq_pages *pages, const tarn_pq_extent *chunk);
/* Moves on to the page at that place in the file, which lies within the chunk. */
void tarn_pq_pages_seek(tarn_pq_pages *pages, uint64_t offset);

static inline bool tarn_pq_pages_ended(const tarn_pq_pages *pages)
{
    return pages->offset == pages->end && pages->consumed == pages->window.size;
}

/* The next dictionary or data page, of a leaf with those levels. TARN_CORRUPT if there is none. */
TARN_NODISCARD tarn_status tarn_pq_pages_next(tarn_pq_pages *pages, tarn_pq_levels levels, tarn_pq_page *out,
                                              tarn_error *err);
