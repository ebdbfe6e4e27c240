#include "base/hash.h"

/* Most inputs are a few bytes, which take no longer to hash than a call into the library does. */
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t tarn_hash(tarn_bytes bytes)
{
    return XXH3_64bits(bytes.data, bytes.size);
}

static uint32_t rotate(uint32_t value, unsigned bits)
{
    return value << bits | value >> (32 - bits);
}

static uint32_t scramble(const uint8_t *data, size_t size)
{
    uint32_t word = 0;
    memcpy(&word, data, size);
    return rotate(word * 0xCC9E2D51, 15) * 0x1B873593;
}

uint32_t tarn_murmur3(tarn_bytes bytes)
{
    uint32_t hash = 0;
    size_t at = 0;
    for (; bytes.size - at >= 4; at += 4)
        hash = rotate(hash ^ scramble(bytes.data + at, 4), 13) * 5 + 0xE6546B64;
    if (at < bytes.size)
        hash ^= scramble(bytes.data + at, bytes.size - at);
    hash ^= (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35;
    return hash ^ hash >> 16;
}
