/* A pull reader of JSON (RFC 8259) that builds no tree and checks all that it passes, UTF-8 included.
 * Besides the standard it takes the bare words NaN, Infinity and -Infinity, which Python writes.
 *
 * A function that returns false has left the cause in `fault`, and `at` where it lies. */
#pragma once

#include "base/buf.h"
#include "json/simd.h"

enum {
    TARN_JSON_MAX_DEPTH = 256
};

typedef struct tarn_json {
    const uint8_t *at, *end;
    const char *fault; /* NULL until something fails. */
} tarn_json;

typedef enum tarn_json_kind {
    TARN_JSON_NULL,
    TARN_JSON_BOOLEAN,
    TARN_JSON_INTEGER, /* Written with no fraction or exponent; of any size. */
    TARN_JSON_REAL,
    TARN_JSON_STRING,
    TARN_JSON_OBJECT,
    TARN_JSON_ARRAY,
} tarn_json_kind;

typedef struct tarn_json_token {
    tarn_json_kind kind;
    bool escaped;    /* A string with a backslash in it. */
    tarn_bytes text; /* As written; a string's without its quotes. */
} tarn_json_token;

static inline tarn_json tarn_json_over(tarn_bytes text)
{
    const uint8_t *start = text.data ? text.data : (const uint8_t *)"";
    return (tarn_json){start, start + text.size, NULL};
}

static inline bool tarn_json_fail(tarn_json *in, const char *fault)
{
    in->fault = fault;
    return false;
}

/* Moves to the next byte that is not white space, and returns it, or -1 at the end. */
TARN_INLINE int tarn_json_peek(tarn_json *in)
{
    for (; TARN_LIKELY(in->at < in->end); in->at++) {
        uint8_t next = *in->at;
        if (TARN_LIKELY(next > ' ') || (next != ' ' && next != '\n' && next != '\r' && next != '\t'))
            return next;
    }
    return -1;
}

/* Takes `mark` if it comes next. Its absence is no fault. */
TARN_INLINE bool tarn_json_take(tarn_json *in, int mark)
{
    bool found = tarn_json_peek(in) == mark;
    in->at += found;
    return found;
}

/* The rest of a string that starts at `start`, from its first byte that is not plain. */
bool tarn_json_string_rest(tarn_json *in, const uint8_t *start, tarn_json_token *out);

/* Reads the string whose opening quote is at `in->at`. */
TARN_INLINE bool tarn_json_string(tarn_json *in, tarn_json_token *out)
{
    const uint8_t *start = in->at + 1, *stop = tarn_json_skip_plain(start, in->end);
    if (TARN_UNLIKELY(stop == in->end || *stop != '"')) {
        in->at = stop;
        return tarn_json_string_rest(in, start, out);
    }
    *out = (tarn_json_token){TARN_JSON_STRING, false, tarn_bytes_over(start, (size_t)(stop - start))};
    in->at = stop + 1;
    return true;
}

/* Reads an integer of up to 18 digits at `in->at`. Anything else is no fault, and is left for
 * tarn_json_value. */
TARN_INLINE bool tarn_json_small_integer(tarn_json *in, int64_t *out)
{
    bool negative = in->at < in->end && *in->at == '-';
    const uint8_t *start = in->at + negative, *at = start;
    uint64_t magnitude = 0;
    for (unsigned digit; at < in->end && (digit = *at - (unsigned)'0') <= 9; at++)
        magnitude = magnitude * 10 + digit;
    if (at == start || at - start > 18 || (*start == '0' && at - start > 1) || at == in->end || *at == '.' ||
        (*at | 0x20) == 'e')
        return false;
    *out = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    in->at = at;
    return true;
}

/* Reads any value. An object or an array is checked and passed over whole. */
bool tarn_json_value(tarn_json *in, tarn_json_token *out);

/* Walk an object or array whose opening bracket comes next: start with `*count` 0, and read one value after
 * each call that returns true. False is the end, or a fault. */
bool tarn_json_member(tarn_json *in, size_t *count, tarn_json_token *name);
bool tarn_json_element(tarn_json *in, size_t *count);

/* Finds a member of an object by its name as written. */
bool tarn_json_find(tarn_bytes object, const char *name, tarn_json_token *out);

/* Checks that only white space is left. */
bool tarn_json_finish(tarn_json *in);

/* Appends a string token's text with its escapes undone. False if memory ran out. */
bool tarn_json_unescape(tarn_bytes text, tarn_buf *out);

/* A token's text with no escapes: its own, or else in `scratch`, which this clears. Check `scratch->failed`.
 */
TARN_INLINE tarn_bytes tarn_json_text(const tarn_json_token *token, tarn_buf *scratch)
{
    if (TARN_LIKELY(!token->escaped))
        return token->text;
    tarn_buf_clear(scratch);
    tarn_json_unescape(token->text, scratch);
    return tarn_buf_bytes(scratch);
}

/* A token as it was written, with a string's quotes. */
static inline tarn_bytes tarn_json_source(const tarn_json_token *token)
{
    return token->kind == TARN_JSON_STRING ? tarn_bytes_over(token->text.data - 1, token->text.size + 2)
                                           : token->text;
}
