#include "thrift/binary.h"

enum {
    MOST_DEPTH = 64
};

/* 0 for a type whose size varies. */
static size_t width_of(tarn_binary_type type)
{
    switch (type) {
    case TARN_BINARY_BOOL:
    case TARN_BINARY_BYTE:
        return 1;
    case TARN_BINARY_I16:
        return 2;
    case TARN_BINARY_I32:
        return 4;
    case TARN_BINARY_I64:
    case TARN_BINARY_DOUBLE:
        return 8;
    default:
        return 0;
    }
}

static bool pass(tarn_binary_input *in, size_t size)
{
    if (size > in->bytes.size - in->at && !(in->fill && in->fill(in, in->at + size)))
        return false;
    in->at += size;
    return true;
}

static bool take_integer(tarn_binary_input *in, size_t width, int64_t *out)
{
    if (!pass(in, width))
        return false;
    const uint8_t *at = in->bytes.data + in->at - width;
    uint64_t bits = at[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < width; i++)
        bits = bits << 8 | at[i];
    *out = (int64_t)bits;
    return true;
}

static bool take_type(tarn_binary_input *in, tarn_binary_type *out)
{
    if (!pass(in, 1))
        return false;
    *out = in->bytes.data[in->at - 1];
    return true;
}

static bool take_size(tarn_binary_input *in, size_t *out)
{
    int64_t size = 0;
    if (!take_integer(in, 4, &size) || size < 0)
        return false;
    *out = (size_t)size;
    return true;
}

/* The item with n items left, itself included, has the type `types[n % 2]`. */
static bool take_container(tarn_binary_input *in, tarn_binary_type type, tarn_binary_type types[2],
                           size_t *count)
{
    bool is_map = type == TARN_BINARY_MAP;
    if ((!is_map && type != TARN_BINARY_LIST && type != TARN_BINARY_SET) || !take_type(in, &types[0]))
        return false;
    types[1] = types[0];
    if ((is_map && !take_type(in, &types[1])) || !take_size(in, count))
        return false;
    *count *= is_map ? 2 : 1;
    return true;
}

static bool skip(tarn_binary_input *in, tarn_binary_type type, int depth)
{
    size_t count = 0;
    tarn_binary_type types[2];
    if (width_of(type))
        return pass(in, width_of(type));
    if (type == TARN_BINARY_TEXT)
        return take_size(in, &count) && pass(in, count);
    if (depth == MOST_DEPTH)
        return false;
    if (type == TARN_BINARY_STRUCT) {
        while (take_type(in, &type)) {
            if (type == TARN_BINARY_STOP)
                return true;
            if (!pass(in, 2) || !skip(in, type, depth + 1))
                break;
        }
        return false;
    }
    if (!take_container(in, type, types, &count))
        return false;
    while (count > 0 && skip(in, types[count % 2], depth + 1))
        count--;
    return count == 0;
}

bool tarn_binary_skip(tarn_binary_input *in, tarn_binary_type type)
{
    return skip(in, type, 0);
}

static bool take_value(tarn_binary_input *in, tarn_binary_type type, tarn_binary *out)
{
    size_t start = in->at;
    if (!tarn_binary_skip(in, type))
        return false;
    *out = (tarn_binary){type, {in->bytes.data + start, in->at - start}};
    return true;
}

static tarn_binary_input fields_of(tarn_binary record)
{
    return (tarn_binary_input){.bytes = record.type == TARN_BINARY_STRUCT ? record.bytes : (tarn_bytes){0}};
}

static bool take_field(tarn_binary_input *in, int64_t *id, tarn_binary *out)
{
    tarn_binary_type type;
    return take_type(in, &type) && type != TARN_BINARY_STOP && take_integer(in, 2, id) &&
           take_value(in, type, out);
}

tarn_binary tarn_binary_field(tarn_binary record, int id)
{
    tarn_binary_input in = fields_of(record);
    tarn_binary value;
    for (int64_t found; take_field(&in, &found, &value);)
        if (found == id)
            return value;
    return (tarn_binary){0};
}

int64_t tarn_binary_integer(tarn_binary value)
{
    int64_t number = 0;
    size_t width = value.type == TARN_BINARY_DOUBLE ? 0 : width_of(value.type);
    return width && take_integer(&(tarn_binary_input){.bytes = value.bytes}, width, &number) ? number : 0;
}

tarn_bytes tarn_binary_text(tarn_binary value)
{
    return value.type == TARN_BINARY_TEXT ? tarn_bytes_after(value.bytes, 4) : (tarn_bytes){0};
}

tarn_binary_items tarn_binary_enter(tarn_binary container)
{
    tarn_binary_items items = {.in.bytes = container.bytes};
    if (!take_container(&items.in, container.type, items.types, &items.left) ||
        items.left > container.bytes.size)
        items.left = 0;
    return items;
}

bool tarn_binary_next(tarn_binary_items *items, tarn_binary *out)
{
    return items->left > 0 && take_value(&items->in, items->types[items->left-- % 2], out);
}

static void put_header(tarn_buf *out, int id, tarn_binary_type type)
{
    if (id == TARN_BINARY_ITEM)
        return;
    tarn_buf_byte(out, type);
    tarn_buf_big_endian(out, (uint64_t)id, 2);
}

void tarn_binary_put_integer(tarn_buf *out, int id, tarn_binary_type type, int64_t value)
{
    put_header(out, id, type);
    tarn_buf_big_endian(out, (uint64_t)value, width_of(type));
}

void tarn_binary_put_text(tarn_buf *out, int id, const char *text)
{
    if (!text)
        return;
    put_header(out, id, TARN_BINARY_TEXT);
    tarn_buf_big_endian(out, strlen(text), 4);
    tarn_buf_text(out, text);
}

void tarn_binary_put_value(tarn_buf *out, int id, tarn_binary value)
{
    if (value.type == TARN_BINARY_STOP)
        return;
    put_header(out, id, value.type);
    tarn_buf_add(out, value.bytes);
}

void tarn_binary_begin_list(tarn_buf *out, int id, tarn_binary_type item_type, size_t count)
{
    put_header(out, id, TARN_BINARY_LIST);
    tarn_buf_byte(out, item_type);
    tarn_buf_big_endian(out, count, 4);
}

void tarn_binary_begin_text_map(tarn_buf *out, int id, size_t count)
{
    put_header(out, id, TARN_BINARY_MAP);
    tarn_buf_fill(out, TARN_BINARY_TEXT, 2);
    tarn_buf_big_endian(out, count, 4);
}

void tarn_binary_begin_struct(tarn_buf *out, int id)
{
    put_header(out, id, TARN_BINARY_STRUCT);
}

void tarn_binary_end_struct(tarn_buf *out)
{
    tarn_buf_byte(out, TARN_BINARY_STOP);
}

void tarn_binary_put_fields(tarn_buf *out, tarn_binary record, uint64_t except)
{
    tarn_binary_input in = fields_of(record);
    tarn_binary value;
    for (int64_t id; take_field(&in, &id, &value);)
        if (id >= 0 && (id >= 64 || !(except >> id & 1)))
            tarn_binary_put_value(out, (int)id, value);
}
