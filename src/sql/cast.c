/* Converts values as Spark's CAST does. Where Spark 3 would wrap a number around, clamp it or make it null
 * for its size, this fails, as Spark 4 does. */
#include <math.h>

#include "base/utf8.h"
#include "model/calendar.h"
#include "model/number.h"
#include "sql/coercion.h"
#include "sql/decimal.h"
#include "sql/function.h"
#include "sql/packing.h"
#include "sql/text_casts.h"

/* Goes through the text, which rounds once and in the way that Java does. */
static tarn_reading reread(tarn_evaluation *e, tarn_value value, tarn_value *out)
{
    value.type.kind = value.type.kind == TARN_FLOAT ? TARN_DOUBLE : value.type.kind;
    tarn_value_format(&value, &e->text);
    tarn_value text = tarn_evaluation_keep(e);
    return text.null ? TARN_UNREADABLE : tarn_read_text(text.bytes, out);
}

static tarn_reading to_integer(const tarn_value *value, tarn_value *out)
{
    tarn_int128 whole = value->integer;
    if (tarn_kind_is_real(value->type.kind) && !(fabs(value->real) < 1e30))
        return TARN_TOO_LARGE;
    if (tarn_kind_is_real(value->type.kind))
        whole = (tarn_int128)value->real;
    else if (value->type.kind == TARN_DECIMAL)
        whole = value->decimal / tarn_power_of_ten(value->type.scale);
    else if (value->type.kind == TARN_TIMESTAMPTZ)
        whole = tarn_floor_div(value->integer, TARN_SECOND_US);
    out->integer = out->type.kind == TARN_INT ? (int32_t)whole : (int64_t)whole;
    return out->integer == whole ? TARN_READ : TARN_TOO_LARGE;
}

static tarn_reading to_real(tarn_evaluation *e, const tarn_value *value, tarn_value *out)
{
    tarn_kind from = value->type.kind;
    bool is_single = out->type.kind == TARN_FLOAT;
    /* A quotient of two exact doubles is rounded once. */
    if (from == TARN_DECIMAL && !is_single && value->type.scale <= 22 &&
        tarn_decimal_digits(value->decimal) <= 15)
        out->real = (double)value->decimal / (double)tarn_power_of_ten(value->type.scale);
    else if (from == TARN_DECIMAL)
        return reread(e, *value, out);
    else if (tarn_kind_is_real(from))
        out->real = is_single ? (float)value->real : value->real;
    else if (from == TARN_TIMESTAMPTZ)
        out->real = (double)value->integer / TARN_SECOND_US;
    else
        out->real = is_single ? (float)value->integer : (double)value->integer;
    return TARN_READ;
}

static tarn_reading to_moment(const tarn_value *value, tarn_value *out)
{
    tarn_kind from = value->type.kind;
    int64_t unit_us = from == TARN_DATE ? TARN_DAY_US : from <= TARN_LONG ? TARN_SECOND_US : 1;
    if (out->type.kind != TARN_DATE)
        return __builtin_mul_overflow(value->integer, unit_us, &out->integer) ? TARN_TOO_LARGE : TARN_READ;
    out->integer = tarn_floor_div(value->integer, TARN_DAY_US);
    return TARN_READ;
}

static tarn_reading from_bytes(tarn_evaluation *e, const tarn_value *value, tarn_value *out)
{
    tarn_kind to = out->type.kind;
    if (tarn_kind_is_binary(to)) {
        out->bytes = value->bytes;
        return to == TARN_BINARY || value->bytes.size == tarn_type_width(out->type) ? TARN_READ
                                                                                    : TARN_TOO_LARGE;
    }
    if (to != TARN_TIME && to != TARN_UUID)
        return tarn_read_text(value->bytes, out);
    bool is_read = tarn_value_parse(value->bytes, out->type, &e->text, out);
    tarn_value kept = tarn_evaluation_keep(e);
    if (to == TARN_UUID)
        out->bytes = kept.bytes;
    return is_read && !kept.null ? TARN_READ : TARN_UNREADABLE;
}

