#include "base/repeat.h"

void tarn_buf_repeat(tarn_buf *buf, size_t size, uint64_t count, size_t limit)
{
    if (buf->failed || size == 0 || buf->size > limit)
        return;
    size_t start = buf->size - size, total = size * (1 + TARN_MIN(count, (limit - buf->size) / size + 1));
    if (!tarn_buf_extend(buf, total - size))
        return;
    for (size_t done = size; done < total; done *= 2)
        memcpy(buf->data + start + done, buf->data + start, TARN_MIN(done, total - done));
}
