#include "thrift/reader.h"

static bool check(tarn_thrift_reader *reader, bool ok)
{
    reader->failed |= !ok;
    return !reader->failed;
}

/* Takes the value that the reader stands at, whose type must lie in this range. */
static bool take(tarn_thrift_reader *reader, tarn_thrift_type first, tarn_thrift_type last)
{
    tarn_thrift_type type = reader->type;
    reader->type = TARN_THRIFT_STOP;
    return check(reader, type >= first && type <= last);
}

static uint8_t read_byte(tarn_thrift_reader *reader)
{
    uint8_t byte = 0;
    return check(reader, tarn_cursor_read(&reader->in, &byte, 1)) ? byte : 0;
}

/* A count of things that each take at least a byte. */
static size_t read_count(tarn_thrift_reader *reader)
{
    uint64_t count = 0;
    return check(reader, tarn_cursor_varint(&reader->in, &count) && count <= reader->in.left) ? count : 0;
}

/* Unlike a field, a boolean item has a byte of its own. */
static bool stand_at_item(tarn_thrift_reader *reader, tarn_thrift_type type)
{
    if (type == TARN_THRIFT_TRUE || type == TARN_THRIFT_FALSE)
        type = read_byte(reader) == TARN_THRIFT_TRUE ? TARN_THRIFT_TRUE : TARN_THRIFT_FALSE;
    reader->type = type;
    return check(reader, type != TARN_THRIFT_STOP);
}

static bool stand_at_field(tarn_thrift_reader *reader, int32_t *id)
{
    uint8_t header = read_byte(reader);
    int64_t next = *id + (header >> 4);
    reader->type = header & 15;
    if (reader->type == TARN_THRIFT_STOP)
        return false;
    if (header >> 4 == 0)
        check(reader, tarn_cursor_zigzag(&reader->in, &next));
    *id = (int32_t)next;
    return check(reader, next >= INT16_MIN && next <= INT16_MAX);
}

static void skip(tarn_thrift_reader *reader, size_t depth);

static void skip_map(tarn_thrift_reader *reader, size_t depth)
{
    size_t count = read_count(reader);
    uint8_t types = count ? read_byte(reader) : 0;
    for (size_t i = 0; i < 2 * count && stand_at_item(reader, i % 2 ? types & 15 : types >> 4); i++)
        skip(reader, depth + 1);
}

static void skip(tarn_thrift_reader *reader, size_t depth)
{
    if (!check(reader, depth < TARN_THRIFT_MAX_DEPTH))
        return;
    switch (reader->type) {
    case TARN_THRIFT_STOP:
    case TARN_THRIFT_TRUE:
    case TARN_THRIFT_FALSE:
        break;
    case TARN_THRIFT_DOUBLE:
    case TARN_THRIFT_UUID:
        check(reader, tarn_cursor_skip(&reader->in, reader->type == TARN_THRIFT_UUID ? 16 : 8));
        break;
    case TARN_THRIFT_BINARY:
        tarn_thrift_bytes(reader);
        break;
    case TARN_THRIFT_LIST:
    case TARN_THRIFT_SET:
        for (tarn_thrift_list list = tarn_thrift_enter_list(reader);
             list.left > 0 && stand_at_item(reader, list.item_type); list.left--)
            skip(reader, depth + 1);
        break;
    case TARN_THRIFT_MAP:
        skip_map(reader, depth);
        break;
    case TARN_THRIFT_STRUCT:
        for (int32_t id = 0; stand_at_field(reader, &id);)
            skip(reader, depth + 1);
        break;
    default: /* An integer, or no type at all, which this refuses. */
        tarn_thrift_i64(reader);
    }
    reader->type = TARN_THRIFT_STOP;
}

bool tarn_thrift_next_field(tarn_thrift_reader *reader, tarn_thrift_field *field)
{
    if (field->entered)
        skip(reader, 0);
    else
        field->entered = take(reader, TARN_THRIFT_STRUCT, TARN_THRIFT_STRUCT);
    return stand_at_field(reader, &field->id);
}

tarn_thrift_list tarn_thrift_enter_list(tarn_thrift_reader *reader)
{
    take(reader, TARN_THRIFT_LIST, TARN_THRIFT_SET);
    uint8_t header = read_byte(reader);
    size_t count = header >> 4 == 15 ? read_count(reader) : header >> 4;
    return (tarn_thrift_list){header & 15, check(reader, count <= reader->in.left) ? count : 0};
}

bool tarn_thrift_next_item(tarn_thrift_reader *reader, tarn_thrift_list *list)
{
    skip(reader, 0);
    if (list->left == 0)
        return false;
    list->left--;
    return stand_at_item(reader, list->item_type);
}

bool tarn_thrift_bool(tarn_thrift_reader *reader)
{
    bool value = reader->type == TARN_THRIFT_TRUE;
    return take(reader, TARN_THRIFT_TRUE, TARN_THRIFT_FALSE) && value;
}

int64_t tarn_thrift_i64(tarn_thrift_reader *reader)
{
    int64_t value = 0;
    bool one_byte = reader->type == TARN_THRIFT_I8;
    if (!take(reader, TARN_THRIFT_I8, TARN_THRIFT_I64))
        return 0;
    if (one_byte)
        return (int8_t)read_byte(reader);
    check(reader, tarn_cursor_zigzag(&reader->in, &value));
    return value;
}

int32_t tarn_thrift_i32(tarn_thrift_reader *reader)
{
    int64_t value = tarn_thrift_i64(reader);
    return check(reader, value >= INT32_MIN && value <= INT32_MAX) ? (int32_t)value : 0;
}

tarn_bytes tarn_thrift_bytes(tarn_thrift_reader *reader)
{
    tarn_bytes value = {0};
    if (take(reader, TARN_THRIFT_BINARY, TARN_THRIFT_BINARY))
        tarn_cursor_bytes(&reader->in, read_count(reader), &value);
    return value;
}
