/* A blob is a length, a magic number, the bitmaps and a checksum. Each Roaring bitmap holds the low 32 bits
 * of the positions that share their high ones. */
#include "iceberg/vector.h"

#include <endian.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <roaring/roaring.h>

#include "base/cursor.h"

static const uint8_t magic[] = {0xD1, 0xD3, 0x39, 0x64};

typedef struct decoder {
    tarn_bitset *out;
    uint64_t row_count, high;
    uint64_t least; /* That the next position may be. */
    int64_t cardinality;
    tarn_status rc;
    tarn_error *err;
} decoder;

static tarn_status refuse_bitmap(tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "its bitmap is malformed");
}

static bool add_position(uint32_t low, void *context)
{
    decoder *self = context;
    uint64_t position = self->high << 32 | low;
    if (position < self->least)
        self->rc = refuse_bitmap(self->err);
    else if (position >= self->row_count)
        self->rc =
            tarn_fail(self->err, TARN_CORRUPT, "it deletes row %" PRIu64 " of a file of %" PRIu64 " rows",
                      position, self->row_count);
    else
        self->rc = tarn_allocated(tarn_bitset_add(self->out, position), self->err);
    self->least = position + 1;
    self->cardinality++;
    return self->rc == TARN_OK;
}

/* CRoaring checks only that it reads within the bytes, so the bitmap is just walked, and its order checked on
 * the way. It is measured first, because old releases print when they fail to read one. */
static tarn_status add_bitmap(decoder *self, tarn_cursor *in)
{
    uint32_t high;
    tarn_bytes bytes;
    if (!tarn_cursor_read(in, &high, sizeof high))
        return refuse_bitmap(self->err);
    size_t size = roaring_bitmap_portable_deserialize_size((const char *)in->at, in->left);
    if (size == 0 || !tarn_cursor_bytes(in, size, &bytes))
        return refuse_bitmap(self->err);
    roaring_bitmap_t *bitmap = roaring_bitmap_portable_deserialize_safe((const char *)bytes.data, size);
    if (!bitmap)
        return refuse_bitmap(self->err);
    self->high = high;
    roaring_iterate(bitmap, add_position, self);
    roaring_bitmap_free(bitmap);
    return self->rc;
}

tarn_status tarn_vector_decode(tarn_bytes blob, uint64_t row_count, tarn_bitset *out, int64_t *cardinality,
                               tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(blob.data, blob.size);
    uint32_t size, checksum;
    uint64_t bitmap_count;
    tarn_bytes body;
    if (!tarn_cursor_read(&in, &size, sizeof size) || !tarn_cursor_bytes(&in, be32toh(size), &body) ||
        !tarn_cursor_read(&in, &checksum, sizeof checksum) || in.left > 0)
        return tarn_fail(err, TARN_CORRUPT, "its length is not that of a deletion vector");
    in = tarn_cursor_over(body.data, body.size);
    if (!tarn_cursor_match(&in, magic, sizeof magic))
        return tarn_fail(err, TARN_CORRUPT, "its magic number is not that of a deletion vector");
    if (libdeflate_crc32(0, body.data, body.size) != be32toh(checksum))
        return tarn_fail(err, TARN_CORRUPT, "its checksum is wrong");

    decoder self = {out, row_count, .err = err};
    tarn_status rc = tarn_cursor_read(&in, &bitmap_count, sizeof bitmap_count) ? TARN_OK : refuse_bitmap(err);
    for (uint64_t i = 0; rc == TARN_OK && i < bitmap_count; i++)
        rc = add_bitmap(&self, &in);
    *cardinality = self.cardinality;
    return rc == TARN_OK && in.left > 0 ? refuse_bitmap(err) : rc;
}

/* Appends the bitmap that `*position` belongs to, and moves that past it. */
static void put_bitmap(const tarn_bitset *positions, uint64_t *position, tarn_buf *out)
{
    uint32_t high = (uint32_t)(*position >> 32);
    roaring_bitmap_t *bitmap = roaring_bitmap_create_with_capacity(0);
    if (!bitmap) {
        out->failed = true;
        return;
    }
    for (; tarn_bitset_seek(positions, position) && *position >> 32 == high; ++*position)
        roaring_bitmap_add(bitmap, (uint32_t)*position);
    roaring_bitmap_run_optimize(bitmap);
    tarn_buf_append(out, &high, sizeof high);
    uint8_t *room = tarn_buf_extend(out, roaring_bitmap_portable_size_in_bytes(bitmap));
    if (room)
        roaring_bitmap_portable_serialize(bitmap, (char *)room);
    roaring_bitmap_free(bitmap);
}

void tarn_vector_encode(const tarn_bitset *positions, tarn_buf *out)
{
    size_t start = out->size;
    uint64_t bitmap_count = 0;
    uint32_t size = 0;
    tarn_buf_append(out, &size, sizeof size);
    tarn_buf_append(out, magic, sizeof magic);
    tarn_buf_append(out, &bitmap_count, sizeof bitmap_count);
    for (uint64_t position = 0; !out->failed && tarn_bitset_seek(positions, &position); bitmap_count++)
        put_bitmap(positions, &position, out);
    if (out->failed)
        return;
    uint8_t *body = out->data + start + sizeof size;
    size = (uint32_t)(out->size - start - sizeof size);
    memcpy(body + sizeof magic, &bitmap_count, sizeof bitmap_count);
    memcpy(out->data + start, &(uint32_t){htobe32(size)}, sizeof size);
    tarn_buf_append(out, &(uint32_t){htobe32(libdeflate_crc32(0, body, size))}, sizeof(uint32_t));
}
