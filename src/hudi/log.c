/* A block is: magic, i64 size of the rest, i32 version, i32 type, header, i64 size and content, footer, and
 * i64 size of all that came before. Integers are big-endian. */
#include "hudi/log.h"

#include "hudi/base_file.h"
#include "hudi/records.h"

enum {
    MAGIC_BYTES = sizeof TARN_HUDI_LOG_MAGIC - 1,
    BATCH_ROWS = 8192,
};

static bool read_number(tarn_cursor *in, size_t width, uint64_t *out)
{
    tarn_bytes bytes;
    if (!tarn_cursor_bytes(in, width, &bytes))
        return false;
    *out = 0;
    for (size_t i = 0; i < width; i++)
        *out = *out << 8 | bytes.data[i];
    return true;
}

static bool read_sized(tarn_cursor *in, size_t width, tarn_bytes *out)
{
    uint64_t size;
    return read_number(in, width, &size) && tarn_cursor_bytes(in, size, out);
}

static bool read_header(tarn_cursor *in, tarn_bytes values[TARN_HUDI_HEADER_COUNT])
{
    uint64_t count, key;
    tarn_bytes value;
    if (!read_number(in, 4, &count))
        return false;
    for (; count > 0; count--) {
        if (!read_number(in, 4, &key) || !read_sized(in, 4, &value))
            return false;
        if (key < TARN_HUDI_HEADER_COUNT)
            values[key] = value;
    }
    return true;
}

static bool parse_block(tarn_bytes rest, tarn_hudi_block *out)
{
    tarn_cursor file = tarn_cursor_over(rest.data, rest.size);
    tarn_bytes body, footer[TARN_HUDI_HEADER_COUNT];
    uint64_t version, type, trailer;
    if (!tarn_cursor_match(&file, TARN_HUDI_LOG_MAGIC, MAGIC_BYTES) || !read_sized(&file, 8, &body))
        return false;
    tarn_cursor in = tarn_cursor_over(body.data, body.size);
    if (!read_number(&in, 4, &version) || version != TARN_HUDI_LOG_VERSION || !read_number(&in, 4, &type) ||
        !read_header(&in, out->header) || !read_sized(&in, 8, &out->content) || !read_header(&in, footer) ||
        !read_number(&in, 8, &trailer))
        return false;
    out->type = (uint32_t)type;
    out->size = rest.size - file.left;
    return in.left == 0 && trailer == body.size + MAGIC_BYTES;
}

tarn_hudi_block tarn_hudi_block_at(tarn_bytes file, size_t offset)
{
    tarn_bytes rest = tarn_bytes_after(file, offset);
    tarn_hudi_block block = {.offset = offset};
    if (parse_block(rest, &block))
        return block;
    const uint8_t *next = memmem(rest.data + 1, rest.size - 1, TARN_HUDI_LOG_MAGIC, MAGIC_BYTES);
    return (tarn_hudi_block){offset, next ? (size_t)(next - rest.data) : rest.size,
                             .type = TARN_HUDI_CORRUPT_BLOCK};
}

static tarn_status damaged(tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "its content is damaged");
}

/* Makes a batch that a visitor has seen, and perhaps taken, ready for more rows. */
static tarn_status renew(tarn_column *batch, const tarn_field *wanted, tarn_error *err)
{
    tarn_column_dispose(batch);
    return tarn_allocated(tarn_column_init(batch, wanted), err);
}

static tarn_status avro_rows(const tarn_hudi_block *block, const tarn_field *wanted, tarn_hudi_batch_fn visit,
                             void *context, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(block->content.data, block->content.size);
    tarn_hudi_records records;
    tarn_column batch = {0};
    uint64_t version, left;
    if (!read_number(&in, 4, &version) || !read_number(&in, 4, &left))
        return damaged(err);
    tarn_status rc = tarn_hudi_records_init(&records, block->header[TARN_HUDI_HEADER_SCHEMA], wanted, err);
    while (rc == TARN_OK && left > 0) {
        tarn_bytes record;
        for (rc = renew(&batch, wanted, err); rc == TARN_OK && left > 0 && batch.length < BATCH_ROWS; left--)
            rc = read_sized(&in, 4, &record) ? tarn_hudi_records_add(&records, record, &batch, err)
                                             : damaged(err);
        if (rc == TARN_OK)
            rc = visit(context, &batch, err);
    }
    tarn_column_dispose(&batch);
    tarn_hudi_records_dispose(&records);
    return rc == TARN_OK && in.left > 0 ? damaged(err) : rc;
}

