#include "event/ddl.h"

#include "base/buf.h"
#include "base/cursor.h"
#include "base/runtime.h"
#include "base/utf8.h"

typedef struct lexer {
    tarn_cursor in;
    tarn_buf token; /* Unquoted; empty at the end. */
    bool quoted;
    const uint8_t *start; /* Of the token. */
    char *database;       /* That of the last USE, or NULL. */
    bool failed;          /* Memory ran out. */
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
        if (take_text(in, "/*!") || take_text(in, "/*M!")) {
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
    self->start = self->in.at;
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

static bool is(const lexer *self, const char *word)
{
    return !self->quoted && tarn_utf8_same_name(tarn_buf_bytes(&self->token), tarn_bytes_of(word));
}

/* `words` ends with NULL. */
static bool is_any(const lexer *self, const char *const *words)
{
    while (*words && !is(self, *words))
        words++;
    return *words != NULL;
}

/* Takes a keyword or a punctuation mark. */
static bool take(lexer *self, const char *word)
{
    bool found = is(self, word);
    if (found)
        advance(self);
    return found;
}

static bool statement_ends(const lexer *self)
{
    return at_end(self) || is(self, ";");
}

static void skip_condition(lexer *self)
{
    if (take(self, "IF")) {
        take(self, "NOT");
        take(self, "EXISTS");
    }
}

/* MariaDB's limit on waiting for a lock. */
static void skip_wait(lexer *self)
{
    if (take(self, "WAIT"))
        advance(self);
    take(self, "NOWAIT");
}

/* Stops before the comma or bracket that ends an item of a list. */
static void skip_item(lexer *self)
{
    for (size_t depth = 0; !statement_ends(self) && (depth > 0 || !(is(self, ",") || is(self, ")")));) {
        depth += is(self, "(");
        depth -= is(self, ")");
        advance(self);
    }
}

static char *copy(lexer *self, tarn_bytes text)
{
    char *out = tarn_copy_text(text);
    self->failed |= !out;
    return out;
}

static void dispose_table(tarn_ddl_table *table)
{
    tarn_free(table->database);
    tarn_free(table->name);
    *table = (tarn_ddl_table){0};
}

/* Takes a name and what qualifies it. `out->name` stays NULL if there is none. */
static void take_dotted(lexer *self, tarn_ddl_table *out)
{
    take(self, ".");
    do {
        if (self->token.size == 0 || (!self->quoted && !is_word_byte(self->token.data[0])))
            return;
        tarn_free(out->database);
        out->database = out->name;
        out->name = copy(self, tarn_buf_bytes(&self->token));
        advance(self);
    } while (take(self, "."));
}

static void take_table(lexer *self, tarn_ddl_table *out)
{
    dispose_table(out);
    take_dotted(self, out);
    if (!out->database && self->database)
        out->database = copy(self, tarn_bytes_of(self->database));
}

/* Returns the name, which the caller frees, or NULL. */
static char *take_column(lexer *self)
{
    tarn_ddl_table column = {0};
    take_dotted(self, &column);
    tarn_free(column.database);
    return column.name;
}

static void note(lexer *self, tarn_strings *names, const char *name)
{
    self->failed |= name && !tarn_strings_add(names, tarn_bytes_of(name));
}

static void note_type(lexer *self, const char *column, tarn_ddl_step *out)
{
    static const char *const texts[] = {"CHAR", "CHARACTER", "VARCHAR",    "NCHAR",    "NVARCHAR", "NATIONAL",
                                        "TEXT", "TINYTEXT",  "MEDIUMTEXT", "LONGTEXT", "ENUM",     NULL};
    note(self, is_any(self, texts) ? &out->texts : &out->others, column);
}

static void read_rename(lexer *self, bool has_type, tarn_ddl_step *out)
{
    skip_condition(self);
    char *old = take_column(self);
    if (!has_type)
        take(self, "TO");
    char *name = take_column(self);
    if (old && name) {
        note(self, &out->old_names, old);
        note(self, &out->new_names, name);
    }
    if (has_type)
        note_type(self, name, out);
    tarn_free(old);
    tarn_free(name);
}

/* What follows ADD or DROP, which may be something other than a column. */
static void read_column(lexer *self, tarn_strings *names)
{
    static const char *const others[] = {"INDEX",   "KEY",   "PRIMARY",    "UNIQUE",    "FOREIGN", "FULLTEXT",
                                         "SPATIAL", "CHECK", "CONSTRAINT", "PARTITION", NULL};
    if (is_any(self, others))
        return;
    char *name = take_column(self);
    if (!is(self, "FOR") && !is(self, "VERSIONING")) /* MariaDB's PERIOD and SYSTEM. */
        note(self, names, name);
    tarn_free(name);
}

static void read_additions(lexer *self, tarn_ddl_step *out)
{
    take(self, "COLUMN");
    skip_condition(self);
    bool is_list = take(self, "(");
    do {
        read_column(self, &out->added);
        skip_item(self);
    } while (is_list && take(self, ","));
}

static void read_clause(lexer *self, tarn_ddl_step *out)
{
    if (take(self, "CHANGE")) {
        take(self, "COLUMN");
        read_rename(self, true, out);
    } else if (take(self, "MODIFY")) {
        take(self, "COLUMN");
        skip_condition(self);
        char *name = take_column(self);
        note_type(self, name, out);
        tarn_free(name);
    } else if (take(self, "ADD")) {
        read_additions(self, out);
    } else if (take(self, "DROP")) {
        out->changes_partition |= is(self, "PARTITION");
        take(self, "COLUMN");
        skip_condition(self);
        read_column(self, &out->dropped);
    } else if (take(self, "TRUNCATE") || take(self, "EXCHANGE")) {
        out->changes_partition |= is(self, "PARTITION");
    } else if (take(self, "RENAME") && !is(self, "INDEX") && !is(self, "KEY")) {
        if (take(self, "COLUMN")) {
            read_rename(self, false, out);
            return;
        }
        if (!take(self, "TO") && !take(self, "AS"))
            take(self, "=");
        take_table(self, &out->new_table);
    }
}

static void dispose_step(tarn_ddl_step *step)
{
    dispose_table(&step->table);
    dispose_table(&step->new_table);
    tarn_strings_dispose(&step->old_names);
    tarn_strings_dispose(&step->new_names);
    tarn_strings_dispose(&step->dropped);
    tarn_strings_dispose(&step->added);
    tarn_strings_dispose(&step->texts);
    tarn_strings_dispose(&step->others);
}

/* Takes over the step, and keeps it if it is whole. */
static void add_step(lexer *self, tarn_ddl_step *step, tarn_ddl *out)
{
    bool is_whole = step->table.name && (step->kind != TARN_DDL_RENAME || step->new_table.name);
    self->failed |= is_whole && !TARN_RESERVE(out->steps, out->capacity, out->count + 1);
    if (is_whole && !self->failed)
        out->steps[out->count++] = *step;
    else
        dispose_step(step);
}

static void read_alter(lexer *self, const uint8_t *start, tarn_ddl *out)
{
    tarn_ddl_step step = {.kind = TARN_DDL_ALTER}, rename = {.kind = TARN_DDL_RENAME};
    skip_condition(self);
    take_table(self, &step.table);
    skip_wait(self);
    do {
        read_clause(self, &step);
        skip_item(self);
    } while (take(self, ",") || take(self, ")"));
    step.text = tarn_bytes_over(start, (size_t)(self->start - start));
    TARN_SWAP(tarn_ddl_table, step.new_table, rename.new_table);
    if (step.table.name)
        rename.table.name = copy(self, tarn_bytes_of(step.table.name));
    if (step.table.database)
        rename.table.database = copy(self, tarn_bytes_of(step.table.database));
    add_step(self, &step, out);
    add_step(self, &rename, out);
}

static void read_tables(lexer *self, tarn_ddl_kind kind, tarn_ddl *out)
{
    if (!take(self, "TABLE") && !take(self, "TABLES"))
        return;
    do {
        tarn_ddl_step step = {.kind = kind};
        skip_condition(self);
        take_table(self, &step.table);
        skip_wait(self);
        if (kind == TARN_DDL_RENAME && take(self, "TO"))
            take_table(self, &step.new_table);
        add_step(self, &step, out);
    } while (take(self, ","));
}

/* The statements in a routine's body do not run now, and nothing simple tells where it ends. */
static void skip_routine(lexer *self)
{
    static const char *const routines[] = {"PROCEDURE", "FUNCTION", "TRIGGER", "EVENT", "PACKAGE", NULL};
    static const char *const others[] = {"TABLE", "INDEX", "VIEW", "DATABASE", "SCHEMA", NULL};
    while (!statement_ends(self) && !is_any(self, routines) && !is_any(self, others))
        advance(self);
    if (!is_any(self, routines))
        return;
    tarn_cursor_skip(&self->in, self->in.left);
    advance(self);
}

static void read_statement(lexer *self, tarn_ddl *out)
{
    if (take(self, "SET") && take(self, "STATEMENT")) /* MariaDB's settings for one statement. */
        while (!statement_ends(self) && !take(self, "FOR"))
            advance(self);
    const uint8_t *start = self->start;
    if (take(self, "USE")) {
        tarn_free(self->database);
        self->database = take_column(self);
    } else if (take(self, "DROP")) {
        read_tables(self, TARN_DDL_DROP, out);
    } else if (take(self, "RENAME")) {
        read_tables(self, TARN_DDL_RENAME, out);
    } else if (take(self, "TRUNCATE")) {
        tarn_ddl_step step = {.kind = TARN_DDL_TRUNCATE};
        take(self, "TABLE");
        take_table(self, &step.table);
        add_step(self, &step, out);
    } else if (take(self, "CREATE")) {
        if (take(self, "OR"))
            take(self, "REPLACE");
        if (is(self, "TABLE"))
            read_tables(self, TARN_DDL_CREATE, out);
        else
            skip_routine(self);
    } else if (take(self, "ALTER")) {
        take(self, "ONLINE");
        take(self, "OFFLINE");
        take(self, "IGNORE");
        if (take(self, "TABLE"))
            read_alter(self, start, out);
        else
            skip_routine(self);
    }
    while (!statement_ends(self))
        advance(self);
}

tarn_status tarn_ddl_parse(tarn_bytes statements, tarn_ddl *out, tarn_error *err)
{
    lexer self = {.in = tarn_cursor_over(statements.data, statements.size)};
    *out = (tarn_ddl){0};
    take_text(&self.in, "\xEF\xBB\xBF");
    advance(&self);
    do
        read_statement(&self, out);
    while (take(&self, ";"));
    bool ok = !self.failed && !self.token.failed;
    tarn_buf_dispose(&self.token);
    tarn_free(self.database);
    if (!ok)
        tarn_ddl_dispose(out);
    return tarn_allocated(ok, err);
}

void tarn_ddl_dispose(tarn_ddl *ddl)
{
    for (size_t i = 0; i < ddl->count; i++)
        dispose_step(&ddl->steps[i]);
    tarn_free(ddl->steps);
    *ddl = (tarn_ddl){0};
}
