/* Literals: numbers, strings, those after a type's name, and intervals. */
#include "model/calendar.h"
#include "model/number.h"
#include "sql/decimal.h"
#include "sql/syntax.h"
#include "sql/text_casts.h"

/* Its precision and scale are those that it was typed with. */
static bool read_decimal(tarn_bytes digits, tarn_value *out)
{
    const uint8_t *point = memchr(digits.data, '.', digits.size);
    size_t scale = point ? (size_t)(digits.data + digits.size - point) - 1 : 0;
    if (scale > TARN_MAX_PRECISION ||
        !tarn_decimal_parse(digits, TARN_MAX_PRECISION, (int32_t)scale, &out->decimal))
        return false;
    out->type = (tarn_type){TARN_DECIMAL, TARN_MAX(tarn_decimal_digits(out->decimal), (int32_t)scale),
                            (int32_t)scale};
    return true;
}

/* `text` has its sign. */
static bool read_number(tarn_bytes text, tarn_value *out)
{
    size_t size = text.size;
    while (text.data[size - 1] > '9')
        size--;
    tarn_bytes digits = tarn_bytes_over(text.data, size);
    int suffix = size < text.size ? text.data[size] | 0x20 : 0;
    bool has_exponent = memchr(text.data, 'e', size) || memchr(text.data, 'E', size);
    if (suffix == 'd' || suffix == 'f' || (has_exponent && !suffix)) {
        out->type.kind = suffix == 'f' ? TARN_FLOAT : TARN_DOUBLE;
        return tarn_parse_real(digits, suffix == 'f', &out->real);
    }
    if ((!suffix || suffix == 'l') && tarn_parse_integer(digits, &out->integer)) {
        out->type.kind = !suffix && out->integer == (int32_t)out->integer ? TARN_INT : TARN_LONG;
        return true;
    }
    return (!suffix || suffix == 'b') && !has_exponent && read_decimal(digits, out);
}

static tarn_node *parse_number(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_buf text = {0};
    tarn_value value = {0};
    tarn_buf_text(&text, tarn_parser_take(p, "-") ? "-" : "");
    tarn_buf_add(&text, p->token.source);
    if (tarn_parser_check(p, tarn_buf_status(&text, p->err)) && !read_number(tarn_buf_bytes(&text), &value))
        tarn_parser_fail(p, start,
                         "%.*s is not an int, a bigint, a float, a double or a decimal of 38 digits",
                         TARN_SHOW(tarn_buf_bytes(&text)));
    tarn_buf_dispose(&text);
    tarn_parser_advance(p);
    return tarn_node_literal(p, start, value);
}

static tarn_node *parse_typed(tarn_parser *p, const char *word, tarn_kind kind)
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_buf scratch = {0};
    tarn_value value = {.type.kind = kind};
    tarn_parser_advance(p);
    tarn_bytes text = tarn_parser_string(p, "a string");
    bool ok = kind == TARN_BINARY ? tarn_value_parse(text, value.type, &scratch, &value)
                                  : tarn_read_moment(text, kind, &value.integer) == TARN_READ;
    if (kind == TARN_BINARY)
        value.bytes = tarn_parser_keep(p, &scratch);
    tarn_buf_dispose(&scratch);
    if (!ok)
        tarn_parser_fail(p, start, "cannot read '%.*s' as %s", TARN_SHOW(text),
                         kind == TARN_BINARY ? "pairs of hexadecimal digits" : word);
    return tarn_node_literal(p, start, value);
}

