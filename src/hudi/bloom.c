#include "hudi/bloom.h"

#include <openssl/evp.h>

#include "base/base64.h"

/* A false hit, one in 15,000, costs a writer only a look into the file. Java's one in a billion takes four
 * times the hashing, and nearly twice the space. */
enum {
    HASH_COUNT = 7,
    BITS_PER_KEY = 24,
    LANES = 16,
    LONGEST_LANE_KEY = 64,
    LEAST_BITS = 1024,
    MURMUR = 1,
    HEAD_BYTES = 13,
    LIST_HEAD_BYTES = HEAD_BYTES + 12,
};

static const uint32_t factor = 0x5bd1e995;

TARN_INLINE uint32_t mixed_word(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    word *= factor;
    return (word ^ word >> 24) * factor;
}

/* The bytes after the last whole word. */
TARN_INLINE uint32_t tail_of(tarn_bytes key)
{
    uint32_t tail = 0;
    for (size_t i = key.size / 4 * 4; i < key.size; i++)
        tail = tail << 8 ^ (uint32_t)(int8_t)key.data[i];
    return tail;
}

TARN_INLINE uint32_t finish(uint32_t hash)
{
    hash = (hash ^ hash >> 13) * factor;
    return hash ^ hash >> 15;
}

int32_t tarn_hudi_murmur(tarn_bytes key, int32_t seed)
{
    uint32_t hash = (uint32_t)seed ^ (uint32_t)key.size;
    for (size_t at = 0; at + 4 <= key.size; at += 4)
        hash = hash * factor ^ mixed_word(key.data + at);
    return (int32_t)finish(key.size % 4 ? (hash ^ tail_of(key)) * factor : hash);
}

static void put_head(tarn_buf *out, uint32_t bit_count)
{
    tarn_buf_big_endian(out, UINT32_MAX, 4);
    tarn_buf_big_endian(out, HASH_COUNT, 4);
    tarn_buf_byte(out, MURMUR);
    tarn_buf_big_endian(out, bit_count, 4);
}

typedef struct filter {
    uint8_t *bits;
    uint32_t bit_count;
} filter;

TARN_INLINE void set_bit(filter to, uint32_t hash)
{
    uint32_t bit = (hash > INT32_MAX ? 0 - hash : hash) % to.bit_count;
    to.bits[bit / 8] |= (uint8_t)(1 << bit % 8);
}

static void add_key(filter to, tarn_bytes key)
{
    for (int32_t round = 0, hash = 0; round < HASH_COUNT; round++)
        set_bit(to, (uint32_t)(hash = tarn_hudi_murmur(key, hash)));
}

/* As add_key for LANES neighbouring keys of one size. Each hash of a key needs the one before, so the keys go
 * side by side, in loops that become vector instructions. */
static void add_keys(filter to, const uint8_t *keys, uint32_t size)
{
    uint32_t words[LONGEST_LANE_KEY / 4][LANES], tails[LANES], hashes[LANES] = {0};
    for (size_t i = 0; i < LANES; i++, keys += size) {
        for (size_t w = 0; w < size / 4; w++)
            words[w][i] = mixed_word(keys + 4 * w);
        tails[i] = tail_of(tarn_bytes_over(keys, size));
    }
    for (int round = 0; round < HASH_COUNT; round++) {
        for (size_t i = 0; i < LANES; i++)
            hashes[i] ^= size;
        for (size_t w = 0; w < size / 4; w++)
            for (size_t i = 0; i < LANES; i++)
                hashes[i] = hashes[i] * factor ^ words[w][i];
        for (size_t i = 0; i < LANES; i++)
            hashes[i] = finish((hashes[i] ^ tails[i]) * (size % 4 ? factor : 1));
        for (size_t i = 0; i < LANES; i++)
            set_bit(to, hashes[i]);
    }
}

static bool can_fill_lanes(const uint32_t *offsets, size_t count)
{
    uint32_t size = offsets[1] - offsets[0];
    bool ok = count >= LANES && size > 0 && size <= LONGEST_LANE_KEY;
    for (size_t i = 1; ok && i < LANES; i++)
        ok = offsets[i + 1] - offsets[i] == size;
    return ok;
}

