#include "sql/lexer.h"

#include <strings.h>

#include "base/utf8.h"

static bool starts(tarn_bytes text, size_t at, const char *prefix)
{
    return at <= text.size && tarn_bytes_starts(tarn_bytes_after(text, at), tarn_bytes_of(prefix));
}

static bool is_among(tarn_bytes text, size_t at, const char *characters)
{
    return at < text.size && text.data[at] != 0 && strchr(characters, text.data[at]);
}

static bool is_digit(tarn_bytes text, size_t at)
{
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '9';
}

/* With the spaces that web pages and input methods put in, and a byte order mark. */
static bool is_space(uint32_t code)
{
    return code == ' ' || (code >= '\t' && code <= '\r') || code == 0xA0 || code == 0x3000 ||
           code == 0xFEFF || (code >= 0x2000 && code <= 0x200B) || code == 0x202F;
}

/* Curly quotes, dashes and full-width punctuation are mistakes, not parts of a name. */
static bool is_letter(uint32_t code)
{
    if (code < 0x80)
        return code == '_' || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || (code >= '0' && code <= '9');
    return code >= 0xC0 && code != 0xFEFF && !(code >= 0x2000 && code <= 0x206F) && code != 0x2212 &&
           !(code >= 0x3000 && code <= 0x303F) && !(code >= 0xFF01 && code <= 0xFF20);
}

static size_t word_end(tarn_bytes text, size_t at)
{
    uint32_t code;
    for (size_t size; (size = tarn_utf8_decode(tarn_bytes_after(text, at), &code)) > 0 && is_letter(code);)
        at += size;
    return at;
}

/* Comments nest. 0 if it has no end. */
static size_t block_comment_end(tarn_bytes text)
{
    for (size_t at = 2, depth = 1; at < text.size; at++) {
        bool opens = starts(text, at, "/*");
        if (!opens && !starts(text, at, "*/"))
            continue;
        at++;
        if ((depth = opens ? depth + 1 : depth - 1) == 0)
            return at + 1;
    }
    return 0;
}

static size_t blank_end(tarn_bytes text)
{
    uint32_t code;
    size_t size = tarn_utf8_decode(text, &code);
    if (size > 0 && is_space(code))
        return size;
    if (starts(text, 0, "/*"))
        return block_comment_end(text);
    size = 0;
    if (starts(text, 0, "--"))
        while (size < text.size && !is_among(text, size, "\r\n"))
            size++;
    return size;
}

/* `at` is the opening mark. 0 if it has no partner. */
static size_t quoted_end(tarn_bytes text, size_t at)
{
    uint8_t mark = text.data[at];
    bool has_escapes = at == 0 && mark != '`';
    for (at++; at < text.size; at++) {
        if ((has_escapes && text.data[at] == '\\') || (mark == '`' && starts(text, at, "``")))
            at++;
        else if (text.data[at] == mark)
            return at + 1;
    }
    return 0;
}

static size_t digits_end(tarn_bytes text, size_t at)
{
    while (is_digit(text, at))
        at++;
    return at;
}

/* A name may start with digits too: 1st. Then this is 0. */
static size_t number_end(tarn_bytes text)
{
    static const char *const suffixes[] = {"", "L", "S", "Y", "D", "F", "BD"};
    size_t at = digits_end(text, 0);
    if (starts(text, at, "."))
        at = digits_end(text, at + 1);
    size_t exponent = at + 1 + is_among(text, at + 1, "+-");
    if (is_among(text, at, "eE") && is_digit(text, exponent))
        at = digits_end(text, exponent);
    tarn_sql_token suffix = {TARN_SQL_WORD, tarn_bytes_over(text.data + at, word_end(text, at) - at)};
    for (size_t i = 0; i < TARN_COUNT(suffixes); i++)
        if (tarn_sql_token_is(suffix, tarn_bytes_of(suffixes[i])))
            return at + suffix.source.size;
    return 0;
}

static size_t symbol_end(tarn_bytes text)
{
    static const char *const longer[] = {"<=>", "<=", ">=", "<>", "!=", "==", "||", "=>", "->", "::"};
    for (size_t i = 0; i < TARN_COUNT(longer); i++)
        if (starts(text, 0, longer[i]))
            return strlen(longer[i]);
    return is_among(text, 0, "()[]<>=+-*/%,.;:!&|^~");
}

