#include "parquet/codec.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#define ZSTD_STATIC_LINKING_ONLY /* Only for the number of one parameter, which may be refused. */
#include <zstd.h>

#include "base/cursor.h"

enum {
    DEFAULT_ZSTD_LEVEL = 1,
    DEFAULT_GZIP_LEVEL = 6,
    HIGHEST_GZIP_LEVEL = 12,
    SAMPLE_BYTES = 32 * 1024,
    SMALLEST_SAMPLED_PAGE = 4 * SAMPLE_BYTES,
};

void tarn_pq_codec_dispose(tarn_pq_codec *codec)
{
    ZSTD_freeCCtx(codec->zstd_compressor);
    ZSTD_freeDCtx(codec->zstd_decompressor);
    libdeflate_free_compressor(codec->gzip_compressor);
    libdeflate_free_decompressor(codec->gzip_decompressor);
    *codec = (tarn_pq_codec){.compression = codec->compression, .level = codec->level};
}

tarn_status tarn_pq_codec_check_level(const tarn_pq_codec *codec, tarn_error *err)
{
    int level = codec->level;
    if (codec->compression == TARN_PQ_ZSTD && (level < ZSTD_minCLevel() || level > ZSTD_maxCLevel()))
        return tarn_fail(err, TARN_MISUSE, "zstd has no level %d; give 1 to %d", level, ZSTD_maxCLevel());
    if (codec->compression == TARN_PQ_GZIP && (level < 0 || level > HIGHEST_GZIP_LEVEL))
        return tarn_fail(err, TARN_MISUSE, "gzip has no level %d; give 1 to %d", level, HIGHEST_GZIP_LEVEL);
    return TARN_OK;
}

int32_t tarn_pq_crc(tarn_bytes page)
{
    return (int32_t)libdeflate_crc32(0, page.data, page.size);
}

/* Ways to run zstd's level 1, from the slowest. On random text, such as ids, most of its time goes into
 * finding short matches that save next to nothing over coding the bytes one by one. A 0 leaves zstd's own
 * choice. */
static const struct {
    int step, shortest_match, hash_bits;
    size_t price; /* Of a byte of output: a slower search must make up for it by a smaller result. */
} searches[] = {
    [TARN_PQ_UNDECIDED] = {0, 0, 0, 0},
    [TARN_PQ_THOROUGH] = {0, 0, 0, 110},
    [TARN_PQ_SPARSE] = {4, 7, 0, 104},
    [TARN_PQ_NO_SEARCH] = {ZSTD_TARGETLENGTH_MAX, 7, ZSTD_HASHLOG_MIN, 100},
};

/* Returns the compressed size, or 0. `out` has room. */
static size_t run_zstd(tarn_pq_codec *codec, tarn_pq_search search, tarn_bytes page, tarn_buf *out)
{
    ZSTD_CCtx *zstd = codec->zstd_compressor;
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, codec->level ? codec->level : DEFAULT_ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, searches[search].step);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, searches[search].shortest_match);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, searches[search].hash_bits);
    if (searches[search].step > 0) /* A step would otherwise turn off the coding of bytes. */
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, 1);
    size_t size = ZSTD_compress2(zstd, out->data, out->capacity, page.data, page.size);
    return ZSTD_isError(size) ? 0 : size;
}

/* Tries each search on the end of the page. */
static tarn_pq_search choose_search(tarn_pq_codec *codec, tarn_bytes page, tarn_buf *scratch)
{
    tarn_bytes sample = tarn_bytes_after(page, page.size - SAMPLE_BYTES);
    tarn_pq_search best = TARN_PQ_THOROUGH;
    size_t lowest_cost = SIZE_MAX;
    for (tarn_pq_search search = TARN_PQ_THOROUGH; search <= TARN_PQ_NO_SEARCH; search++) {
        size_t cost = run_zstd(codec, search, sample, scratch) * searches[search].price;
        if (cost < lowest_cost) {
            lowest_cost = cost;
            best = search;
        }
    }
    return best;
}

static bool compress_zstd(tarn_pq_codec *codec, tarn_bytes page, tarn_buf *out)
{
    if (!codec->zstd_compressor && !(codec->zstd_compressor = ZSTD_createCCtx()))
        return false;
    if (!tarn_buf_reserve(out, ZSTD_compressBound(page.size)))
        return false;
    if (codec->level == 0 && codec->search == TARN_PQ_UNDECIDED && page.size >= SMALLEST_SAMPLED_PAGE)
        codec->search = choose_search(codec, page, out);
    out->size = run_zstd(codec, codec->search, page, out);
    return out->size > 0;
}

static bool compress_snappy(tarn_bytes page, tarn_buf *out)
{
    if (!tarn_buf_extend(out, snappy_max_compressed_length(page.size)))
        return false;
    return snappy_compress((const char *)page.data, page.size, (char *)out->data, &out->size) == SNAPPY_OK;
}

static bool compress_gzip(tarn_pq_codec *codec, tarn_bytes page, tarn_buf *out)
{
    if (!codec->gzip_compressor)
        codec->gzip_compressor =
            libdeflate_alloc_compressor(codec->level ? codec->level : DEFAULT_GZIP_LEVEL);
    if (!codec->gzip_compressor ||
        !tarn_buf_reserve(out, libdeflate_gzip_compress_bound(codec->gzip_compressor, page.size)))
        return false;
    out->size =
        libdeflate_gzip_compress(codec->gzip_compressor, page.data, page.size, out->data, out->capacity);
    return out->size > 0;
}

