/* A cursor over the tokens of one statement.
 *
 * A mistake is sticky: the first is kept in `err`, and from then on the cursor is at the end and takes
 * nothing. So a handler reads on freely, and asks tarn_parser_finish before it uses what it has read.
 * `words` are keywords or symbols with one space between them: "IF NOT EXISTS". */
#pragma once

#include "base/arena.h"
#include "sql/lexer.h"

enum {
    TARN_SQL_MAX_DEPTH = 200, /* Of expressions and queries within each other. */
    TARN_SQL_MAX_PARTS = 66,  /* Of a dotted name. */
};

typedef struct tarn_parser {
    tarn_bytes script; /* Places are counted from its start. */
    tarn_sql_token token;
    tarn_bytes rest;      /* After `token`. */
    const uint8_t *taken; /* The end of the token before. */
    int depth;
    tarn_arena *arena; /* Lasts as long as the statement runs, and holds all that is returned here. */
    tarn_error *err;
    bool failed;
} tarn_parser;

typedef struct tarn_sql_name {
    const char **parts;
    size_t count;         /* 0 only after a failure. */
    const uint8_t *place; /* In the script. */
} tarn_sql_name;

/* Puts the cursor on the first token of `text`, which is the end of `script`. */
void tarn_parser_init(tarn_parser *p, tarn_bytes script, tarn_bytes text, tarn_arena *arena, tarn_error *err);
/* A copy of the cursor can look ahead, if it only takes words and advances. */
void tarn_parser_advance(tarn_parser *p);

static inline const uint8_t *tarn_parser_place(const tarn_parser *p)
{
    return p->token.source.data;
}

static inline tarn_status tarn_parser_status(const tarn_parser *p)
{
    return p->failed ? tarn_error_status(p->err) : TARN_OK;
}

bool tarn_parser_sees(const tarn_parser *p, const char *words);
/* Takes all of the words or none. */
bool tarn_parser_take(tarn_parser *p, const char *words);
bool tarn_parser_expect(tarn_parser *p, const char *words);
/* At a semicolon, or at the end of the script. */
bool tarn_parser_at_end(const tarn_parser *p);
/* Expects the end of the statement. */
TARN_NODISCARD tarn_status tarn_parser_finish(tarn_parser *p);

/* These three give "" or 0 after a failure. `what` is for the message: "a column's name". */
const char *tarn_parser_identifier(tarn_parser *p, const char *what);
/* One that holds a NUL is refused. */
const char *tarn_parser_text(tarn_parser *p, const char *what);
/* With an optional minus sign. */
int64_t tarn_parser_integer(tarn_parser *p, int64_t least, int64_t most, const char *what);
/* Adjacent strings are joined. */
tarn_bytes tarn_parser_string(tarn_parser *p, const char *what);
/* Identifiers with dots between them. */
tarn_sql_name tarn_parser_name(tarn_parser *p, const char *what);

/* These fail the parser, unless it has failed, and return its status. The message gets the place:
 * `line 1, column 10: expected FROM at "frm t"`. The first two give TARN_MISUSE. */
TARN_COLD tarn_status tarn_parser_expected(tarn_parser *p, const char *what);
TARN_COLD tarn_status tarn_parser_fail(tarn_parser *p, const uint8_t *place, const char *format, ...)
    TARN_PRINTF(3, 4);
/* TARN_UNSUPPORTED: "WHAT is not supported". */
TARN_COLD tarn_status tarn_parser_refuse(tarn_parser *p, const uint8_t *place, const char *what);
/* For a status that some other call returned, and described in `p->err`. Returns whether it is TARN_OK. */
bool tarn_parser_check(tarn_parser *p, tarn_status rc);

/* Zeroed items in the arena, or NULL with the parser failed. */
void *tarn_parser_alloc(tarn_parser *p, size_t count, size_t item_size);
/* A copy with a NUL after it. Empty if the buffer or the copy failed, and then so has the parser. */
tarn_bytes tarn_parser_keep(tarn_parser *p, const tarn_buf *text);
/* Appends a zeroed item to an array in the arena and returns it, or NULL. Its siblings may move. */
#define TARN_PARSER_PUSH(p, items, count) tarn_parser_push((p), &(items), &(count), sizeof *(items))
void *tarn_parser_push(tarn_parser *p, void *items_address, size_t *count, size_t item_size);
/* Guards recursion. Only after success does the caller leave, with `p->depth--`. */
bool tarn_parser_enter(tarn_parser *p);