static tarn_reading convert_primitive(tarn_evaluation *e, const tarn_value *value, tarn_value *out)
{
    tarn_kind from = value->type.kind;
    if (from >= TARN_STRING)
        return from_bytes(e, value, out);
    switch (out->type.kind) {
    case TARN_BOOLEAN:
        out->integer = tarn_kind_is_real(from) ? value->real != 0 : tarn_decimal_of(value).unscaled != 0;
        return TARN_READ;
    case TARN_INT:
    case TARN_LONG:
        return to_integer(value, out);
    case TARN_FLOAT:
    case TARN_DOUBLE:
        return to_real(e, value, out);
    case TARN_DECIMAL:
        return tarn_kind_is_real(from)                                                ? reread(e, *value, out)
               : tarn_decimal_round(tarn_decimal_of(value), out->type, &out->decimal) ? TARN_READ
                                                                                      : TARN_TOO_LARGE;
    default:
        return to_moment(value, out);
    }
}

/* Unpacking uses `e->text`, so this has a buffer of its own. */
static void write_nested(tarn_evaluation *e, const tarn_field *type, const tarn_value *value, tarn_buf *out)
{
    if (value->null || !tarn_type_is_nested(type->type)) {
        if (value->null)
            tarn_buf_text(out, "null");
        else
            tarn_write_text(value, out);
        return;
    }
    tarn_unpacked members = tarn_nested_unpack(e, type, value);
    tarn_buf_byte(out, type->type.kind == TARN_LIST ? '[' : '{');
    for (size_t i = 0; i < members.count; i++) {
        tarn_buf_text(out, i == 0 ? "" : type->type.kind == TARN_MAP && i % 2 ? " -> " : ", ");
        write_nested(e, tarn_member_type(type, i), &members.items[i], out);
    }
    tarn_buf_byte(out, type->type.kind == TARN_LIST ? ']' : '}');
}

static tarn_value to_text(tarn_evaluation *e, const tarn_field *from, const tarn_value *value)
{
    tarn_buf text = {0};
    write_nested(e, from, value, &text);
    TARN_SWAP(tarn_buf, e->text, text);
    tarn_buf_dispose(&text);
    tarn_value result = tarn_evaluation_keep(e);
    return result.null || tarn_utf8_valid(result.bytes)
               ? result
               : tarn_evaluation_fail(e, "cannot make a string of bytes that are not UTF-8; use hex()");
}

static tarn_value refuse(tarn_evaluation *e, const tarn_field *from, const tarn_value *value, tarn_type to,
                         tarn_reading reading)
{
    tarn_value text = to_text(e, from, value);
    return tarn_evaluation_fail(e,
                                reading == TARN_TOO_LARGE ? "overflow: %.*s does not fit %s"
                                : reading == TARN_UNREADABLE
                                    ? "'%.*s' is not a value of type %s"
                                    : "cannot be sure to read '%.*s' as the %s that Spark would; give a zone "
                                      "as an offset, and a number in plain digits",
                                TARN_SHOW(text.bytes), tarn_type_name(to).text);
}