static tarn_status parquet_rows(const tarn_hudi_block *block, const tarn_field *wanted,
                                tarn_hudi_batch_fn visit, void *context, tarn_error *err)
{
    tarn_hudi_base_file file;
    tarn_status rc = tarn_hudi_base_file_over(&file, block->content, wanted, err);
    while (rc == TARN_OK && (rc = tarn_hudi_base_file_read(&file, err)) == TARN_OK && file.batch.length > 0 &&
           (rc = visit(context, &file.batch, err)) == TARN_OK)
        rc = renew(&file.batch, wanted, err);
    tarn_hudi_base_file_dispose(&file);
    return rc;
}

tarn_status tarn_hudi_block_rows(const tarn_hudi_block *block, const tarn_field *wanted,
                                 tarn_hudi_batch_fn visit, void *context, tarn_error *err)
{
    static const char operation[] = "\"_hoodie_operation\"";
    tarn_bytes schema = block->header[TARN_HUDI_HEADER_SCHEMA];
    if (tarn_bytes_is(block->header[TARN_HUDI_HEADER_PARTIAL], "true"))
        return tarn_fail(err, TARN_UNSUPPORTED, "partial updates are not supported; compact the table first");
    if (schema.size > 0 && memmem(schema.data, schema.size, operation, sizeof operation - 1))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "change logs, which have the column _hoodie_operation, are not supported");
    if (block->type == TARN_HUDI_AVRO_BLOCK)
        return avro_rows(block, wanted, visit, context, err);
    if (block->type == TARN_HUDI_PARQUET_BLOCK)
        return parquet_rows(block, wanted, visit, context, err);
    if (block->type == TARN_HUDI_HFILE_BLOCK)
        return tarn_fail(err, TARN_UNSUPPORTED, "HFile blocks are not supported");
    return tarn_fail(err, TARN_UNSUPPORTED, "blocks of type %u are not supported", block->type);
}

/* HoodieDeleteRecordList. Its records of one field are encoded as that field is, so they are left out. The
 * last branch stands for an array of values. */
static const char deletes_schema[] =
    "{\"type\":\"array\",\"items\":{\"type\":\"record\",\"name\":\"delete\",\"fields\":["
    "{\"name\":\"key\",\"type\":[\"null\",\"string\"]},"
    "{\"name\":\"partition\",\"type\":[\"null\",\"string\"]},"
    "{\"name\":\"ordering\",\"type\":[\"null\",\"boolean\",\"int\",\"long\",\"float\",\"double\",\"bytes\","
    "\"string\","
    "{\"type\":\"int\",\"logicalType\":\"date\"},"
    "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":30,\"scale\":15},"
    "{\"type\":\"long\",\"logicalType\":\"time-micros\"},"
    "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\"},"
    "{\"type\":\"record\",\"name\":\"several\",\"fields\":[]}]}]}}";

/* Reads one delete. The array is not decoded as a whole, since it may hold a branch of unknown size. */
static tarn_status visit_delete(tarn_cursor *in, const tarn_avro_type *type, tarn_hudi_delete_fn visit,
                                void *context, tarn_error *err)
{
    tarn_avro_datum key, partition, ordering;
    tarn_value value;
    if (!tarn_avro_decode(in, type->members[0].type, &key) ||
        !tarn_avro_decode(in, type->members[1].type, &partition) ||
        !tarn_avro_decode(in, type->members[2].type, &ordering) || key.kind == TARN_AVRO_NULL)
        return damaged(err);
    if (ordering.kind == TARN_AVRO_RECORD)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "deletes with several ordering values are not supported; compact the table first");
    return tarn_hudi_value_of(&ordering, &value) ? visit(context, key.bytes, value, err) : damaged(err);
}

tarn_status tarn_hudi_block_deletes(const tarn_hudi_block *block, tarn_hudi_delete_fn visit, void *context,
                                    tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(block->content.data, block->content.size);
    uint64_t version, size;
    if (!read_number(&in, 4, &version) || !read_number(&in, 4, &size) || size != in.left)
        return damaged(err);
    if (version != TARN_HUDI_AVRO_DELETES_VERSION)
        return tarn_fail(err, TARN_UNSUPPORTED, "%s delete blocks are not supported; compact the table first",
                         version < TARN_HUDI_AVRO_DELETES_VERSION ? "Kryo" : "newer");

    tarn_arena arena = {0};
    const tarn_avro_type *array = NULL;
    tarn_status rc = tarn_avro_schema_parse(tarn_bytes_of(deletes_schema), &arena, &array, err);
    for (int64_t count = 1, bytes; rc == TARN_OK && count != 0;) {
        /* A negative count is followed by its items' size. */
        if (!tarn_cursor_zigzag(&in, &count) || (count < 0 && !tarn_cursor_zigzag(&in, &bytes)))
            rc = damaged(err);
        for (int64_t left = count; rc == TARN_OK && left != 0; left += left < 0 ? 1 : -1)
            rc = visit_delete(&in, array->members[0].type, visit, context, err);
    }
    tarn_arena_dispose(&arena);
    return rc == TARN_OK && in.left > 0 ? damaged(err) : rc;
}
