/* A file may hold several gzip members or zstd frames, as `cat` and parallel compressors leave them. */
#include "source/unpacker.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/descriptor.h"
#include "base/runtime.h"

enum {
    INPUT_BYTES = 128 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct tarn_unpacker {
    int fd;
    z_stream gzip;
    ZSTD_DCtx *zstd; /* NULL for gzip. */
    bool is_within_frame;
    uint64_t file_offset;
    size_t next_block;
    ZSTD_inBuffer input;
    ZSTD_outBuffer block;
    uint8_t room[]; /* For the input, and then the block. */
};

tarn_status tarn_unpacker_new(int fd, size_t block_bytes, tarn_unpacker **out, tarn_error *err)
{
    uint32_t magic = 0;
    *out = NULL;
    if (!tarn_read_at(fd, 0, &magic, sizeof magic, &(size_t){0}))
        return tarn_fail(err, TARN_IO, "%s", strerror(errno));
    bool is_zstd =
        magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    if (!is_zstd && memcmp(&magic, "\x1F\x8B", 2) != 0)
        return TARN_OK;
    tarn_unpacker *self = tarn_alloc(1, sizeof *self + INPUT_BYTES + block_bytes);
    if (!self)
        return tarn_nomem(err);
    self->fd = fd;
    self->input.src = self->room;
    self->block = (ZSTD_outBuffer){self->room + INPUT_BYTES, block_bytes, 0};
    if (is_zstd ? !(self->zstd = ZSTD_createDCtx()) : inflateInit2(&self->gzip, GZIP_WINDOW_BITS) != Z_OK) {
        tarn_free(self);
        return tarn_nomem(err);
    }
    *out = self;
    return TARN_OK;
}

void tarn_unpacker_free(tarn_unpacker *unpacker)
{
    if (!unpacker)
        return;
    if (unpacker->zstd)
        ZSTD_freeDCtx(unpacker->zstd);
    else
        inflateEnd(&unpacker->gzip);
    tarn_free(unpacker);
}

static void restart(tarn_unpacker *self)
{
    if (self->zstd)
        ZSTD_DCtx_reset(self->zstd, ZSTD_reset_session_only);
    else
        inflateReset(&self->gzip);
    self->is_within_frame = false;
    self->file_offset = self->next_block = self->input.pos = self->input.size = 0;
}

static tarn_status step_zstd(tarn_unpacker *self, tarn_error *err)
{
    size_t result = ZSTD_decompressStream(self->zstd, &self->block, &self->input);
    self->is_within_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "zstd: its window is larger than the limit of 128 MiB; pipe it through "
                         "`zstd -dc --long=31` to --from -");
    return ZSTD_isError(result) ? tarn_fail(err, TARN_CORRUPT, "zstd: %s", ZSTD_getErrorName(result))
                                : TARN_OK;
}

static tarn_status step_gzip(tarn_unpacker *self, tarn_error *err)
{
    z_stream *gzip = &self->gzip;
    gzip->next_in = self->room + self->input.pos;
    gzip->avail_in = (uInt)(self->input.size - self->input.pos);
    gzip->next_out = (uint8_t *)self->block.dst + self->block.pos;
    gzip->avail_out = (uInt)(self->block.size - self->block.pos);
    int result = inflate(gzip, Z_NO_FLUSH);
    self->input.pos = self->input.size - gzip->avail_in;
    self->block.pos = self->block.size - gzip->avail_out;
    self->is_within_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(gzip);
    if (result == Z_OK || result == Z_BUF_ERROR)
        return TARN_OK;
    return tarn_fail(err, TARN_CORRUPT, "gzip: %s", gzip->msg ? gzip->msg : zError(result));
}

static tarn_status fill_block(tarn_unpacker *self, tarn_error *err)
{
    self->next_block++;
    for (self->block.pos = 0; self->block.pos < self->block.size;) {
        if (self->input.pos == self->input.size) {
            self->input.pos = 0;
            if (!tarn_read_at(self->fd, self->file_offset, self->room, INPUT_BYTES, &self->input.size))
                return tarn_fail(err, TARN_IO, "%s", strerror(errno));
            self->file_offset += self->input.size;
        }
        if (self->input.size == 0 && !self->is_within_frame)
            break;
        size_t before = self->block.pos;
        tarn_status rc = (self->zstd ? step_zstd : step_gzip)(self, err);
        if (rc != TARN_OK)
            return rc;
        if (self->input.size == 0 && self->is_within_frame && self->block.pos == before)
            return tarn_fail(err, TARN_CORRUPT, "%s: the file is cut short, or is still being written",
                             self->zstd ? "zstd" : "gzip");
    }
    return TARN_OK;
}

tarn_status tarn_unpacker_block(tarn_unpacker *unpacker, size_t index, tarn_bytes *out, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (index + 1 < unpacker->next_block)
        restart(unpacker);
    while (rc == TARN_OK && unpacker->next_block <= index)
        rc = fill_block(unpacker, err);
    *out = tarn_bytes_over(unpacker->block.dst, unpacker->block.pos);
    return rc;
}