static tarn_sql_token_kind measure(tarn_bytes text, size_t *size)
{
    bool is_raw = is_among(text, 0, "rR") && is_among(text, 1, "'\"");
    if (is_raw || is_among(text, 0, "'\"`") || starts(text, 0, "/*")) {
        if (text.data[0] != '/' && (*size = quoted_end(text, is_raw)) > 0)
            return text.data[0] == '`' ? TARN_SQL_NAME : TARN_SQL_STRING;
        *size = text.size;
        return TARN_SQL_UNCLOSED;
    }
    if (is_digit(text, starts(text, 0, ".")) && (*size = number_end(text)) > 0)
        return TARN_SQL_NUMBER;
    if ((*size = word_end(text, 0)) > 0)
        return TARN_SQL_WORD;
    if ((*size = symbol_end(text)) > 0)
        return TARN_SQL_SYMBOL;
    *size = tarn_utf8_decode(text, &(uint32_t){0});
    *size = TARN_MAX(*size, 1);
    return TARN_SQL_STRAY;
}

tarn_sql_token tarn_sql_lex(tarn_bytes *rest)
{
    size_t size;
    while ((size = blank_end(*rest)) > 0)
        *rest = tarn_bytes_after(*rest, size);
    tarn_sql_token token = {.kind = rest->size ? measure(*rest, &size) : TARN_SQL_END};
    token.source = tarn_bytes_over(rest->data, size);
    *rest = tarn_bytes_after(*rest, size);
    return token;
}

bool tarn_sql_token_is(tarn_sql_token token, tarn_bytes text)
{
    return (token.kind == TARN_SQL_WORD || token.kind == TARN_SQL_SYMBOL) && token.source.size == text.size &&
           strncasecmp((const char *)token.source.data, (const char *)text.data, text.size) == 0;
}

/* The number that `count` digits of that base spell, or -1. */
static int64_t escaped_number(tarn_bytes text, size_t at, size_t count, int base)
{
    int64_t number = 0;
    for (size_t i = at; i < at + count; i++) {
        int digit = i < text.size ? tarn_hex_digit(text.data[i]) : -1;
        if (digit < 0 || digit >= base)
            return -1;
        number = number * base + digit;
    }
    return number;
}

/* A character given by number. Returns how long the escape at the start of `text` is, or 0 for another. */
static size_t numeric_escape(tarn_bytes text, int64_t *code)
{
    if (starts(text, 1, "U") && (*code = escaped_number(text, 2, 8, 16)) >= 0)
        return 10;
    if (!starts(text, 1, "u") || (*code = escaped_number(text, 2, 4, 16)) < 0)
        return is_among(text, 1, "01") && (*code = escaped_number(text, 1, 3, 8)) >= 0 ? 4 : 0;
    int64_t low = starts(text, 6, "\\u") ? escaped_number(text, 8, 4, 16) : -1;
    if (*code >> 10 != 0xD800 >> 10 || low < 0xDC00 || low >= 0xE000)
        return 6;
    *code = 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF);
    return 12;
}

static bool unescape(tarn_bytes text, tarn_buf *out)
{
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1A";
    for (size_t size; text.size > 0; text = tarn_bytes_after(text, size)) {
        int64_t code;
        uint8_t encoded[4];
        if (text.data[0] != '\\') {
            tarn_buf_append(out, text.data, size = 1);
        } else if ((size = numeric_escape(text, &code)) > 0) {
            if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
                return false;
            tarn_buf_append(out, encoded, tarn_utf8_encode((uint32_t)code, encoded));
        } else if (is_among(text, 1, "%_")) { /* Kept for LIKE. */
            tarn_buf_append(out, text.data, size = 2);
        } else {
            size = 2;
            tarn_buf_byte(out, is_among(text, 1, letters)
                                   ? (uint8_t)meanings[strchr(letters, text.data[1]) - letters]
                                   : text.data[1]);
        }
    }
    return true;
}

bool tarn_sql_token_text(tarn_sql_token token, tarn_buf *out)
{
    tarn_bytes text = token.source;
    if (token.kind == TARN_SQL_NAME)
        for (size_t i = 1; i + 1 < text.size; i += 1 + (text.data[i] == '`'))
            tarn_buf_byte(out, text.data[i]);
    else if (token.kind != TARN_SQL_STRING)
        tarn_buf_add(out, text);
    else if (is_among(text, 0, "rR"))
        tarn_buf_append(out, text.data + 2, text.size - 3);
    else
        return unescape(tarn_bytes_over(text.data + 1, text.size - 2), out);
    return true;
}

bool tarn_sql_text_is_complete(tarn_bytes text)
{
    bool is_complete = true;
    for (tarn_sql_token token; (token = tarn_sql_lex(&text)).kind != TARN_SQL_END;)
        is_complete = tarn_sql_token_is(token, tarn_bytes_of(";"));
    return is_complete;
}

size_t tarn_sql_count_statements(tarn_bytes text)
{
    size_t count = 0;
    bool is_within = false;
    for (tarn_sql_token token; (token = tarn_sql_lex(&text)).kind != TARN_SQL_END;) {
        bool is_end = tarn_sql_token_is(token, tarn_bytes_of(";"));
        count += !is_end && !is_within;
        is_within = !is_end;
    }
    return count;
}
