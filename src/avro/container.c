/* A file is the magic, a map of properties and a sync marker; then blocks, each a record count, a size, the
 * compressed records and the marker again. */
#include "avro/container.h"

#include "avro/codec.h"
#include "base/runtime.h"

enum {
    BLOCK_BYTES = 256 << 10
};

static const uint8_t magic[] = {'O', 'b', 'j', 1};

static void put_property(tarn_buf *out, const char *key, const char *value)
{
    tarn_avro_put_bytes(out, tarn_bytes_of(key));
    tarn_avro_put_bytes(out, tarn_bytes_of(value));
}

void tarn_avro_writer_init(tarn_avro_writer *writer, const char *schema, const tarn_avro_property *properties,
                           size_t count)
{
    *writer = (tarn_avro_writer){0};
    tarn_random(writer->sync, sizeof writer->sync);
    tarn_buf_append(&writer->file, magic, sizeof magic);
    tarn_buf_zigzag(&writer->file, (int64_t)count + 2);
    put_property(&writer->file, "avro.schema", schema);
    put_property(&writer->file, "avro.codec", "deflate");
    for (size_t i = 0; i < count; i++)
        put_property(&writer->file, properties[i].key, properties[i].value);
    tarn_avro_end_array(&writer->file, count + 2);
    tarn_buf_append(&writer->file, writer->sync, sizeof writer->sync);
}

static void flush_block(tarn_avro_writer *writer)
{
    tarn_avro_deflate(tarn_buf_bytes(&writer->record), &writer->packed);
    tarn_buf_zigzag(&writer->file, writer->pending_records);
    tarn_avro_put_bytes(&writer->file, tarn_buf_bytes(&writer->packed));
    tarn_buf_append(&writer->file, writer->sync, sizeof writer->sync);
    writer->file.failed |= writer->record.failed || writer->packed.failed;
    writer->pending_records = 0;
    tarn_buf_clear(&writer->record);
    tarn_buf_clear(&writer->packed);
}

void tarn_avro_end_record(tarn_avro_writer *writer)
{
    writer->pending_records++;
    if (writer->record.size >= BLOCK_BYTES)
        flush_block(writer);
}

tarn_status tarn_avro_finish(tarn_avro_writer *writer, tarn_bytes *out, tarn_error *err)
{
    if (writer->pending_records > 0)
        flush_block(writer);
    *out = tarn_buf_bytes(&writer->file);
    return tarn_buf_status(&writer->file, err);
}

void tarn_avro_writer_dispose(tarn_avro_writer *writer)
{
    tarn_buf_dispose(&writer->record);
    tarn_buf_dispose(&writer->file);
    tarn_buf_dispose(&writer->packed);
}

typedef struct header {
    tarn_bytes schema, codec, sync;
    tarn_buf *copy; /* Gets the properties but for the codec, a block each. May be NULL. */
} header;

static const tarn_avro_type bytes_type = {.kind = TARN_AVRO_BYTES};

/* The properties are a map, which is encoded as an array of pairs is. */
static bool read_header(tarn_cursor *in, header *out)
{
    tarn_avro_member pair_fields[] = {{"key", 0, &bytes_type}, {"value", 1, &bytes_type}};
    tarn_avro_type pair_type = {TARN_AVRO_RECORD, .members = pair_fields,
                                .member_count = TARN_COUNT(pair_fields)};
    tarn_avro_type pairs_type = {TARN_AVRO_ARRAY, .members = &(tarn_avro_member){.type = &pair_type},
                                 .member_count = 1};
    tarn_avro_datum pairs, pair, key, value;

    if (!tarn_cursor_match(in, magic, sizeof magic) || !tarn_avro_decode(in, &pairs_type, &pairs))
        return false;
    *out = (header){.codec = tarn_bytes_of("null"), .copy = out->copy};
    for (tarn_avro_items items = tarn_avro_items_of(&pairs); tarn_avro_next_item(&items, &pair);) {
        tarn_cursor fields = tarn_cursor_over(pair.encoded.data, pair.encoded.size);
        if (!tarn_avro_decode(&fields, &bytes_type, &key) || !tarn_avro_decode(&fields, &bytes_type, &value))
            return false;
        if (out->copy && !tarn_bytes_is(key.bytes, "avro.codec")) {
            tarn_buf_zigzag(out->copy, 1);
            tarn_buf_add(out->copy, pair.encoded);
        }
        if (tarn_bytes_is(key.bytes, "avro.schema"))
            out->schema = value.bytes;
        else if (tarn_bytes_is(key.bytes, "avro.codec"))
            out->codec = value.bytes;
    }
    return out->schema.size > 0 && tarn_cursor_bytes(in, TARN_AVRO_SYNC_BYTES, &out->sync);
}

