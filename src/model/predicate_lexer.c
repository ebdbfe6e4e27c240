#include "model/predicate_lexer.h"

#include <strings.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word_byte(char c)
{
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (uint8_t)c >= 0x80;
}

static tarn_token quoted(const char *start)
{
    for (const char *at = start + 1; (at = strchr(at, *start)); at += 2)
        if (at[1] != *start)
            return (tarn_token){*start == '`' ? TARN_TOKEN_NAME : TARN_TOKEN_STRING, start,
                                (size_t)(at + 1 - start)};
    return (tarn_token){TARN_TOKEN_UNCLOSED, start, strlen(start)};
}

static bool starts_number(const char *at)
{
    at += *at == '-' || *at == '+';
    return is_digit(at[*at == '.']);
}

/* Takes all that clings to the digits, so that "12abc" is one wrong number and not two tokens. */
static tarn_token number(const char *start)
{
    const char *at = start + 1;
    while (is_word_byte(*at) || *at == '.' ||
           ((*at == '-' || *at == '+') && (at[-1] == 'e' || at[-1] == 'E')))
        at++;
    return (tarn_token){TARN_TOKEN_NUMBER, start, (size_t)(at - start)};
}

tarn_token tarn_token_first(const char *text)
{
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "=="};
    const char *start = text + strspn(text, " \t\r\n");
    if (*start == '\0')
        return (tarn_token){TARN_TOKEN_END, start, 0};
    if (*start == '\'' || *start == '`')
        return quoted(start);
    if (starts_number(start))
        return number(start);
    size_t size = 0;
    while (is_word_byte(start[size]))
        size++;
    if (size > 0)
        return (tarn_token){TARN_TOKEN_WORD, start, size};
    for (size_t i = 0; i < TARN_COUNT(pairs); i++)
        if (strncmp(start, pairs[i], 2) == 0)
            return (tarn_token){TARN_TOKEN_SYMBOL, start, 2};
    return (tarn_token){TARN_TOKEN_SYMBOL, start, 1};
}

tarn_token tarn_token_after(tarn_token token)
{
    return tarn_token_first(token.start + token.size);
}

bool tarn_token_is(tarn_token token, const char *text)
{
    return token.size == strlen(text) && strncasecmp(token.start, text, token.size) == 0;
}

void tarn_token_text(tarn_token token, tarn_buf *out)
{
    tarn_buf_clear(out);
    if (token.kind != TARN_TOKEN_NAME && token.kind != TARN_TOKEN_STRING) {
        tarn_buf_append(out, token.start, token.size);
        return;
    }
    for (size_t i = 1; i + 1 < token.size; i += token.start[i] == token.start[0] ? 2 : 1)
        tarn_buf_byte(out, (uint8_t)token.start[i]);
}
