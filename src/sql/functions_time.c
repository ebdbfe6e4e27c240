/* The functions of dates and timestamps. The session's zone is UTC. */
#include <strings.h>

#include "model/calendar.h"
#include "sql/coercion.h"
#include "sql/function.h"

typedef enum part {
    YEAR,
    QUARTER,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    DAY_OF_WEEK,
    DAY_OF_YEAR,
} part;

static const int64_t part_us[] = {
    [DAY] = TARN_DAY_US,       [HOUR] = TARN_HOUR_US, [MINUTE] = 60 * TARN_SECOND_US,
    [SECOND] = TARN_SECOND_US, [MILLISECOND] = 1000,  [MICROSECOND] = 1};

static int64_t floor_mod(int64_t value, int64_t divisor)
{
    return (value % divisor + divisor) % divisor;
}

/* 1970 began on a Thursday. */
static int64_t days_since_monday(int64_t days)
{
    return floor_mod(days + 3, 7);
}

static int64_t first_day(part unit, int64_t days)
{
    tarn_date date = tarn_date_from_days(days);
    int32_t month = unit == YEAR ? 1 : unit == QUARTER ? (date.month - 1) / 3 * 3 + 1 : date.month;
    return unit == WEEK ? days - days_since_monday(days)
                        : tarn_date_to_days((tarn_date){date.year, month, 1});
}

static int64_t part_of_date(part wanted, int64_t days)
{
    tarn_date date = tarn_date_from_days(days);
    int64_t thursday = days - days_since_monday(days) + 3;
    switch (wanted) {
    case YEAR:
        return date.year;
    case QUARTER:
        return (date.month + 2) / 3;
    case MONTH:
        return date.month;
    case WEEK:
        return (thursday - first_day(YEAR, thursday)) / 7 + 1;
    case DAY_OF_WEEK:
        return days_since_monday(days + 1) + 1;
    case DAY_OF_YEAR:
        return days - first_day(YEAR, days) + 1;
    default:
        return date.day;
    }
}

static int64_t part_of_time(part wanted, int64_t us)
{
    return floor_mod(us, part_us[wanted - 1]) / part_us[wanted];
}

static tarn_value part_of(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    part wanted = (part)call->function->variant;
    (void)e;
    return tarn_integer_result(args[0].type.kind == TARN_DATE ? part_of_date(wanted, args[0].integer)
                                                              : part_of_time(wanted, args[0].integer));
}

/* EXTRACT(SECOND ...) has a fraction, unlike second(). */
static tarn_term *resolve_extract(tarn_typist *t, tarn_term *call)
{
    static const char *const parts[][2] = {
        {"year", "year"},       {"quarter", "quarter"}, {"month", "month"},
        {"week", "weekofyear"}, {"day", "day"},         {"hour", "hour"},
        {"minute", "minute"},   {"dow", "dayofweek"},   {"dayofweek", "dayofweek"},
        {"doy", "dayofyear"}};
    for (size_t i = 0; i < TARN_COUNT(parts); i++)
        if (tarn_bytes_is(call->args[0]->value.bytes, parts[i][0]))
            return TARN_APPLY(t, parts[i][1], call->args[1]);
    tarn_parser_refuse(t->p, t->place,
                       "EXTRACT of anything but YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, DOW or DOY");
    return call;
}

static int64_t days_in_month(int64_t first)
{
    return first_day(MONTH, first + 31) - first;
}

/* A day that the new month lacks becomes its last. */
static int64_t months_later(int64_t days, int64_t months)
{
    tarn_date date = tarn_date_from_days(days);
    months += date.year * INT64_C(12) + date.month - 1;
    int64_t first = tarn_date_to_days(
        (tarn_date){(int32_t)tarn_floor_div(months, 12), (int32_t)floor_mod(months, 12) + 1, 1});
    return first + TARN_MIN(date.day, days_in_month(first)) - 1;
}

/* The variant is the sign of a number of days, or 0 for a number of months. */
static tarn_value shift_date(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int sign = call->function->variant;
    return tarn_checked_result(e, call,
                               sign ? args[0].integer + sign * args[1].integer
                                    : months_later(args[0].integer, args[1].integer));
}

static tarn_value last_day(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t first = first_day(MONTH, args[0].integer);
    return tarn_checked_result(e, call, first + days_in_month(first) - 1);
}

/* The arguments are those of tarn_parse_interval. */
static tarn_term *resolve_interval(tarn_typist *t, tarn_term *call)
{
    tarn_kind kind = tarn_term_kind_of(call->args[0]);
    if (!tarn_kind_is_moment(kind)) {
        tarn_parser_fail(t->p, t->place, "an interval is added to a date or a timestamp, not to %s",
                         tarn_type_text_of(t, call->args[0]->type));
        return call;
    }
    call->type = tarn_plain_type(kind == TARN_DATE && call->args[3]->value.integer ? TARN_TIMESTAMPTZ : kind);
    call->args[0] = tarn_cast(t, call->args[0], call->type, TARN_IMPLICIT);
    return call;
}

