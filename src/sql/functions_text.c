/* The functions of strings. They count characters, and in a binary, bytes. */
#include <inttypes.h>

#include "base/repeat.h"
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
    return tarn_kind_is_binary(tarn_term_kind_of(term));
}

int64_t tarn_text_length(tarn_bytes text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

static int64_t length_of(const tarn_value *value)
{
    return value->type.kind == TARN_STRING ? tarn_text_length(value->bytes) : (int64_t)value->bytes.size;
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

static tarn_bytes last_character(tarn_bytes text)
{
    size_t start = text.size - 1;
    while (start > 0 && (text.data[start] & 0xC0) == 0x80)
        start--;
    return tarn_bytes_after(text, start);
}

enum {
    LEFT_END = 1,
    RIGHT_END = 2,
};

/* Of two arguments, the first has the characters to remove. */
static tarn_value trim(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes text = args[call->count - 1].bytes,
               unwanted = call->count > 1 ? args[0].bytes : tarn_bytes_of(" ");
    (void)e;
    while ((call->function->variant & LEFT_END) && text.size > 0 &&
           tarn_text_find(unwanted, tarn_utf8_prefix(text, 1)) != SIZE_MAX)
        text = tarn_bytes_after(text, tarn_utf8_prefix(text, 1).size);
    while ((call->function->variant & RIGHT_END) && text.size > 0 &&
           tarn_text_find(unwanted, last_character(text)) != SIZE_MAX)
        text.size -= last_character(text).size;
    return text_result(text);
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
    for (size_t at; old.size > 0 && has_room(e) && (at = tarn_text_find(rest, old)) != SIZE_MAX;
         rest = tarn_bytes_after(rest, at + old.size)) {
        tarn_buf_append(&e->text, rest.data, at);
        if (call->count > 2)
            tarn_buf_add(&e->text, args[2].bytes);
    }
    tarn_buf_add(&e->text, rest);
    return keep_within_limit(e);
}

static void add_copies(tarn_evaluation *e, tarn_bytes text, int64_t count)
{
    if (count > 0 && tarn_buf_add(&e->text, text))
        tarn_buf_repeat(&e->text, text.size, (uint64_t)count - 1, MOST_MADE_BYTES);
}

static tarn_value repeat(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)call;
    add_copies(e, args[0].bytes, args[1].integer);
    return keep_within_limit(e);
}

/* The variant is true for the right. */
static tarn_value pad(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_bytes filler = call->count > 2 ? args[2].bytes : tarn_bytes_of(" ");
    int64_t missing = args[1].integer - length_of(&args[0]), each = tarn_text_length(filler);
    if (missing <= 0 || each == 0)
        return cut(&args[0], 0, args[1].integer);
    if (call->function->variant)
        tarn_buf_add(&e->text, args[0].bytes);
    add_copies(e, filler, missing / each);
    tarn_buf_add(&e->text, tarn_utf8_prefix(filler, (size_t)(missing % each)));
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

const tarn_builtin tarn_text_functions[] = {
    {"length len char_length character_length", "a", length, TARN_INT, .resolve = resolve_sequence},
    {"octet_length", "a", length, TARN_INT, resolve_sequence, .variant = true},
    {"substring substr", "ai|i", substring, TARN_STRING, .resolve = resolve_sequence},
    {"left", "ai", one_end, TARN_STRING, resolve_sequence, .variant = false},
    {"right", "si", one_end, TARN_STRING, .variant = true},
    {"concat", "a*", concat, .resolve = resolve_concat},
    {"concat_ws", "s*", concat, TARN_STRING, .nulls = TARN_TAKES_NULLS, .variant = true},
    {"ltrim", "s|s", trim, TARN_STRING, .variant = LEFT_END},
    {"rtrim", "s|s", trim, TARN_STRING, .variant = RIGHT_END},
    {"trim", "s|s", trim, TARN_STRING, .variant = LEFT_END | RIGHT_END},
    {"replace", "ss|s", replace, .result = TARN_STRING},
    {"repeat", "si", repeat, .result = TARN_STRING},
    {"lpad", "ai|s", pad, TARN_STRING, resolve_only_text, .variant = false},
    {"rpad", "ai|s", pad, TARN_STRING, resolve_only_text, .variant = true},
    {"reverse", "s", reverse, .result = TARN_STRING},
    {"lower lcase", "s", change_case, TARN_STRING, .variant = false},
    {"upper ucase", "s", change_case, TARN_STRING, .variant = true},
    {"hex", "a", hex, TARN_STRING, .resolve = resolve_hex},
    {0},
};
