#include "model/number.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "model/type.h"

/* A decimal number as written: its value is `digits` times ten to the `exponent`. */
typedef struct numeral {
    tarn_uint128 digits; /* With no zeros at the end. */
    int64_t exponent;
    int64_t count; /* Of significant digits. Past TARN_MAX_PRECISION, `digits` means nothing. */
    bool negative;
} numeral;

tarn_int128 tarn_power_of_ten(int32_t exponent)
{
    static const uint64_t small[] = {1,
                                     10,
                                     100,
                                     1000,
                                     10000,
                                     100000,
                                     1000000,
                                     10000000,
                                     100000000,
                                     1000000000,
                                     10000000000,
                                     100000000000,
                                     1000000000000,
                                     10000000000000,
                                     100000000000000,
                                     1000000000000000,
                                     10000000000000000,
                                     100000000000000000,
                                     1000000000000000000,
                                     10000000000000000000U};
    TARN_ASSERT(exponent >= 0 && exponent <= TARN_MAX_PRECISION);
    return exponent <= 19 ? small[exponent] : (tarn_int128)small[19] * small[exponent - 19];
}

static bool take_sign(tarn_bytes *text)
{
    bool negative = text->size > 0 && text->data[0] == '-';
    if (negative || (text->size > 0 && text->data[0] == '+'))
        *text = tarn_bytes_after(*text, 1);
    return negative;
}

bool tarn_parse_integer(tarn_bytes text, int64_t *out)
{
    bool negative = take_sign(&text);
    uint64_t magnitude = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9 || magnitude > INT64_MAX / 10)
            return false;
        magnitude = magnitude * 10 + digit;
    }
    if (text.size == 0 || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* The usual case: digits that fit 64 bits, and no exponent. */
TARN_INLINE bool read_short_numeral(tarn_bytes text, numeral *out)
{
    uint64_t digits = 0;
    size_t point = text.size, count = 0;
    if (text.size == 0 || text.size > 19)
        return false;
    for (size_t at = 0; at < text.size; at++) {
        unsigned digit = text.data[at] - (unsigned)'0';
        if (digit <= 9) {
            digits = digits * 10 + digit;
            count += digits > 0;
        } else if (text.data[at] == '.' && point == text.size && text.size > 1) {
            point = at;
        } else {
            return false;
        }
    }
    out->exponent = point < text.size ? -(int64_t)(text.size - point - 1) : 0;
    for (; digits > 0 && digits % 10 == 0; digits /= 10, count--)
        out->exponent++;
    out->digits = digits;
    out->count = (int64_t)count;
    return true;
}

static bool read_any_numeral(tarn_bytes text, numeral *out)
{
    numeral read = *out;
    int64_t zeros = 0; /* Since the last other digit. */
    bool point = false;
    size_t at = 0;
    for (; at < text.size; at++) {
        unsigned digit = text.data[at] - (unsigned)'0';
        if (digit > 9) {
            if (point || text.data[at] != '.')
                break;
            point = true;
            continue;
        }
        read.exponent -= point;
        if (digit == 0) {
            zeros += read.count > 0;
            continue;
        }
        read.count += zeros + 1;
        if (read.count <= TARN_MAX_PRECISION)
            read.digits = read.digits * (tarn_uint128)tarn_power_of_ten((int32_t)zeros + 1) + digit;
        zeros = 0;
    }
    int64_t exponent = 0;
    if (at == point || (at < text.size && ((text.data[at] | 0x20) != 'e' ||
                                           !tarn_parse_integer(tarn_bytes_after(text, at + 1), &exponent))))
        return false;
    read.exponent += zeros + TARN_MAX(TARN_MIN(exponent, INT32_MAX), INT32_MIN);
    *out = read;
    return true;
}

TARN_INLINE bool read_numeral(tarn_bytes text, numeral *out)
{
    *out = (numeral){.negative = take_sign(&text)};
    return read_short_numeral(text, out) || read_any_numeral(text, out);
}

size_t tarn_significant_digits(tarn_bytes text)
{
    numeral read;
    return read_numeral(text, &read) ? (size_t)read.count : 0;
}

/* The application may have set a locale with a decimal comma. */
static locale_t plain;

static void load_plain(void)
{
    plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    TARN_ASSERT(plain); /* It is built in. */
}

static locale_t plain_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_plain);
    return plain;
}

static bool parse_not_finite(tarn_bytes text, double *out)
{
    bool negative = take_sign(&text);
    if (text.size == 3 && strncasecmp((const char *)text.data, "nan", 3) == 0)
        *out = NAN;
    else if ((text.size == 3 || text.size == 8) &&
             strncasecmp((const char *)text.data, "infinity", text.size) == 0)
        *out = negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}

