#include "sql/parser.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "model/number.h"
#include "model/type.h"

enum {
    EXCERPT_CHARACTERS = 30
};

void tarn_parser_init(tarn_parser *p, tarn_bytes script, tarn_bytes text, tarn_arena *arena, tarn_error *err)
{
    *p = (tarn_parser){
        .script = script, .token.source.data = text.data, .rest = text, .arena = arena, .err = err};
    tarn_parser_advance(p);
}

void tarn_parser_advance(tarn_parser *p)
{
    if (p->failed)
        return;
    p->taken = p->token.source.data + p->token.source.size;
    p->token = tarn_sql_lex(&p->rest);
}

bool tarn_parser_take(tarn_parser *p, const char *words)
{
    tarn_bytes word = tarn_bytes_over(words, strcspn(words, " "));
    if (!tarn_sql_token_is(p->token, word))
        return false;
    tarn_parser ahead = *p;
    tarn_parser_advance(&ahead);
    if (words[word.size] && !tarn_parser_take(&ahead, words + word.size + 1))
        return false;
    *p = ahead;
    return true;
}

bool tarn_parser_sees(const tarn_parser *p, const char *words)
{
    tarn_parser ahead = *p;
    return tarn_parser_take(&ahead, words);
}

bool tarn_parser_expect(tarn_parser *p, const char *words)
{
    char quoted[16];
    if (tarn_parser_take(p, words))
        return true;
    snprintf(quoted, sizeof quoted, "'%s'", words);
    tarn_parser_expected(p, words[0] >= 'A' && words[0] <= 'Z' ? words : quoted);
    return false;
}

bool tarn_parser_at_end(const tarn_parser *p)
{
    return p->token.kind == TARN_SQL_END || tarn_parser_sees(p, ";");
}

tarn_status tarn_parser_finish(tarn_parser *p)
{
    return tarn_parser_at_end(p) ? tarn_parser_status(p)
                                 : tarn_parser_expected(p, "the end of the statement");
}

static const char *without_nul(tarn_parser *p, const uint8_t *place, tarn_bytes text, const char *what)
{
    if (memchr(text.data, 0, text.size))
        tarn_parser_fail(p, place, "%s cannot hold a NUL", what);
    return p->failed ? "" : (const char *)text.data;
}

const char *tarn_parser_identifier(tarn_parser *p, const char *what)
{
    const uint8_t *place = tarn_parser_place(p);
    tarn_buf text = {0};
    if (p->token.kind == TARN_SQL_STRING && *place == '"')
        tarn_parser_fail(p, place, "expected %s, but double quotes make a string; a name goes in backticks",
                         what);
    if ((p->token.kind != TARN_SQL_WORD && p->token.kind != TARN_SQL_NAME) ||
        tarn_bytes_is(p->token.source, "``"))
        tarn_parser_expected(p, what);
    tarn_sql_token_text(p->token, &text);
    tarn_bytes kept = tarn_parser_keep(p, &text);
    tarn_buf_dispose(&text);
    tarn_parser_advance(p);
    return without_nul(p, place, kept, what);
}

tarn_bytes tarn_parser_string(tarn_parser *p, const char *what)
{
    tarn_buf text = {0};
    if (p->token.kind != TARN_SQL_STRING)
        tarn_parser_expected(p, what);
    while (p->token.kind == TARN_SQL_STRING) {
        tarn_bytes source = p->token.source;
        if (!tarn_sql_token_text(p->token, &text))
            tarn_parser_fail(p, source.data, "an escape in this string names no Unicode character");
        char mark = (char)source.data[source.size - 1];
        if (p->rest.size > 0 && p->rest.data[0] == (uint8_t)mark)
            tarn_parser_fail(
                p, p->rest.data - 1,
                "Spark 3 drops a doubled quote, where most SQL keeps one; write \\%c for a quote", mark);
        tarn_parser_advance(p);
    }
    tarn_bytes kept = tarn_parser_keep(p, &text);
    tarn_buf_dispose(&text);
    return kept;
}

const char *tarn_parser_text(tarn_parser *p, const char *what)
{
    const uint8_t *place = tarn_parser_place(p);
    return without_nul(p, place, tarn_parser_string(p, what), what);
}

int64_t tarn_parser_integer(tarn_parser *p, int64_t least, int64_t most, const char *what)
{
    const uint8_t *place = tarn_parser_place(p);
    bool is_negative = tarn_parser_take(p, "-");
    tarn_bytes digits = p->token.source;
    tarn_int128 number = 0;
    digits.size -= digits.size > 0 && (digits.data[digits.size - 1] | 0x20) == 'l';
    if (p->token.kind != TARN_SQL_NUMBER || !tarn_decimal_parse(digits, TARN_MAX_PRECISION, 0, &number))
        tarn_parser_expected(p, what);
    number = is_negative ? -number : number;
    if (number < least || number > most)
        tarn_parser_fail(p, place, "%s must be from %" PRId64 " to %" PRId64, what, least, most);
    tarn_parser_advance(p);
    return p->failed ? 0 : (int64_t)number;
}

