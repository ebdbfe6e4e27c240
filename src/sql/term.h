/* Expressions whose names are resolved and whose types are known, and their evaluation by Spark's rules.
 *
 * tarn evaluates all that is computed from one row. SQLite supplies the leaves: columns, aggregates, windows
 * and subqueries. Terms live in the parser's arena. A mistake fails the parser, and the functions here then
 * return a harmless term, never NULL. */
#pragma once

#include "sql/evaluation.h"
#include "sql/kinds.h"
#include "sql/parser.h"

enum {
    TARN_MAX_TERM_WEIGHT = 1000000 /* The operations in one expression, counting shared ones each time. */
};

typedef struct tarn_builtin tarn_builtin;

typedef enum tarn_term_kind {
    TARN_TERM_CONSTANT,
    TARN_TERM_CALL,
    TARN_TERM_COLUMN, /* The rest are leaves. */
    TARN_TERM_AGGREGATE,
    TARN_TERM_WINDOW,
    TARN_TERM_SUBQUERY,
} tarn_term_kind;

typedef struct tarn_term {
    tarn_value value; /* A constant's, or a leaf's in the current row. */
    tarn_term_kind kind;
    bool is_literal, is_distinct;
    const tarn_field *type; /* Of a column or its field, the table's own. Only its type and children count. */
    const tarn_builtin *function;
    struct tarn_term **args; /* A window or a subquery lists what it uses of the row. */
    size_t count, weight;
    const char *sql;          /* A leaf's text for SQLite. */
    struct tarn_input *input; /* The table that a column comes straight from, or NULL. */
    const uint8_t *place;
} tarn_term;

typedef struct tarn_terms {
    tarn_term **items;
    size_t count;
} tarn_terms;

/* What making terms needs. */
typedef struct tarn_typist {
    tarn_parser *p;
    const uint8_t *place; /* Of the expression being made. */
    int64_t now_us;       /* One time for the whole statement. */
    tarn_term spare;      /* Stands in when memory runs out. */
} tarn_typist;

/* The type of a bare NULL, which converts to any other. */
extern const tarn_field tarn_void_type;

static inline bool tarn_is_void(const tarn_field *type)
{
    return type->typing == TARN_PLACEHOLDER;
}

static inline tarn_kind tarn_term_kind_of(const tarn_term *term)
{
    return term->type->type.kind;
}

/* Of a kind that has no size and no children. */
const tarn_field *tarn_plain_type(tarn_kind kind);
const tarn_field *tarn_sized_type(tarn_typist *t, tarn_type type);
/* `names` is NULL for an array or a map. The children are optional. */
const tarn_field *tarn_nested_type(tarn_typist *t, tarn_kind kind, const tarn_field *const *children,
                                   const char *const *names, size_t count);
/* Whether their values are alike, whatever the names, ids and nullability. */
bool tarn_same_type(const tarn_field *a, const tarn_field *b);
/* For a message. */
const char *tarn_type_text_of(tarn_typist *t, const tarn_field *type);

tarn_term *tarn_term_new(tarn_typist *t, tarn_term_kind kind, const tarn_field *type);
/* `type` may be NULL for the value's own primitive one. */
tarn_term *tarn_term_constant(tarn_typist *t, const tarn_field *type, tarn_value value);
/* A bare NULL. */
tarn_term *tarn_term_null(tarn_typist *t);
tarn_term *tarn_term_true(tarn_typist *t);
/* Borrows `text`. */
tarn_term *tarn_term_string(tarn_typist *t, const char *text);
/* With a copy of the array, and no type yet. */
tarn_term *tarn_term_call(tarn_typist *t, const tarn_builtin *function, tarn_term *const *args, size_t count);
/* Completes a call that has its type. One of constants becomes a constant, unless that fails, since its
 * branch may never be taken. */
tarn_term *tarn_term_fold(tarn_typist *t, tarn_term *call);
void tarn_terms_add(tarn_typist *t, tarn_terms *terms, tarn_term *term);
bool tarn_term_equal(const tarn_term *a, const tarn_term *b);
/* Whether a term of that kind is within it. */
bool tarn_term_holds(const tarn_term *term, tarn_term_kind kind);
/* The value of a term that may use no row. `what` is for the message. */
tarn_value tarn_term_value(tarn_typist *t, const tarn_term *term, const char *what);

tarn_value tarn_evaluate(tarn_evaluation *e, const tarn_term *term);
/* Orders values of one type that are not null, with -0.0 equal to 0.0. */
int tarn_sql_compare(const tarn_value *a, const tarn_value *b);
