/* Reads a leaf's chunks some rows at a time, as levels and the values that are not null. */
#pragma once

#include "parquet/page_index.h"
#include "parquet/values.h"

enum {
    TARN_PQ_LOOKAHEAD = 256
};

typedef struct tarn_pq_decoder {
    const tarn_pq_node *leaf;
    /* The entries of the last rows read. Each has a uint32_t of a kind of level, unless the leaf's is 0. */
    size_t entry_count, value_count;
    tarn_buf repetitions, definitions;

    tarn_pq_pages pages;
    tarn_pq_values values;
    tarn_column stored; /* Values on their way to another type. */
    tarn_pq_rle_decoder page_repetitions, page_definitions;
    size_t left_in_chunk, left_in_page; /* Entries. Those of the page are among the chunk's. */
    /* Where a row ends shows only in the repetition level after it, so these are decoded ahead. */
    uint32_t ahead[TARN_PQ_LOOKAHEAD];
    size_t ahead_at, ahead_end;
    const tarn_pq_extent *chunk;
    size_t row;               /* The next one, counted from the start of the chunk. */
    tarn_pq_page_index index; /* Loaded at the chunk's first skip. */
    bool has_skipped;         /* Then `left_in_chunk` may be too high. */
} tarn_pq_decoder;

/* Borrows its arguments. Dispose `decoder` even after a failure. */
TARN_NODISCARD bool tarn_pq_decoder_init(tarn_pq_decoder *decoder, const tarn_pq_node *leaf,
                                         tarn_reader *file, tarn_pq_codec *codec);
void tarn_pq_decoder_dispose(tarn_pq_decoder *decoder);
/* Moves to the chunk that `pages` has started, and loads its dictionary. */
TARN_NODISCARD tarn_status tarn_pq_decoder_start(tarn_pq_decoder *decoder, const tarn_pq_extent *chunk,
                                                 tarn_error *err);
/* Reads the levels of the next rows, and appends their values to `out`, an empty column of the leaf's type.
 * If that is NULL, as it must then always be, the values are not decoded. */
TARN_NODISCARD tarn_status tarn_pq_decoder_read(tarn_pq_decoder *decoder, size_t row_count, tarn_column *out,
                                                tarn_error *err);
/* Moves on to a later row of the chunk, which has `row_count`. With an offset index it leaps whole pages. */
TARN_NODISCARD tarn_status tarn_pq_decoder_skip_to(tarn_pq_decoder *decoder, size_t row, int64_t row_count,
                                                   size_t batch_rows, tarn_error *err);
