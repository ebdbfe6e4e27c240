#include "event/ddl.h"

#include "base/buf.h"
#include "base/cursor.h"
#include "base/utf8.h"

typedef struct lexer {
    tarn_cursor in;
    tarn_buf token; /* Unquoted; empty at the end. */
    bool quoted;
} lexer;

static bool take_text(tarn_cursor *in, const char *text)
{
    return tarn_cursor_match(in, text, strlen(text));
}

static void skip_past(tarn_cursor *in, const char *end)
{
    while (!take_text(in, end) && tarn_cursor_skip(in, 1))
        continue;
}

/* What lies in a comment that opens with an exclamation mark and a version is part of the statement. */
static void skip_gaps(tarn_cursor *in)
{
    while (in->left > 0) {
        if (take_text(in, "/*!")) {
            while (in->left > 0 && *in->at >= '0' && *in->at <= '9')
                tarn_cursor_skip(in, 1);
        } else if (take_text(in, "/*")) {
            skip_past(in, "*/");
        } else if (take_text(in, "#") || take_text(in, "-- ") || take_text(in, "--\t")) {
            skip_past(in, "\n");
        } else if (*in->at <= ' ') {
            tarn_cursor_skip(in, 1);
        } else if (!take_text(in, "*/") && !take_text(in, "--\n") && !take_text(in, "--\r")) {
            return;
        }
    }
}

static bool is_word_byte(uint8_t byte)
{
    return byte >= 0x80 || byte == '_' || byte == '$' || (byte >= '0' && byte <= '9') ||
           ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static void advance(lexer *self)
{
    uint8_t first = 0, next = 0;
    self->token.size = 0;
    skip_gaps(&self->in);
    self->quoted = tarn_cursor_read(&self->in, &first, 1) && (first == '`' || first == '\'' || first == '"');
    if (self->quoted) {
        while (tarn_cursor_read(&self->in, &next, 1) &&
               (next != first || tarn_cursor_match(&self->in, &first, 1))) {
            if (next == '\\' && first != '`')
                tarn_cursor_read(&self->in, &next, 1);
            tarn_buf_byte(&self->token, next);
        }
    } else if (first) {
        tarn_buf_byte(&self->token, first);
        while (is_word_byte(first) && self->in.left > 0 && is_word_byte(*self->in.at) &&
               tarn_cursor_read(&self->in, &next, 1))
            tarn_buf_byte(&self->token, next);
    }
}

static bool at_end(const lexer *self)
{
    return self->token.size == 0 && !self->quoted;
}

/* Takes a keyword or a punctuation mark. */
static bool take(lexer *self, const char *word)
{
    bool found = !self->quoted && tarn_utf8_same_name(tarn_buf_bytes(&self->token), tarn_bytes_of(word));
    if (found)
        advance(self);
    return found;
}

static void skip_if_exists(lexer *self)
{
    if (take(self, "IF"))
        take(self, "EXISTS");
}

static bool take_name(lexer *self, tarn_strings *names)
{
    bool ok = tarn_strings_add(names, tarn_buf_bytes(&self->token));
    advance(self);
    return ok;
}

/* Reads one clause of an ALTER TABLE, with the comma after it. */
static bool read_clause(lexer *self, tarn_ddl *out)
{
    bool ok = true, changes = take(self, "CHANGE");
    if (changes)
        take(self, "COLUMN");
    if (changes || (take(self, "RENAME") && take(self, "COLUMN"))) {
        skip_if_exists(self);
        ok = take_name(self, &out->old_names);
        if (!changes)
            take(self, "TO");
        ok = ok && take_name(self, &out->new_names);
    }
    if (!changes && (take(self, "DROP") || take(self, "TRUNCATE")) && take(self, "PARTITION"))
        out->empties_partition = true;
    for (size_t depth = 0; !at_end(self) && (depth > 0 || !take(self, ","));) {
        if (take(self, "("))
            depth++;
        else if (take(self, ")"))
            depth -= depth > 0;
        else
            advance(self);
    }
    return ok;
}

static bool read_statement(lexer *self, tarn_ddl *out)
{
    if (take(self, "DROP")) {
        out->drops_table = take(self, "TABLE");
        return true;
    }
    if (!take(self, "ALTER"))
        return true;
    take(self, "ONLINE");
    take(self, "IGNORE");
    if (!take(self, "TABLE"))
        return true;
    skip_if_exists(self);
    do /* The table's name, which the message gives as well. */
        advance(self);
    while (take(self, "."));
    if (take(self, "WAIT")) /* MariaDB's limit on waiting for a lock. */
        advance(self);
    take(self, "NOWAIT");
    while (!at_end(self))
        if (!read_clause(self, out))
            return false;
    return true;
}

tarn_status tarn_ddl_parse(tarn_bytes statement, tarn_ddl *out, tarn_error *err)
{
    lexer self = {.in = tarn_cursor_over(statement.data, statement.size)};
    *out = (tarn_ddl){0};
    advance(&self);
    bool ok = read_statement(&self, out) && !self.token.failed;
    tarn_buf_dispose(&self.token);
    if (!ok)
        tarn_ddl_dispose(out);
    return tarn_allocated(ok, err);
}

void tarn_ddl_dispose(tarn_ddl *ddl)
{
    tarn_strings_dispose(&ddl->old_names);
    tarn_strings_dispose(&ddl->new_names);
}
