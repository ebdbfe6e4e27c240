#include "thrift/writer.h"

static void put_header(tarn_thrift_writer *writer, int16_t id, tarn_thrift_type type)
{
    if (id == TARN_THRIFT_ITEM)
        return;
    TARN_ASSERT(writer->depth > 0);
    int16_t *last_id = &writer->last_ids[writer->depth - 1];
    int step = id - *last_id;
    if (step > 0 && step <= 15) {
        tarn_buf_byte(writer->out, (uint8_t)(step << 4 | type));
    } else {
        tarn_buf_byte(writer->out, type);
        tarn_buf_zigzag(writer->out, id);
    }
    *last_id = id;
}

void tarn_thrift_begin(tarn_thrift_writer *writer, int16_t id)
{
    put_header(writer, id, TARN_THRIFT_STRUCT);
    TARN_ASSERT(writer->depth < TARN_THRIFT_MAX_DEPTH);
    writer->last_ids[writer->depth++] = 0;
}

void tarn_thrift_end(tarn_thrift_writer *writer)
{
    TARN_ASSERT(writer->depth > 0);
    writer->depth--;
    tarn_buf_byte(writer->out, TARN_THRIFT_STOP);
}

void tarn_thrift_put_list(tarn_thrift_writer *writer, int16_t id, tarn_thrift_type item_type, size_t count)
{
    put_header(writer, id, TARN_THRIFT_LIST);
    tarn_buf_byte(writer->out, (uint8_t)(TARN_MIN(count, 15) << 4 | item_type));
    if (count >= 15)
        tarn_buf_varint(writer->out, count);
}

void tarn_thrift_put_bool(tarn_thrift_writer *writer, int16_t id, bool value)
{
    tarn_thrift_type type = value ? TARN_THRIFT_TRUE : TARN_THRIFT_FALSE;
    if (id == TARN_THRIFT_ITEM)
        tarn_buf_byte(writer->out, type);
    else
        put_header(writer, id, type);
}

void tarn_thrift_put_i32(tarn_thrift_writer *writer, int16_t id, int32_t value)
{
    put_header(writer, id, TARN_THRIFT_I32);
    tarn_buf_zigzag(writer->out, value);
}

void tarn_thrift_put_i64(tarn_thrift_writer *writer, int16_t id, int64_t value)
{
    put_header(writer, id, TARN_THRIFT_I64);
    tarn_buf_zigzag(writer->out, value);
}

void tarn_thrift_put_bytes(tarn_thrift_writer *writer, int16_t id, tarn_bytes value)
{
    put_header(writer, id, TARN_THRIFT_BINARY);
    tarn_buf_varint(writer->out, value.size);
    tarn_buf_add(writer->out, value);
}
