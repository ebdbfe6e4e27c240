/* A small file is one PUT. A larger one is a multipart upload, whose parts leave while the next is written.
 *
 * S3 takes no part below 5 MiB, which hundreds of open files could not each keep in memory. So a part gathers
 * in the scratch folder when memory is short, and all writers share one limit on the parts that are in
 * flight. */
#include <inttypes.h>
#include <stdio.h>

#include "aws/text.h"
#include "storage/s3_client.h"
#include "storage/scratch.h"

enum {
    LEAST_PART_BYTES = 5 << 20,
    MOST_PARTS = 10000,
    PARTS_OF_ONE_SIZE = 1000, /* Then it doubles, so that the parts last for S3's largest file. */
    FLYING_PART_OF_MEMORY = 24,
    WIDTH = 4,
    JOIN_WAIT_MS = 60 * 1000,
};

typedef struct part {
    struct writer *writer;
    tarn_thread *thread;
    size_t number; /* From 1. */
    tarn_buf data, receipt;
    tarn_status status;
    tarn_error error;
} part;

typedef struct writer {
    tarn_writer base;
    tarn_s3 *s3;
    char *uri;
    tarn_scratch_file spilled; /* The next part is this, */
    tarn_buf gathered;         /* and then this. */
    size_t held_bytes;
    tarn_buf upload; /* "uploadId=...", once it has begun. */
    tarn_buf receipts;
    part parts[WIDTH];
    size_t part_count;
    uint64_t size;
    bool may_exist, is_finished;
    tarn_error failure; /* The first. After it the file has a gap, and can only be closed. */
} writer;

static size_t part_bytes(const writer *self)
{
    return (size_t)LEAST_PART_BYTES << (self->part_count / PARTS_OF_ONE_SIZE);
}

static size_t next_bytes(const writer *self)
{
    return self->spilled.size + self->gathered.size;
}

static void drop_gathered(writer *self)
{
    tarn_buf_dispose(&self->gathered);
    self->s3->held_bytes -= self->held_bytes;
    self->held_bytes = 0;
}

static tarn_status gather(writer *self, tarn_bytes data, tarn_error *err)
{
    tarn_buf *buf = &self->gathered;
    if (data.size >= buf->capacity - buf->size) {
        size_t capacity = TARN_MIN(TARN_MAX(buf->size + data.size, buf->capacity * 2), part_bytes(self)) + 1;
        if (tarn_s3_hold(self->s3, capacity - self->held_bytes)) {
            self->held_bytes = capacity;
        } else if (tarn_scratch_append(&self->spilled, tarn_buf_bytes(buf), err) == TARN_OK) {
            drop_gathered(self);
            if (tarn_scratch_append(&self->spilled, data, err) == TARN_OK)
                return TARN_OK;
        } /* With no room on the disk either, too much memory beats a failed commit. */
        uint8_t *grown = tarn_realloc(buf->data, capacity);
        if (!grown)
            return tarn_nomem(err);
        *buf = (tarn_buf){grown, buf->size, capacity, false};
    }
    return tarn_allocated(tarn_buf_add(buf, data), err);
}

/* Waits for room among the parts in flight, and moves what has gathered into `out`. Always call `land`. */
static tarn_status take_off(writer *self, tarn_buf *out, tarn_error *err)
{
    tarn_s3 *s3 = self->s3;
    size_t size = next_bytes(self);
    pthread_mutex_lock(&s3->lock);
    while (s3->flying_bytes > 0 && s3->flying_bytes + size > tarn_memory_limit() / FLYING_PART_OF_MEMORY)
        pthread_cond_wait(&s3->part_landed, &s3->lock);
    s3->flying_bytes += size;
    pthread_mutex_unlock(&s3->lock);
    tarn_status rc = TARN_OK;
    if (self->spilled.size == 0) {
        TARN_SWAP(tarn_buf, *out, self->gathered);
    } else if ((rc = tarn_allocated(tarn_buf_reserve(out, size), err)) == TARN_OK) {
        rc = tarn_scratch_read(&self->spilled, 0, self->spilled.size, out->data, err);
        out->size = self->spilled.size;
        tarn_buf_add(out, tarn_buf_bytes(&self->gathered));
    }
    out->size = size;
    tarn_scratch_dispose(&self->spilled);
    drop_gathered(self);
    return rc;
}

static void land(tarn_s3 *s3, tarn_buf *data)
{
    size_t size = data->size;
    tarn_buf_dispose(data);
    pthread_mutex_lock(&s3->lock);
    s3->flying_bytes -= size;
    pthread_cond_broadcast(&s3->part_landed);
    pthread_mutex_unlock(&s3->lock);
}

