#include "parquet/convert.h"

#include <math.h>

#include "base/utf8.h"
#include "model/calendar.h"
#include "model/number.h"

enum {
    JULIAN_DAY_OF_1970 = 2440588,
    UINT64_DIGITS = 20,
};

tarn_type tarn_pq_stored_type(const tarn_pq_form *form)
{
    return form->width ? (tarn_type){TARN_FIXED, (int32_t)form->width, 0} : tarn_type_of(TARN_BINARY);
}

static bool is_decimal(const tarn_pq_annotation *annotation)
{
    return annotation->logical == TARN_PQ_DECIMAL && annotation->precision >= 1 &&
           annotation->precision <= TARN_MAX_PRECISION && annotation->scale >= 0 &&
           annotation->scale <= annotation->precision;
}

static tarn_type integer_type(const tarn_pq_form *form)
{
    const tarn_pq_annotation *annotation = &form->annotation;
    bool wide = form->physical == TARN_PQ_INT64;
    bool has_unit = annotation->unit >= TARN_PQ_MILLIS && annotation->unit <= TARN_PQ_NANOS;
    if (annotation->logical == TARN_PQ_DATE && !wide)
        return tarn_type_of(TARN_DATE);
    if (annotation->logical == TARN_PQ_TIME && has_unit)
        return tarn_type_of(TARN_TIME);
    if (annotation->logical == TARN_PQ_TIMESTAMP && has_unit && wide)
        return tarn_type_of(annotation->utc ? TARN_TIMESTAMPTZ : TARN_TIMESTAMP);
    if (annotation->is_unsigned && wide)
        return (tarn_type){TARN_DECIMAL, UINT64_DIGITS, 0};
    return tarn_type_of(wide || (annotation->is_unsigned && annotation->precision == 32) ? TARN_LONG
                                                                                         : TARN_INT);
}

static tarn_type bytes_type(const tarn_pq_form *form)
{
    tarn_pq_logical logical = form->annotation.logical;
    if (form->width == 0 && (logical == TARN_PQ_STRING || logical == TARN_PQ_ENUM || logical == TARN_PQ_JSON))
        return tarn_type_of(TARN_STRING);
    if (form->width == 16 && logical == TARN_PQ_UUID)
        return tarn_type_of(TARN_UUID);
    if (form->width == 2 && logical == TARN_PQ_FLOAT16)
        return tarn_type_of(TARN_FLOAT);
    return tarn_pq_stored_type(form);
}

tarn_type tarn_pq_type_of(const tarn_pq_form *form)
{
    switch (form->physical) {
    case TARN_PQ_BOOLEAN:
        return tarn_type_of(TARN_BOOLEAN);
    case TARN_PQ_INT96:
        return tarn_type_of(TARN_TIMESTAMPTZ);
    case TARN_PQ_FLOAT:
        return tarn_type_of(TARN_FLOAT);
    case TARN_PQ_DOUBLE:
        return tarn_type_of(TARN_DOUBLE);
    default:
        if (is_decimal(&form->annotation))
            return (tarn_type){TARN_DECIMAL, form->annotation.precision, form->annotation.scale};
        return tarn_pq_is_integer(form) ? integer_type(form) : bytes_type(form);
    }
}

static bool counts_time(tarn_type type)
{
    return type.kind >= TARN_TIME && type.kind <= TARN_TIMESTAMPTZ;
}

bool tarn_pq_needs_converting(const tarn_pq_form *form)
{
    tarn_type type = tarn_pq_type_of(form);
    return type.kind == TARN_DECIMAL || tarn_type_width(type) != form->width ||
           (counts_time(type) && form->annotation.unit != TARN_PQ_MICROS);
}

bool tarn_pq_has_nanoseconds(const tarn_pq_form *form)
{
    return form->physical == TARN_PQ_INT96 ||
           (counts_time(tarn_pq_type_of(form)) && form->annotation.unit == TARN_PQ_NANOS);
}

bool tarn_pq_is_wide_decimal(const tarn_pq_form *form)
{
    const tarn_pq_annotation *annotation = &form->annotation;
    return annotation->logical == TARN_PQ_DECIMAL && annotation->precision > TARN_MAX_PRECISION &&
           annotation->scale >= 0 && annotation->scale <= annotation->precision &&
           (form->physical == TARN_PQ_BYTE_ARRAY || form->physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY);
}

/* Nanoseconds of the day, then a Julian day. Spark lets the far future wrap around both ways, so this does.
 */
static int64_t micros_of_int96(const uint8_t *at)
{
    int64_t days = (int64_t)(int32_t)tarn_pq_load32(at + sizeof(int64_t)) - JULIAN_DAY_OF_1970;
    int64_t micros = tarn_floor_div((int64_t)tarn_pq_load64(at), 1000);
    return (int64_t)((uint64_t)days * TARN_DAY_US + (uint64_t)micros);
}

