#include "hudi/bloom.h"

#include <openssl/evp.h>

#include "base/base64.h"

/* A false hit, one in 15,000, costs a writer only a look into the file. Java's one in a billion takes four
 * times the hashing, and nearly twice the space. */
enum {
    HASH_COUNT = 7,
    BITS_PER_KEY = 24,
    LANES = 16,
    LEAST_BITS = 1024,
    MURMUR = 1,
    HEAD_BYTES = 13,
    LIST_HEAD_BYTES = HEAD_BYTES + 12,
};

int32_t tarn_hudi_murmur(tarn_bytes key, int32_t seed)
{
    const uint32_t m = 0x5bd1e995;
    uint32_t hash = (uint32_t)seed ^ (uint32_t)key.size, word;
    size_t at = 0;
    for (; at + sizeof word <= key.size; at += sizeof word) {
        memcpy(&word, key.data + at, sizeof word);
        word *= m;
        hash = hash * m ^ (word ^ word >> 24) * m;
    }
    for (size_t i = at; i < key.size; i++)
        hash ^= (uint32_t)(int8_t)key.data[i] << 8 * (key.size - 1 - i);
    if (at < key.size)
        hash *= m;
    hash = (hash ^ hash >> 13) * m;
    return (int32_t)(hash ^ hash >> 15);
}

static void put_int(tarn_buf *out, uint32_t value)
{
    tarn_buf_append(out, &(uint32_t){__builtin_bswap32(value)}, sizeof value);
}

static void put_head(tarn_buf *out, uint32_t bit_count)
{
    put_int(out, UINT32_MAX);
    put_int(out, HASH_COUNT);
    tarn_buf_byte(out, MURMUR);
    put_int(out, bit_count);
}

/* Each of a key's hashes needs the one before, so several keys take turns to keep the processor busy. */
static void set_bits(uint8_t *bits, uint32_t bit_count, const tarn_column *keys, size_t first, size_t count)
{
    const uint32_t *offsets = tarn_column_offsets(keys) + first;
    int32_t hashes[LANES] = {0};
    for (int round = 0; round < HASH_COUNT; round++)
        for (size_t i = 0; i < count; i++) {
            tarn_bytes rest = tarn_bytes_after(tarn_buf_bytes(&keys->values), offsets[i]);
            int32_t hash = hashes[i] =
                tarn_hudi_murmur(tarn_bytes_over(rest.data, offsets[i + 1] - offsets[i]), hashes[i]);
            uint32_t bit = (hash < 0 ? 0 - (uint32_t)hash : (uint32_t)hash) % bit_count;
            bits[bit / 8] |= (uint8_t)(1 << bit % 8);
        }
}

void tarn_hudi_bloom_add(tarn_hudi_bloom *bloom, const tarn_column *keys)
{
    uint32_t byte_count =
        (uint32_t)(TARN_MIN(TARN_MAX(keys->length * BITS_PER_KEY, LEAST_BITS), INT32_MAX) / 8);
    put_head(&bloom->filters, byte_count * 8);
    bloom->filter_count++;
    if (!tarn_buf_fill(&bloom->filters, 0, byte_count))
        return;
    uint8_t *bits = bloom->filters.data + bloom->filters.size - byte_count;
    for (size_t row = 0; row < keys->length; row += LANES)
        set_bits(bits, byte_count * 8, keys, row, TARN_MIN(keys->length - row, LANES));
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
    put_int(&head, LEAST_BITS / BITS_PER_KEY);
    put_int(&head, LEAST_BITS / BITS_PER_KEY);
    put_int(&head, bloom->filter_count);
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