void tarn_hudi_bloom_add(tarn_hudi_bloom *bloom, const tarn_column *keys)
{
    uint32_t byte_count =
        (uint32_t)(TARN_MIN(TARN_MAX(keys->length * BITS_PER_KEY, LEAST_BITS), INT32_MAX) / 8);
    put_head(&bloom->filters, byte_count * 8);
    bloom->filter_count++;
    if (!tarn_buf_fill(&bloom->filters, 0, byte_count))
        return;
    const filter to = {bloom->filters.data + bloom->filters.size - byte_count, byte_count * 8};
    for (size_t row = 0; row < keys->length;) {
        const uint32_t *offsets = tarn_column_offsets(keys) + row;
        if (can_fill_lanes(offsets, keys->length - row)) {
            add_keys(to, keys->values.data + offsets[0], offsets[1] - offsets[0]);
            row += LANES;
        } else {
            add_key(to, tarn_column_value(keys, row++).bytes);
        }
    }
}

/* Appends `size` of the bytes that the base64 `text` spells, from `offset` on. */
static bool decode_range(tarn_bytes text, size_t offset, size_t size, tarn_buf *out)
{
    size_t first = offset / 3 * 4, length = (offset + size + 2) / 3 * 4 - first;
    if (first + length > text.size || !tarn_buf_reserve(out, length))
        return false;
    uint8_t *room = out->data + out->size;
    if (EVP_DecodeBlock(room, text.data + first, (int)length) < (int)(offset % 3 + size))
        return false;
    memmove(room, room + offset % 3, size);
    out->size += size;
    return true;
}

/* The number that ends at `end`, or 0. */
static uint32_t number_before(tarn_bytes text, size_t end)
{
    tarn_buf bytes = {0};
    uint32_t number = 0;
    if (decode_range(text, end - sizeof number, sizeof number, &bytes))
        memcpy(&number, bytes.data, sizeof number);
    tarn_buf_dispose(&bytes);
    return __builtin_bswap32(number);
}

size_t tarn_hudi_bloom_count(tarn_bytes text)
{
    return number_before(text, HEAD_BYTES) == LEAST_BITS ? number_before(text, LIST_HEAD_BYTES) : 0;
}

bool tarn_hudi_bloom_copy(tarn_hudi_bloom *bloom, tarn_bytes text, size_t index)
{
    size_t offset = LIST_HEAD_BYTES, size = 0;
    for (size_t i = 0; i <= index && size != HEAD_BYTES; i++) {
        offset += size;
        size = HEAD_BYTES + number_before(text, offset + HEAD_BYTES) / 8;
    }
    bool ok = size > HEAD_BYTES && decode_range(text, offset, size, &bloom->filters);
    bloom->filter_count += ok;
    return ok;
}

void tarn_hudi_bloom_spell(tarn_hudi_bloom *bloom, tarn_buf *out)
{
    tarn_buf head = {0};
    if (bloom->filter_count == 0)
        tarn_hudi_bloom_add(bloom, &(tarn_column){0});
    /* These three say how further keys would be added, which nobody does to a stored filter. */
    put_head(&head, LEAST_BITS);
    tarn_buf_big_endian(&head, LEAST_BITS / BITS_PER_KEY, 4);
    tarn_buf_big_endian(&head, LEAST_BITS / BITS_PER_KEY, 4);
    tarn_buf_big_endian(&head, bloom->filter_count, 4);
    /* Base64 can be spelled in parts that are multiples of three bytes. */
    tarn_bytes rest = tarn_buf_bytes(&bloom->filters);
    size_t borrowed = TARN_MIN(rest.size, 2 - (LIST_HEAD_BYTES + 2) % 3);
    tarn_buf_append(&head, rest.data, borrowed);

    out->failed |= head.failed || bloom->filters.failed;
    tarn_buf_base64(out, tarn_buf_bytes(&head));
    tarn_buf_base64(out, tarn_bytes_after(rest, borrowed));
    tarn_buf_dispose(&head);
}

void tarn_hudi_bloom_dispose(tarn_hudi_bloom *bloom)
{
    tarn_buf_dispose(&bloom->filters);
    *bloom = (tarn_hudi_bloom){0};
}
