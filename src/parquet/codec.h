/* Page compression (Compression.md). */
#pragma once

#include "base/buf.h"
#include "parquet/format.h"

/* How hard zstd looks for repeats when no level was given. The first large page decides it. */
typedef enum tarn_pq_search {
    TARN_PQ_UNDECIDED,
    TARN_PQ_THOROUGH,
    TARN_PQ_SPARSE,
    TARN_PQ_NO_SEARCH,
} tarn_pq_search;

/* Starts as {compression, level}, and keeps the libraries' contexts from page to page. One thread at a time.
 */
typedef struct tarn_pq_codec {
    tarn_pq_compression compression;
    int level;             /* 0 for the default. */
    tarn_pq_search search; /* Set it to undecided before pages of another kind. */
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_decompressor;
    struct libdeflate_compressor *gzip_compressor;
    struct libdeflate_decompressor *gzip_decompressor;
} tarn_pq_codec;

/* Frees the contexts. The codec can still be used. */
void tarn_pq_codec_dispose(tarn_pq_codec *codec);
TARN_NODISCARD tarn_status tarn_pq_codec_check_level(const tarn_pq_codec *codec, tarn_error *err);

/* In both of these `page` goes in and comes out. The result is in `scratch`, unless nothing was to be done.
 */
TARN_NODISCARD bool tarn_pq_compress(tarn_pq_codec *codec, tarn_bytes *page, tarn_buf *scratch);
/* TARN_CORRUPT unless the result has exactly `size` bytes. */
TARN_NODISCARD tarn_status tarn_pq_decompress(tarn_pq_codec *codec, tarn_bytes *page, size_t size,
                                              tarn_buf *scratch, tarn_error *err);

/* The checksum of a page as it is stored. */
int32_t tarn_pq_crc(tarn_bytes page);
