#include "ingest/derivation.h"

#include <time.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "model/calendar.h"
#include "model/words.h"

#define STOPS "=(),"
#define PATTERN_LETTERS "yMdHms"

static bool is_letter(char character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

static size_t digits_of(char letter)
{
    return letter == 'y' ? 4 : 2;
}

static bool is_pattern(const char *at)
{
    for (size_t size; *at; at += size) {
        size = is_letter(*at) ? strspn(at, (const char[]){*at, 0}) : 1;
        if (is_letter(*at) && (!strchr(PATTERN_LETTERS, *at) || size != digits_of(*at)))
            return false;
    }
    return true;
}

static bool take_step(const char **at, int64_t *out_us)
{
    int32_t count = 0;
    if (!tarn_take_number(at, &count))
        return false;
    int64_t unit_s = tarn_take_mark(at, 's')   ? 1
                     : tarn_take_mark(at, 'm') ? 60
                     : tarn_take_mark(at, 'h') ? 3600
                                               : 0;
    *out_us = TARN_MIN(count * unit_s, INT32_MAX) * TARN_SECOND_US;
    return *out_us > 0 && TARN_DAY_US % *out_us == 0;
}

/* Leaves `out` empty for the clock. */
static bool take_source(const char **at, tarn_bytes *out)
{
    if (!tarn_take_name(at, STOPS, out))
        return false;
    if (!tarn_bytes_is(*out, "now") || !tarn_take_mark(at, '('))
        return true;
    out->size = 0;
    return tarn_take_mark(at, ')');
}

tarn_status tarn_derivation_parse(const char *text, tarn_arena *arena, tarn_derivation *out, tarn_error *err)
{
    tarn_bytes name, function, source, pattern;
    const char *at = text;

    *out = (tarn_derivation){.step_us = 1};
    bool ok = tarn_utf8_valid(tarn_bytes_of(text)) && tarn_take_name(&at, STOPS, &name) &&
              tarn_take_mark(&at, '=') && tarn_take_name(&at, STOPS, &function) &&
              tarn_bytes_is(function, "date_format") && tarn_take_mark(&at, '(') &&
              take_source(&at, &source) && tarn_take_mark(&at, ',') && tarn_take_name(&at, STOPS, &pattern);
    if (ok && tarn_take_mark(&at, ',') && !take_step(&at, &out->step_us))
        return tarn_fail(err, TARN_MISUSE, "the step must divide a day, as 30s, 10m and 6h do");
    if (!ok || !tarn_take_mark(&at, ')') || !tarn_at_end(at))
        return tarn_fail(err, TARN_MISUSE,
                         "cannot read \"%.80s\"; write it as in 'month = date_format(created, yyyyMM)'",
                         text);
    if (!(out->name = tarn_arena_copy(arena, name)) || !(out->pattern = tarn_arena_copy(arena, pattern)) ||
        (source.size > 0 && !(out->source = tarn_arena_copy(arena, source))))
        return tarn_nomem(err);
    if (!is_pattern(out->pattern) || strchr(out->pattern, '\''))
        return tarn_fail(err, TARN_MISUSE,
                         "%.80s is no pattern; use yyyy, MM, dd, HH, mm and ss, and only double quotes",
                         out->pattern);
    return TARN_OK;
}

bool tarn_wall_clock_of(const tarn_value *value, int64_t *out_us)
{
    tarn_moment moment;
    if (value->null)
        return false;
    switch (value->type.kind) {
    case TARN_STRING:
        if (!tarn_parse_moment(value->bytes, &moment))
            return false;
        *out_us = moment.wall_us;
        break;
    case TARN_DATE:
        if (__builtin_mul_overflow(value->integer, TARN_DAY_US, out_us))
            return false;
        break;
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        *out_us = value->integer;
        break;
    default:
        return false;
    }
    /* The years 0 to 9999, which have four digits. */
    return *out_us >= -719528 * TARN_DAY_US && *out_us < 2932897 * TARN_DAY_US;
}

int64_t tarn_wall_clock_now_us(void)
{
    time_t now_s = (time_t)(tarn_now_ms() / 1000);
    struct tm local;
    return (now_s + (localtime_r(&now_s, &local) ? local.tm_gmtoff : 0)) * TARN_SECOND_US;
}

void tarn_derivation_format(const tarn_derivation *derivation, int64_t wall_us, tarn_buf *out)
{
    int64_t days = tarn_floor_div(wall_us, TARN_DAY_US), time_us = wall_us - days * TARN_DAY_US;
    int32_t time_s = (int32_t)((time_us - time_us % derivation->step_us) / TARN_SECOND_US);
    tarn_date date = tarn_date_from_days(days);
    const int32_t parts[] = {date.year, date.month, date.day, time_s / 3600, time_s / 60 % 60, time_s % 60};
    static const char letters[] = PATTERN_LETTERS;

    size_t size = strlen(derivation->pattern);
    uint8_t *text = tarn_buf_extend(out, size);
    for (size_t end = size; text && end > 0;) {
        char last = derivation->pattern[end - 1];
        if (!is_letter(last)) {
            text[--end] = (uint8_t)last;
            continue;
        }
        int32_t part = parts[strchr(letters, last) - letters];
        for (size_t digits = digits_of(last); digits > 0; digits--, part /= 10)
            text[--end] = (uint8_t)('0' + part % 10);
    }
}
