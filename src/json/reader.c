#include "json/reader.h"

#include "json/validate.h"

TARN_INLINE bool take_digits(tarn_json *in)
{
    const uint8_t *start = in->at;
    while (in->at < in->end && *in->at - (unsigned)'0' <= 9)
        in->at++;
    return in->at > start || tarn_json_fail(in, "a number lacks a digit");
}

TARN_INLINE bool take_byte(tarn_json *in, uint8_t byte)
{
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

TARN_INLINE bool take_word(tarn_json *in, const char *word)
{
    size_t size = strlen(word), left = (size_t)(in->end - in->at);
    if (TARN_LIKELY(left >= size) && memcmp(in->at, word, size) == 0) {
        in->at += size;
        return true;
    }
    if (left < size && memcmp(in->at, word, left) == 0)
        in->at = in->end;
    return tarn_json_fail(in, "expected a value");
}

static bool take_number(tarn_json *in, tarn_json_kind *kind)
{
    *kind = TARN_JSON_REAL;
    if (take_byte(in, '-') && in->at < in->end && *in->at == 'I')
        return take_word(in, "Infinity");
    if (!take_byte(in, '0') && !take_digits(in))
        return false;
    const uint8_t *whole_end = in->at;
    if (take_byte(in, '.') && !take_digits(in))
        return false;
    if (take_byte(in, 'e') || take_byte(in, 'E')) {
        if (!take_byte(in, '+'))
            take_byte(in, '-');
        return take_digits(in);
    }
    if (in->at == whole_end)
        *kind = TARN_JSON_INTEGER;
    return true;
}

/* Steps over the bracket or comma before the next item. */
TARN_INLINE bool next_item(tarn_json *in, size_t *count, bool object)
{
    if (*count == 0 && !tarn_json_take(in, object ? '{' : '['))
        return tarn_json_fail(in, object ? "expected an object" : "expected an array");
    if (tarn_json_take(in, object ? '}' : ']'))
        return false;
    if ((*count)++ > 0 && !tarn_json_take(in, ','))
        return tarn_json_fail(in, object ? "expected ',' or '}'" : "expected ',' or ']'");
    return true;
}

TARN_INLINE bool next_member(tarn_json *in, size_t *count, tarn_json_token *name)
{
    if (!next_item(in, count, true))
        return false;
    if (tarn_json_peek(in) != '"')
        return tarn_json_fail(in, "expected a name in double quotes");
    return tarn_json_string(in, name) && (tarn_json_take(in, ':') || tarn_json_fail(in, "expected ':'"));
}

static bool pass_value(tarn_json *in, int depth, tarn_json_kind *kind);

static bool pass_container(tarn_json *in, bool object, int depth)
{
    if (depth >= TARN_JSON_MAX_DEPTH)
        return tarn_json_fail(in, "it is nested more than 256 deep");
    tarn_json local = *in; /* Lets the position stay in a register. */
    tarn_json_token token;
    for (size_t count = 0; object ? next_member(&local, &count, &token) : next_item(&local, &count, false);)
        if (!(tarn_json_peek(&local) == '"' ? tarn_json_string(&local, &token)
                                            : pass_value(&local, depth + 1, &token.kind)))
            break;
    *in = local;
    return !in->fault;
}

/* Any value but a string. */
static bool pass_value(tarn_json *in, int depth, tarn_json_kind *kind)
{
    int first = tarn_json_peek(in);
    switch (first) {
    case '{':
    case '[':
        *kind = first == '{' ? TARN_JSON_OBJECT : TARN_JSON_ARRAY;
        return pass_container(in, first == '{', depth);
    case 'n':
        *kind = TARN_JSON_NULL;
        return take_word(in, "null");
    case 't':
    case 'f':
        *kind = TARN_JSON_BOOLEAN;
        return first == 't' ? take_word(in, "true") : take_word(in, "false");
    case 'N':
    case 'I':
        *kind = TARN_JSON_REAL;
        return take_word(in, first == 'N' ? "NaN" : "Infinity");
    default:
        return first == '-' || (first >= '0' && first <= '9') ? take_number(in, kind)
                                                              : tarn_json_fail(in, "expected a value");
    }
}

bool tarn_json_value(tarn_json *in, tarn_json_token *out)
{
    if (tarn_json_peek(in) == '"')
        return tarn_json_string(in, out);
    const uint8_t *start = in->at;
    tarn_json_kind kind;
    if (!pass_value(in, 0, &kind))
        return false;
    *out = (tarn_json_token){kind, false, tarn_bytes_over(start, (size_t)(in->at - start))};
    return true;
}

bool tarn_json_member(tarn_json *in, size_t *count, tarn_json_token *name)
{
    return next_member(in, count, name);
}

bool tarn_json_element(tarn_json *in, size_t *count)
{
    return next_item(in, count, false);
}

bool tarn_json_find(tarn_bytes object, const char *name, tarn_json_token *out)
{
    tarn_json in = tarn_json_over(object);
    tarn_json_token member, value;
    for (size_t count = 0; tarn_json_member(&in, &count, &member) && tarn_json_value(&in, &value);) {
        if (tarn_bytes_is(member.text, name)) {
            *out = value;
            return true;
        }
    }
    return false;
}

bool tarn_json_finish(tarn_json *in)
{
    return tarn_json_peek(in) < 0 || tarn_json_fail(in, "more text follows the value");
}

tarn_json_extent tarn_json_measure(tarn_bytes text, size_t *size)
{
    tarn_json in = tarn_json_over(text);
    tarn_json_token token;
    bool whole = tarn_json_value(&in, &token);
    *size = text.size - (size_t)(in.end - in.at);
    return whole ? TARN_JSON_WHOLE : in.at == in.end ? TARN_JSON_CUT_SHORT : TARN_JSON_BROKEN;
}