static void send_part(void *context)
{
    part *self = context;
    tarn_s3 *s3 = self->writer->s3;
    tarn_s3_reply reply = {0};
    tarn_bytes body = tarn_buf_bytes(&self->data), upload = tarn_buf_bytes(&self->writer->upload);
    tarn_s3_checksum checksum = tarn_s3_checksum_of(body);
    char *query =
        tarn_sprintf("partNumber=%zu&%.*s", self->number, (int)upload.size, (const char *)upload.data);
    const tarn_s3_request request = {"PUT", self->writer->uri, query,
                                     .headers = {s3->has_checksums ? checksum.header : NULL}, .body = body};
    self->status = query ? tarn_s3_send(s3, &request, &reply, &self->error) : tarn_nomem(&self->error);
    land(s3, &self->data);
    char *tag = tarn_copy_text(tarn_http_header(&reply.answer.http, "ETag"));
    tarn_buf_printf(&self->receipt, "<Part><PartNumber>%zu</PartNumber>", self->number);
    tarn_xml_write(&self->receipt, "ETag", tag ? tag : "");
    if (s3->has_checksums)
        tarn_xml_write(&self->receipt, "ChecksumCRC32", checksum.value);
    tarn_buf_text(&self->receipt, "</Part>");
    if (self->status == TARN_OK)
        self->status = tarn_allocated(tag && !self->receipt.failed, &self->error);
    tarn_free(tag);
    tarn_free(query);
    tarn_s3_reply_dispose(&reply);
}

/* In the order of the parts, which the receipts must keep. */
static tarn_status collect(writer *self, part *sent, tarn_error *err)
{
    while (!tarn_thread_join(&sent->thread, JOIN_WAIT_MS))
        continue;
    tarn_status rc = sent->status;
    if (rc != TARN_OK)
        *err = sent->error;
    tarn_buf_add(&self->receipts, tarn_buf_bytes(&sent->receipt));
    tarn_buf_dispose(&sent->receipt);
    sent->status = TARN_OK;
    return rc;
}