static tarn_value add_interval(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t per_day = args[0].type.kind == TARN_DATE ? 1 : TARN_DAY_US;
    int64_t days = tarn_floor_div(args[0].integer, per_day);
    return tarn_checked_result(e, call,
                               (tarn_int128)(months_later(days, args[1].integer) - days) * per_day +
                                   args[0].integer + args[2].integer / (TARN_DAY_US / per_day));
}

/* -1 for a word that names none. */
static int find_unit(tarn_bytes word)
{
    static const struct {
        const char *word;
        part unit;
    } units[] = {{"year", YEAR},
                 {"yyyy", YEAR},
                 {"yy", YEAR},
                 {"quarter", QUARTER},
                 {"month", MONTH},
                 {"mon", MONTH},
                 {"mm", MONTH},
                 {"week", WEEK},
                 {"day", DAY},
                 {"dd", DAY},
                 {"hour", HOUR},
                 {"minute", MINUTE},
                 {"second", SECOND},
                 {"millisecond", MILLISECOND},
                 {"microsecond", MICROSECOND}};
    for (size_t i = 0; i < TARN_COUNT(units); i++)
        if (word.size == strlen(units[i].word) &&
            strncasecmp((const char *)word.data, units[i].word, word.size) == 0)
            return (int)units[i].unit;
    return -1;
}

static tarn_value truncate_date(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int unit = find_unit(args[1].bytes);
    return unit < 0 || unit > WEEK ? TARN_NULL
                                   : tarn_checked_result(e, call, first_day((part)unit, args[0].integer));
}

static tarn_value truncate_time(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int unit = find_unit(args[0].bytes);
    tarn_int128 us = args[1].integer;
    if (unit < 0)
        return TARN_NULL;
    return tarn_checked_result(
        e, call,
        unit > WEEK
            ? us - floor_mod(args[1].integer, part_us[unit])
            : (tarn_int128)first_day((part)unit, tarn_floor_div(args[1].integer, TARN_DAY_US)) * TARN_DAY_US);
}

/* The variant is the unit in microseconds. */
static tarn_value to_epoch(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    return tarn_integer_result(tarn_floor_div(args[0].integer, call->function->variant));
}

static tarn_term *resolve_from_epoch(tarn_typist *t, tarn_term *call)
{
    tarn_kind kind = tarn_term_kind_of(call->args[0]);
    return tarn_kind_is_integer(kind) ? call : tarn_refuse_arguments(t, call);
}

static tarn_value from_epoch(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    return tarn_checked_result(e, call, (tarn_int128)args[0].integer * call->function->variant);
}

static tarn_term *resolve_now(tarn_typist *t, tarn_term *call)
{
    tarn_term *now = tarn_term_constant(t, NULL, tarn_value_integer(TARN_TIMESTAMPTZ, t->now_us));
    return tarn_cast(t, now, call->type, TARN_EXPLICIT);
}

const tarn_builtin tarn_time_functions[] = {
    {"year", "D", part_of, TARN_INT, .variant = YEAR},
    {"quarter", "D", part_of, TARN_INT, .variant = QUARTER},
    {"month", "D", part_of, TARN_INT, .variant = MONTH},
    {"weekofyear", "D", part_of, TARN_INT, .variant = WEEK},
    {"day dayofmonth", "D", part_of, TARN_INT, .variant = DAY},
    {"dayofweek", "D", part_of, TARN_INT, .variant = DAY_OF_WEEK},
    {"dayofyear", "D", part_of, TARN_INT, .variant = DAY_OF_YEAR},
    {"hour", "t", part_of, TARN_INT, .variant = HOUR},
    {"minute", "t", part_of, TARN_INT, .variant = MINUTE},
    {"second", "t", part_of, TARN_INT, .variant = SECOND},
    {"extract!", "sa", .resolve = resolve_extract},
    {"date_add", "Di", shift_date, TARN_DATE, .variant = 1},
    {"date_sub", "Di", shift_date, TARN_DATE, .variant = -1},
    {"datediff", "DD", shift_date, TARN_INT, .variant = -1},
    {"add_months", "Di", shift_date, .result = TARN_DATE},
    {"last_day", "D", last_day, .result = TARN_DATE},
    {"add interval!", "allb", add_interval, .resolve = resolve_interval},
    {"trunc", "Ds", truncate_date, .result = TARN_DATE},
    {"date_trunc", "st", truncate_time, .result = TARN_TIMESTAMPTZ},
    {"unix_seconds", "t", to_epoch, TARN_LONG, .variant = TARN_SECOND_US},
    {"unix_millis", "t", to_epoch, TARN_LONG, .variant = 1000},
    {"unix_micros", "t", to_epoch, TARN_LONG, .variant = 1},
    {"timestamp_seconds", "a", from_epoch, TARN_TIMESTAMPTZ, resolve_from_epoch, .variant = TARN_SECOND_US},
    {"timestamp_millis", "a", from_epoch, TARN_TIMESTAMPTZ, resolve_from_epoch, .variant = 1000},
    {"timestamp_micros", "a", from_epoch, TARN_TIMESTAMPTZ, resolve_from_epoch, .variant = 1},
    {"current_timestamp now", "", .result = TARN_TIMESTAMPTZ, resolve_now},
    {"current_date", "", .result = TARN_DATE, resolve_now},
    {0},
};
