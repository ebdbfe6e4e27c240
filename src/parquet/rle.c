#include "parquet/rle.h"

enum {
    GROUP = 8 /* Values are packed this many at a time. */
};

void tarn_pq_rle_encode_run(uint16_t value, size_t count, unsigned width, tarn_buf *out)
{
    tarn_buf_varint(out, count << 1);
    tarn_buf_append(out, &value, (width + 7) / 8);
}

TARN_INLINE uint64_t pack_four(const uint16_t *values, unsigned width)
{
    return values[0] | (uint64_t)values[1] << width | (uint64_t)values[2] << 2 * width |
           (uint64_t)values[3] << 3 * width;
}

/* Stores 16 bytes, of which `width` count. */
TARN_INLINE void pack_group(const uint16_t *values, unsigned width, uint8_t *out)
{
    tarn_uint128 bits = pack_four(values, width) | (tarn_uint128)pack_four(values + 4, width) << 4 * width;
    memcpy(out, &bits, sizeof bits);
}

static void encode_packed(const uint16_t *values, size_t count, unsigned width, tarn_buf *out)
{
    size_t groups = (count + GROUP - 1) / GROUP;
    if (count == 0 || !tarn_buf_varint(out, groups << 1 | 1) ||
        !tarn_buf_reserve(out, groups * width + sizeof(tarn_uint128)))
        return;
    uint8_t *to = out->data + out->size;
    for (; count >= GROUP; count -= GROUP, values += GROUP, to += width)
        pack_group(values, width, to);
    if (count > 0) {
        uint16_t last[GROUP] = {0};
        memcpy(last, values, count * sizeof *values);
        pack_group(last, width, to);
    }
    out->size += groups * width;
}

void tarn_pq_rle_encode(const uint16_t *values, size_t count, unsigned width, tarn_buf *out)
{
    size_t written = 0;
    /* Only the last packed group may be short, so a run can start only where a group would. */
    for (size_t at = 0, end; at + GROUP <= count; at = end) {
        end = at + GROUP;
        if (memcmp(values + at, values + at + 1, (GROUP - 1) * sizeof *values) != 0)
            continue;
        while (end < count && values[end] == values[at])
            end++;
        encode_packed(values + written, at - written, width, out);
        tarn_pq_rle_encode_run(values[at], end - at, width, out);
        written = end;
    }
    encode_packed(values + written, count - written, width, out);
}

static bool start_run(tarn_pq_rle_decoder *decoder)
{
    uint64_t header = 0;
    if (!tarn_cursor_varint(&decoder->in, &header) || header > UINT32_MAX)
        return false;
    *decoder = (tarn_pq_rle_decoder){decoder->in, decoder->width, .left = header >> 1};
    if (!(header & 1))
        return tarn_cursor_read(&decoder->in, &decoder->value, (decoder->width + 7) / 8);
    if (decoder->width == 0) {
        decoder->left *= GROUP;
        return true;
    }
    /* Some writers leave out the padding of the last group. */
    size_t size = TARN_MIN(decoder->left * decoder->width, decoder->in.left);
    decoder->left = size * 8 / decoder->width;
    return tarn_cursor_bytes(&decoder->in, size, &decoder->packed);
}

bool tarn_pq_rle_decode(tarn_pq_rle_decoder *decoder, uint32_t *out, size_t count)
{
    while (count > 0) {
        if (decoder->left == 0 && !start_run(decoder))
            return false;
        const tarn_pq_rle_decoder run = *decoder; /* A copy, which the stores to `out` cannot change. */
        size_t taken = TARN_MIN(count, run.left);
        if (run.packed.size > 0) {
            for (size_t i = 0; i < taken; i++)
                out[i] = (uint32_t)tarn_pq_unpack(run.packed, run.bit + i * run.width, run.width);
        } else {
            for (size_t i = 0; i < taken; i++)
                out[i] = run.value;
        }
        decoder->bit += taken * run.width;
        decoder->left -= taken;
        out += taken;
        count -= taken;
    }
    return true;
}
