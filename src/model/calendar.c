/* Days are counted in eras of 400 years that start on 1 March, so that a leap day ends its year. */
#include "model/calendar.h"

#include <inttypes.h>

#include "base/cursor.h"

enum {
    ERA_DAYS = 146097,
    DAYS_TO_1970 = 719468
};

int64_t tarn_date_to_days(tarn_date date)
{
    int64_t year = date.year - (date.month <= 2), era = tarn_floor_div(year, 400), in_era = year - era * 400;
    int64_t in_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    return era * ERA_DAYS + in_era * 365 + in_era / 4 - in_era / 100 + in_year - DAYS_TO_1970;
}

tarn_date tarn_date_from_days(int64_t days)
{
    int64_t era = tarn_floor_div(days + DAYS_TO_1970, ERA_DAYS),
            in_era = days + DAYS_TO_1970 - era * ERA_DAYS;
    int64_t year = (in_era - in_era / 1460 + in_era / 36524 - in_era / (ERA_DAYS - 1)) / 365;
    int64_t in_year = in_era - (year * 365 + year / 4 - year / 100), since_march = (5 * in_year + 2) / 153;
    int32_t month = (int32_t)((since_march + 2) % 12 + 1);
    return (tarn_date){(int32_t)(era * 400 + year + (month <= 2)), month,
                       (int32_t)(in_year - (153 * since_march + 2) / 5 + 1)};
}

TARN_INLINE bool take(tarn_cursor *in, char mark)
{
    return in->left > 0 && in->at[0] == (uint8_t)mark && tarn_cursor_skip(in, 1);
}

TARN_INLINE bool take_digits(tarn_cursor *in, size_t count, int32_t most, int32_t *out)
{
    int32_t value = 0;
    for (size_t i = 0; i < count; i++) {
        if (i >= in->left || in->at[i] < '0' || in->at[i] > '9')
            return false;
        value = value * 10 + (in->at[i] - '0');
    }
    *out = value;
    return value <= most && tarn_cursor_skip(in, count);
}

static bool take_date(tarn_cursor *in, int64_t *days)
{
    tarn_date date;
    bool negative = take(in, '-');
    if (!(take(in, '+') ? take_digits(in, 5, 99999, &date.year) : take_digits(in, 4, 9999, &date.year)) ||
        !take(in, '-') || !take_digits(in, 2, 12, &date.month) || !take(in, '-') ||
        !take_digits(in, 2, 31, &date.day) || date.month == 0 || date.day == 0)
        return false;
    date.year = negative ? -date.year : date.year;
    *days = tarn_date_to_days(date);
    return date.day <= 28 || tarn_date_from_days(*days).day == date.day;
}

static bool take_time(tarn_cursor *in, int64_t *time_us)
{
    int32_t hour, minute, second = 0, digit;
    if (!take_digits(in, 2, 23, &hour) || !take(in, ':') || !take_digits(in, 2, 59, &minute))
        return false;
    bool has_seconds = take(in, ':');
    if (has_seconds && !take_digits(in, 2, 59, &second))
        return false;
    *time_us = ((hour * 60 + minute) * 60 + second) * TARN_SECOND_US;
    if (!has_seconds || !(take(in, '.') || take(in, ',')))
        return true;
    size_t before = in->left;
    for (int64_t unit = TARN_SECOND_US / 10; take_digits(in, 1, 9, &digit); unit /= 10) {
        if (unit == 0 && digit != 0)
            return false;
        *time_us += digit * unit;
    }
    return in->left < before;
}

bool tarn_parse_offset(tarn_bytes text, int64_t *out_us)
{
    tarn_cursor in = tarn_cursor_over(text.data, text.size);
    int32_t parts[3] = {0};
    bool negative = take(&in, '-');
    if (!negative && !take(&in, '+')) {
        *out_us = 0;
        return tarn_bytes_is(text, "Z") || tarn_bytes_is(text, "z") || tarn_bytes_is(text, "UTC");
    }
    for (size_t i = 0; i < TARN_COUNT(parts) && (i == 0 || in.left > 0); i++) {
        if (i > 0)
            take(&in, ':');
        if (!take_digits(&in, 2, i == 0 ? 18 : 59, &parts[i]))
            return false;
    }
    *out_us = ((parts[0] * 60 + parts[1]) * 60 + parts[2]) * (negative ? -TARN_SECOND_US : TARN_SECOND_US);
    return in.left == 0;
}

bool tarn_parse_moment(tarn_bytes text, tarn_moment *out)
{
    tarn_cursor in = tarn_cursor_over(text.data, text.size);
    int64_t days, time_us = 0;
    if (!take_date(&in, &days) ||
        ((take(&in, 'T') || take(&in, ' ') || take(&in, 't')) && !take_time(&in, &time_us)))
        return false;
    take(&in, ' ');
    *out = (tarn_moment){.wall_us = days * TARN_DAY_US + time_us, .has_offset = in.left > 0};
    return !out->has_offset || tarn_parse_offset(tarn_bytes_over(in.at, in.left), &out->offset_us);
}

bool tarn_parse_time(tarn_bytes text, int64_t *out_us)
{
    tarn_cursor in = tarn_cursor_over(text.data, text.size);
    if (!take_time(&in, out_us))
        return false;
    take(&in, 'Z');
    return in.left == 0;
}

void tarn_format_date(int64_t days, tarn_buf *out)
{
    tarn_date date = tarn_date_from_days(days);
    const char *sign = date.year < 0 ? "-" : date.year > 9999 ? "+" : "";
    tarn_buf_printf(out, "%s%04d-%02d-%02d", sign, date.year < 0 ? -date.year : date.year, date.month,
                    date.day);
}

void tarn_format_time(int64_t time_us, tarn_buf *out)
{
    int64_t seconds = time_us / TARN_SECOND_US;
    tarn_buf_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 ".%06" PRId64, seconds / 3600,
                    seconds / 60 % 60, seconds % 60, time_us % TARN_SECOND_US);
}

void tarn_format_timestamp(int64_t since_1970_us, tarn_buf *out)
{
    tarn_format_date(tarn_floor_div(since_1970_us, TARN_DAY_US), out);
    tarn_buf_byte(out, 'T');
    tarn_format_time((since_1970_us % TARN_DAY_US + TARN_DAY_US) % TARN_DAY_US, out);
}
