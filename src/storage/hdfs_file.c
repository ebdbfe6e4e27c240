#include "storage/hdfs_file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/budget.h"

enum {
    MOST_WINDOW_BYTES = 1 << 20,
    MOST_FETCH_BYTES = 4 << 20,
    LEAST_PART_BYTES = 64 << 10,
    MOST_PART_BYTES = 32 << 20,
};

typedef struct hdfs_reader {
    tarn_reader base;
    tarn_hdfs_client *client;
    char *uri;
    tarn_buf window; /* The last answer, which starts at `window_offset`. */
    uint64_t window_offset;
} hdfs_reader;

typedef struct hdfs_writer {
    tarn_writer base;
    tarn_hdfs_client *client;
    char *uri;
    tarn_buf part;
    uint64_t sent;
    bool is_begun, is_finished;
} hdfs_writer;

/* In the parts of all writers. */
static atomic_size_t waiting_bytes;

/* `out` is replaced. */
static tarn_status fetch(tarn_hdfs_client *client, const char *uri, uint64_t offset, size_t size,
                         tarn_buf *out, tarn_error *err)
{
    char query[80];
    snprintf(query, sizeof query, "OPEN&offset=%" PRIu64 "&length=%zu", offset, size);
    tarn_hdfs_call call = {"read", "GET", uri, query, .moves_data = true, .response.body = *out};
    tarn_status rc = tarn_hdfs_send(client, &call, err);
    *out = call.response.body;
    tarn_buf_dispose(&call.response.headers);
    if (rc == TARN_OK && out->size != size)
        rc = tarn_fail(err, TARN_CORRUPT, "%s is cut short: it lacks the %zu bytes at %" PRIu64, uri, size,
                       offset);
    if (rc != TARN_OK)
        out->size = 0;
    return rc;
}

/* A read takes two round trips, so it brings what follows too, and all of a small file. */
static tarn_status read_range(hdfs_reader *self, tarn_range range, tarn_error *err)
{
    size_t window_size = TARN_MIN(tarn_memory_limit() / 512, MOST_WINDOW_BYTES);
    for (uint8_t *into = range.into; range.size > 0;) {
        if (range.offset < self->window_offset || range.offset - self->window_offset >= self->window.size) {
            size_t size =
                TARN_MIN(TARN_MAX(TARN_MIN(range.size, MOST_FETCH_BYTES), window_size), self->base.size);
            self->window_offset = TARN_MIN(range.offset, self->base.size - size);
            if (fetch(self->client, self->uri, self->window_offset, size, &self->window, err) != TARN_OK)
                return tarn_error_status(err);
        }
        size_t skipped = range.offset - self->window_offset;
        size_t size = TARN_MIN(range.size, self->window.size - skipped);
        memcpy(into, self->window.data + skipped, size);
        into += size;
        range.offset += size;
        range.size -= size;
    }
    if (self->window.size > window_size)
        tarn_buf_dispose(&self->window);
    return TARN_OK;
}

static tarn_status reader_read(tarn_reader *reader, const tarn_range *ranges, size_t count, tarn_error *err)
{
    hdfs_reader *self = (hdfs_reader *)reader;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count; i++) {
        if (!tarn_reader_holds(reader, &ranges[i]))
            return tarn_fail(err, TARN_CORRUPT, "%s is cut short: it lacks the %zu bytes at %" PRIu64,
                             self->uri, ranges[i].size, ranges[i].offset);
        rc = read_range(self, ranges[i], err);
    }
    return rc;
}

static void reader_close(tarn_reader *reader)
{
    hdfs_reader *self = (hdfs_reader *)reader;
    tarn_buf_dispose(&self->window);
    tarn_free(self->uri);
    tarn_free(self);
}

