#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/runtime.h"

void tarn_buf_dispose(tarn_buf *buf)
{
    tarn_free(buf->data);
    *buf = (tarn_buf){0};
}

bool tarn_buf_grow(tarn_buf *buf, size_t extra)
{
    uint8_t *data = NULL;
    size_t capacity = TARN_MAX(buf->size + extra + 1, TARN_MAX(buf->capacity * 2, 64));
    if (!buf->failed && extra < PTRDIFF_MAX)
        data = tarn_realloc(buf->data, capacity);
    if (!data) {
        buf->failed = true;
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

bool tarn_buf_fill(tarn_buf *buf, uint8_t byte, size_t count)
{
    uint8_t *room = tarn_buf_extend(buf, count);
    if (room)
        memset(room, byte, count);
    return room != NULL;
}

bool tarn_buf_printf(tarn_buf *buf, const char *format, ...)
{
    for (size_t room = 64; tarn_buf_reserve(buf, room);) {
        va_list args;
        va_start(args, format);
        int size = vsnprintf((char *)buf->data + buf->size, room + 1, format, args);
        va_end(args);
        TARN_ASSERT(size >= 0);
        if ((size_t)size <= room) {
            buf->size += (size_t)size;
            return true;
        }
        room = (size_t)size;
    }
    return false;
}

void tarn_buf_big_endian(tarn_buf *buf, uint64_t value, size_t width)
{
    while (width-- > 0)
        tarn_buf_byte(buf, (uint8_t)(value >> 8 * width));
}

bool tarn_buf_varint(tarn_buf *buf, uint64_t value)
{
    if (!tarn_buf_reserve(buf, 10))
        return false;
    for (; value >= 0x80; value >>= 7)
        buf->data[buf->size++] = (uint8_t)(value | 0x80);
    buf->data[buf->size++] = (uint8_t)value;
    return true;
}

bool tarn_buf_zigzag(tarn_buf *buf, int64_t value)
{
    return tarn_buf_varint(buf, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

const char *tarn_buf_string(tarn_buf *buf)
{
    if (buf->failed || !tarn_buf_reserve(buf, 0))
        return "";
    buf->data[buf->size] = '\0';
    return (const char *)buf->data;
}
