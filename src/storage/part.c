#include "storage/part.h"

#include "base/runtime.h"

typedef struct part_reader {
    tarn_reader base;
    tarn_reader *whole;
    uint64_t offset;
} part_reader;

static tarn_status part_read(tarn_reader *self, const tarn_range *ranges, size_t count, tarn_error *err)
{
    const part_reader *part = (part_reader *)self;
    tarn_range *moved = tarn_alloc(count, sizeof *moved);
    tarn_status rc = tarn_allocated(moved, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        if (!tarn_reader_holds(self, &ranges[i]))
            rc = tarn_fail(err, TARN_CORRUPT, "a read goes past the end of the file");
        moved[i] = (tarn_range){part->offset + ranges[i].offset, ranges[i].size, ranges[i].into};
    }
    if (rc == TARN_OK)
        rc = tarn_reader_read(part->whole, moved, count, err);
    tarn_free(moved);
    return rc;
}

static void part_close(tarn_reader *self)
{
    tarn_reader_close(((part_reader *)self)->whole);
    tarn_free(self);
}

tarn_reader *tarn_part_reader_new(tarn_reader *whole, uint64_t offset, uint64_t size)
{
    static const tarn_reader_ops ops = {part_read, part_close};
    part_reader *reader = tarn_alloc(1, sizeof *reader);
    if (!reader) {
        tarn_reader_close(whole);
        return NULL;
    }
    *reader = (part_reader){{&ops, size}, whole, offset};
    return &reader->base;
}
