/* The functions named *_size take text that starts with a message, and return its size, or 0 if that depends
 * on text that has not come yet. */
#include "source/framer.h"

#include "json/validate.h"

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static size_t skip_space(tarn_bytes text, size_t at)
{
    while (at < text.size && is_space(text.data[at]))
        at++;
    return at;
}

static size_t skip_space_back(tarn_bytes text, size_t end)
{
    while (end > 0 && is_space(text.data[end - 1]))
        end--;
    return end;
}

/* The first newline from `at` up to `end`, or `end`. */
static size_t find_newline(tarn_bytes text, size_t at, size_t end)
{
    const uint8_t *found = memchr(text.data + at, '\n', end - at);
    return found ? (size_t)(found - text.data) : end;
}

static bool has_at(tarn_bytes text, size_t at, uint8_t byte)
{
    return at < text.size && text.data[at] == byte;
}

/* `at` is the first byte other than white space on a line after the first. */
static size_t indent_at(tarn_bytes text, size_t at)
{
    size_t start = at;
    while (text.data[start - 1] != '\n')
        start--;
    return at - start;
}

static size_t unfinished_size(tarn_bytes text, tarn_ending ending)
{
    return ending == TARN_ENDING_FOR_GOOD ? skip_space_back(text, text.size) : 0;
}

static size_t line_size(tarn_bytes text, tarn_ending ending)
{
    size_t newline = find_newline(text, 0, text.size), size = skip_space_back(text, newline), measured = 0;
    if (newline < text.size)
        return size;
    if (ending != TARN_ENDING_FOR_NOW)
        return unfinished_size(text, ending);
    bool may_gain_digits = text.data[size - 1] >= '0' && text.data[size - 1] <= '9';
    bool whole = tarn_json_measure(text, &measured) == TARN_JSON_WHOLE && measured == size;
    return whole && !may_gain_digits ? size : 0;
}

/* Minds only quotes and brackets, so that it finds the end of a broken element too. */
static size_t element_size(tarn_framer *framer, tarn_bytes text, tarn_ending ending)
{
    size_t depth = 0;
    bool quoted = false, escaped = false;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte == '\n') {
            /* An array that breaks off on its first line is a broken line: the next is not part of it. */
            if (framer->array_began_here && (quoted || depth > 0))
                framer->in_array = false;
            return skip_space_back(text, at);
        }
        if (quoted) {
            quoted = escaped || byte != '"';
            escaped = !escaped && byte == '\\';
        } else if (byte == '"') {
            quoted = true;
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (depth > 0) {
            depth -= byte == '}' || byte == ']';
        } else if (byte == ',' || byte == ']') {
            return skip_space_back(text, at);
        }
    }
    return unfinished_size(text, ending);
}

/* The first line, the lines after it that are indented further, and the brace that closes them. */
static size_t indented_size(size_t indent, tarn_bytes text, tarn_ending ending)
{
    for (size_t at = 0;;) {
        at = skip_space(text, find_newline(text, at, text.size));
        if (at == text.size)
            return unfinished_size(text, ending);
        if (indent_at(text, at) <= indent)
            return text.data[at] == '}' ? at + 1 : skip_space_back(text, at);
    }
}

/* No JSON value has "{" after "}", so such a line needs no parsing: valid or not, it is one message. */
static bool line_stands_alone(tarn_bytes text)
{
    size_t newline = find_newline(text, 0, text.size);
    return text.data[skip_space_back(text, newline) - 1] == '}' &&
           has_at(text, skip_space(text, newline), '{');
}

/* Decides on an object, or an array inside an array. False leaves it to be cut as a line or an element. */
static bool measure(const tarn_framer *framer, tarn_bytes text, tarn_ending ending, size_t *size)
{
    size_t valid = 0;
    tarn_json_extent extent = tarn_json_measure(text, &valid);
    size_t newline = find_newline(text, 0, valid);

    *size = 0;
    if (extent == TARN_JSON_WHOLE) {
        *size = valid;
        return framer->in_array || newline < valid;
    }
    if (extent == TARN_JSON_CUT_SHORT && ending == TARN_ENDING_NONE)
        return true;
    if (newline == valid)
        return false;

    size_t second_line = skip_space(text, newline);
    bool key_follows = has_at(text, second_line, '"');
    if (key_follows && indent_at(text, second_line) > framer->indent) {
        *size = indented_size(framer->indent, text, ending);
        return true;
    }
    /* A brace on a line of its own starts a pretty-printed object, and this one is still being written. */
    return extent == TARN_JSON_CUT_SHORT && ending == TARN_ENDING_FOR_NOW &&
           skip_space_back(text, newline) == 1 && (key_follows || second_line == text.size);
}

static size_t message_size(tarn_framer *framer, tarn_bytes text, tarn_ending ending)
{
    size_t size = 0;
    if (framer->in_array) {
        bool nested = text.data[0] == '{' || text.data[0] == '[';
        return nested && measure(framer, text, ending, &size) ? size : element_size(framer, text, ending);
    }
    if (text.data[0] == '{' && !line_stands_alone(text) && measure(framer, text, ending, &size))
        return size;
    return line_size(text, ending);
}

/* False also while it is too early to say: the line is then unfinished, so it is asked about again. */
static bool opens_array(tarn_bytes text)
{
    if (text.data[0] != '[')
        return false;
    size_t at = 1;
    while (at < text.size && text.data[at] != '\n' && is_space(text.data[at]))
        at++;
    return has_at(text, at, '{') || has_at(text, at, ']') || has_at(text, at, '\n');
}

/* Passes one piece of what lies between messages, and returns its size; 0 at a message. */
static size_t skip_separator(tarn_framer *framer, tarn_bytes text)
{
    uint8_t byte = text.data[0];
    if (byte == '\n') {
        *framer = (tarn_framer){.in_array = framer->in_array};
        return 1;
    }
    if (is_space(byte)) {
        framer->indent += !framer->past_indent;
        return 1;
    }
    /* Files that were joined have byte order marks in the middle too. */
    if (!framer->in_array && tarn_bytes_starts(text, tarn_bytes_of("\xEF\xBB\xBF")))
        return 3;
    if (framer->in_array ? byte == ']' : opens_array(text))
        framer->array_began_here = framer->in_array = !framer->in_array;
    else if (!framer->in_array || byte != ',')
        return 0;
    framer->past_indent = true;
    return 1;
}

tarn_bytes tarn_framer_next(tarn_framer *framer, tarn_bytes text, size_t *at, tarn_ending ending)
{
    while (*at < text.size) {
        tarn_bytes rest = tarn_bytes_after(text, *at);
        size_t skipped = skip_separator(framer, rest);
        if (skipped == 0) {
            rest.size = message_size(framer, rest, ending);
            framer->past_indent |= rest.size > 0;
            *at += rest.size;
            return rest;
        }
        *at += skipped;
    }
    return (tarn_bytes){0};
}