tarn_status tarn_hdfs_reader_new(tarn_hdfs_client *client, const char *uri, tarn_reader **out,
                                 tarn_error *err)
{
    static const tarn_reader_ops ops = {reader_read, reader_close};
    hdfs_reader *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (hdfs_reader){.base.ops = &ops, .client = client, .uri = tarn_strdup(uri)};
    tarn_status rc = self->uri ? tarn_hdfs_size(client, uri, &self->base.size, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = &self->base;
    else
        reader_close(&self->base);
    return rc;
}

tarn_status tarn_hdfs_put(tarn_hdfs_client *client, const char *uri, tarn_bytes data, tarn_error *err)
{
    tarn_hdfs_call call = {"write", "PUT", uri, "CREATE&overwrite=true", .moves_data = true, .body = data};
    return tarn_hdfs_ask(client, call, NULL, err) == TARN_OK ? TARN_OK : (err->status = TARN_IO);
}

/* A try that was given up may have gone on meanwhile, so the length alone proves nothing. */
static tarn_status check_part(const hdfs_writer *self, tarn_bytes part, tarn_error *err)
{
    tarn_buf stored = {0};
    uint64_t size = 0;
    tarn_status rc = tarn_hdfs_size(self->client, self->uri, &size, err);
    if (rc == TARN_OK && size == self->sent + part.size)
        rc = fetch(self->client, self->uri, self->sent, part.size, &stored, err);
    if (rc == TARN_OK && !tarn_bytes_equal(tarn_buf_bytes(&stored), part))
        rc = tarn_fail(err, TARN_IO, "cannot write %s: it does not hold what was appended", self->uri);
    tarn_buf_dispose(&stored);
    return rc;
}

/* After a failure any start of the part may have arrived, and the file's length says which. */
static tarn_status append(const hdfs_writer *self, tarn_bytes part, tarn_error *err)
{
    tarn_hdfs_call call = {"write",     "POST", self->uri, "APPEND", .moves_data = true, .is_sent_once = true,
                           .body = part};
    tarn_status rc = TARN_OK;
    while (call.body.size > 0 && (rc = tarn_hdfs_send(self->client, &call, err)) == TARN_COMMIT_UNKNOWN) {
        uint64_t size = 0;
        if ((rc = tarn_hdfs_size(self->client, self->uri, &size, err)) != TARN_OK || size < self->sent)
            break;
        call.body = tarn_bytes_after(part, TARN_MIN(size - self->sent, part.size));
    }
    tarn_http_response_dispose(&call.response);
    if (rc == TARN_OK && call.backoff.pauses > 0)
        rc = check_part(self, part, err);
    return rc == TARN_OK ? TARN_OK : (err->status = TARN_IO);
}

static tarn_status send_part(hdfs_writer *self, tarn_bytes part, tarn_error *err)
{
    tarn_status rc =
        self->is_begun ? append(self, part, err) : tarn_hdfs_put(self->client, self->uri, part, err);
    self->is_begun = true;
    self->sent += part.size;
    return rc;
}

static void drop_part(hdfs_writer *self)
{
    waiting_bytes -= self->part.size;
    tarn_buf_dispose(&self->part);
}

static tarn_status flush(hdfs_writer *self, tarn_error *err)
{
    tarn_status rc = send_part(self, tarn_buf_bytes(&self->part), err);
    drop_part(self);
    return rc;
}

/* Half of the share is for parts, since a buffer may have twice the room that it uses. */
static tarn_status writer_write(tarn_writer *writer, tarn_bytes data, tarn_error *err)
{
    hdfs_writer *self = (hdfs_writer *)writer;
    size_t room = tarn_share_bytes(TARN_SHARE_WRITERS) / 2, size = self->part.size + data.size;
    if (size < LEAST_PART_BYTES ||
        (size < TARN_MIN(room / 2, MOST_PART_BYTES) && waiting_bytes + data.size < room)) {
        if (!tarn_buf_add(&self->part, data))
            return tarn_nomem(err);
        waiting_bytes += data.size;
        return TARN_OK;
    }
    tarn_status rc = self->part.size > 0 ? flush(self, err) : send_part(self, data, err);
    return rc == TARN_OK && size > data.size ? writer_write(writer, data, err) : rc;
}

static tarn_status writer_finish(tarn_writer *writer, tarn_error *err)
{
    hdfs_writer *self = (hdfs_writer *)writer;
    tarn_status rc = flush(self, err);
    self->is_finished = rc == TARN_OK;
    return rc;
}

static void writer_close(tarn_writer *writer)
{
    hdfs_writer *self = (hdfs_writer *)writer;
    if (self->is_begun && !self->is_finished)
        tarn_hdfs_discard(self->client, self->uri);
    drop_part(self);
    tarn_free(self->uri);
    tarn_free(self);
}

tarn_status tarn_hdfs_writer_new(tarn_hdfs_client *client, const char *uri, tarn_writer **out,
                                 tarn_error *err)
{
    static const tarn_writer_ops ops = {writer_write, writer_finish, writer_close};
    hdfs_writer *self = tarn_alloc(1, sizeof *self);
    if (!self || !(self->uri = tarn_strdup(uri))) {
        tarn_free(self);
        return tarn_nomem(err);
    }
    self->base.ops = &ops;
    self->client = client;
    *out = &self->base;
    return TARN_OK;
}
