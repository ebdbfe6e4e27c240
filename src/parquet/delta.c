#include "parquet/delta.h"

enum {
    MINIBLOCK_VALUES = 32,
    MINIBLOCKS = 4,
    BLOCK_VALUES = MINIBLOCKS * MINIBLOCK_VALUES,
    /* Random text shares shorter ones by chance, and their varying sizes would cost more than they save. */
    SHORTEST_PREFIX = 3,
    /* Readers size their batches by a chunk's bytes, which must stay near those of its values. */
    LONGEST_PREFIX = 256,
};

tarn_pq_encoding tarn_pq_delta_encoding(const tarn_pq_form *form)
{
    if (tarn_pq_is_integer(form))
        return TARN_PQ_DELTA_BINARY_PACKED;
    return form->physical == TARN_PQ_BYTE_ARRAY ? TARN_PQ_DELTA_BYTE_ARRAY : TARN_PQ_PLAIN;
}

/* Stores whole words, so up to 8 bytes past the miniblock's end. */
static void pack_miniblock(const uint64_t *values, unsigned bits, uint8_t *to)
{
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < MINIBLOCK_VALUES; i++) {
        word |= values[i] << filled;
        if ((filled += bits) < 64)
            continue;
        memcpy(to, &word, sizeof word);
        to += sizeof word;
        filled -= 64;
        word = filled ? values[i] >> (bits - filled) : 0;
    }
    memcpy(to, &word, sizeof word);
}

/* Of the `count` integers after the one at `before`. Differences wrap around at the integers' width. */
TARN_INLINE void put_block(const uint8_t *before, size_t count, size_t width, tarn_buf *out)
{
    uint64_t deltas[BLOCK_VALUES];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t delta = (uint64_t)tarn_pq_load_integer(before + (i + 1) * width, width) -
                         (uint64_t)tarn_pq_load_integer(before + i * width, width);
        deltas[i] = width == 4 ? (uint64_t)(int32_t)delta : delta;
        least = TARN_MIN(least, (int64_t)deltas[i]);
    }
    for (size_t i = count; i < BLOCK_VALUES; i++)
        deltas[i] = (uint64_t)least;
    if (!tarn_buf_zigzag(out, least) || !tarn_buf_reserve(out, MINIBLOCKS + sizeof deltas + sizeof *deltas))
        return;

    uint8_t *widths = out->data + out->size, *to = widths + MINIBLOCKS;
    for (uint64_t *values = deltas; values < deltas + BLOCK_VALUES; values += MINIBLOCK_VALUES) {
        uint64_t any = 0;
        for (size_t i = 0; i < MINIBLOCK_VALUES; i++)
            any |= values[i] -= (uint64_t)least;
        unsigned bits = any ? 64 - (unsigned)__builtin_clzll(any) : 0;
        *widths++ = (uint8_t)bits;
        if (bits > 0)
            pack_miniblock(values, bits, to);
        to += MINIBLOCK_VALUES / 8 * (size_t)bits;
    }
    out->size = (size_t)(to - out->data);
}

TARN_INLINE void put_integers(const uint8_t *plain, size_t count, size_t width, tarn_buf *out)
{
    tarn_buf_varint(out, BLOCK_VALUES);
    tarn_buf_varint(out, MINIBLOCKS);
    tarn_buf_varint(out, count);
    tarn_buf_zigzag(out, tarn_pq_load_integer(plain, width));
    for (size_t done = 1; done < count; done += BLOCK_VALUES)
        put_block(plain + (done - 1) * width, TARN_MIN(count - done, BLOCK_VALUES), width, out);
}

static void put_int32s(const void *plain, size_t count, tarn_buf *out)
{
    put_integers(plain, count, sizeof(int32_t), out);
}

/* Both are padded, and have at least `most` bytes. */
TARN_INLINE uint32_t shared_prefix(const uint8_t *a, const uint8_t *b, uint32_t most)
{
    uint32_t size = 0;
    uint64_t differences;
    while ((differences = tarn_pq_load64(a + size) ^ tarn_pq_load64(b + size)) == 0 && size < most)
        size += sizeof differences;
    size = TARN_MIN(size + (differences ? (uint32_t)__builtin_ctzll(differences) / 8 : 0), most);
    return size < SHORTEST_PREFIX ? 0 : size;
}

static void put_byte_arrays(const uint8_t *plain, size_t count, size_t size, tarn_buf *scratch, tarn_buf *out)
{
    tarn_buf_clear(scratch);
    uint32_t *prefixes =
        (void *)tarn_buf_extend(scratch, 2 * count * sizeof *prefixes + size + TARN_SHORT_BYTES);
    if (!prefixes) {
        out->failed = true;
        return;
    }
    uint32_t *suffixes = prefixes + count, last_size = 0;
    uint8_t *const text = (uint8_t *)(suffixes + count), *to = text;
    const uint8_t *last = plain;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *value = plain + sizeof(uint32_t);
        uint32_t value_size = tarn_pq_load32(plain);
        uint32_t shared = prefixes[i] =
            shared_prefix(last, value, TARN_MIN(TARN_MIN(last_size, value_size), LONGEST_PREFIX));
        uint32_t own = suffixes[i] = value_size - shared;
        tarn_copy_short(to, tarn_bytes_over(value + shared, (size_t)own + TARN_PQ_PADDING), 0, own);
        to += own;
        last = value;
        last_size = value_size;
        plain = value + value_size;
    }
    put_int32s(prefixes, count, out);
    put_int32s(suffixes, count, out);
    tarn_buf_append(out, text, (size_t)(to - text));
}

void tarn_pq_delta_encode(const tarn_pq_form *form, const tarn_pq_draft *draft, tarn_buf *scratch,
                          tarn_buf *out)
{
    if (form->physical == TARN_PQ_BYTE_ARRAY)
        put_byte_arrays(draft->values.data, draft->value_count, draft->values.size, scratch, out);
    else if (form->physical == TARN_PQ_INT32)
        put_int32s(draft->values.data, draft->value_count, out);
    else
        put_integers(draft->values.data, draft->value_count, sizeof(int64_t), out);
}
