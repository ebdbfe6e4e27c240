/* The tokens of Spark SQL. White space and comments come between them. */
#pragma once

#include "base/buf.h"

typedef enum tarn_sql_token_kind {
    TARN_SQL_END,
    TARN_SQL_WORD,   /* A keyword or a bare name. */
    TARN_SQL_NAME,   /* `in backticks` */
    TARN_SQL_STRING, /* 'in quotes', "in quotes" or r'raw' */
    TARN_SQL_NUMBER, /* Without a sign, and with any suffix: 1.5e3, 10L, 2.50BD. */
    TARN_SQL_SYMBOL,
    TARN_SQL_UNCLOSED, /* A quote, a backtick or a comment that has no end. */
    TARN_SQL_STRAY,    /* A character that no token starts with. */
} tarn_sql_token_kind;

typedef struct tarn_sql_token {
    tarn_sql_token_kind kind;
    tarn_bytes source;
} tarn_sql_token;

/* Takes the first token off `rest`. */
tarn_sql_token tarn_sql_lex(tarn_bytes *rest);
/* Whether it is that keyword, in any case, or that symbol. */
bool tarn_sql_token_is(tarn_sql_token token, tarn_bytes text);
/* Appends what a word, a name or a string stands for. False if an escape is half a surrogate pair. */
bool tarn_sql_token_text(tarn_sql_token token, tarn_buf *out);
/* Whether the text ends between statements, and not within one or within a comment. */
bool tarn_sql_text_is_complete(tarn_bytes text);
size_t tarn_sql_count_statements(tarn_bytes text);
