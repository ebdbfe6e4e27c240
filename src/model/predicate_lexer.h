/* The tokens of a SQL condition. Only the predicate parser uses this. */
#pragma once

#include "base/buf.h"

typedef enum tarn_token_kind {
    TARN_TOKEN_END,
    TARN_TOKEN_WORD,   /* A keyword or a bare name. */
    TARN_TOKEN_NAME,   /* `in backticks` */
    TARN_TOKEN_STRING, /* 'in quotes' */
    TARN_TOKEN_NUMBER, /* With its sign. */
    TARN_TOKEN_SYMBOL,
    TARN_TOKEN_UNCLOSED, /* A quote or a backtick that has no partner. */
} tarn_token_kind;

typedef struct tarn_token {
    tarn_token_kind kind;
    const char *start;
    size_t size;
} tarn_token;

/* The first token in `text`, after any white space. */
tarn_token tarn_token_first(const char *text);
tarn_token tarn_token_after(tarn_token token);
/* Whether it is that keyword, in any case, or that symbol. */
bool tarn_token_is(tarn_token token, const char *text);
/* Replaces the contents of `out` with the token's, less its quotes and with doubled quotes made single. */
void tarn_token_text(tarn_token token, tarn_buf *out);