static tarn_status start_upload(writer *self, tarn_error *err)
{
    tarn_s3_reply reply = {0};
    const char *algorithm = self->s3->has_checksums ? "x-amz-checksum-algorithm: CRC32" : NULL;
    tarn_status rc = tarn_s3_send(
        self->s3, &(tarn_s3_request){"POST", self->uri, "uploads=", .headers = {algorithm}}, &reply, err);
    if (rc == TARN_OK && (rc = tarn_s3_parse(&reply, "InitiateMultipartUploadResult", err)) == TARN_OK) {
        const char *id = tarn_xml_child_text(reply.xml, "UploadId");
        tarn_aws_parameter(&self->upload, "uploadId", id);
        rc = id ? tarn_buf_status(&self->upload, err) : tarn_fail(err, TARN_IO, "the answer has no UploadId");
    }
    tarn_buf_text(&self->receipts,
                  "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    tarn_s3_reply_dispose(&reply);
    return rc;
}

static tarn_status dispatch(writer *self, tarn_error *err)
{
    if (self->part_count == MOST_PARTS)
        return tarn_fail(err, TARN_UNSUPPORTED, "it needs more than S3's %d parts", MOST_PARTS);
    part *next = &self->parts[self->part_count % WIDTH];
    tarn_status rc = self->part_count == 0 ? start_upload(self, err) : collect(self, next, err);
    if (rc != TARN_OK)
        return rc;
    *next = (part){.writer = self, .number = ++self->part_count};
    if ((rc = take_off(self, &next->data, err)) == TARN_OK)
        next->thread = tarn_thread_start(send_part, next);
    else
        land(self->s3, &next->data);
    return rc;
}

static tarn_status remember(writer *self, tarn_status rc, tarn_error *err)
{
    if ((rc = tarn_s3_conclude(rc, "write", self->uri, err)) != TARN_OK)
        self->failure = *err;
    return rc;
}

static tarn_status write_bytes(tarn_writer *base, tarn_bytes data, tarn_error *err)
{
    writer *self = (writer *)base;
    if (self->failure.status != TARN_OK)
        return (*err = self->failure).status;
    tarn_status rc = TARN_OK;
    self->size += data.size;
    while (rc == TARN_OK && data.size > 0) {
        if (next_bytes(self) == part_bytes(self) && (rc = dispatch(self, err)) != TARN_OK)
            break;
        size_t size = TARN_MIN(data.size, part_bytes(self) - next_bytes(self));
        rc = gather(self, tarn_bytes_over(data.data, size), err);
        data = tarn_bytes_after(data, size);
    }
    return remember(self, rc, err);
}

static bool has_arrived(const writer *self)
{
    char size[24];
    tarn_error ignored;
    tarn_s3_reply reply = {0};
    snprintf(size, sizeof size, "%" PRIu64, self->size);
    bool has =
        tarn_s3_send(self->s3, &(tarn_s3_request){"HEAD", .uri = self->uri}, &reply, &ignored) == TARN_OK &&
        tarn_bytes_is(tarn_http_header(&reply.answer.http, "Content-Length"), size);
    tarn_s3_reply_dispose(&reply);
    return has;
}

static tarn_status complete(writer *self, tarn_s3_reply *reply, tarn_error *err)
{
    tarn_status rc = dispatch(self, err);
    for (size_t i = 0; rc == TARN_OK && i < WIDTH; i++)
        rc = collect(self, &self->parts[(self->part_count + i) % WIDTH], err);
    tarn_buf_text(&self->receipts, "</CompleteMultipartUpload>");
    if (rc != TARN_OK || (rc = tarn_buf_status(&self->receipts, err)) != TARN_OK)
        return rc;
    rc = tarn_s3_send(self->s3,
                      &(tarn_s3_request){"POST", self->uri, tarn_buf_string(&self->upload),
                                         .headers = {"Content-Type: application/xml"},
                                         .body = tarn_buf_bytes(&self->receipts), .may_fail_late = true},
                      reply, err);
    /* The try whose answer was lost has used the upload up. */
    return rc == TARN_COMMIT_UNKNOWN && reply->answer.code[0] && has_arrived(self) ? TARN_OK : rc;
}

static tarn_status put_whole(writer *self, tarn_s3_reply *reply, tarn_error *err)
{
    if (self->spilled.size == 0)
        return tarn_s3_put(self->s3, self->uri, tarn_buf_bytes(&self->gathered), NULL, NULL, reply, err);
    tarn_buf data = {0};
    tarn_status rc = take_off(self, &data, err);
    if (rc == TARN_OK)
        rc = tarn_s3_put(self->s3, self->uri, tarn_buf_bytes(&data), NULL, NULL, reply, err);
    land(self->s3, &data);
    return rc;
}

static tarn_status finish(tarn_writer *base, tarn_error *err)
{
    writer *self = (writer *)base;
    if (self->failure.status != TARN_OK)
        return (*err = self->failure).status;
    tarn_s3_reply reply = {0};
    tarn_status rc = self->part_count > 0 ? complete(self, &reply, err) : put_whole(self, &reply, err);
    self->is_finished = rc == TARN_OK;
    base->may_come_late = self->may_exist = reply.answer.is_in_doubt;
    tarn_s3_reply_dispose(&reply);
    drop_gathered(self);
    return remember(self, rc, err);
}

static void close_writer(tarn_writer *base)
{
    writer *self = (writer *)base;
    tarn_error why;
    tarn_s3_reply reply = {0};
    for (size_t i = 0; i < WIDTH; i++)
        (void)collect(self, &self->parts[i], &why);
    const tarn_s3_request abort_upload = {"DELETE", self->uri, .query = tarn_buf_string(&self->upload)};
    if (!self->is_finished && abort_upload.query[0] &&
        tarn_s3_send(self->s3, &abort_upload, &reply, &why) != TARN_OK)
        self->may_exist &= reply.answer.code[0] != '\0'; /* A server that is away gets no second request. */
    if (!self->is_finished && self->may_exist)
        tarn_storage_discard(&self->s3->base, self->uri);
    tarn_s3_reply_dispose(&reply);
    drop_gathered(self);
    tarn_scratch_dispose(&self->spilled);
    tarn_buf_dispose(&self->upload);
    tarn_buf_dispose(&self->receipts);
    tarn_free(self->uri);
    tarn_free(self);
}

tarn_status tarn_s3_begin(tarn_storage *storage, const char *uri, tarn_writer **out, tarn_error *err)
{
    static const tarn_writer_ops ops = {write_bytes, finish, close_writer};
    writer *self = tarn_alloc(1, sizeof *self);
    if (!self || !(self->uri = tarn_strdup(uri))) {
        tarn_free(self);
        return tarn_nomem(err);
    }
    self->base.ops = &ops;
    self->s3 = (tarn_s3 *)storage;
    *out = &self->base;
    return TARN_OK;
}
