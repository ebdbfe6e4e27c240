/* Bounded reading of untrusted bytes. A read succeeds whole, or returns false and changes nothing. */
#pragma once

#include "base/core.h"

typedef struct tarn_cursor {
    const uint8_t *at;
    size_t left;
} tarn_cursor;

static inline tarn_cursor tarn_cursor_over(const void *data, size_t size)
{
    return (tarn_cursor){data, size};
}

static inline bool tarn_cursor_bytes(tarn_cursor *in, size_t size, tarn_bytes *out)
{
    if (size > in->left)
        return false;
    *out = tarn_bytes_over(in->at, size);
    if (size > 0) {
        in->at += size;
        in->left -= size;
    }
    return true;
}

static inline bool tarn_cursor_skip(tarn_cursor *in, size_t size)
{
    tarn_bytes skipped;
    return tarn_cursor_bytes(in, size, &skipped);
}

/* Copies `size` bytes, which also reads a little-endian number. */
static inline bool tarn_cursor_read(tarn_cursor *in, void *out, size_t size)
{
    tarn_bytes bytes;
    if (!tarn_cursor_bytes(in, size, &bytes))
        return false;
    if (size > 0)
        memcpy(out, bytes.data, size);
    return true;
}

static inline bool tarn_cursor_match(tarn_cursor *in, const void *expected, size_t size)
{
    return tarn_bytes_starts(tarn_bytes_over(in->at, in->left), tarn_bytes_over(expected, size)) &&
           tarn_cursor_skip(in, size);
}

static inline bool tarn_cursor_varint(tarn_cursor *in, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < in->left && i < 10; i++) {
        value |= (uint64_t)(in->at[i] & 0x7F) << (7 * i);
        if (in->at[i] < 0x80) {
            if (i == 9 && in->at[i] > 1) /* More than 64 bits. */
                return false;
            *out = value;
            return tarn_cursor_skip(in, i + 1);
        }
    }
    return false;
}

static inline bool tarn_cursor_zigzag(tarn_cursor *in, int64_t *out)
{
    uint64_t value;
    if (!tarn_cursor_varint(in, &value))
        return false;
    *out = (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
    return true;
}
