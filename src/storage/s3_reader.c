/* Ranged reads. A request costs as much time as a megabyte does, so opening a file fetches its end, where the
 * footer is, near ranges are joined, and a short read fetches what follows it too. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/overlap.h"
#include "storage/s3_client.h"

enum {
    TAIL_BYTES = 128 << 10,
    AHEAD_BYTES = 1 << 20,
    GAP_BYTES = 256 << 10,
    MOST_FETCH_BYTES = 8 << 20,
    FETCH_PART_OF_MEMORY = 256,
    WIDTH = 8,
};

typedef struct reader {
    tarn_reader base;
    tarn_s3 *s3;
    char *uri;
    char condition[160]; /* Keeps the bytes of a file that is replaced from mixing with the old. */
    tarn_buf window;     /* Its capacity is held. */
    uint64_t window_offset;
} reader;

typedef struct span {
    uint64_t start, end;
} span;

typedef struct reading {
    reader *file;
    tarn_range *ranges; /* Those that the window lacks, by offset. */
    span *spans;
    size_t count, span_count, span_capacity;
} reading;

static void keep_window(reader *self, uint64_t offset, tarn_buf *body)
{
    self->s3->held_bytes -= self->window.capacity;
    tarn_buf_dispose(&self->window);
    self->window_offset = offset;
    if (tarn_s3_hold(self->s3, body->capacity))
        TARN_SWAP(tarn_buf, self->window, *body);
}

/* Where the body lies in the file. A store may answer a range with the whole. */
static tarn_status locate(const tarn_http_response *http, uint64_t *offset, uint64_t *size, tarn_error *err)
{
    char text[96];
    snprintf(text, sizeof text, "%.*s", TARN_SHOW(tarn_http_header(http, "Content-Range")));
    const char *total = strchr(text, '/');
    bool is_part = http->status == 206 && http->body.size > 0;
    *offset = is_part && total ? strtoull(text + strcspn(text, "0123456789"), NULL, 10) : 0;
    *size = is_part && total ? strtoull(total + 1, NULL, 10) : http->body.size;
    if ((is_part && !total) || *offset > *size || http->body.size > *size - *offset)
        return tarn_fail(err, TARN_IO, "the answer has the wrong range, \"%s\"", text);
    return TARN_OK;
}

static tarn_status fetch(void *context, size_t index, tarn_error *err)
{
    const reading *self = context;
    span want = self->spans[index];
    char range[64];
    snprintf(range, sizeof range, "Range: bytes=%" PRIu64 "-%" PRIu64, want.start, want.end - 1);
    const char *condition = self->file->condition[0] ? self->file->condition : NULL;
    tarn_s3_reply reply = {0};
    tarn_buf *body = &reply.answer.http.body;
    uint64_t offset = 0, size = 0;
    tarn_status rc = tarn_allocated(tarn_buf_reserve(body, want.end - want.start), err);
    if (rc == TARN_OK)
        rc = tarn_s3_send(self->file->s3,
                          &(tarn_s3_request){"GET", self->file->uri, .headers = {range, condition}}, &reply,
                          err);
    if (rc == TARN_OK)
        rc = locate(&reply.answer.http, &offset, &size, err);
    if (rc == TARN_EXISTS || (rc == TARN_OK && (size != self->file->base.size || offset > want.start ||
                                                offset + body->size < want.end)))
        rc = tarn_fail(err, TARN_IO, "the file changed while it was read");
    for (size_t i = 0; rc == TARN_OK && i < self->count && self->ranges[i].offset < want.end; i++) {
        const tarn_range *into = &self->ranges[i];
        uint64_t start = TARN_MAX(into->offset, want.start),
                 end = TARN_MIN(into->offset + into->size, want.end);
        if (start < end)
            memcpy((uint8_t *)into->into + (start - into->offset), body->data + (start - offset),
                   end - start);
    }
    if (rc == TARN_OK && self->span_count == 1 && body->size <= AHEAD_BYTES)
        keep_window(self->file, offset, body);
    tarn_s3_reply_dispose(&reply);
    return rc;
}

static int by_offset(const void *a, const void *b)
{
    uint64_t first = ((const tarn_range *)a)->offset, second = ((const tarn_range *)b)->offset;
    return (first > second) - (first < second);
}

