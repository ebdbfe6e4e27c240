#include "avro/codec.h"

#define ZSTD_STATIC_LINKING_ONLY /* For contexts with our allocator. */
#include <libdeflate.h>
#include <pthread.h>
#include <snappy-c.h>
#include <zstd.h>

#include "base/runtime.h"

enum {
    DEFLATE_LEVEL = 3,
    MAX_BLOCK_BYTES = 256 << 20,
    SNAPPY_MAX_RATIO = 32,
};

static void *allocate(size_t size)
{
    return tarn_realloc(NULL, size);
}

static void *allocate_for_zstd(void *unused, size_t size)
{
    (void)unused;
    return allocate(size);
}

static void free_for_zstd(void *unused, void *block)
{
    (void)unused;
    tarn_free(block);
}

static void set_libdeflate_allocator(void)
{
    libdeflate_set_memory_allocator(allocate, tarn_free);
}

static void prepare_libdeflate(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_libdeflate_allocator);
}

void tarn_avro_deflate(tarn_bytes block, tarn_buf *out)
{
    prepare_libdeflate();
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(DEFLATE_LEVEL);
    if (!compressor) {
        out->failed = true;
        return;
    }
    size_t room = libdeflate_deflate_compress_bound(compressor, block.size);
    if (tarn_buf_reserve(out, room))
        out->size +=
            libdeflate_deflate_compress(compressor, block.data, block.size, out->data + out->size, room);
    libdeflate_free_compressor(compressor);
}

static tarn_status damaged(const char *codec, tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "a %s block is damaged, or holds more than %d MiB", codec,
                     MAX_BLOCK_BYTES >> 20);
}

/* The size of the result is not stored, so the room doubles until it is enough. */
static tarn_status inflate(tarn_bytes block, tarn_buf *out, tarn_error *err)
{
    prepare_libdeflate();
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t size = 0;
    if (!decompressor)
        return tarn_nomem(err);
    for (size_t room = 0; result == LIBDEFLATE_INSUFFICIENT_SPACE && room < MAX_BLOCK_BYTES;) {
        room = TARN_MIN(TARN_MAX(2 * room, block.size * 8 + 1024), MAX_BLOCK_BYTES);
        if (!tarn_buf_reserve(out, room))
            break;
        result = libdeflate_deflate_decompress(decompressor, block.data, block.size, out->data, room, &size);
    }
    libdeflate_free_decompressor(decompressor);
    if (result != LIBDEFLATE_SUCCESS)
        return out->failed ? tarn_nomem(err) : damaged("deflate", err);
    out->size = size;
    return TARN_OK;
}

/* The block ends with the big-endian CRC-32 of the result. */
static tarn_status unsnappy(tarn_bytes block, tarn_buf *out, tarn_error *err)
{
    uint32_t checksum;
    size_t size = 0, packed_size = block.size - sizeof checksum;
    if (block.size < sizeof checksum ||
        snappy_uncompressed_length((const char *)block.data, packed_size, &size) != SNAPPY_OK ||
        size > TARN_MIN(block.size * SNAPPY_MAX_RATIO, MAX_BLOCK_BYTES))
        return damaged("snappy", err);
    if (!tarn_buf_extend(out, size))
        return tarn_nomem(err);
    memcpy(&checksum, block.data + packed_size, sizeof checksum);
    if (snappy_uncompress((const char *)block.data, packed_size, (char *)out->data, &size) != SNAPPY_OK ||
        libdeflate_crc32(0, out->data, size) != __builtin_bswap32(checksum))
        return damaged("snappy", err);
    return TARN_OK;
}

static tarn_status unzstd(tarn_bytes block, tarn_buf *out, tarn_error *err)
{
    ZSTD_DCtx *context = ZSTD_createDCtx_advanced((ZSTD_customMem){allocate_for_zstd, free_for_zstd, NULL});
    ZSTD_inBuffer in = {block.data, block.size, 0};
    bool done = false, stuck = false;
    if (!context)
        return tarn_nomem(err);
    while (!done && !stuck && out->size <= MAX_BLOCK_BYTES && tarn_buf_reserve(out, ZSTD_DStreamOutSize())) {
        ZSTD_outBuffer room = {out->data, TARN_MIN(out->capacity, MAX_BLOCK_BYTES + 1), out->size};
        size_t pending = ZSTD_decompressStream(context, &room, &in);
        out->size = room.pos;
        done = pending == 0 && in.pos == in.size && room.pos <= MAX_BLOCK_BYTES;
        stuck = ZSTD_isError(pending) || (in.pos == in.size && room.pos < room.size);
    }
    ZSTD_freeDCtx(context);
    return done ? TARN_OK : out->failed ? tarn_nomem(err) : damaged("zstandard", err);
}

tarn_status tarn_avro_decompress(tarn_bytes codec, tarn_bytes block, tarn_buf *out, tarn_error *err)
{
    tarn_buf_clear(out);
    if (tarn_bytes_is(codec, "null"))
        return tarn_allocated(tarn_buf_add(out, block), err);
    if (tarn_bytes_is(codec, "deflate"))
        return inflate(block, out, err);
    if (tarn_bytes_is(codec, "snappy"))
        return unsnappy(block, out, err);
    if (tarn_bytes_is(codec, "zstandard"))
        return unzstd(block, out, err);
    return tarn_fail(err, TARN_UNSUPPORTED, "the Avro codec \"%.*s\" is not supported", TARN_SHOW(codec));
}
