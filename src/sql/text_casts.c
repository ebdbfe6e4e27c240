#include "sql/text_casts.h"

#include <math.h>
#include <strings.h>

#include "base/cursor.h"
#include "model/calendar.h"
#include "model/number.h"
#include "sql/decimal.h"
#include "sql/kinds.h"

static tarn_bytes trim(tarn_bytes text)
{
    while (text.size > 0 && text.data[0] <= ' ')
        text = tarn_bytes_after(text, 1);
    while (text.size > 0 && text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* `words` has a space after each. */
static bool is_among(tarn_bytes text, const char *words)
{
    for (size_t size; (size = strcspn(words, " ")) > 0; words += size + 1)
        if (size == text.size && strncasecmp(words, (const char *)text.data, size) == 0)
            return true;
    return false;
}

static bool take(tarn_cursor *in, const char *marks)
{
    return in->left > 0 && in->at[0] != 0 && strchr(marks, in->at[0]) && tarn_cursor_skip(in, 1);
}

static tarn_bytes take_digits(tarn_cursor *in)
{
    const uint8_t *start = in->at;
    while (take(in, "0123456789"))
        continue;
    return tarn_bytes_over(start, (size_t)(in->at - start));
}

static bool take_number(tarn_cursor *in, size_t fewest, size_t most, int64_t *out)
{
    tarn_bytes digits = take_digits(in);
    return digits.size >= fewest && digits.size <= most && tarn_parse_integer(digits, out);
}

static bool take_minus(tarn_cursor *in)
{
    return !take(in, "+") && take(in, "-");
}

/* A number in its written parts. */
typedef struct numeral {
    tarn_bytes whole, fraction;
    int64_t exponent;
    bool is_negative, has_exponent;
} numeral;

/* Leaves what follows it. */
static bool take_numeral(tarn_cursor *in, numeral *out)
{
    *out = (numeral){.is_negative = take_minus(in)};
    out->whole = take_digits(in);
    if (take(in, "."))
        out->fraction = take_digits(in);
    if ((out->has_exponent = take(in, "eE"))) {
        int sign = take_minus(in) ? -1 : 1;
        if (!take_number(in, 1, 9, &out->exponent))
            return false;
        out->exponent *= sign;
    }
    return out->whole.size + out->fraction.size > 0;
}

static int digit_at(const numeral *number, int64_t index)
{
    size_t at = (size_t)index;
    return index < 0 || at >= number->whole.size + number->fraction.size ? 0
           : at < number->whole.size                                     ? number->whole.data[at] - '0'
                                     : number->fraction.data[at - number->whole.size] - '0';
}

/* The number times 10^scale, rounded or cut. */
static bool unscale(const numeral *number, tarn_type type, bool rounds, tarn_int128 *out)
{
    int64_t written = (int64_t)(number->whole.size + number->fraction.size);
    int64_t kept = (int64_t)number->whole.size + number->exponent + type.scale;
    tarn_int128 limit = tarn_power_of_ten(type.precision), value = 0;
    for (int64_t i = 0; i < kept && (i < written || value != 0); i++) {
        if (value >= limit / 10)
            return false;
        value = value * 10 + digit_at(number, i);
    }
    value += rounds && digit_at(number, kept) >= 5;
    *out = number->is_negative ? -value : value;
    return value < limit;
}

static tarn_reading read_exact(tarn_bytes text, tarn_value *out)
{
    tarn_cursor in = tarn_cursor_over(text.data, text.size);
    numeral number;
    tarn_int128 whole;
    bool is_whole = take_numeral(&in, &number);
    if (out->type.kind == TARN_DECIMAL && in.left > 0 && in.at[0] >= 0x80) /* Java knows other digits. */
        return TARN_IN_DOUBT;
    if (out->type.kind == TARN_DECIMAL)
        return !is_whole || in.left > 0                           ? TARN_UNREADABLE
               : unscale(&number, out->type, true, &out->decimal) ? TARN_READ
                                                                  : TARN_TOO_LARGE;
    if (in.left > 0 || number.has_exponent || (!is_whole && !memchr(text.data, '.', text.size)) ||
        !unscale(&number, (tarn_type){TARN_DECIMAL, TARN_MAX_PRECISION, 0}, false, &whole))
        return TARN_UNREADABLE;
    out->integer = out->type.kind == TARN_INT ? (int32_t)whole : (int64_t)whole;
    return out->integer == whole ? TARN_READ : TARN_UNREADABLE;
}

static tarn_reading read_real(tarn_bytes text, tarn_value *out)
{
    tarn_cursor in = tarn_cursor_over(text.data, text.size);
    numeral number;
    if (is_among(text, "nan inf +inf -inf infinity +infinity -infinity ") || tarn_bytes_is(text, "-NaN") ||
        tarn_bytes_is(text, "+NaN")) {
        out->real = (text.data[text.size - 1] | 0x20) == 'n' ? NAN
                    : text.data[0] == '-'                    ? -INFINITY
                                                             : INFINITY;
        return TARN_READ;
    }
    if (!take_numeral(&in, &number))
        return TARN_UNREADABLE;
    text.size -= in.left;
    if (tarn_bytes_is(number.whole, "0") && take(&in, "xX"))
        return TARN_IN_DOUBT;
    take(&in, "dDfF");
    return in.left > 0                                                       ? TARN_UNREADABLE
           : tarn_parse_real(text, out->type.kind == TARN_FLOAT, &out->real) ? TARN_READ
                                                                             : TARN_IN_DOUBT;
}

/* "2024", "2024-5" or "2024-05-06". Only the last may have more after it. */
static bool take_date(tarn_cursor *in, size_t most_year_digits, int64_t *days)
{
    int64_t year, month = 1, day = 1;
    int sign = take_minus(in) ? -1 : 1;
    if (!take_number(in, 4, most_year_digits, &year) ||
        (in->left > 0 && !(take(in, "-") && take_number(in, 1, 2, &month))) ||
        (in->left > 0 && !(take(in, "-") && take_number(in, 1, 2, &day))) || month < 1 || month > 12)
        return false;
    *days = tarn_date_to_days((tarn_date){(int32_t)(sign * year), (int32_t)month, (int32_t)day});
    return *days == (int32_t)*days && tarn_date_from_days(*days).day == day;
}

/* "7", "07:08" or "07:08:09.123", and after the last a zone. Digits past the microsecond are dropped. */
static tarn_reading take_clock(tarn_cursor *in, int64_t *time_us, int64_t *offset_us)
{
    int64_t hour, minute = 0, second = 0;
    if (!take_number(in, 1, 2, &hour) ||
        (in->left > 0 && !(take(in, ":") && take_number(in, 1, 2, &minute))) ||
        (in->left > 0 && !(take(in, ":") && take_number(in, 1, 2, &second))) || hour > 23 || minute > 59 ||
        second > 59)
        return TARN_UNREADABLE;
    numeral fraction = {.fraction = take(in, ".") ? take_digits(in) : (tarn_bytes){0}};
    *time_us = (hour * 60 + minute) * 60 + second;
    for (int i = 0; i < 6; i++)
        *time_us = *time_us * 10 + digit_at(&fraction, i);
    tarn_bytes zone = trim(tarn_bytes_over(in->at, in->left));
    return zone.size == 0 || (!tarn_bytes_is(zone, "z") && tarn_parse_offset(zone, offset_us))
               ? TARN_READ
               : TARN_IN_DOUBT;
}

tarn_reading tarn_read_moment(tarn_bytes text, tarn_kind kind, int64_t *out)
{
    text = trim(text);
    tarn_cursor in = tarn_cursor_over(text.data, text.size), clock = in;
    int64_t days, time_us = 0, offset_us = 0;
    if (is_among(text, "epoch now today yesterday tomorrow "))
        return TARN_IN_DOUBT;
    if (!take_date(&in, kind == TARN_DATE ? 7 : 6, &days)) {
        take(&clock, "T"); /* To Spark a time alone is one of today. */
        bool is_time = take_digits(&clock).size > 0 && (take(&clock, ":") || text.data[0] == 'T');
        return kind == TARN_TIMESTAMPTZ && is_time ? TARN_IN_DOUBT : TARN_UNREADABLE;
    }
    bool has_more = in.left > 0;
    if (has_more && !take(&in, " T"))
        return TARN_UNREADABLE;
    *out = days;
    if (kind == TARN_DATE)
        return TARN_READ;
    tarn_reading reading = has_more ? take_clock(&in, &time_us, &offset_us) : TARN_READ;
    tarn_int128 us = (tarn_int128)days * TARN_DAY_US + time_us - (kind == TARN_TIMESTAMPTZ ? offset_us : 0);
    *out = (int64_t)us;
    return *out == us ? reading : TARN_UNREADABLE;
}

tarn_reading tarn_read_text(tarn_bytes text, tarn_value *out)
{
    tarn_kind kind = out->type.kind;
    if ((text = trim(text)).size == 0)
        return TARN_UNREADABLE;
    if (kind == TARN_BOOLEAN) {
        out->integer = is_among(text, "t true y yes 1 ");
        return out->integer || is_among(text, "f false n no 0 ") ? TARN_READ : TARN_UNREADABLE;
    }
    return tarn_kind_is_real(kind) ? read_real(text, out)
           : kind <= TARN_DECIMAL  ? read_exact(text, out)
                                   : tarn_read_moment(text, kind, &out->integer);
}

/* Java's layout of the shortest digits: plain from 0.001 up to 10^7, and else as 1.0E7. */
static void write_real(const tarn_value *value, tarn_buf *out)
{
    char plain[40];
    size_t start = out->size;
    numeral number;
    tarn_value_format(value, out);
    if (out->failed || !isfinite(value->real) || value->real == 0)
        return;
    memcpy(plain, out->data + start, out->size - start);
    take_numeral(&(tarn_cursor){(const uint8_t *)plain, out->size - start}, &number);
    out->size = start;
    int64_t first = 0, last = (int64_t)(number.whole.size + number.fraction.size);
    while (digit_at(&number, first) == 0)
        first++;
    while (digit_at(&number, last) == 0)
        last--;
    int64_t units = (int64_t)number.whole.size + number.exponent - 1, exponent = units - first;
    bool is_plain = exponent >= -3 && exponent < 7;
    units = is_plain ? units : first;
    tarn_buf_text(out, number.is_negative ? "-" : "");
    for (int64_t i = TARN_MIN(first, units); i <= TARN_MAX(last, units + 1); i++)
        tarn_buf_printf(out, "%d%s", digit_at(&number, i), i == units ? "." : "");
    if (!is_plain)
        tarn_buf_printf(out, "E%d", (int)exponent);
}

/* Java writes a decimal below 10^-6 with an exponent. */
static void write_decimal(const tarn_value *value, tarn_buf *out)
{
    int32_t digits = tarn_decimal_digits(value->decimal), exponent = digits - 1 - value->type.scale;
    tarn_decimal_format(value->decimal, exponent < -6 ? digits - 1 : value->type.scale, out);
    if (exponent < -6)
        tarn_buf_printf(out, "E%d", exponent);
}

static void write_timestamp(int64_t since_1970_us, tarn_buf *out)
{
    tarn_format_timestamp(since_1970_us, out);
    if (out->failed)
        return;
    out->data[out->size - sizeof "00:00:00.000000"] = ' ';
    while (out->data[out->size - 1] == '0')
        out->size--;
    out->size -= out->data[out->size - 1] == '.';
}

void tarn_write_text(const tarn_value *value, tarn_buf *out)
{
    tarn_kind kind = value->type.kind;
    if (tarn_kind_is_real(kind))
        write_real(value, out);
    else if (kind == TARN_DECIMAL)
        write_decimal(value, out);
    else if (kind == TARN_TIMESTAMP || kind == TARN_TIMESTAMPTZ)
        write_timestamp(value->integer, out);
    else if (tarn_kind_is_binary(kind))
        tarn_buf_add(out, value->bytes);
    else
        tarn_value_format(value, out);
}