tarn_status tarn_avro_writer_init_like(tarn_avro_writer *writer, tarn_bytes file, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(file.data, file.size);
    *writer = (tarn_avro_writer){0};
    tarn_random(writer->sync, sizeof writer->sync);
    tarn_buf_append(&writer->file, magic, sizeof magic);
    if (!read_header(&in, &(header){.copy = &writer->file}))
        return tarn_fail(err, TARN_CORRUPT, "not an Avro file (%zu bytes)", file.size);
    tarn_buf_zigzag(&writer->file, 1);
    put_property(&writer->file, "avro.codec", "deflate");
    tarn_avro_end_array(&writer->file, 1);
    tarn_buf_append(&writer->file, writer->sync, sizeof writer->sync);
    return TARN_OK;
}

static tarn_status read_records(tarn_bytes block, int64_t count, const tarn_avro_type *type,
                                tarn_avro_picker *picker, tarn_avro_record_fn visit, void *context,
                                tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(block.data, block.size);
    tarn_avro_datum record;
    /* Each record must take a byte, which bounds the work that a short file can cause. */
    bool plausible = (uint64_t)count <= block.size;
    for (; plausible && count > 0 && (picker || tarn_avro_decode(&in, type, &record)); count--) {
        tarn_status rc = picker ? tarn_avro_decode_fields(&in, type, picker, &record, err) : TARN_OK;
        if (rc == TARN_OK)
            rc = visit(context, &record, err);
        if (rc != TARN_OK)
            return rc;
    }
    if (count != 0 || in.left > 0)
        return tarn_fail(err, TARN_CORRUPT, "an Avro block does not match the file's schema");
    return TARN_OK;
}

tarn_status tarn_avro_read_fields(tarn_bytes file, tarn_avro_picker *picker, tarn_avro_record_fn visit,
                                  void *context, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(file.data, file.size);
    tarn_arena arena = {0};
    tarn_buf block = {0};
    const tarn_avro_type *type = NULL;
    header head = {0};

    if (!read_header(&in, &head))
        return tarn_fail(err, TARN_CORRUPT, "not an Avro file (%zu bytes)", file.size);
    tarn_status rc = tarn_avro_schema_parse(head.schema, &arena, &type, err);
    while (rc == TARN_OK && in.left > 0) {
        int64_t count = 0;
        tarn_avro_datum packed;
        if (tarn_cursor_zigzag(&in, &count) && tarn_avro_decode(&in, &bytes_type, &packed) &&
            tarn_cursor_match(&in, head.sync.data, head.sync.size))
            rc = tarn_avro_decompress(head.codec, packed.bytes, &block, err);
        else
            rc = tarn_fail(err, TARN_CORRUPT, "an Avro block is damaged or cut short");
        if (rc == TARN_OK)
            rc = read_records(tarn_buf_bytes(&block), count, type, picker, visit, context, err);
    }
    tarn_buf_dispose(&block);
    tarn_arena_dispose(&arena);
    return rc;
}

tarn_status tarn_avro_read(tarn_bytes file, tarn_avro_record_fn visit, void *context, tarn_error *err)
{
    return tarn_avro_read_fields(file, NULL, visit, context, err);
}
