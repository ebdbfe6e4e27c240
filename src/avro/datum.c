#include "avro/datum.h"

enum {
    /* Nulls and empty records take no bytes, so the input's size alone does not bound the work. */
    VALUES_PER_BYTE = 64,
    SPARE_VALUES = 1 << 16,
};

typedef struct decoder {
    tarn_cursor in;
    size_t values_left;
} decoder;

static bool decode(decoder *d, const tarn_avro_type *type, int depth, tarn_avro_datum *out);

static bool read_sized(tarn_cursor *in, tarn_bytes *out)
{
    int64_t size;
    return tarn_cursor_zigzag(in, &size) && size >= 0 && tarn_cursor_bytes(in, (size_t)size, out);
}

/* A negative count is followed by the block's size in bytes. */
static bool read_block_count(tarn_cursor *in, uint64_t *out)
{
    int64_t count, size;
    if (!tarn_cursor_zigzag(in, &count))
        return false;
    *out = count < 0 ? -(uint64_t)count : (uint64_t)count;
    return count >= 0 || tarn_cursor_zigzag(in, &size);
}

static bool skip_blocks(decoder *d, const tarn_avro_type *type, int depth)
{
    tarn_avro_datum item;
    for (uint64_t count; read_block_count(&d->in, &count);) {
        if (count == 0)
            return true;
        for (; count > 0; count--)
            if ((type->kind == TARN_AVRO_MAP && !read_sized(&d->in, &item.bytes)) ||
                !decode(d, type->members[0].type, depth + 1, &item))
                return false;
    }
    return false;
}

static bool decode_branch(decoder *d, const tarn_avro_type *type, int depth, tarn_avro_datum *out)
{
    tarn_avro_datum field;
    uint8_t byte = 0;
    float single = 0;
    bool ok = true;

    switch (type->kind) {
    case TARN_AVRO_BOOLEAN:
        ok = tarn_cursor_read(&d->in, &byte, 1);
        out->integer = byte != 0;
        return ok;
    case TARN_AVRO_INT:
        return tarn_cursor_zigzag(&d->in, &out->integer) && out->integer == (int32_t)out->integer;
    case TARN_AVRO_LONG:
        return tarn_cursor_zigzag(&d->in, &out->integer);
    case TARN_AVRO_ENUM:
        return tarn_cursor_zigzag(&d->in, &out->integer) && (uint64_t)out->integer < type->size;
    case TARN_AVRO_FLOAT:
        ok = tarn_cursor_read(&d->in, &single, sizeof single);
        out->real = single;
        return ok;
    case TARN_AVRO_DOUBLE:
        return tarn_cursor_read(&d->in, &out->real, sizeof out->real);
    case TARN_AVRO_BYTES:
    case TARN_AVRO_STRING:
        return read_sized(&d->in, &out->bytes);
    case TARN_AVRO_FIXED:
        return tarn_cursor_bytes(&d->in, type->size, &out->bytes);
    case TARN_AVRO_RECORD:
        for (size_t i = 0; ok && i < type->member_count; i++)
            ok = decode(d, type->members[i].type, depth + 1, &field);
        return ok;
    case TARN_AVRO_ARRAY:
    case TARN_AVRO_MAP:
        return skip_blocks(d, type, depth);
    default:
        return type->kind == TARN_AVRO_NULL; /* A union may not hold a union. */
    }
}

static bool decode(decoder *d, const tarn_avro_type *type, int depth, tarn_avro_datum *out)
{
    if (depth > TARN_AVRO_MAX_DEPTH || d->values_left-- == 0)
        return false;
    if (type->kind == TARN_AVRO_UNION) {
        int64_t branch;
        if (!tarn_cursor_zigzag(&d->in, &branch) || (uint64_t)branch >= type->member_count)
            return false;
        type = type->members[branch].type;
    }
    tarn_cursor start = d->in;
    *out = (tarn_avro_datum){.kind = type->kind, .type = type};
    bool ok = decode_branch(d, type, depth, out);
    out->encoded = tarn_bytes_over(start.at, start.left - d->in.left);
    return ok;
}

