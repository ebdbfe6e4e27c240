/* The functions that look for one string in another, and those that split it there. */
#include "base/utf8.h"
#include "sql/function.h"
#include "sql/packing.h"

size_t tarn_text_find(tarn_bytes text, tarn_bytes sought)
{
    if (sought.size == 0 || sought.size > text.size)
        return sought.size == 0 ? 0 : SIZE_MAX;
    const uint8_t *found = memmem(text.data, text.size, sought.data, sought.size);
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

enum {
    STARTS_WITH,
    ENDS_WITH,
    CONTAINS,
    POSITION,
};

static tarn_value search(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[0].bytes, sought = args[1].bytes;
    int question = call->function->variant;
    (void)e;
    if (question == STARTS_WITH || question == ENDS_WITH)
        return tarn_integer_result(tarn_bytes_starts(
            tarn_bytes_after(text, question == ENDS_WITH ? text.size - TARN_MIN(sought.size, text.size) : 0),
            sought));
    size_t at = tarn_text_find(text, sought);
    return tarn_integer_result(at == SIZE_MAX         ? 0
                               : question == POSITION ? tarn_text_length(tarn_bytes_over(text.data, at)) + 1
                                                      : 1);
}

static tarn_value locate(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t start = call->count < 3 ? 1 : args[2].null ? 0 : args[2].integer;
    (void)e;
    if ((args[0].null || args[1].null) && !(call->count > 2 && args[2].null))
        return TARN_NULL;
    if (start < 1 || args[0].bytes.size == 0)
        return tarn_integer_result(start >= 1);
    tarn_bytes rest =
        tarn_bytes_after(args[1].bytes, tarn_utf8_prefix(args[1].bytes, (size_t)start - 1).size);
    size_t at = tarn_text_find(rest, args[0].bytes);
    return tarn_integer_result(at == SIZE_MAX ? 0 : start + tarn_text_length(tarn_bytes_over(rest.data, at)));
}

/* An empty separator leaves the text whole. None after a failure. */
static tarn_unpacked pieces_of(tarn_evaluation *e, tarn_bytes text, tarn_bytes separator)
{
    size_t count = 1, at;
    for (tarn_bytes rest = text; separator.size > 0 && (at = tarn_text_find(rest, separator)) != SIZE_MAX;
         count++)
        rest = tarn_bytes_after(rest, at + separator.size);
    tarn_value *pieces = tarn_evaluation_values(e, count);
    for (size_t i = 0; pieces && i < count; i++) {
        at = i + 1 < count ? tarn_text_find(text, separator) : text.size;
        pieces[i] = tarn_value_bytes(TARN_STRING, tarn_bytes_over(text.data, at));
        text = tarn_bytes_after(text, TARN_MIN(at + separator.size, text.size));
    }
    return (tarn_unpacked){pieces, pieces ? count : 0};
}

/* Spark takes a regular expression, and tarn one that is only text. That text becomes the argument. */
static tarn_term *resolve_split(tarn_typist *t, tarn_term *call)
{
    static const char marks[] = "\\.|?*+^$()[]{}";
    const tarn_field *element = tarn_plain_type(TARN_STRING);
    tarn_value pattern = tarn_term_value(t, call->args[1], "split's pattern");
    tarn_buf text = {0};
    bool is_plain = !pattern.null && pattern.bytes.size > 0;
    for (size_t i = 0; is_plain && i < pattern.bytes.size; i++) {
        bool is_escaped = pattern.bytes.data[i] == '\\' && i + 1 < pattern.bytes.size;
        i += is_escaped;
        is_plain = (strchr(marks, pattern.bytes.data[i]) != NULL) == is_escaped && pattern.bytes.data[i] != 0;
        tarn_buf_byte(&text, pattern.bytes.data[i]);
    }
    if (!is_plain)
        tarn_parser_refuse(t->p, t->place,
                           "splitting by a regular expression, other than text such as ',' or '\\\\.',");
    call->args[1] = tarn_term_constant(t, NULL, tarn_value_bytes(TARN_STRING, tarn_parser_keep(t->p, &text)));
    call->type = tarn_nested_type(t, TARN_LIST, &element, NULL, 1);
    tarn_buf_dispose(&text);
    return call;
}

static tarn_value split(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    return tarn_nested_pack(e, call->type, pieces_of(e, args[0].bytes, args[1].bytes));
}

static tarn_value split_part(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_unpacked pieces = pieces_of(e, args[0].bytes, args[1].bytes);
    int64_t index = args[2].integer < 0 ? (int64_t)pieces.count + args[2].integer : args[2].integer - 1;
    (void)call;
    if (args[2].integer == 0)
        return tarn_evaluation_fail(e, "split_part counts from 1");
    return index >= 0 && (size_t)index < pieces.count ? pieces.items[index]
                                                      : (tarn_value){.bytes = tarn_bytes_of("")};
}

static tarn_term *resolve_ilike(tarn_typist *t, tarn_term *call)
{
    for (size_t i = 0; i < 2; i++)
        call->args[i] = TARN_APPLY(t, "lower", call->args[i]);
    return tarn_apply(t, "like", call->args, call->count);
}

static tarn_bytes after_character(tarn_bytes text)
{
    return tarn_bytes_after(text, tarn_utf8_prefix(text, 1).size);
}

/* After a mismatch the last % takes one character more. No earlier one need be tried again. */
static bool matches(tarn_bytes text, tarn_bytes pattern, uint8_t escape)
{
    tarn_bytes retry_text = {0}, retry_pattern = {0};
    while (text.size > 0 || pattern.size > 0) {
        size_t escaped = pattern.size > 0 && pattern.data[0] == escape;
        int next = pattern.size > 0 ? pattern.data[escaped] : -1;
        if (next == '%' && !escaped) {
            retry_pattern = pattern = tarn_bytes_after(pattern, 1);
            retry_text = text;
        } else if (text.size > 0 && (next == text.data[0] || (next == '_' && !escaped))) {
            text = next == '_' ? after_character(text) : tarn_bytes_after(text, 1);
            pattern = tarn_bytes_after(pattern, 1 + escaped);
        } else if (retry_text.size > 0) {
            text = retry_text = after_character(retry_text);
            pattern = retry_pattern;
        } else {
            return false;
        }
    }
    return true;
}

static tarn_value like(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes pattern = args[1].bytes, escape = call->count > 2 ? args[2].bytes : tarn_bytes_of("\\");
    if (escape.size != 1)
        return tarn_evaluation_fail(e, "ESCAPE takes one ASCII character");
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] == escape.data[0] &&
            (++i == pattern.size ||
             (pattern.data[i] != '%' && pattern.data[i] != '_' && pattern.data[i] != escape.data[0])))
            return tarn_evaluation_fail(e, "in the pattern '%.*s', %c must come before %%, _ or itself",
                                        TARN_SHOW(pattern), escape.data[0]);
    return tarn_integer_result(matches(args[0].bytes, pattern, escape.data[0]));
}

const tarn_builtin tarn_search_functions[] = {
    {"startswith", "ss", search, TARN_BOOLEAN, .variant = STARTS_WITH},
    {"endswith", "ss", search, TARN_BOOLEAN, .variant = ENDS_WITH},
    {"contains", "ss", search, TARN_BOOLEAN, .variant = CONTAINS},
    {"instr", "ss", search, TARN_INT, .variant = POSITION},
    {"locate position", "ss|i", locate, TARN_INT, .nulls = TARN_TAKES_NULLS},
    {"split", "ss", split, .resolve = resolve_split},
    {"split_part", "ssi", split_part, .result = TARN_STRING},
    {"like", "ss|s", like, .result = TARN_BOOLEAN},
    {"ilike", "ss|s", .resolve = resolve_ilike},
    {0},
};
