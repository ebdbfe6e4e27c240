#include "generate/time_text.h"

#include <stdio.h>
#include <time.h>

#include "model/calendar.h"
#include "model/number.h"

#define DAY_MS INT64_C(86400000)
#define YEAR_MS (365 * DAY_MS)
#define MAX_OFFSET_MS (1000 * YEAR_MS) /* Years keep their four digits. */

void tarn_time_text_s(int64_t since_1970_s, char separator, tarn_buf *out)
{
    int64_t days = tarn_floor_div(since_1970_s, 86400);
    int second = (int)(since_1970_s - days * 86400);
    tarn_format_date(days, out);
    tarn_buf_printf(out, "%c%02d:%02d:%02d", separator, second / 3600, second / 60 % 60, second % 60);
}

void tarn_time_text_ms(int64_t since_1970_ms, tarn_buf *out)
{
    int64_t seconds = tarn_floor_div(since_1970_ms, 1000);
    tarn_time_text_s(seconds, 'T', out);
    tarn_buf_printf(out, ".%03dZ", (int)(since_1970_ms - seconds * 1000));
}

static int64_t zone_offset_ms(int64_t since_1970_ms)
{
    time_t seconds = tarn_floor_div(since_1970_ms, 1000);
    struct tm local;
    return localtime_r(&seconds, &local) ? local.tm_gmtoff * INT64_C(1000) : 0;
}

void tarn_time_text_local(int64_t since_1970_ms, tarn_buf *out)
{
    tarn_time_text_ms(since_1970_ms + zone_offset_ms(since_1970_ms), out);
}

tarn_status tarn_time_parse_offset(const char *text, int64_t now_ms, int64_t *out_ms, tarn_error *err)
{
    static const struct {
        const char *suffix;
        int64_t ms;
    } units[] = {{"_y", YEAR_MS}, {"_d", DAY_MS}, {"_h", 3600000}, {"_m", 60000}};
    size_t size = strcspn(text, "_");
    int64_t count;
    for (size_t i = 0; i < TARN_COUNT(units); i++) {
        if (strcmp(text + size, units[i].suffix) != 0 ||
            !tarn_parse_integer(tarn_bytes_over(text, size), &count))
            continue;
        if (count > MAX_OFFSET_MS / units[i].ms || count < -MAX_OFFSET_MS / units[i].ms)
            return tarn_fail(err, TARN_INVALID, "%s is more than 1000 years away", text);
        *out_ms = now_ms + count * units[i].ms;
        return TARN_OK;
    }
    return tarn_fail(err, TARN_INVALID, "\"%.*s\" is not an offset such as -5_d, in y, d, h or m",
                     TARN_SHOW(tarn_bytes_of(text)));
}

tarn_status tarn_time_parse_bound(const char *text, int64_t now_ms, int64_t *out_ms, tarn_error *err)
{
    char dashed[32];
    tarn_moment moment;
    if (strchr(text, '_'))
        return tarn_time_parse_offset(text, now_ms, out_ms, err);
    bool fits = snprintf(dashed, sizeof dashed, "%s", text) < (int)sizeof dashed;
    for (char *slash = dashed; (slash = strchr(slash, '/'));)
        *slash = '-';
    if (!fits || !tarn_parse_moment(tarn_bytes_of(dashed), &moment) || moment.offset_us != 0)
        return tarn_fail(err, TARN_INVALID,
                         "\"%.*s\" is neither a time such as 2024/05/06T07:08:09 nor an offset such as -5_d",
                         TARN_SHOW(tarn_bytes_of(text)));
    /* A time that the zone has twice is the earlier, so that a bound taken from now() is not in the future.
     */
    int64_t wall_ms = tarn_floor_div(moment.wall_us, 1000);
    *out_ms = wall_ms - zone_offset_ms(wall_ms - zone_offset_ms(wall_ms - DAY_MS));
    return TARN_OK;
}
