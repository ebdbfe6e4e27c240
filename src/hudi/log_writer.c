/* log.c has the layout of a block. */
#include "hudi/log_writer.h"

#include "avro/datum.h"
#include "base/runtime.h"
#include "hudi/log.h"

enum {
    MAGIC_BYTES = sizeof TARN_HUDI_LOG_MAGIC - 1,
    COPY_BYTES = 1 << 20,
    INT_BRANCH = 2, /* Of a delete's ordering value. */
};

static void put_header_entry(tarn_buf *out, tarn_hudi_header_key key, tarn_bytes value)
{
    tarn_buf_big_endian(out, key, 4);
    tarn_buf_big_endian(out, value.size, 4);
    tarn_buf_add(out, value);
}

static tarn_status emit(tarn_hudi_log_writer *log, tarn_bytes bytes, tarn_error *err)
{
    tarn_status rc = log->file ? TARN_OK : tarn_storage_begin(log->storage, log->uri, &log->file, err);
    log->size += bytes.size;
    return rc == TARN_OK ? tarn_writer_write(log->file, bytes, err) : rc;
}

/* Disposes of `bytes`. */
static tarn_status emit_buf(tarn_hudi_log_writer *log, tarn_buf *bytes, tarn_error *err)
{
    tarn_status rc = bytes->failed ? tarn_nomem(err) : emit(log, tarn_buf_bytes(bytes), err);
    tarn_buf_dispose(bytes);
    return rc;
}

/* `*rest` is the size that the block states of itself. */
static tarn_status begin_block(tarn_hudi_log_writer *log, tarn_hudi_block_type type, uint64_t content_size,
                               uint64_t *rest, tarn_error *err)
{
    tarn_bytes time = tarn_bytes_of(log->time.text);
    tarn_buf head = {0};
    *rest = 4 + 4 + (4 + 8 + time.size + 8 + log->schema.size) + 8 + content_size + 4 + 8;
    if (*rest > INT32_MAX)
        return tarn_fail(err, TARN_UNSUPPORTED, "a block of %s would pass 2 GiB; commit more often",
                         log->uri);
    tarn_buf_text(&head, TARN_HUDI_LOG_MAGIC);
    tarn_buf_big_endian(&head, *rest, 8);
    tarn_buf_big_endian(&head, TARN_HUDI_LOG_VERSION, 4);
    tarn_buf_big_endian(&head, type, 4);
    tarn_buf_big_endian(&head, 2, 4);
    put_header_entry(&head, TARN_HUDI_HEADER_INSTANT, time);
    put_header_entry(&head, TARN_HUDI_HEADER_SCHEMA, log->schema);
    tarn_buf_big_endian(&head, content_size, 8);
    return emit_buf(log, &head, err);
}

static void put_block_end(tarn_buf *out, uint64_t rest)
{
    tarn_buf_big_endian(out, 0, 4);
    tarn_buf_big_endian(out, rest + MAGIC_BYTES, 8);
}

static tarn_status copy_file(tarn_hudi_log_writer *log, tarn_reader *from, tarn_error *err)
{
    uint8_t *room = tarn_realloc(NULL, TARN_MIN(from->size + 1, COPY_BYTES));
    tarn_status rc = tarn_allocated(room != NULL, err);
    for (uint64_t at = 0; rc == TARN_OK && at < from->size; at += COPY_BYTES) {
        tarn_range range = {at, TARN_MIN(from->size - at, COPY_BYTES), room};
        if ((rc = tarn_reader_read(from, &range, 1, err)) == TARN_OK)
            rc = emit(log, tarn_bytes_over(room, range.size), err);
    }
    tarn_free(room);
    return rc;
}

tarn_status tarn_hudi_log_add_rows(tarn_hudi_log_writer *log, const char *uri, uint64_t *offset,
                                   tarn_error *err)
{
    tarn_reader *rows = NULL;
    tarn_buf end = {0};
    uint64_t rest = 0;
    tarn_status rc = tarn_storage_open(log->storage, uri, &rows, err);
    if (rc == TARN_OK)
        rc = begin_block(log, TARN_HUDI_PARQUET_BLOCK, rows->size, &rest, err);
    *offset = log->size;
    if (rc == TARN_OK)
        rc = copy_file(log, rows, err);
    tarn_reader_close(rows);
    if (rc != TARN_OK)
        return rc;
    put_block_end(&end, rest);
    return emit_buf(log, &end, err);
}

/* The int 0 is the one ordering value that every reader takes for none. */
void tarn_hudi_encode_delete(tarn_bytes key, const char *partition, tarn_buf *out)
{
    tarn_avro_put_optional(out, true);
    tarn_avro_put_bytes(out, key);
    tarn_avro_put_optional(out, true);
    tarn_avro_put_bytes(out, tarn_bytes_of(partition));
    tarn_buf_zigzag(out, INT_BRANCH);
    tarn_buf_zigzag(out, 0);
}

tarn_status tarn_hudi_log_add_deletes(tarn_hudi_log_writer *log, tarn_bytes deletes, size_t count,
                                      tarn_error *err)
{
    tarn_buf array = {0}, content = {0};
    uint64_t rest = 0;
    tarn_buf_zigzag(&array, (int64_t)count);
    tarn_buf_add(&array, deletes);
    tarn_avro_end_array(&array, count);
    tarn_buf_big_endian(&content, TARN_HUDI_AVRO_DELETES_VERSION, 4);
    tarn_buf_big_endian(&content, array.size, 4);
    tarn_buf_add(&content, tarn_buf_bytes(&array));
    tarn_status rc = array.failed || content.failed
                         ? tarn_nomem(err)
                         : begin_block(log, TARN_HUDI_DELETE_BLOCK, content.size, &rest, err);
    put_block_end(&content, rest);
    if (rc == TARN_OK)
        rc = emit_buf(log, &content, err);
    tarn_buf_dispose(&array);
    tarn_buf_dispose(&content);
    return rc;
}

tarn_status tarn_hudi_log_finish(tarn_hudi_log_writer *log, tarn_error *err)
{
    return log->file ? tarn_writer_finish(log->file, err) : TARN_OK;
}

void tarn_hudi_log_writer_dispose(tarn_hudi_log_writer *log)
{
    tarn_writer_close(log->file);
    tarn_free(log->uri);
    *log = (tarn_hudi_log_writer){0};
}
