/* A query on its way from its syntax to SQLite's.
 *
 * SQLite joins, groups, sorts and windows. All else is in functions that tarn registers, so that none of
 * SQLite's own rules for types and operators ever applies, and no text that a user typed reaches it. A value
 * is an integer, a real (NaN is the text 'NaN', which sorts above them), text, or a blob that sorts as the
 * value does. Every relation's columns are c0, c1 and so on. */
#pragma once

#include "sql/input.h"
#include "sql/insert.h"
#include "sql/syntax.h"

enum {
    TARN_MAX_INPUTS = 256,
    TARN_MAX_SELECTS = 2000, /* In one statement, counting a named query at each use. */
    TARN_MAX_LEAVES = 120,   /* Of one expression: the arguments of a function of SQLite's. */
};

/* The function fN: an expression of its leaves, or an aggregate of one argument. */
typedef struct tarn_program {
    tarn_term *term;
    tarn_terms leaves;
} tarn_program;

typedef struct tarn_output {
    const char *name;
    tarn_term *term;
} tarn_output;

typedef struct tarn_outputs {
    tarn_output *items;
    size_t count;
} tarn_outputs;

typedef struct tarn_relation {
    const char *sql; /* As it can stand after FROM. */
    tarn_outputs columns;
    bool is_transparent; /* A condition on its columns may be tested on those that they come from. */
    bool is_one_group;   /* It aggregates with no GROUP BY. */
} tarn_relation;

/* A temporary table that is filled and indexed before the query runs. */
typedef struct tarn_staging {
    const char *name, *select, *keys;
} tarn_staging;

typedef struct tarn_summary tarn_summary;

struct tarn_query {
    tarn_typist t;
    tarn_sql_session *session;
    tarn_input **inputs;
    size_t input_count;
    tarn_program *programs;
    size_t program_count;
    tarn_names parts; /* What goes after WITH. */
    tarn_staging *stagings;
    size_t staging_count;
    tarn_summary *summaries;
    size_t summary_count;
    size_t name_count, select_count;
    bool has_subquery, has_join;
    tarn_relation result;
};

/* NULL if memory ran out. It lives in the parser's arena, but holds tables until tarn_query_free. */
tarn_query *tarn_query_new(tarn_sql_session *session, tarn_parser *p);

/* A struct of the result's columns. */
const tarn_field *tarn_query_shape(tarn_query *q);

/* Text in the arena, or "" after a failure. */
const char *tarn_query_text(tarn_query *q, const char *format, ...) TARN_PRINTF(2, 3);
/* The same from a buffer, which it disposes. */
const char *tarn_query_keep(tarn_query *q, tarn_buf *text);
void tarn_outputs_add(tarn_query *q, tarn_outputs *outputs, const char *name, tarn_term *term);
/* Returns the number of a new program. */
size_t tarn_query_register(tarn_query *q, tarn_term *term, tarn_terms leaves);

const char *tarn_render(tarn_query *q, tarn_term *term);
/* Shows SQLite the equalities, so that it can join by an index. */
const char *tarn_render_condition(tarn_query *q, tarn_term *condition);
/* Appends an item to a list that starts with `opening`. */
void tarn_render_item(tarn_buf *list, const char *opening, const char *item);
void tarn_render_ordering(tarn_query *q, tarn_buf *list, tarn_term *key, bool descending, bool nulls_first);
/* "SELECT [DISTINCT] columns" and then `rest`. */
const char *tarn_render_select(tarn_query *q, tarn_outputs columns, bool distinct, const char *rest);
/* Names a SELECT after WITH, which keeps the text shallow, and returns the name. With `completes` SQLite
 * computes all of it before it gives a row. */
const char *tarn_query_hoist(tarn_query *q, const char *select, bool completes);
