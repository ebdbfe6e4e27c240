/* A growing run of bytes. A zeroed tarn_buf is empty.
 *
 * A failed allocation is sticky: the buffer keeps what it had, sets `failed`, and takes nothing that needs
 * more room. So an encoder appends freely, and checks tarn_buf_status once at the end. */
#pragma once

#include "base/error.h"

typedef struct tarn_buf {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} tarn_buf;

void tarn_buf_dispose(tarn_buf *buf);
bool tarn_buf_grow(tarn_buf *buf, size_t extra);

/* Makes room for `extra` more bytes. After success, `data` is not NULL. */
TARN_INLINE bool tarn_buf_reserve(tarn_buf *buf, size_t extra)
{
    if (TARN_UNLIKELY(extra >= buf->capacity - buf->size) && !tarn_buf_grow(buf, extra))
        return false;
    if (!buf->data)
        __builtin_unreachable();
    return true;
}

/* Adds `size` bytes for the caller to fill, or returns NULL. */
TARN_INLINE uint8_t *tarn_buf_extend(tarn_buf *buf, size_t size)
{
    if (!tarn_buf_reserve(buf, size))
        return NULL;
    buf->size += size;
    return buf->data + buf->size - size;
}

TARN_INLINE bool tarn_buf_append(tarn_buf *buf, const void *data, size_t size)
{
    uint8_t *room = tarn_buf_extend(buf, size);
    if (room && size)
        memcpy(room, data, size);
    return room != NULL;
}

TARN_INLINE bool tarn_buf_byte(tarn_buf *buf, uint8_t byte)
{
    return tarn_buf_append(buf, &byte, 1);
}

static inline bool tarn_buf_text(tarn_buf *buf, const char *text)
{
    return tarn_buf_append(buf, text, strlen(text));
}

static inline bool tarn_buf_add(tarn_buf *buf, tarn_bytes bytes)
{
    return tarn_buf_append(buf, bytes.data, bytes.size);
}

bool tarn_buf_fill(tarn_buf *buf, uint8_t byte, size_t count);
bool tarn_buf_printf(tarn_buf *buf, const char *format, ...) TARN_PRINTF(2, 3);
/* The low `width` bytes of `value`, the highest first. */
void tarn_buf_big_endian(tarn_buf *buf, uint64_t value, size_t width);
/* Base-128 integers, as Avro, Thrift and Parquet write them. */
bool tarn_buf_varint(tarn_buf *buf, uint64_t value);
bool tarn_buf_zigzag(tarn_buf *buf, int64_t value);

/* The contents with a NUL after them, valid until the next change. Empty after a failure. */
const char *tarn_buf_string(tarn_buf *buf);

static inline tarn_bytes tarn_buf_bytes(const tarn_buf *buf)
{
    return tarn_bytes_over(buf->data, buf->size);
}

/* Empties the buffer and forgets a failure, but keeps its memory. */
static inline void tarn_buf_clear(tarn_buf *buf)
{
    buf->size = 0;
    buf->failed = false;
}

static inline tarn_status tarn_buf_status(const tarn_buf *buf, tarn_error *err)
{
    return tarn_allocated(!buf->failed, err);
}