tarn_sql_name tarn_parser_name(tarn_parser *p, const char *what)
{
    tarn_sql_name name = {.place = tarn_parser_place(p)};
    do {
        const char **part = TARN_PARSER_PUSH(p, name.parts, name.count);
        if (part)
            *part = tarn_parser_identifier(p, what);
        if (name.count > TARN_SQL_MAX_PARTS)
            tarn_parser_fail(p, name.place, "a name may have at most %d parts", TARN_SQL_MAX_PARTS);
    } while (!tarn_parser_sees(p, ". *") && tarn_parser_take(p, "."));
    name.count = p->failed ? 0 : name.count;
    return name;
}

bool tarn_parser_check(tarn_parser *p, tarn_status rc)
{
    if (rc != TARN_OK) {
        p->failed = true;
        p->token.kind = TARN_SQL_END;
    }
    return rc == TARN_OK;
}

static tarn_status fail_at(tarn_parser *p, const uint8_t *place, tarn_status status, const char *cause)
{
    size_t line = 1, column = 1;
    if (p->failed)
        return tarn_parser_status(p);
    tarn_bytes mark = tarn_bytes_of("\xEF\xBB\xBF");
    const uint8_t *end = p->script.data + p->script.size;
    for (const uint8_t *at = p->script.data + (tarn_bytes_starts(p->script, mark) ? mark.size : 0);
         at < place; at++) {
        bool ends_line = *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
        line += ends_line;
        column = ends_line ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    tarn_parser_check(p, tarn_fail(p->err, status, "line %zu, column %zu: %s", line, column, cause));
    return status;
}

tarn_status tarn_parser_fail(tarn_parser *p, const uint8_t *place, const char *format, ...)
{
    char cause[sizeof p->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return fail_at(p, place, TARN_MISUSE, cause);
}

tarn_status tarn_parser_refuse(tarn_parser *p, const uint8_t *place, const char *what)
{
    char cause[sizeof p->err->message];
    snprintf(cause, sizeof cause, "%s is not supported", what);
    return fail_at(p, place, TARN_UNSUPPORTED, cause);
}

tarn_status tarn_parser_expected(tarn_parser *p, const char *what)
{
    tarn_bytes found = p->token.source;
    if (tarn_parser_at_end(p))
        return tarn_parser_fail(p, p->taken, "expected %s, but the statement ends", what);
    if (p->token.kind == TARN_SQL_UNCLOSED)
        return tarn_parser_fail(p, found.data, "this %s is never closed",
                                found.data[0] == '/'   ? "comment"
                                : found.data[0] == '`' ? "backtick"
                                                       : "quote");
    uint32_t code;
    if (p->token.kind == TARN_SQL_STRAY && tarn_utf8_decode(found, &code) > 1)
        return tarn_parser_fail(p, found.data, "%.*s (U+%04" PRIX32 ") is not SQL; type the plain ASCII mark",
                                TARN_SHOW(found), code);
    found = tarn_utf8_prefix(tarn_bytes_over(found.data, found.size + p->rest.size), EXCERPT_CHARACTERS);
    for (size_t i = 0; i < found.size; i++)
        if (found.data[i] == '\n' || found.data[i] == '\r')
            found.size = i;
    return tarn_parser_fail(p, found.data, "expected %s at \"%.*s\"", what, TARN_SHOW(found));
}

static void run_out(tarn_parser *p)
{
    if (!p->failed)
        tarn_parser_check(p, tarn_nomem(p->err));
}

void *tarn_parser_alloc(tarn_parser *p, size_t count, size_t item_size)
{
    void *items = tarn_arena_alloc(p->arena, count, item_size);
    if (!items)
        run_out(p);
    return items;
}

tarn_bytes tarn_parser_keep(tarn_parser *p, const tarn_buf *text)
{
    const char *copy = text->failed ? NULL : tarn_arena_copy(p->arena, tarn_buf_bytes(text));
    if (!copy)
        run_out(p);
    return copy ? tarn_bytes_over(copy, text->size) : tarn_bytes_of("");
}

/* The capacity is the next power of two, so it need not be stored. */
void *tarn_parser_push(tarn_parser *p, void *items_address, size_t *count, size_t item_size)
{
    uint8_t *items;
    memcpy(&items, items_address, sizeof items);
    if ((*count & (*count - 1)) == 0) {
        uint8_t *larger = tarn_parser_alloc(p, TARN_MAX(*count * 2, 1), item_size);
        if (!larger)
            return NULL;
        if (*count > 0)
            memcpy(larger, items, *count * item_size);
        items = larger;
        memcpy(items_address, &items, sizeof items);
    }
    return items + (*count)++ * item_size;
}

bool tarn_parser_enter(tarn_parser *p)
{
    if (p->depth >= TARN_SQL_MAX_DEPTH)
        tarn_parser_fail(p, tarn_parser_place(p), "the statement is nested more than %d deep",
                         TARN_SQL_MAX_DEPTH);
    p->depth += !p->failed;
    return !p->failed;
}
