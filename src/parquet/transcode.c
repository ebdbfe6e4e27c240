#include "parquet/transcode.h"

#include "parquet/rle.h"

enum {
    LARGEST_BLOCK = 1 << 16 /* Writers use 128 to 2048 values. */
};

typedef struct deltas {
    tarn_cursor *in;
    size_t width; /* Of a result. */
    uint64_t miniblock_count, miniblock_values, left, last;
} deltas;

static uint64_t unpack_wide(tarn_bytes packed, size_t bit, unsigned bits)
{
    if (bits <= 32)
        return bits ? tarn_pq_unpack(packed, bit, bits) : 0;
    return tarn_pq_unpack(packed, bit, 32) | tarn_pq_unpack(packed, bit + 32, bits - 32) << 32;
}

static bool decode_miniblock(deltas *state, uint64_t least, unsigned bits, tarn_buf *out)
{
    size_t count = TARN_MIN(state->left, state->miniblock_values);
    tarn_bytes packed = {0};
    /* The last one should be padded to its full size, but not every writer does that. */
    size_t size = TARN_MIN(state->miniblock_values / 8 * bits, state->in->left);
    if (bits > 64 || size * 8 < count * bits || !tarn_cursor_bytes(state->in, size, &packed) ||
        !tarn_buf_reserve(out, count * state->width + sizeof state->last))
        return false;
    uint8_t *to = out->data + out->size;
    uint64_t value = state->last;
    for (size_t i = 0; i < count; i++) {
        value += least + unpack_wide(packed, i * bits, bits);
        memcpy(to + i * state->width, &value, sizeof value); /* The next one overwrites what is too much. */
    }
    out->size += count * state->width;
    state->last = value;
    state->left -= count;
    return true;
}

/* Appends little-endian integers of `width` bytes, and leaves `in` after their encoding. */
static bool decode_integers(tarn_cursor *in, size_t width, size_t most, tarn_buf *out)
{
    deltas state = {.in = in, .width = width};
    uint64_t block_values = 0;
    int64_t first = 0;
    if (!tarn_cursor_varint(in, &block_values) || !tarn_cursor_varint(in, &state.miniblock_count) ||
        !tarn_cursor_varint(in, &state.left) || !tarn_cursor_zigzag(in, &first) || state.left > most)
        return false;
    if (state.left == 0)
        return true;
    state.miniblock_values = state.miniblock_count ? block_values / state.miniblock_count : 0;
    if (block_values > LARGEST_BLOCK || state.miniblock_values == 0 || state.miniblock_values % 8 != 0)
        return false;
    state.last = (uint64_t)first;
    state.left--;
    bool ok = tarn_buf_append(out, &first, width);
    while (ok && state.left > 0) {
        int64_t least = 0;
        tarn_bytes bits = {0};
        ok = tarn_cursor_zigzag(in, &least) && tarn_cursor_bytes(in, state.miniblock_count, &bits);
        for (size_t i = 0; ok && i < bits.size && state.left > 0; i++)
            ok = decode_miniblock(&state, (uint64_t)least, bits.data[i], out);
    }
    return ok;
}

/* Each value is a prefix of the one before it, if `prefixes` has their sizes, and then its own bytes. */
static bool join_byte_arrays(const tarn_pq_form *form, tarn_bytes prefixes, tarn_bytes suffixes,
                             tarn_cursor in, tarn_buf *out)
{
    size_t previous_size = 0, header = form->width ? 0 : sizeof(uint32_t);
    for (size_t at = 0; at < suffixes.size; at += sizeof(uint32_t)) {
        size_t shared = prefixes.size ? tarn_pq_load32(prefixes.data + at) : 0;
        tarn_bytes own;
        if (shared > previous_size || !tarn_cursor_bytes(&in, tarn_pq_load32(suffixes.data + at), &own))
            return false;
        size_t size = shared + own.size;
        if ((form->width && size != form->width) || out->size + size > INT32_MAX)
            return false;
        uint8_t *to = tarn_buf_extend(out, header + size);
        if (!to)
            return false;
        memcpy(to, &size, header);
        memcpy(to + header, to - previous_size, shared);
        if (own.size > 0)
            memcpy(to + header + shared, own.data, own.size);
        previous_size = size;
    }
    return true;
}

static bool decode_byte_arrays(const tarn_pq_form *form, bool has_prefixes, tarn_cursor in, size_t most,
                               tarn_buf *out)
{
    tarn_buf prefixes = {0}, suffixes = {0};
    bool ok = (!has_prefixes || decode_integers(&in, sizeof(uint32_t), most, &prefixes)) &&
              decode_integers(&in, sizeof(uint32_t), most, &suffixes) &&
              (!has_prefixes || prefixes.size == suffixes.size) &&
              join_byte_arrays(form, tarn_buf_bytes(&prefixes), tarn_buf_bytes(&suffixes), in, out);
    out->failed |= prefixes.failed || suffixes.failed;
    tarn_buf_dispose(&prefixes);
    tarn_buf_dispose(&suffixes);
    return ok;
}

static bool join_streams(tarn_bytes streams, size_t width, tarn_buf *out)
{
    size_t count = streams.size / width;
    uint8_t *to = tarn_buf_extend(out, streams.size);
    for (size_t byte = 0; to && byte < width; byte++)
        for (size_t i = 0; i < count; i++)
            to[i * width + byte] = streams.data[byte * count + i];
    return to && streams.size % width == 0;
}

static bool suits(tarn_pq_encoding encoding, const tarn_pq_form *form)
{
    switch (encoding) {
    case TARN_PQ_DELTA_BINARY_PACKED:
        return tarn_pq_is_integer(form);
    case TARN_PQ_DELTA_LENGTH_BYTE_ARRAY:
    case TARN_PQ_DELTA_BYTE_ARRAY:
        return form->physical == TARN_PQ_BYTE_ARRAY || form->physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY;
    case TARN_PQ_BYTE_STREAM_SPLIT:
        return form->width > 0 && form->physical != TARN_PQ_BOOLEAN;
    default:
        return false;
    }
}

tarn_status tarn_pq_transcode(const tarn_pq_form *form, tarn_pq_encoding encoding, tarn_bytes values,
                              size_t most, tarn_buf *out, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(values.data, values.size);
    bool ok = true;
    tarn_buf_clear(out);
    if (encoding > TARN_PQ_BYTE_STREAM_SPLIT)
        return tarn_fail(err, TARN_UNSUPPORTED, "encoding number %u is not supported", encoding);
    if (!suits(encoding, form))
        return tarn_fail(err, TARN_CORRUPT, "encoding number %u does not suit the column's type", encoding);
    if (values.size == 0)
        return TARN_OK;
    if (encoding == TARN_PQ_DELTA_BINARY_PACKED)
        ok = decode_integers(&in, form->width, most, out);
    else if (encoding == TARN_PQ_BYTE_STREAM_SPLIT)
        ok = join_streams(values, form->width, out);
    else
        ok = decode_byte_arrays(form, encoding == TARN_PQ_DELTA_BYTE_ARRAY, in, most, out);
    if (out->failed)
        return tarn_nomem(err);
    return ok ? TARN_OK : tarn_fail(err, TARN_CORRUPT, "a page's encoded values are damaged");
}
