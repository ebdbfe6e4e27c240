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

TARN_INLINE bool read_sized(tarn_cursor *in, tarn_bytes *out)
{
    int64_t size;
    return tarn_cursor_zigzag(in, &size) && size >= 0 && tarn_cursor_bytes(in, (size_t)size, out);
}

/* A negative count is followed by the block's size in bytes. */
TARN_INLINE bool read_block_count(tarn_cursor *in, uint64_t *out)
{
    int64_t count, size;
    if (!tarn_cursor_zigzag(in, &count))
        return false;
    *out = count < 0 ? -(uint64_t)count : (uint64_t)count;
    return count >= 0 || tarn_cursor_zigzag(in, &size);
}

static bool is_number(const tarn_avro_type *type)
{
    return type->kind == TARN_AVRO_INT || type->kind == TARN_AVRO_LONG;
}

/* A number ends at a byte whose top bit is clear, so these are counted a word at a time. */
static bool skip_numbers(tarn_cursor *in, uint64_t count)
{
    const uint64_t ones = 0x0101010101010101;
    size_t at = 0;
    for (uint64_t word; in->left - at >= sizeof word; at += sizeof word) {
        memcpy(&word, in->at + at, sizeof word);
        uint64_t ends_up_to = (~word >> 7 & ones) * ones; /* In each byte: those up to and with it. */
        if (ends_up_to >> 56 >= count) {
            uint64_t enough = (ends_up_to + (0x80 - count) * ones) & ones << 7;
            return tarn_cursor_skip(in, at + (size_t)__builtin_ctzll(enough) / 8 + 1);
        }
        count -= ends_up_to >> 56;
    }
    for (; count > 0 && at < in->left; at++)
        count -= in->at[at] < 0x80;
    return count == 0 && tarn_cursor_skip(in, at);
}

static bool skip_keyed_bytes(tarn_cursor *from, uint64_t count)
{
    tarn_cursor in = *from;
    for (; count > 0; count--) {
        /* Nearly always the key and the size take a byte each. */
        bool is_short = in.left >= 2 && in.at[0] < 0x80 && (in.at[1] & 0x81) == 0;
        if (is_short ? !tarn_cursor_skip(&in, 2 + in.at[1] / 2U)
                     : !tarn_cursor_varint(&in, &(uint64_t){0}) || !read_sized(&in, &(tarn_bytes){0}))
            return false;
    }
    *from = in;
    return true;
}

/* The type of the values, if the items are records of a number and one more field. */
static const tarn_avro_type *paired_type(const tarn_avro_type *array)
{
    const tarn_avro_type *item = array->members[0].type;
    bool is_pair = array->kind == TARN_AVRO_ARRAY && item->kind == TARN_AVRO_RECORD &&
                   item->member_count == 2 && is_number(item->members[0].type);
    return is_pair ? item->members[1].type : NULL;
}

/* Most of an Iceberg manifest is arrays of pairs, so those have loops of their own. */
static bool skip_items(decoder *d, const tarn_avro_type *type, uint64_t count, int depth)
{
    const tarn_avro_type *paired = paired_type(type);
    tarn_avro_datum item;
    if (paired && is_number(paired))
        return count <= d->in.left && skip_numbers(&d->in, 2 * count);
    if (paired && paired->kind == TARN_AVRO_BYTES)
        return skip_keyed_bytes(&d->in, count);
    for (; count > 0; count--)
        if ((type->kind == TARN_AVRO_MAP && !read_sized(&d->in, &item.bytes)) ||
            !decode(d, type->members[0].type, depth + 1, &item))
            return false;
    return true;
}

