/* The hybrid of runs and bit-packing that holds levels and dictionary indexes (Encodings.md, "RLE = 3"). */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

/* These append values of `width` bits, from 1 to 16. */
void tarn_pq_rle_encode(const uint16_t *values, size_t count, unsigned width, tarn_buf *out);
void tarn_pq_rle_encode_run(uint16_t value, size_t count, unsigned width, tarn_buf *out);

/* Starts as {.in = bytes, .width = 0 to 32}. */
typedef struct tarn_pq_rle_decoder {
    tarn_cursor in;
    unsigned width;
    size_t left; /* In the current run, which is `value` repeated unless it is `packed`. */
    uint32_t value;
    tarn_bytes packed;
    size_t bit;
} tarn_pq_rle_decoder;

/* False if the input ends first. */
TARN_NODISCARD bool tarn_pq_rle_decode(tarn_pq_rle_decoder *decoder, uint32_t *out, size_t count);

/* The `width` bits, up to 57, that start at `bit`, which lies within `packed`. */
TARN_INLINE uint64_t tarn_pq_unpack(tarn_bytes packed, size_t bit, unsigned width)
{
    uint64_t word = 0;
    if (TARN_LIKELY(bit / 8 + sizeof word <= packed.size))
        memcpy(&word, packed.data + bit / 8, sizeof word);
    else
        memcpy(&word, packed.data + bit / 8, packed.size - bit / 8);
    return word >> bit % 8 & (((uint64_t)1 << width) - 1);
}