static bool convert_times(const tarn_pq_form *form, const tarn_column *stored, int64_t *out)
{
    for (size_t i = 0; i < stored->length; i++) {
        const uint8_t *at = stored->values.data + i * form->width;
        int64_t count = tarn_pq_load_integer(at, form->width);
        if (form->physical == TARN_PQ_INT96)
            out[i] = micros_of_int96(at);
        else if (form->annotation.unit == TARN_PQ_NANOS)
            out[i] = tarn_floor_div(count, 1000);
        else if (__builtin_mul_overflow(count, form->annotation.unit == TARN_PQ_MILLIS ? 1000 : 1, &out[i]))
            return false;
    }
    return true;
}

/* As tarn_value_format does, with three more digits where they are not zeros. */
static bool spell_times(const tarn_pq_form *form, const tarn_column *stored, tarn_column *out)
{
    tarn_type type = tarn_pq_type_of(form);
    bool ok = true;
    for (size_t i = 0; ok && i < stored->length; i++) {
        const uint8_t *at = stored->values.data + i * form->width;
        int64_t count = tarn_pq_load_integer(at, TARN_MIN(form->width, sizeof count));
        int64_t micros = form->physical == TARN_PQ_INT96 ? micros_of_int96(at) : tarn_floor_div(count, 1000);
        (type.kind == TARN_TIME ? tarn_format_time : tarn_format_timestamp)(micros, &out->values);
        if (count % 1000 != 0)
            tarn_buf_printf(&out->values, "%03d", (int)(count % 1000 + 1000) % 1000);
        tarn_buf_text(&out->values, type.kind == TARN_TIMESTAMPTZ ? "+00:00" : "");
        ok = !out->values.failed && tarn_column_end_row(out, out->values.size);
    }
    return ok;
}

static bool convert_decimals(const tarn_pq_form *form, const tarn_column *stored, int32_t precision,
                             tarn_int128 *out)
{
    tarn_int128 limit = tarn_power_of_ten(precision);
    for (size_t i = 0; i < stored->length; i++) {
        if (form->annotation.is_unsigned && form->physical == TARN_PQ_INT64)
            out[i] = tarn_pq_load64(stored->values.data + i * form->width);
        else if (tarn_pq_is_integer(form))
            out[i] = tarn_pq_load_integer(stored->values.data + i * form->width, form->width);
        else if (!tarn_decimal_from_bytes(tarn_column_value(stored, i).bytes, &out[i]))
            return false;
        if (out[i] >= limit || out[i] <= -limit)
            return false;
    }
    return true;
}

/* IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction. */
static float float_of_half(const uint8_t *at)
{
    int exponent = at[1] >> 2 & 31, fraction = (at[1] & 3) << 8 | at[0];
    float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                 : exponent == 0 ? ldexpf((float)fraction, -24)
                                 : ldexpf((float)(1024 + fraction), exponent - 25);
    return at[1] & 0x80 ? -size : size;
}

tarn_status tarn_pq_convert(const tarn_pq_form *form, const tarn_column *stored, tarn_column *out,
                            tarn_error *err)
{
    if (out->type.kind == TARN_STRING)
        return tarn_allocated(spell_times(form, stored, out), err);
    void *room = tarn_buf_extend(&out->values, stored->length * out->width);
    bool fits = true;
    if (!room)
        return tarn_nomem(err);
    if (out->type.kind == TARN_DECIMAL) {
        fits = convert_decimals(form, stored, out->type.precision, room);
    } else if (counts_time(out->type)) {
        fits = convert_times(form, stored, room);
    } else if (out->type.kind == TARN_FLOAT) {
        for (size_t i = 0; i < stored->length; i++)
            ((float *)room)[i] = float_of_half(stored->values.data + i * form->width);
    } else {
        for (size_t i = 0; i < stored->length; i++)
            ((int64_t *)room)[i] = tarn_pq_load32(stored->values.data + i * form->width);
    }
    out->length += stored->length;
    return fits ? TARN_OK
                : tarn_fail(err, TARN_CORRUPT, "a value is out of range for %s",
                            tarn_type_name(out->type).text);
}

static bool is_ascii(tarn_bytes text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + sizeof bits <= text.size; at += sizeof bits)
        bits |= tarn_pq_load64(text.data + at);
    for (; at < text.size; at++)
        bits |= text.data[at];
    return (bits & 0x8080808080808080) == 0;
}

bool tarn_pq_strings_valid(const tarn_column *column)
{
    if (is_ascii(tarn_buf_bytes(&column->values)))
        return true;
    const uint32_t *offsets = tarn_column_offsets(column);
    for (size_t i = 0; i < column->length; i++) {
        tarn_bytes text = tarn_bytes_over(column->values.data + offsets[i], offsets[i + 1] - offsets[i]);
        if (!is_ascii(text) && !tarn_utf8_valid(text))
            return false;
    }
    return true;
}