bool tarn_avro_decode(tarn_cursor *in, const tarn_avro_type *type, tarn_avro_datum *out)
{
    decoder d = {*in, in->left * VALUES_PER_BYTE + SPARE_VALUES};
    if (!decode(&d, type, 0, out))
        return false;
    *in = d.in;
    return true;
}

static tarn_avro_kind family(tarn_avro_kind kind)
{
    switch (kind) {
    case TARN_AVRO_INT:
        return TARN_AVRO_LONG;
    case TARN_AVRO_FLOAT:
        return TARN_AVRO_DOUBLE;
    case TARN_AVRO_STRING:
    case TARN_AVRO_FIXED:
        return TARN_AVRO_BYTES;
    default:
        return kind;
    }
}

static bool is_wanted(const tarn_avro_member *field, const tarn_avro_wanted *wanted)
{
    return field->id == TARN_AVRO_NO_ID ? strcmp(field->name, wanted->name) == 0 : field->id == wanted->id;
}

tarn_status tarn_avro_pick(const tarn_avro_datum *record, const tarn_avro_wanted *wanted, size_t count,
                           tarn_avro_datum *out, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(record->encoded.data, record->encoded.size);
    for (size_t i = 0; i < count; i++)
        out[i] = (tarn_avro_datum){0};
    if (record->kind != TARN_AVRO_RECORD)
        return tarn_fail(err, TARN_CORRUPT, "an Avro value is not the record that it should be");

    for (size_t f = 0; f < record->type->member_count; f++) {
        const tarn_avro_member *field = &record->type->members[f];
        tarn_avro_datum value;
        if (!tarn_avro_decode(&in, field->type, &value))
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s is damaged", field->name);
        for (size_t i = 0; i < count; i++)
            if (is_wanted(field, &wanted[i]))
                out[i] = value;
    }
    for (size_t i = 0; i < count; i++) {
        if (out[i].kind == TARN_AVRO_NULL && wanted[i].required)
            return tarn_fail(err, TARN_CORRUPT, "an Avro record lacks %s", wanted[i].name);
        if (out[i].kind != TARN_AVRO_NULL && family(out[i].kind) != family(wanted[i].kind))
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s has the wrong type", wanted[i].name);
    }
    return TARN_OK;
}

static tarn_avro_items blocks_of(const tarn_avro_datum *datum, tarn_avro_kind kind)
{
    if (datum->kind != kind)
        return (tarn_avro_items){0};
    return (tarn_avro_items){datum->type->members[0].type,
                             tarn_cursor_over(datum->encoded.data, datum->encoded.size), 0};
}

static bool advance(tarn_avro_items *items)
{
    if (!items->type || (items->left_in_block == 0 && !read_block_count(&items->in, &items->left_in_block)) ||
        items->left_in_block == 0)
        return false;
    items->left_in_block--;
    return true;
}

tarn_avro_items tarn_avro_items_of(const tarn_avro_datum *array)
{
    return blocks_of(array, TARN_AVRO_ARRAY);
}

bool tarn_avro_next_item(tarn_avro_items *items, tarn_avro_datum *out)
{
    return advance(items) && tarn_avro_decode(&items->in, items->type, out);
}

tarn_avro_items tarn_avro_entries_of(const tarn_avro_datum *map)
{
    return blocks_of(map, TARN_AVRO_MAP);
}

bool tarn_avro_next_entry(tarn_avro_items *entries, tarn_bytes *key, tarn_avro_datum *out)
{
    return advance(entries) && read_sized(&entries->in, key) &&
           tarn_avro_decode(&entries->in, entries->type, out);
}

size_t tarn_avro_count_items(const tarn_avro_datum *array)
{
    size_t count = 0;
    tarn_avro_datum item;
    for (tarn_avro_items items = tarn_avro_items_of(array); tarn_avro_next_item(&items, &item);)
        count++;
    return count;
}

void tarn_avro_put_primitive(tarn_buf *out, const tarn_avro_datum *datum)
{
    if (datum->kind == TARN_AVRO_BOOLEAN)
        tarn_buf_byte(out, datum->integer != 0);
    else if (family(datum->kind) == TARN_AVRO_BYTES)
        tarn_avro_put_bytes(out, datum->bytes);
    else
        tarn_buf_zigzag(out, datum->integer);
}
