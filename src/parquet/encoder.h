/* Encodes one leaf of one row group as a column chunk (README.md, "Column chunks" and "Data Pages"). */
#pragma once

#include "parquet/codec.h"
#include "parquet/dictionary.h"
#include "parquet/index_writer.h"

/* `count` rows of a run of slices, after the first `skipped` rows of its first. */
typedef struct tarn_pq_rows {
    const tarn_slice *slices;
    size_t skipped, count;
} tarn_pq_rows;

/* A chunk that is ready to be written: its dictionary page, which may be empty, then its data pages. */
typedef struct tarn_pq_chunk {
    tarn_buf dictionary_page, data_pages;
    int64_t uncompressed_bytes;
    unsigned encodings; /* A bit for each that a page has. */
    tarn_pq_statistics statistics;
    tarn_pq_page_list pages;
} tarn_pq_chunk;

/* One thread's working memory, kept from chunk to chunk. Starts as {codec, uses_deltas}. */
typedef struct tarn_pq_encoder {
    tarn_pq_codec codec;
    bool uses_deltas;
    tarn_pq_draft draft;
    tarn_pq_dictionary dictionary;
    tarn_buf page, compressed;
    size_t paged_rows, drafted_rows; /* Of the chunk: those in its pages, and those and the draft's. */
} tarn_pq_encoder;

void tarn_pq_encoder_dispose(tarn_pq_encoder *encoder);
void tarn_pq_chunk_dispose(tarn_pq_chunk *chunk);

/* `chunk` is zeroed, or an earlier result whose memory is used again. Dispose it even after a failure. */
TARN_NODISCARD tarn_status tarn_pq_encode(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf,
                                          tarn_pq_rows rows, tarn_pq_chunk *chunk, tarn_error *err);
/* The same for an optional top-level string that is `text` in each of `count` rows, at no cost for a row. */
TARN_NODISCARD tarn_status tarn_pq_encode_constant(tarn_pq_encoder *encoder, const tarn_pq_leaf *leaf,
                                                   tarn_bytes text, size_t count, tarn_pq_chunk *chunk,
                                                   tarn_error *err);
/* Writes the ColumnChunk struct, as an item of a list, for a chunk that starts at `offset` in the file. */
void tarn_pq_put_chunk(tarn_thrift_writer *out, const tarn_pq_leaf *leaf, const tarn_pq_chunk *chunk,
                       tarn_pq_compression compression, int64_t offset);

static inline int64_t tarn_pq_chunk_size(const tarn_pq_chunk *chunk)
{
    return (int64_t)(chunk->dictionary_page.size + chunk->data_pages.size);
}
