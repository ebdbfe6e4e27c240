/* Writes and reads times by Java's patterns, as far as those are digits and plain text. */
#include <strings.h>

#include "model/calendar.h"
#include "sql/coercion.h"
#include "sql/function.h"

enum {
    YEAR,
    MONTH,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    FRACTION,
    FIELD_COUNT,
    TEXT = FIELD_COUNT
};

enum {
    FRACTION_DIGITS = 6,
    MOST_DIGITS = 19, /* Of a field of one letter. */
};

static const char letters[] = "yMdHmsS";

/* A run of one letter, or text. */
typedef struct piece {
    int field;
    tarn_bytes text;
} piece;

static bool is_letter(uint8_t byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* Of a pattern that is not empty. False for what tarn does not take. */
static bool take_piece(tarn_bytes *pattern, piece *out)
{
    uint8_t first = pattern->data[0];
    size_t size = 1;
    if (first == '\'') {
        size = tarn_text_find(tarn_bytes_after(*pattern, 1), tarn_bytes_of("'"));
        if (size == 0 || size == SIZE_MAX)
            return false;
        *out = (piece){TEXT, tarn_bytes_over(pattern->data + 1, size)};
        *pattern = tarn_bytes_after(*pattern, size + 2);
        return pattern->size == 0 || pattern->data[0] != '\'';
    }
    while (size < pattern->size && pattern->data[size] == first)
        size++;
    const char *known = is_letter(first) ? strchr(letters, first) : NULL;
    *out = (piece){known ? (int)(known - letters) : TEXT, tarn_bytes_over(pattern->data, size)};
    *pattern = tarn_bytes_after(*pattern, size);
    if (!known)
        return !is_letter(first) && !strchr("[]{}#", first);
    return out->field == YEAR ? size == 4 : size <= (out->field == FRACTION ? FRACTION_DIGITS : 2);
}

static tarn_value refuse_pattern(tarn_evaluation *e, const char *verb, tarn_bytes pattern)
{
    return tarn_evaluation_fail(e,
                                "cannot %s with '%.*s': a pattern may have yyyy, MM, dd, HH, mm, ss, "
                                "S to SSSSSS and 'text', for the years 1 to 9999",
                                verb, TARN_SHOW(pattern));
}

static tarn_value format_time(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t days = tarn_floor_div(args[0].integer, TARN_DAY_US);
    int64_t us = (args[0].integer % TARN_DAY_US + TARN_DAY_US) % TARN_DAY_US, seconds = us / TARN_SECOND_US;
    tarn_date date = tarn_date_from_days(days);
    const int64_t fields[] = {date.year,         date.month,   date.day,           seconds / 3600,
                              seconds / 60 % 60, seconds % 60, us % TARN_SECOND_US};
    piece next;
    (void)call;
    for (tarn_bytes rest = args[1].bytes; rest.size > 0;) {
        if (!take_piece(&rest, &next) || (next.field == YEAR && (date.year < 1 || date.year > 9999)))
            return refuse_pattern(e, "format", args[1].bytes);
        if (next.field == TEXT) {
            tarn_buf_add(&e->text, next.text);
            continue;
        }
        int64_t number = fields[next.field];
        for (size_t i = next.text.size; next.field == FRACTION && i < FRACTION_DIGITS; i++)
            number /= 10;
        tarn_buf_printf(&e->text, "%0*d", (int)next.text.size, (int)number);
    }
    return tarn_evaluation_keep(e);
}

static bool has_fixed_width(piece field)
{
    return field.field != FRACTION && field.text.size > 1;
}

/* No field may come twice, nor touch another unless both have a fixed width. */
static bool can_read(tarn_bytes pattern)
{
    unsigned seen = 0;
    for (piece last = {.field = TEXT}, next; pattern.size > 0; last = next) {
        if (!take_piece(&pattern, &next))
            return false;
        bool touches = last.field != TEXT && !(has_fixed_width(last) && has_fixed_width(next));
        if (next.field != TEXT && (touches || seen >> next.field & 1))
            return false;
        seen |= 1U << next.field;
    }
    return true;
}

/* Takes what Java's old, lenient parser would. `*is_exact` falls if the new one would not. */
static bool take_number(tarn_bytes *text, piece by, bool touches_next, int64_t *out, bool *is_exact)
{
    size_t width = by.text.size, size = 0;
    for (; text->size > 0 && strchr(" \t+-", text->data[0]); *is_exact = false)
        *text = tarn_bytes_after(*text, 1);
    for (*out = 0; size < text->size && text->data[size] >= '0' && text->data[size] <= '9' &&
                   !(touches_next && size == width);
         size++)
        *out = TARN_MIN(*out * 10 + (text->data[size] - '0'), INT32_MAX);
    *text = tarn_bytes_after(*text, size);
    *is_exact &= has_fixed_width(by) ? size == width : size <= (by.field == FRACTION ? width : MOST_DIGITS);
    for (size_t i = size; by.field == FRACTION && i < FRACTION_DIGITS; i++)
        *out *= 10;
    return size > 0;
}

static bool take_text(tarn_bytes *text, tarn_bytes wanted)
{
    if (text->size < wanted.size ||
        strncasecmp((const char *)text->data, (const char *)wanted.data, wanted.size) != 0)
        return false;
    *text = tarn_bytes_after(*text, wanted.size);
    return true;
}

static tarn_value read_time(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[0].bytes, pattern = args[1].bytes;
    int64_t fields[FIELD_COUNT] = {1970, 1, 1};
    piece next;
    bool is_exact = true;
    (void)call;
    if (!can_read(pattern))
        return refuse_pattern(e, "read a time", pattern);
    while (pattern.size > 0 && take_piece(&pattern, &next))
        if (next.field == TEXT ? !take_text(&text, next.text)
                               : !take_number(&text, next, pattern.size > 0 && is_letter(pattern.data[0]),
                                              &fields[next.field], &is_exact))
            return TARN_NULL;
    if (!is_exact || text.size > 0) /* Spark fails too, where its old parser has an answer. */
        return tarn_evaluation_fail(e, "'%.*s' only nearly fits the pattern '%.*s'", TARN_SHOW(args[0].bytes),
                                    TARN_SHOW(args[1].bytes));
    if (fields[MONTH] < 1 || fields[MONTH] > 12 || fields[DAY] < 1 || fields[DAY] > 31 || fields[HOUR] > 23 ||
        fields[MINUTE] > 59 || fields[SECOND] > 59)
        return TARN_NULL;
    int64_t days =
        tarn_date_to_days((tarn_date){(int32_t)fields[YEAR], (int32_t)fields[MONTH], 1}) + fields[DAY] - 1;
    int64_t seconds = (fields[HOUR] * 60 + fields[MINUTE]) * 60 + fields[SECOND];
    return (tarn_value){.integer = days * TARN_DAY_US + seconds * TARN_SECOND_US + fields[FRACTION],
                        .null = tarn_date_from_days(days).day != fields[DAY]};
}

/* With no pattern, or of what is a time already, it is a cast. */
static tarn_term *resolve_reading(tarn_typist *t, tarn_term *call)
{
    tarn_term *time = call->args[0];
    if (call->count > 1 && !tarn_kind_is_moment(tarn_term_kind_of(time)))
        time = TARN_APPLY(t, "read time!", time, call->args[1]);
    return tarn_cast(t, time, call->type, TARN_EXPLICIT);
}

static tarn_term *pattern_of(tarn_typist *t, const tarn_term *call)
{
    return call->count > 1 ? call->args[1] : tarn_term_string(t, "yyyy-MM-dd HH:mm:ss");
}

static tarn_term *resolve_from_unixtime(tarn_typist *t, tarn_term *call)
{
    return TARN_APPLY(t, "date_format", TARN_APPLY(t, "timestamp_seconds", call->args[0]),
                      pattern_of(t, call));
}

static tarn_term *resolve_unix_timestamp(tarn_typist *t, tarn_term *call)
{
    tarn_term *time = call->count > 0 ? call->args[0] : tarn_apply(t, "now", NULL, 0);
    if (tarn_term_kind_of(time) == TARN_STRING)
        time = TARN_APPLY(t, "read time!", time, pattern_of(t, call));
    else if (!tarn_kind_is_moment(tarn_term_kind_of(time)))
        return tarn_refuse_arguments(t, call);
    return TARN_APPLY(t, "div", TARN_APPLY(t, "unix_micros", time),
                      tarn_term_constant(t, NULL, tarn_value_integer(TARN_LONG, TARN_SECOND_US)));
}

const tarn_builtin tarn_pattern_functions[] = {
    {"date_format", "ts", format_time, .result = TARN_STRING},
    {"from_unixtime", "l|s", .resolve = resolve_from_unixtime},
    {"read time!", "ss", read_time, .result = TARN_TIMESTAMPTZ},
    {"to_date", "a|s", .result = TARN_DATE, resolve_reading},
    {"to_timestamp", "a|s", .result = TARN_TIMESTAMPTZ, resolve_reading},
    {"unix_timestamp", "|as", .resolve = resolve_unix_timestamp},
    {0},
};