bool tarn_parse_real(tarn_bytes text, bool single, double *out)
{
    numeral read;
    if (!read_numeral(text, &read))
        return parse_not_finite(text, out);
    if (!single && read.count <= 15 && read.exponent >= -19 && read.exponent <= 19) {
        /* Both operands are exact, so one operation rounds correctly (Clinger, 1990). */
        double digits = (double)(int64_t)read.digits;
        double power = (double)(uint64_t)tarn_power_of_ten((int32_t)llabs(read.exponent));
        double magnitude = read.exponent < 0 ? digits / power : digits * power;
        *out = read.negative ? -magnitude : magnitude;
        return true;
    }
    char copy[1100]; /* Every digit of the least double fits. */
    if (text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    *out = single ? strtof_l(copy, NULL, plain_locale()) : strtod_l(copy, NULL, plain_locale());
    return isfinite(*out) && (*out != 0 || read.count == 0);
}

void tarn_format_real(double value, bool single, tarn_buf *out)
{
    if (!isfinite(value)) {
        tarn_buf_text(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[40];
    locale_t before = uselocale(plain_locale());
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    uselocale(before);
    tarn_buf_text(out, text);
    if (!strpbrk(text, ".e"))
        tarn_buf_text(out, ".0");
}

bool tarn_decimal_parse(tarn_bytes text, int32_t precision, int32_t scale, tarn_int128 *out)
{
    numeral read;
    if (!read_numeral(text, &read))
        return false;
    int64_t shift = read.count ? read.exponent + scale : 0;
    if (shift < 0 || read.count + shift > precision)
        return false;
    tarn_int128 magnitude = (tarn_int128)read.digits * tarn_power_of_ten((int32_t)shift);
    *out = read.negative ? -magnitude : magnitude;
    return true;
}

void tarn_decimal_format(tarn_int128 unscaled, int32_t scale, tarn_buf *out)
{
    char digits[TARN_MAX_PRECISION + 2];
    int32_t count = 0;
    TARN_ASSERT(scale >= 0 && scale <= TARN_MAX_PRECISION);
    tarn_uint128 rest = unscaled < 0 ? 0 - (tarn_uint128)unscaled : (tarn_uint128)unscaled;
    for (; rest > 0 || count <= scale; rest /= 10)
        digits[count++] = (char)('0' + (int)(rest % 10));
    if (unscaled < 0)
        tarn_buf_byte(out, '-');
    while (count > 0) {
        if (count == scale)
            tarn_buf_byte(out, '.');
        tarn_buf_byte(out, (uint8_t)digits[--count]);
    }
}

bool tarn_decimal_rescale(tarn_int128 *unscaled, int32_t from_scale, int32_t precision, int32_t scale)
{
    tarn_int128 value = *unscaled;
    if (scale < from_scale) {
        tarn_int128 divisor = tarn_power_of_ten(from_scale - scale);
        if (value % divisor != 0)
            return false;
        value /= divisor;
    }
    int32_t added = TARN_MAX(scale - from_scale, 0);
    tarn_int128 limit = tarn_power_of_ten(TARN_MAX(precision - added, 0));
    if (value >= limit || value <= -limit)
        return false;
    *unscaled = value * tarn_power_of_ten(added);
    return true;
}

bool tarn_decimal_from_bytes(tarn_bytes bytes, tarn_int128 *out)
{
    if (bytes.size == 0)
        return false;
    tarn_int128 value = bytes.data[0] & 0x80 ? -1 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (value >> 119 != value >> 127)
            return false;
        value = (tarn_int128)((tarn_uint128)value << 8 | bytes.data[i]);
    }
    *out = value;
    return true;
}

tarn_bytes tarn_decimal_to_bytes(tarn_int128 unscaled, uint8_t out[16])
{
    uint64_t halves[] = {__builtin_bswap64((uint64_t)(unscaled >> 64)),
                         __builtin_bswap64((uint64_t)unscaled)};
    memcpy(out, halves, sizeof halves);
    size_t size = 1;
    while (size < 16 && unscaled >> (8 * size - 1) != unscaled >> 127)
        size++;
    return tarn_bytes_over(out + 16 - size, size);
}

size_t tarn_decimal_width(int32_t precision)
{
    uint8_t bytes[16];
    return tarn_decimal_to_bytes(tarn_power_of_ten(precision) - 1, bytes).size;
}
