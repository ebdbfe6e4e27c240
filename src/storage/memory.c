#include "storage/memory.h"

#include "base/cursor.h"
#include "base/runtime.h"

typedef struct memory_reader {
    tarn_reader base;
    const uint8_t *data;
} memory_reader;

static tarn_status memory_read(tarn_reader *self, const tarn_range *ranges, size_t count, tarn_error *err)
{
    for (size_t i = 0; i < count; i++) {
        tarn_cursor in = tarn_cursor_over(((memory_reader *)self)->data, self->size);
        if (!tarn_cursor_skip(&in, ranges[i].offset) ||
            !tarn_cursor_read(&in, ranges[i].into, ranges[i].size))
            return tarn_fail(err, TARN_CORRUPT, "a read goes past the end of the file");
    }
    return TARN_OK;
}

static void memory_close(tarn_reader *self)
{
    tarn_free(self);
}

tarn_reader *tarn_memory_reader_new(tarn_bytes bytes)
{
    static const tarn_reader_ops ops = {memory_read, memory_close};
    memory_reader *reader = tarn_alloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    *reader = (memory_reader){{&ops, bytes.size}, bytes.data};
    return &reader->base;
}
