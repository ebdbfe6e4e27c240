/* The functions of strings. They count characters, and in a binary, bytes. */
#include <inttypes.h>

#include "base/utf8.h"
#include "sql/coercion.h"
#include "sql/function.h"

enum {
    MOST_MADE_BYTES = 256 << 20
};

static tarn_value text_result(tarn_bytes text)
{
    return (tarn_value){.bytes = text};
}

static bool is_binary(const tarn_term *term)
{
    return tarn_term_kind_of(term) == TARN_BINARY || tarn_term_kind_of(term) == TARN_FIXED;
}

static int64_t count_characters(tarn_bytes text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

static int64_t length_of(const tarn_value *value)
{
    return value->type.kind == TARN_STRING ? count_characters(value->bytes) : (int64_t)value->bytes.size;
}

/* The first argument stays a binary if it is one, and is else a string. A string result follows it. */
static tarn_term *resolve_sequence(tarn_typist *t, tarn_term *call)
{
    const tarn_field *type = tarn_plain_type(is_binary(call->args[0]) ? TARN_BINARY : TARN_STRING);
    call->args[0] = tarn_cast(t, call->args[0], type, TARN_IMPLICIT);
    call->type = call->function->result == TARN_STRING ? type : call->type;
    return call;
}

/* For those that Spark has in another form for binaries. */
static tarn_term *resolve_only_text(tarn_typist *t, tarn_term *call)
{
    return is_binary(call->args[0]) ? tarn_refuse_arguments(t, call) : resolve_sequence(t, call);
}

static tarn_value length(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    return tarn_integer_result(call->function->variant ? (int64_t)args[0].bytes.size : length_of(&args[0]));
}

/* From `start` up to `end`, counted from 0. Either may lie outside. */
static tarn_value cut(const tarn_value *value, int64_t start, int64_t end)
{
    size_t ends[2] = {(size_t)TARN_MAX(start, 0), (size_t)TARN_MAX(TARN_MAX(start, end), 0)};
    for (size_t i = 0; i < 2; i++)
        ends[i] = value->type.kind == TARN_STRING ? tarn_utf8_prefix(value->bytes, ends[i]).size
                                                  : TARN_MIN(ends[i], value->bytes.size);
    return text_result(tarn_bytes_after(tarn_bytes_over(value->bytes.data, ends[1]), ends[0]));
}

static tarn_value substring(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t place = args[1].integer, start = place > 0   ? place - 1
                                             : place < 0 ? length_of(&args[0]) + place
                                                         : 0;
    (void)e;
    return cut(&args[0], start, start + (call->count > 2 ? args[2].integer : INT32_MAX));
}

/* The variant is true for the right. */
static tarn_value one_end(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    int64_t start = call->function->variant ? length_of(&args[0]) - args[1].integer : 0;
    (void)e;
    return cut(&args[0], start, start + args[1].integer);
}

static tarn_term *resolve_concat(tarn_typist *t, tarn_term *call)
{
    bool are_binary = true;
    for (size_t i = 0; i < call->count; i++)
        are_binary &= is_binary(call->args[i]);
    call->type = tarn_plain_type(are_binary ? TARN_BINARY : TARN_STRING);
    for (size_t i = 0; i < call->count; i++)
        call->args[i] = tarn_cast(t, call->args[i], call->type, TARN_IMPLICIT);
    return call;
}

/* With the variant, the first argument goes between the others, and nulls are left out. */
static tarn_value concat(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    size_t first = (size_t)call->function->variant, joined = 0;
    if (args[0].null)
        return TARN_NULL;
    for (size_t i = first; i < call->count; i++) {
        if (args[i].null)
            continue;
        if (first && joined++ > 0)
            tarn_buf_add(&e->text, args[0].bytes);
        tarn_buf_add(&e->text, args[i].bytes);
    }
    return tarn_evaluation_keep(e);
}

/* The variant has 1 for the left and 2 for the right. */
static tarn_value trim(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[0].bytes;
    (void)e;
    while ((call->function->variant & 1) && text.size > 0 && text.data[0] == ' ')
        text = tarn_bytes_after(text, 1);
    while ((call->function->variant & 2) && text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text_result(text);
}

/* Where `sought` first stands, or SIZE_MAX. */
static size_t find(tarn_bytes text, tarn_bytes sought)
{
    if (sought.size == 0 || sought.size > text.size)
        return sought.size == 0 ? 0 : SIZE_MAX;
    const uint8_t *found = memmem(text.data, text.size, sought.data, sought.size);
    return found ? (size_t)(found - text.data) : SIZE_MAX;
}

static tarn_value search(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[0].bytes, sought = args[1].bytes;
    int place = call->function->variant;
    (void)e;
    if (place == '^' || place == '$')
        return tarn_integer_result(tarn_bytes_starts(
            tarn_bytes_after(text, place == '$' ? text.size - TARN_MIN(sought.size, text.size) : 0), sought));
    size_t at = find(text, sought);
    return tarn_integer_result(at == SIZE_MAX ? 0
                               : place == '#' ? count_characters(tarn_bytes_over(text.data, at)) + 1
                                              : 1);
}

static tarn_value keep_within_limit(tarn_evaluation *e)
{
    return e->text.size <= MOST_MADE_BYTES
               ? tarn_evaluation_keep(e)
               : tarn_evaluation_fail(e, "a function may make a string of at most %d MiB",
                                      MOST_MADE_BYTES >> 20);
}

static bool has_room(const tarn_evaluation *e)
{
    return !e->text.failed && e->text.size <= MOST_MADE_BYTES;
}

static tarn_value replace(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes rest = args[0].bytes, old = args[1].bytes;
    for (size_t at; old.size > 0 && has_room(e) && (at = find(rest, old)) != SIZE_MAX;
         rest = tarn_bytes_after(rest, at + old.size)) {
        tarn_buf_append(&e->text, rest.data, at);
        if (call->count > 2)
            tarn_buf_add(&e->text, args[2].bytes);
    }
    tarn_buf_add(&e->text, rest);
    return keep_within_limit(e);
}

static tarn_value repeat(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)call;
    for (int64_t i = 0; i < args[1].integer && args[0].bytes.size > 0 && has_room(e); i++)
        tarn_buf_add(&e->text, args[0].bytes);
    return keep_within_limit(e);
}

/* The variant is true for the right. */
static tarn_value pad(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes filler = call->count > 2 ? args[2].bytes : tarn_bytes_of(" ");
    int64_t missing = args[1].integer - length_of(&args[0]), each = count_characters(filler);
    if (missing <= 0 || each == 0)
        return cut(&args[0], 0, args[1].integer);
    if (call->function->variant)
        tarn_buf_add(&e->text, args[0].bytes);
    for (; missing > 0 && has_room(e); missing -= each)
        tarn_buf_add(&e->text, tarn_utf8_prefix(filler, (size_t)missing));
    if (!call->function->variant)
        tarn_buf_add(&e->text, args[0].bytes);
    return keep_within_limit(e);
}

static tarn_value reverse(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[0].bytes;
    (void)call;
    for (size_t start = text.size; start-- > 0;)
        if ((text.data[start] & 0xC0) != 0x80) {
            tarn_buf_add(&e->text, tarn_bytes_after(text, start));
            text.size = start;
        }
    return tarn_evaluation_keep(e);
}

/* Unicode's special casing: these become several letters, or depend on their neighbours. */
static bool has_special_case(uint32_t code, bool to_upper)
{
    if (!to_upper)
        return code == 0x130 || code == 0x3A3;
    return code == 0x149 || code == 0x1F0 || code == 0x390 || code == 0x3B0 || code == 0x587 ||
           (code >= 0x1E96 && code <= 0x1E9A) || (code >= 0x1F50 && code <= 0x1FFC) ||
           (code >= 0xFB00 && code <= 0xFB17);
}

/* The variant is true for upper case. */
static tarn_value change_case(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    bool to_upper = call->function->variant;
    tarn_bytes rest = args[0].bytes;
    uint8_t bytes[4];
    uint32_t code;
    for (size_t size; (size = tarn_utf8_decode(rest, &code)) > 0; rest = tarn_bytes_after(rest, size)) {
        if (has_special_case(code, to_upper))
            return tarn_evaluation_fail(e, "changing the case of U+%04" PRIX32 " is not supported", code);
        if (to_upper && code == 0xDF)
            tarn_buf_text(&e->text, "SS");
        else
            tarn_buf_append(&e->text, bytes, tarn_utf8_encode(tarn_unicode_case(code, to_upper), bytes));
    }
    return tarn_evaluation_keep(e);
}

static tarn_term *resolve_hex(tarn_typist *t, tarn_term *call)
{
    if (!tarn_kind_is_number(tarn_term_kind_of(call->args[0])))
        call->args[0] =
            is_binary(call->args[0]) ? call->args[0] : tarn_cast(t, call->args[0], call->type, TARN_IMPLICIT);
    else
        call->args[0] = tarn_cast(t, call->args[0], tarn_plain_type(TARN_LONG), TARN_IMPLICIT);
    return call;
}

static tarn_value hex(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)call;
    if (args[0].type.kind == TARN_LONG)
        tarn_buf_printf(&e->text, "%" PRIX64, (uint64_t)args[0].integer);
    for (size_t i = 0; args[0].type.kind != TARN_LONG && i < args[0].bytes.size; i++)
        tarn_buf_printf(&e->text, "%02X", args[0].bytes.data[i]);
    return tarn_evaluation_keep(e);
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

const tarn_builtin tarn_text_functions[] = {
    {"length len char_length character_length", "a", length, TARN_INT, .resolve = resolve_sequence},
    {"octet_length", "a", length, TARN_INT, resolve_sequence, .variant = true},
    {"substring substr", "ai|i", substring, TARN_STRING, .resolve = resolve_sequence},
    {"left", "ai", one_end, TARN_STRING, resolve_sequence, .variant = false},
    {"right", "si", one_end, TARN_STRING, .variant = true},
    {"concat", "a*", concat, .resolve = resolve_concat},
    {"concat_ws", "s*", concat, TARN_STRING, .nulls = TARN_TAKES_NULLS, .variant = true},
    {"ltrim", "s", trim, TARN_STRING, .variant = 1},
    {"rtrim", "s", trim, TARN_STRING, .variant = 2},
    {"trim", "s", trim, TARN_STRING, .variant = 3},
    {"startswith", "ss", search, TARN_BOOLEAN, .variant = '^'},
    {"endswith", "ss", search, TARN_BOOLEAN, .variant = '$'},
    {"contains", "ss", search, TARN_BOOLEAN, .variant = '?'},
    {"instr", "ss", search, TARN_INT, .variant = '#'},
    {"replace", "ss|s", replace, .result = TARN_STRING},
    {"repeat", "si", repeat, .result = TARN_STRING},
    {"lpad", "ai|s", pad, TARN_STRING, resolve_only_text, .variant = false},
    {"rpad", "ai|s", pad, TARN_STRING, resolve_only_text, .variant = true},
    {"reverse", "s", reverse, .result = TARN_STRING},
    {"lower lcase", "s", change_case, TARN_STRING, .variant = false},
    {"upper ucase", "s", change_case, TARN_STRING, .variant = true},
    {"hex", "a", hex, TARN_STRING, .resolve = resolve_hex},
    {"like", "ss|s", like, .result = TARN_BOOLEAN},
    {"ilike", "ss|s", .resolve = resolve_ilike},
    {0},
};
