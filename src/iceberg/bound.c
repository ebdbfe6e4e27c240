#include "iceberg/bound.h"

#include "base/cursor.h"
#include "base/utf8.h"
#include "model/number.h"

enum {
    BEFORE_SURROGATES = 0xD7FF,
    AFTER_SURROGATES = 0xE000,
    LAST_CODE_POINT = 0x10FFFF,
};

void tarn_bound_serialize(tarn_type type, const tarn_value *value, tarn_buf *out)
{
    uint8_t bytes[16];
    if (type.kind == TARN_DECIMAL)
        tarn_buf_add(out, tarn_decimal_to_bytes(value->decimal, bytes));
    else if (type.kind == TARN_FLOAT)
        tarn_buf_append(out, &(float){(float)value->real}, sizeof(float));
    else if (type.kind == TARN_DOUBLE)
        tarn_buf_append(out, &value->real, sizeof value->real);
    else if (type.kind >= TARN_STRING)
        tarn_buf_add(out, value->bytes);
    else
        tarn_buf_append(out, &value->integer, tarn_type_width(type));
}

/* Appends a string that is above all that start with `prefix`, and no longer than it. */
static bool raise_text(tarn_bytes prefix, tarn_buf *out)
{
    for (size_t start = prefix.size; start-- > 0;) {
        uint32_t code = 0;
        uint8_t raised[4];
        if (tarn_utf8_decode(tarn_bytes_after(prefix, start), &code) == 0 || code == LAST_CODE_POINT)
            continue;
        tarn_buf_append(out, prefix.data, start);
        tarn_buf_append(out, raised,
                        tarn_utf8_encode(code == BEFORE_SURROGATES ? AFTER_SURROGATES : code + 1, raised));
        return true;
    }
    return false;
}

static bool raise_bytes(tarn_bytes prefix, tarn_buf *out)
{
    while (prefix.size > 0 && prefix.data[prefix.size - 1] == UINT8_MAX)
        prefix.size--;
    if (prefix.size == 0)
        return false;
    tarn_buf_append(out, prefix.data, prefix.size - 1);
    tarn_buf_byte(out, (uint8_t)(prefix.data[prefix.size - 1] + 1));
    return true;
}

bool tarn_bound_truncate(const tarn_value *value, size_t length, bool upper, tarn_buf *out)
{
    bool text = value->type.kind == TARN_STRING;
    if ((!text && value->type.kind != TARN_BINARY) || value->bytes.size <= length) {
        tarn_bound_serialize(value->type, value, out);
        return true;
    }
    tarn_bytes prefix =
        text ? tarn_utf8_prefix(value->bytes, length) : tarn_bytes_over(value->bytes.data, length);
    if (upper && prefix.size < value->bytes.size)
        return text ? raise_text(prefix, out) : raise_bytes(prefix, out);
    tarn_buf_add(out, prefix);
    return true;
}

/* A bound that was written before a promotion keeps its old width. */
bool tarn_bound_deserialize(tarn_type type, tarn_bytes bytes, tarn_value *out)
{
    tarn_cursor in = tarn_cursor_over(bytes.data, bytes.size);
    int32_t narrow = 0;
    float single = 0;
    *out = (tarn_value){.type = type};
    switch (type.kind) {
    case TARN_BOOLEAN:
        out->integer = bytes.size == 1 && bytes.data[0] != 0;
        return bytes.size == 1;
    case TARN_DECIMAL:
        return bytes.size > 0 && tarn_decimal_from_bytes(bytes, &out->decimal);
    case TARN_STRING:
    case TARN_FIXED:
    case TARN_BINARY:
        out->bytes = bytes;
        return true;
    case TARN_FLOAT:
    case TARN_DOUBLE:
        if (bytes.size != sizeof single)
            return tarn_cursor_read(&in, &out->real, sizeof out->real) && in.left == 0;
        memcpy(&single, bytes.data, sizeof single);
        out->real = single;
        return true;
    case TARN_INT:
    case TARN_LONG:
    case TARN_DATE:
    case TARN_TIME:
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        if (bytes.size != sizeof narrow)
            return tarn_cursor_read(&in, &out->integer, sizeof out->integer) && in.left == 0;
        memcpy(&narrow, bytes.data, sizeof narrow);
        out->integer = narrow;
        return type.kind <= TARN_DATE;
    default:
        /* Of UUIDs, Iceberg's Java library has taken the least and the greatest as if they had a sign. */
        return false;
    }
}
