/* The order of values, and their conversions. Their text is in value_text.c. */
#include "model/value.h"

#include <math.h>

#include "base/utf8.h"
#include "model/calendar.h"
#include "model/number.h"

/* The value of an exact number, or of a real one with no fraction, as a decimal. */
static bool exact_number(const tarn_value *value, tarn_int128 *unscaled)
{
    if (value->type.kind <= TARN_LONG)
        *unscaled = value->integer;
    else if (value->type.kind == TARN_DECIMAL)
        *unscaled = value->decimal;
    else if (value->type.kind <= TARN_DOUBLE && fabs(value->real) < 1e38 && value->real == trunc(value->real))
        *unscaled = (tarn_int128)value->real;
    else
        return false;
    return true;
}

static bool cast_to_integer(const tarn_value *value, int64_t least, int64_t most, int64_t *out)
{
    tarn_int128 number;
    if (!exact_number(value, &number) ||
        !tarn_decimal_rescale(&number, value->type.scale, TARN_MAX_PRECISION, 0))
        return false;
    *out = (int64_t)number;
    return number >= least && number <= most;
}

static bool cast_to_real(const tarn_value *value, bool single, double *out)
{
    int64_t integer;
    if (value->type.kind == TARN_FLOAT || value->type.kind == TARN_DOUBLE)
        *out = value->real;
    else if (cast_to_integer(value, -TARN_MAX_EXACT_REAL, TARN_MAX_EXACT_REAL, &integer))
        *out = (double)integer;
    else
        return false;
    return !single || isnan(*out) || (float)*out == *out;
}

static bool cast_to_string(const tarn_value *value, tarn_buf *scratch, tarn_bytes *out)
{
    if (value->type.kind == TARN_BINARY || value->type.kind == TARN_FIXED) {
        *out = value->bytes;
        return tarn_utf8_valid(*out);
    }
    tarn_buf_clear(scratch);
    tarn_value_format(value, scratch);
    *out = tarn_buf_bytes(scratch);
    return !scratch->failed;
}

static bool convert(const tarn_value *value, tarn_buf *scratch, tarn_value *out)
{
    tarn_kind from = value->type.kind;
    tarn_type type = out->type;
    if (from >= TARN_STRING && (type.kind == TARN_BINARY || type.kind == TARN_FIXED)) {
        out->bytes = value->bytes;
        return type.kind == TARN_BINARY || value->bytes.size == tarn_type_width(type);
    }
    if (from == TARN_STRING)
        return tarn_value_parse(value->bytes, type, scratch, out);
    switch (type.kind) {
    case TARN_BOOLEAN:
        return cast_to_integer(value, 0, 1, &out->integer);
    case TARN_INT:
        return cast_to_integer(value, INT32_MIN, INT32_MAX, &out->integer);
    case TARN_LONG:
        return cast_to_integer(value, INT64_MIN, INT64_MAX, &out->integer);
    case TARN_FLOAT:
    case TARN_DOUBLE:
        return cast_to_real(value, type.kind == TARN_FLOAT, &out->real);
    case TARN_DECIMAL:
        return exact_number(value, &out->decimal) &&
               tarn_decimal_rescale(&out->decimal, value->type.scale, type.precision, type.scale);
    case TARN_DATE:
        out->integer = from == TARN_TIMESTAMP ? value->integer / TARN_DAY_US : 0;
        return from == TARN_TIMESTAMP && value->integer % TARN_DAY_US == 0;
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ: /* A wall clock counts as UTC. */
        return (from == TARN_DATE || from == TARN_TIMESTAMP || from == TARN_TIMESTAMPTZ) &&
               !__builtin_mul_overflow(value->integer, from == TARN_DATE ? TARN_DAY_US : 1, &out->integer);
    case TARN_STRING:
        return cast_to_string(value, scratch, &out->bytes);
    case TARN_UUID:
        out->bytes = value->bytes;
        return from > TARN_STRING && value->bytes.size == tarn_type_width(type);
    default:
        return false;
    }
}

bool tarn_value_cast(tarn_value *value, tarn_type type, tarn_buf *scratch)
{
    tarn_value result = {.type = type, .null = value->null};
    if (tarn_type_equal(value->type, type))
        return true;
    if (!value->null && !convert(value, scratch, &result))
        return false;
    *value = result;
    return true;
}

/* An integer that sorts as the number does. */
static int64_t real_rank(double real)
{
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return isnan(real) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

static tarn_int128 rank(const tarn_value *value)
{
    if (value->type.kind == TARN_DECIMAL)
        return value->decimal;
    return value->type.kind == TARN_FLOAT || value->type.kind == TARN_DOUBLE ? real_rank(value->real)
                                                                             : value->integer;
}

int tarn_value_compare(const tarn_value *a, const tarn_value *b)
{
    if (a->type.kind >= TARN_STRING)
        return tarn_bytes_compare(a->bytes, b->bytes);
    return (rank(a) > rank(b)) - (rank(a) < rank(b));
}

/* A byte for the sign and the length, then only the bytes that matter, so that usual keys are short. */
static void encode_number(tarn_int128 number, tarn_buf *out)
{
    uint8_t bytes[1 + sizeof number];
    size_t size = 0;
    for (tarn_int128 rest = number; rest != 0 && rest != -1; rest >>= 8)
        bytes[sizeof bytes - ++size] = (uint8_t)rest;
    bytes[sizeof number - size] = (uint8_t)(number < 0 ? 0x7F - size : 0x80 + size);
    tarn_buf_append(out, bytes + sizeof number - size, size + 1);
}

/* A zero byte is written as 00 FF, and the end as 00 00. */
static void encode_bytes(tarn_bytes bytes, tarn_buf *out)
{
    tarn_buf_byte(out, 1);
    for (const uint8_t *zero; bytes.size > 0 && (zero = memchr(bytes.data, 0, bytes.size));) {
        size_t size = (size_t)(zero - bytes.data) + 1;
        tarn_buf_append(out, bytes.data, size);
        tarn_buf_byte(out, 0xFF);
        bytes = tarn_bytes_after(bytes, size);
    }
    tarn_buf_add(out, bytes);
    tarn_buf_append(out, "\0", 2);
}

void tarn_value_encode(const tarn_value *value, tarn_buf *out)
{
    if (value->null)
        tarn_buf_byte(out, 0);
    else if (value->type.kind >= TARN_STRING)
        encode_bytes(value->bytes, out);
    else
        encode_number(rank(value), out);
}