tarn_node *tarn_parse_literal(tarn_parser *p)
{
    static const struct {
        const char *word;
        tarn_kind kind;
    } typed[] = {{"DATE", TARN_DATE},
                 {"TIMESTAMP", TARN_TIMESTAMPTZ},
                 {"TIMESTAMP_LTZ", TARN_TIMESTAMPTZ},
                 {"TIMESTAMP_NTZ", TARN_TIMESTAMP},
                 {"X", TARN_BINARY}};
    const uint8_t *start = tarn_parser_place(p);
    tarn_parser ahead = *p;
    tarn_parser_advance(&ahead);
    if (p->token.kind == TARN_SQL_NUMBER || (tarn_parser_sees(p, "-") && ahead.token.kind == TARN_SQL_NUMBER))
        return parse_number(p);
    if (p->token.kind == TARN_SQL_STRING) {
        tarn_bytes text = tarn_parser_string(p, "a string");
        return tarn_node_literal(p, start, tarn_value_bytes(TARN_STRING, text));
    }
    for (size_t i = 0; ahead.token.kind == TARN_SQL_STRING && i < TARN_COUNT(typed); i++)
        if (tarn_parser_sees(p, typed[i].word))
            return parse_typed(p, typed[i].word, typed[i].kind);
    if (tarn_parser_take(p, "NULL"))
        return tarn_node_literal(p, start, (tarn_value){.null = true});
    bool is_true = tarn_parser_take(p, "TRUE");
    return is_true || tarn_parser_take(p, "FALSE")
               ? tarn_node_literal(p, start, tarn_value_integer(TARN_BOOLEAN, is_true))
               : NULL;
}

typedef struct interval {
    tarn_int128 months, us;
    bool has_time;
} interval;

static bool take_unit(tarn_parser *p, int64_t count, interval *sum)
{
    static const struct {
        const char *one, *many;
        int64_t months, us;
    } units[] = {
        {"YEAR", "YEARS", 12, 0},
        {"MONTH", "MONTHS", 1, 0},
        {"WEEK", "WEEKS", 0, 7 * TARN_DAY_US},
        {"DAY", "DAYS", 0, TARN_DAY_US},
        {"HOUR", "HOURS", 0, TARN_HOUR_US},
        {"MINUTE", "MINUTES", 0, 60 * TARN_SECOND_US},
        {"SECOND", "SECONDS", 0, TARN_SECOND_US},
        {"MILLISECOND", "MILLISECONDS", 0, 1000},
        {"MICROSECOND", "MICROSECONDS", 0, 1},
    };
    for (size_t i = 0; i < TARN_COUNT(units); i++)
        if (tarn_parser_take(p, units[i].one) || tarn_parser_take(p, units[i].many)) {
            sum->months += (tarn_int128)count * units[i].months;
            sum->us += (tarn_int128)count * units[i].us;
            sum->has_time |= units[i].us % TARN_DAY_US != 0;
            return true;
        }
    return false;
}

/* Takes "2 days" or "'2' day" as often as they come. */
static bool take_spans(tarn_parser *p, interval *sum)
{
    for (bool has_any = false;; has_any = true) {
        tarn_parser ahead = *p;
        int sign = tarn_parser_take(&ahead, "-") ? -1 : 1;
        tarn_bytes digits = ahead.token.source;
        int64_t count;
        if (ahead.token.kind == TARN_SQL_STRING)
            digits = tarn_bytes_over(digits.data + 1, digits.size - 2);
        tarn_parser_advance(&ahead);
        if (!tarn_parse_integer(digits, &count) || count == INT64_MIN ||
            !take_unit(&ahead, sign * count, sum))
            return has_any;
        *p = ahead;
    }
}

void tarn_parse_interval(tarn_parser *p, int sign, tarn_node *call)
{
    const uint8_t *start = tarn_parser_place(p);
    interval sum = {0};
    bool ok = take_spans(p, &sum);
    if (!ok && p->token.kind == TARN_SQL_STRING) {
        tarn_parser inner;
        tarn_bytes text = tarn_parser_string(p, "an interval");
        tarn_parser_init(&inner, text, text, p->arena, p->err);
        ok = take_spans(&inner, &sum) && inner.token.kind == TARN_SQL_END;
    }
    if (!ok || tarn_parser_sees(p, "TO"))
        tarn_parser_fail(p, start, "an interval is whole numbers with units, as in INTERVAL 1 DAY 2 HOURS");
    if (sum.months != (int32_t)sum.months || sum.us > INT64_MAX || sum.us < -INT64_MAX)
        tarn_parser_fail(p, start, "the interval is too long");
    if (!call || p->failed)
        return;
    const tarn_value parts[] = {tarn_value_integer(TARN_LONG, sign * (int64_t)sum.months),
                                tarn_value_integer(TARN_LONG, sign * (int64_t)sum.us),
                                tarn_value_integer(TARN_BOOLEAN, sum.has_time)};
    for (size_t i = 0; i < TARN_COUNT(parts); i++)
        tarn_nodes_add(p, &call->args, tarn_node_literal(p, start, parts[i]));
}