static bool compress_lz4(tarn_bytes page, tarn_buf *out)
{
    int room = page.size <= LZ4_MAX_INPUT_SIZE ? LZ4_compressBound((int)page.size) : 0;
    if (room == 0 || !tarn_buf_reserve(out, (size_t)room))
        return false;
    out->size =
        (size_t)LZ4_compress_default((const char *)page.data, (char *)out->data, (int)page.size, room);
    return out->size > 0;
}

bool tarn_pq_compress(tarn_pq_codec *codec, tarn_bytes *page, tarn_buf *scratch)
{
    bool ok = false;
    tarn_buf_clear(scratch);
    switch (codec->compression) {
    case TARN_PQ_ZSTD:
        ok = compress_zstd(codec, *page, scratch);
        break;
    case TARN_PQ_SNAPPY:
        ok = compress_snappy(*page, scratch);
        break;
    case TARN_PQ_GZIP:
        ok = compress_gzip(codec, *page, scratch);
        break;
    case TARN_PQ_LZ4_RAW:
        ok = compress_lz4(*page, scratch);
        break;
    default:
        TARN_ASSERT(codec->compression == TARN_PQ_UNCOMPRESSED);
        return true;
    }
    *page = tarn_buf_bytes(scratch);
    return ok;
}

static bool expand_zstd(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    return ZSTD_decompressDCtx(codec->zstd_decompressor, out, size, page.data, page.size) == size;
}

static bool expand_snappy(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    size_t made = size;
    (void)codec;
    return snappy_uncompress((const char *)page.data, page.size, (char *)out, &made) == SNAPPY_OK &&
           made == size;
}

static bool expand_brotli(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    size_t made = size;
    (void)codec;
    return BrotliDecoderDecompress(page.size, page.data, &made, out) == BROTLI_DECODER_RESULT_SUCCESS &&
           made == size;
}

/* A page may be several gzip members. */
static bool expand_gzip(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    for (size_t used = 0, made = 0; size > 0; out += made, size -= made) {
        if (libdeflate_gzip_decompress_ex(codec->gzip_decompressor, page.data, page.size, out, size, &used,
                                          &made) != LIBDEFLATE_SUCCESS)
            return false;
        page = tarn_bytes_after(page, used);
    }
    return true;
}

static bool expand_lz4_raw(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    (void)codec;
    return LZ4_decompress_safe((const char *)page.data, (char *)out, (int)page.size, (int)size) == (int)size;
}

/* Hadoop puts two big-endian sizes before each block. */
static bool expand_lz4_hadoop(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    tarn_cursor in = tarn_cursor_over(page.data, page.size);
    for (uint32_t sizes[2]; tarn_cursor_read(&in, sizes, sizeof sizes);) {
        tarn_bytes block;
        size_t made = __builtin_bswap32(sizes[0]);
        if (made > size || !tarn_cursor_bytes(&in, __builtin_bswap32(sizes[1]), &block) ||
            !expand_lz4_raw(codec, block, out, made))
            return false;
        out += made;
        size -= made;
    }
    return size == 0 && in.left == 0;
}

/* Writers never agreed on what the codec "LZ4" is. */
static bool expand_lz4(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size)
{
    return expand_lz4_hadoop(codec, page, out, size) || expand_lz4_raw(codec, page, out, size);
}

static const struct {
    const char *name;
    bool (*expand)(tarn_pq_codec *codec, tarn_bytes page, uint8_t *out, size_t size);
    size_t highest_ratio; /* That the format can express. A page that claims more gets no memory. */
} codecs[] = {
    [TARN_PQ_SNAPPY] = {"snappy", expand_snappy, 32},
    [TARN_PQ_GZIP] = {"gzip", expand_gzip, 1032},
    [TARN_PQ_LZO] = {"lzo", NULL, 0},
    [TARN_PQ_BROTLI] = {"brotli", expand_brotli, 1 << 22},
    [TARN_PQ_LZ4] = {"lz4", expand_lz4, 256},
    [TARN_PQ_ZSTD] = {"zstd", expand_zstd, 32768},
    [TARN_PQ_LZ4_RAW] = {"lz4", expand_lz4_raw, 256},
};

static bool make_decompressor(tarn_pq_codec *codec)
{
    if (codec->compression == TARN_PQ_ZSTD && !codec->zstd_decompressor)
        return (codec->zstd_decompressor = ZSTD_createDCtx()) != NULL;
    if (codec->compression == TARN_PQ_GZIP && !codec->gzip_decompressor)
        return (codec->gzip_decompressor = libdeflate_alloc_decompressor()) != NULL;
    return true;
}

tarn_status tarn_pq_decompress(tarn_pq_codec *codec, tarn_bytes *page, size_t size, tarn_buf *scratch,
                               tarn_error *err)
{
    size_t which = codec->compression;
    if (which == TARN_PQ_UNCOMPRESSED)
        return page->size == size ? TARN_OK : tarn_fail(err, TARN_CORRUPT, "a page has two sizes");
    if (which >= TARN_COUNT(codecs))
        return tarn_fail(err, TARN_UNSUPPORTED, "compression codec number %zu is not supported", which);
    if (!codecs[which].expand)
        return tarn_fail(err, TARN_UNSUPPORTED, "%s compression is not supported", codecs[which].name);
    if (size > page->size * codecs[which].highest_ratio)
        return tarn_fail(err, TARN_CORRUPT, "a page of %zu bytes claims to hold %zu", page->size, size);
    tarn_buf_clear(scratch);
    if (!make_decompressor(codec) || !tarn_buf_extend(scratch, size))
        return tarn_nomem(err);
    if (size > 0 && !codecs[which].expand(codec, *page, scratch->data, size))
        return tarn_fail(err, TARN_CORRUPT, "a page's %s data is damaged", codecs[which].name);
    *page = tarn_buf_bytes(scratch);
    return TARN_OK;
}