static bool plan(reading *self)
{
    uint64_t most =
        TARN_MIN(TARN_MAX(tarn_memory_limit() / FETCH_PART_OF_MEMORY, GAP_BYTES), MOST_FETCH_BYTES);
    qsort(self->ranges, self->count, sizeof *self->ranges, by_offset);
    for (size_t i = 0; i < self->count; i++) {
        uint64_t at = self->ranges[i].offset, end = at + self->ranges[i].size;
        while (at < end) {
            span *last = self->span_count ? &self->spans[self->span_count - 1] : NULL;
            if (last && at < last->start + most && at <= last->end + GAP_BYTES) {
                at = last->end = TARN_MAX(last->end, TARN_MIN(end, last->start + most));
                continue;
            }
            if (!TARN_RESERVE(self->spans, self->span_capacity, self->span_count + 1))
                return false;
            self->spans[self->span_count++] = (span){at, at};
        }
    }
    uint64_t ahead = TARN_MIN(most, AHEAD_BYTES);
    if (self->span_count == 1 && tarn_s3_hold(self->file->s3, ahead)) {
        self->file->s3->held_bytes -= ahead; /* It only asks whether there will be room. */
        span *only = self->spans;
        only->end = TARN_MAX(only->end, TARN_MIN(only->start + ahead, self->file->base.size));
    }
    return true;
}

/* Fills the start of the range from the window, as far as that has it, and gives the rest. */
static tarn_range read_window(const reader *self, tarn_range range)
{
    if (range.size == 0 || range.offset < self->window_offset ||
        range.offset - self->window_offset >= self->window.size)
        return range;
    size_t skipped = range.offset - self->window_offset,
           size = TARN_MIN(range.size, self->window.size - skipped);
    memcpy(range.into, self->window.data + skipped, size);
    return (tarn_range){range.offset + size, range.size - size, (uint8_t *)range.into + size};
}

static tarn_status read_ranges(tarn_reader *base, const tarn_range *ranges, size_t count, tarn_error *err)
{
    reading self = {.file = (reader *)base, .ranges = tarn_alloc(count, sizeof *ranges)};
    tarn_status rc = tarn_allocated(self.ranges, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        if (!tarn_reader_holds(base, &ranges[i]))
            rc = tarn_fail(err, TARN_CORRUPT, "the file ends at byte %" PRIu64 ", before the read does",
                           base->size);
        else if ((self.ranges[self.count] = read_window(self.file, ranges[i])).size > 0)
            self.count++;
    }
    if (rc == TARN_OK && self.count > 0)
        rc = plan(&self) ? tarn_overlap(WIDTH, self.span_count, fetch, &self, err) : tarn_nomem(err);
    tarn_free(self.ranges);
    tarn_free(self.spans);
    return tarn_s3_conclude(rc, "read", self.file->uri, err);
}

static void close_reader(tarn_reader *base)
{
    reader *self = (reader *)base;
    keep_window(self, 0, &(tarn_buf){0});
    tarn_free(self->uri);
    tarn_free(self);
}

static tarn_status read_tail(reader *self, tarn_error *err)
{
    char range[64];
    snprintf(range, sizeof range, "Range: bytes=-%d", TAIL_BYTES);
    tarn_s3_reply reply = {0};
    tarn_http_response *http = &reply.answer.http;
    uint64_t offset = 0;
    tarn_status rc =
        tarn_s3_send(self->s3, &(tarn_s3_request){"GET", self->uri, .headers = {range}}, &reply, err);
    if (rc == TARN_OK && (rc = locate(http, &offset, &self->base.size, err)) == TARN_OK) {
        tarn_bytes tag = tarn_http_header(http, "ETag");
        if (tag.size > 0 && (size_t)tarn_bytes_shown_size(tag) == tag.size && tag.data[0] != 'W')
            snprintf(self->condition, sizeof self->condition, "If-Match: %.*s", TARN_SHOW(tag));
        keep_window(self, offset, &http->body);
    }
    bool is_empty = http->status == 416;
    tarn_s3_reply_dispose(&reply);
    return is_empty ? TARN_OK : rc;
}

tarn_status tarn_s3_open(tarn_storage *storage, const char *uri, tarn_reader **out, tarn_error *err)
{
    static const tarn_reader_ops ops = {read_ranges, close_reader};
    reader *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (reader){.base.ops = &ops, .s3 = (tarn_s3 *)storage, .uri = tarn_strdup(uri)};
    tarn_status rc = self->uri ? read_tail(self, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        close_reader(&self->base);
    return tarn_s3_conclude(rc, "open", uri, err);
}