tarn_value tarn_coerce(tarn_evaluation *e, const tarn_field *from, tarn_value value, const tarn_field *to,
                       tarn_cast_mode mode)
{
    tarn_value result = {.type = to->type, .null = value.null};
    if (value.null)
        return result;
    if (tarn_same_type(from, to))
        return value;
    if (to->type.kind == TARN_STRING)
        return to_text(e, from, &value);
    if (tarn_type_is_nested(to->type)) {
        tarn_unpacked members = tarn_nested_unpack(e, from, &value);
        for (size_t i = 0; i < members.count; i++)
            members.items[i] =
                tarn_coerce(e, tarn_member_type(from, i), members.items[i], tarn_member_type(to, i), mode);
        return e->failed ? TARN_NULL : tarn_nested_pack(e, to, members);
    }
    /* TRY_CAST reads by ANSI's rules, in which an integer has no point. */
    bool is_lenient = mode == TARN_TRY && from->type.kind == TARN_STRING &&
                      tarn_kind_is_integer(to->type.kind) && value.bytes.size > 0 &&
                      memchr(value.bytes.data, '.', value.bytes.size);
    tarn_reading reading = is_lenient ? TARN_UNREADABLE : convert_primitive(e, &value, &result);
    result.null = reading != TARN_READ;
    if (reading == TARN_IN_DOUBT || (reading == TARN_TOO_LARGE && mode != TARN_TRY) ||
        (reading == TARN_UNREADABLE && mode == TARN_ASSIGN))
        return refuse(e, from, &value, to->type, reading);
    return result;
}

static tarn_value evaluate_cast(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    return tarn_coerce(e, call->args[0]->type, args[0], call->type, (tarn_cast_mode)call->function->variant);
}

tarn_term *tarn_cast(tarn_typist *t, tarn_term *term, const tarn_field *to, tarn_cast_mode mode)
{
    static const tarn_builtin casts[] = {
        [TARN_EXPLICIT] = {"cast!", "a", evaluate_cast, .variant = TARN_EXPLICIT},
        [TARN_TRY] = {"cast!", "a", evaluate_cast, .variant = TARN_TRY},
        [TARN_ASSIGN] = {"cast!", "a", evaluate_cast, .variant = TARN_ASSIGN},
    };
    /* A cast between like structs still gives their fields new names. */
    if (t->p->failed || term->type == to ||
        (tarn_same_type(term->type, to) && !tarn_type_is_nested(to->type)))
        return term;
    if (!tarn_can_cast(term->type, to, mode))
        tarn_parser_fail(t->p, t->place, "cannot %s %s to %s", mode == TARN_IMPLICIT ? "convert" : "cast",
                         tarn_type_text_of(t, term->type), tarn_type_text_of(t, to));
    tarn_term *call = tarn_term_call(t, &casts[mode == TARN_IMPLICIT ? TARN_EXPLICIT : mode], &term, 1);
    call->type = to;
    return tarn_term_fold(t, call);
}

static tarn_term *resolve_named_cast(tarn_typist *t, tarn_term *call)
{
    return tarn_cast(t, call->args[0], call->type, TARN_EXPLICIT);
}

static tarn_term *resolve_typeof(tarn_typist *t, tarn_term *call)
{
    tarn_term *answer = tarn_term_string(t, tarn_type_text_of(t, call->args[0]->type));
    /* An aggregate must stay, since it makes its query one of groups. */
    return tarn_term_holds(call->args[0], TARN_TERM_AGGREGATE)
               ? TARN_APPLY(t, "if", TARN_APPLY(t, "isnull", call->args[0]), answer, answer)
               : answer;
}

const tarn_builtin tarn_cast_functions[] = {
    {"boolean", "a", .result = TARN_BOOLEAN, resolve_named_cast},
    {"int", "a", .result = TARN_INT, resolve_named_cast},
    {"bigint", "a", .result = TARN_LONG, resolve_named_cast},
    {"float", "a", .result = TARN_FLOAT, resolve_named_cast},
    {"double", "a", .result = TARN_DOUBLE, resolve_named_cast},
    {"date", "a", .result = TARN_DATE, resolve_named_cast},
    {"timestamp", "a", .result = TARN_TIMESTAMPTZ, resolve_named_cast},
    {"to_timestamp_ntz", "a", .result = TARN_TIMESTAMP, resolve_named_cast},
    {"string", "a", .result = TARN_STRING, resolve_named_cast},
    {"binary", "a", .result = TARN_BINARY, resolve_named_cast},
    {"typeof", "a", .resolve = resolve_typeof},
    {0},
};