static bool skip_blocks(decoder *d, const tarn_avro_type *type, int depth)
{
    for (uint64_t count; read_block_count(&d->in, &count);) {
        if (count == 0)
            return true;
        if (!skip_items(d, type, count, depth))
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

/* Moves from a union to the branch that was taken. */
TARN_INLINE bool choose_branch(tarn_cursor *in, const tarn_avro_type **type)
{
    int64_t branch;
    if ((*type)->kind != TARN_AVRO_UNION)
        return true;
    if (!tarn_cursor_zigzag(in, &branch) || (uint64_t)branch >= (*type)->member_count)
        return false;
    *type = (*type)->members[branch].type;
    return true;
}

static bool decode(decoder *d, const tarn_avro_type *type, int depth, tarn_avro_datum *out)
{
    if (depth > TARN_AVRO_MAX_DEPTH || d->values_left-- == 0 || !choose_branch(&d->in, &type))
        return false;
    tarn_cursor start = d->in;
    *out = (tarn_avro_datum){.kind = type->kind, .type = type};
    bool ok = decode_branch(d, type, depth, out);
    out->encoded = tarn_bytes_over(start.at, start.left - d->in.left);
    return ok;
}

static decoder decoder_over(tarn_cursor in)
{
    return (decoder){in, in.left * VALUES_PER_BYTE + SPARE_VALUES};
}

bool tarn_avro_decode(tarn_cursor *in, const tarn_avro_type *type, tarn_avro_datum *out)
{
    decoder d = decoder_over(*in);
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

/* The picker's count if the field is not wanted. */
static size_t place_of(const tarn_avro_picker *picker, const tarn_avro_member *field)
{
    size_t place = 0;
    while (place < picker->count && !is_wanted(field, &picker->wanted[place]))
        place++;
    return place;
}

static tarn_status check_picked(const tarn_avro_picker *picker, tarn_error *err)
{
    for (size_t i = 0; i < picker->count; i++) {
        const tarn_avro_wanted *wanted = &picker->wanted[i];
        tarn_avro_kind kind = picker->out[i].kind;
        if (kind == TARN_AVRO_NULL && wanted->required)
            return tarn_fail(err, TARN_CORRUPT, "an Avro record lacks %s", wanted->name);
        if (kind != TARN_AVRO_NULL && kind != wanted->kind && family(kind) != family(wanted->kind))
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s has the wrong type", wanted->name);
    }
    return TARN_OK;
}

static void meet_type(tarn_avro_picker *picker, const tarn_avro_type *type)
{
    picker->type = type;
    for (size_t i = 0; i < picker->count; i++)
        picker->out[i] = (tarn_avro_datum){0};
    for (size_t f = 0; f < TARN_MIN(type->member_count, TARN_AVRO_USUAL_FIELDS); f++)
        picker->places[f] = (uint8_t)place_of(picker, &type->members[f]);
}

static tarn_status pick(decoder *d, const tarn_avro_type *type, tarn_avro_picker *picker,
                        tarn_avro_datum *out, tarn_error *err)
{
    if (!type || !choose_branch(&d->in, &type) || type->kind != TARN_AVRO_RECORD)
        return tarn_fail(err, TARN_CORRUPT, "an Avro value is not the record that it should be");
    if (type != picker->type)
        meet_type(picker, type);
    tarn_cursor start = d->in;
    for (size_t f = 0; f < type->member_count; f++) {
        const tarn_avro_member *field = &type->members[f];
        size_t place = f < TARN_AVRO_USUAL_FIELDS ? picker->places[f] : place_of(picker, field);
        tarn_avro_datum unwanted, *value = place < picker->count ? &picker->out[place] : &unwanted;
        if (picker->inner && place == picker->inner_at) {
            if (pick(d, field->type, picker->inner, value, err) != TARN_OK)
                return tarn_error_status(err);
        } else if (!decode(d, field->type, 1, value)) {
            return tarn_fail(err, TARN_CORRUPT, "the Avro field %s is damaged", field->name);
        }
    }
    *out = (tarn_avro_datum){type->kind, type, .encoded = tarn_bytes_over(start.at, start.left - d->in.left)};
    return check_picked(picker, err);
}

tarn_status tarn_avro_decode_fields(tarn_cursor *in, const tarn_avro_type *type, tarn_avro_picker *picker,
                                    tarn_avro_datum *out, tarn_error *err)
{
    decoder d = decoder_over(*in);
    tarn_status rc = pick(&d, type, picker, out, err);
    if (rc == TARN_OK)
        *in = d.in;
    return rc;
}

tarn_status tarn_avro_pick(const tarn_avro_datum *record, const tarn_avro_wanted *wanted, size_t count,
                           tarn_avro_datum *out, tarn_error *err)
{
    tarn_cursor in = tarn_cursor_over(record->encoded.data, record->encoded.size);
    tarn_avro_datum again;
    for (size_t i = 0; record->kind != TARN_AVRO_RECORD && i < count; i++)
        out[i] = (tarn_avro_datum){0};
    return tarn_avro_decode_fields(&in, record->type, &(tarn_avro_picker){wanted, count, .out = out}, &again,
                                   err);
}

bool tarn_avro_look_up(const tarn_avro_datum *pairs, int32_t key, tarn_avro_kind kind, tarn_avro_datum *out)
{
    const tarn_avro_type *paired = pairs->kind == TARN_AVRO_ARRAY ? paired_type(pairs->type) : NULL;
    if (!paired || strcmp(pairs->type->members[0].type->members[0].name, "key") != 0)
        return false;
    decoder d = decoder_over(tarn_cursor_over(pairs->encoded.data, pairs->encoded.size));
    for (uint64_t count; read_block_count(&d.in, &count) && count > 0;) {
        for (int64_t found; count > 0; count--) {
            if (!tarn_cursor_zigzag(&d.in, &found) || !decode(&d, paired, 1, out))
                return false;
            if (found == key)
                return family(out->kind) == family(kind);
        }
    }
    return false;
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
