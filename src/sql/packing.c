/* A packed value is a byte that says whether it is null, and then big-endian bytes that sort as it does. Text
 * has each zero byte followed by FF, and ends with two zeros. An array or a map has a 1 before each member,
 * and a 0 at its end. */
#include "sql/packing.h"

#include <math.h>

#include "sql/kinds.h"

void tarn_decimal_pack(tarn_int128 unscaled, uint8_t out[TARN_PACKED_DECIMAL_SIZE])
{
    const uint64_t halves[] = {__builtin_bswap64((uint64_t)(unscaled >> 64)) ^ 0x80,
                               __builtin_bswap64((uint64_t)unscaled)};
    memcpy(out, halves, sizeof halves);
}

tarn_int128 tarn_decimal_unpack(const uint8_t *bytes)
{
    uint64_t halves[2];
    memcpy(halves, bytes, sizeof halves);
    return (tarn_int128)((tarn_uint128)__builtin_bswap64(halves[0] ^ 0x80) << 64 |
                         __builtin_bswap64(halves[1]));
}

/* Turns a double's bits into an integer that sorts as it does, and back. */
static int64_t flip_real(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static void pack(const tarn_field *type, tarn_value value, tarn_buf *out)
{
    uint8_t number[TARN_PACKED_DECIMAL_SIZE];
    tarn_buf_byte(out, !value.null);
    if (value.null)
        return;
    if (tarn_type_is_nested(type->type)) {
        tarn_buf_add(out, value.bytes);
    } else if (type->type.kind >= TARN_STRING) {
        for (size_t i = 0; i < value.bytes.size; i++)
            if (tarn_buf_byte(out, value.bytes.data[i]) && value.bytes.data[i] == 0)
                tarn_buf_byte(out, 0xFF);
        tarn_buf_fill(out, 0, 2);
    } else {
        if (tarn_kind_is_real(type->type.kind) && isnan(value.real))
            value.real = NAN;
        tarn_decimal_pack(type->type.kind == TARN_DECIMAL      ? value.decimal
                          : tarn_kind_is_real(type->type.kind) ? flip_real(value.integer)
                                                               : value.integer,
                          number);
        tarn_buf_append(out, number, sizeof number);
    }
}

tarn_value tarn_nested_pack(tarn_evaluation *e, const tarn_field *type, tarn_unpacked members)
{
    size_t marks = type->type.kind != TARN_STRUCT;
    for (size_t i = 0; i < members.count; i++) {
        tarn_buf_fill(&e->text, 1, marks);
        pack(tarn_member_type(type, i), members.items[i], &e->text);
    }
    tarn_buf_fill(&e->text, 0, marks);
    tarn_value value = tarn_evaluation_keep(e);
    value.type = type->type;
    return value;
}

static const uint8_t *skip(const tarn_field *type, const uint8_t *at);

static const uint8_t *skip_members(const tarn_field *type, const uint8_t *at, size_t *count)
{
    for (*count = 0; type->type.kind == TARN_STRUCT ? *count < type->child_count : *at++; ++*count)
        at = skip(tarn_member_type(type, *count), at);
    return at;
}

static const uint8_t *skip(const tarn_field *type, const uint8_t *at)
{
    if (!*at++)
        return at;
    if (tarn_type_is_nested(type->type))
        return skip_members(type, at, &(size_t){0});
    if (type->type.kind < TARN_STRING)
        return at + TARN_PACKED_DECIMAL_SIZE;
    while (at[0] != 0 || at[1] != 0)
        at += 1 + (at[0] == 0);
    return at + 2;
}

static tarn_value unpack(tarn_evaluation *e, const tarn_field *type, const uint8_t *at, const uint8_t *end)
{
    tarn_value value = {.null = !*at++};
    if (!value.null && tarn_type_is_nested(type->type)) {
        value.bytes = tarn_bytes_over(at, (size_t)(end - at));
    } else if (!value.null && type->type.kind >= TARN_STRING) {
        for (; at < end - 2; at += 1 + (at[0] == 0))
            tarn_buf_byte(&e->text, *at);
        value = tarn_evaluation_keep(e);
    } else if (!value.null) {
        value.decimal = tarn_decimal_unpack(at); /* Its low half is the integer. */
        if (tarn_kind_is_real(type->type.kind))
            value.integer = flip_real(value.integer);
    }
    value.type = type->type;
    return value;
}

tarn_unpacked tarn_nested_unpack(tarn_evaluation *e, const tarn_field *type, const tarn_value *value)
{
    tarn_unpacked members;
    const uint8_t *at = value->bytes.data;
    skip_members(type, at, &members.count);
    if (!(members.items = tarn_evaluation_values(e, members.count)))
        return (tarn_unpacked){0};
    for (size_t i = 0; i < members.count; i++) {
        const uint8_t *start = at + (type->type.kind != TARN_STRUCT);
        at = skip(tarn_member_type(type, i), start);
        members.items[i] = unpack(e, tarn_member_type(type, i), start, at);
    }
    return e->failed ? (tarn_unpacked){0} : members;
}

tarn_value tarn_cell_read(tarn_evaluation *e, const tarn_field *type, const tarn_column *column, size_t row)
{
    if (!tarn_type_is_nested(type->type))
        return tarn_column_value(column, row);
    if (tarn_column_is_null(column, row))
        return (tarn_value){.type = type->type, .null = true};
    bool is_struct = type->type.kind == TARN_STRUCT;
    size_t first = is_struct ? row : tarn_column_offsets(column)[row];
    size_t rows = is_struct ? 1 : tarn_column_offsets(column)[row + 1] - first;
    tarn_unpacked members = {tarn_evaluation_values(e, rows * type->child_count), rows * type->child_count};
    if (!members.items)
        return TARN_NULL;
    for (size_t i = 0; i < members.count; i++)
        members.items[i] =
            tarn_cell_read(e, tarn_member_type(type, i), &column->children[i % type->child_count],
                           first + i / type->child_count);
    return tarn_nested_pack(e, type, members);
}

void tarn_cell_append(tarn_evaluation *e, const tarn_field *type, const tarn_value *value,
                      tarn_column *column)
{
    bool ok = true;
    if (value->null && type->required) {
        tarn_evaluation_fail(e, "%s is NOT NULL, and was given a null", type->name);
    } else if (value->null || !tarn_type_is_nested(type->type)) {
        ok = value->null ? tarn_column_add_nulls(column, 1) : tarn_column_add_value(column, value);
    } else {
        tarn_unpacked members = tarn_nested_unpack(e, type, value);
        for (size_t i = 0; i < members.count; i++)
            tarn_cell_append(e, tarn_member_type(type, i), &members.items[i],
                             &column->children[i % type->child_count]);
        if (type->type.kind == TARN_STRUCT)
            column->length++;
        else
            ok = tarn_column_end_row(column, column->children[0].length);
    }
    if (!ok)
        tarn_evaluation_run_out(e);
}
