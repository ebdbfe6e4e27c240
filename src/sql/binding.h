/* Resolves a query's names and types, opens its tables, and writes it for SQLite. A mistake fails the parser.
 */
#pragma once

#include "sql/query.h"

/* A column that names can reach. */
typedef struct tarn_visible {
    const char *database, *table, *name; /* The first two may be NULL. */
    tarn_term *term;
    bool is_hidden; /* Left out of *, and only taken if no other has the name. */
    bool is_merged; /* Hidden by USING, but still part of table.* */
} tarn_visible;

/* The named queries in force, innermost first. */
typedef struct tarn_with {
    const tarn_from *named;
    const struct tarn_with *earlier;
} tarn_with;

typedef enum tarn_alias_rule {
    TARN_COLUMNS_FIRST,
    TARN_GROUPED_COLUMNS_FIRST, /* HAVING */
    TARN_ALIASES_FIRST,         /* ORDER BY */
} tarn_alias_rule;

typedef struct tarn_scope {
    struct tarn_scope *outer; /* Of the query whose expression this one is in, or NULL. */
    const tarn_with *with;
    tarn_visible *columns;
    size_t column_count;
    tarn_outputs aliases;
    tarn_alias_rule rule;
    bool is_testing; /* In the expression being bound, a null does as false would. */
    tarn_terms groups;
    tarn_terms captured; /* The columns that subqueries have used. */
} tarn_scope;

tarn_relation tarn_bind_query(tarn_query *q, const tarn_select *select, tarn_scope *outer,
                              const tarn_with *with);
/* Makes a relation of a SELECT's text. */
tarn_relation tarn_relation_of(tarn_query *q, const char *select, tarn_outputs columns,
                               const tarn_scope *outer);
/* Columns for the relation's, under a new name. Returns what stands for it after FROM. */
const char *tarn_relation_read(tarn_query *q, const tarn_relation *relation, tarn_outputs *out);

/* These three add columns to the scope, and return what stands for them after FROM. */
const char *tarn_bind_from(tarn_query *q, const tarn_from *from, tarn_scope *scope);
/* For a table that is open, and that the caller frees. `*locator` is each row's. */
const char *tarn_bind_target(tarn_query *q, const tarn_from *from, tarn_table *table, tarn_scope *scope,
                             tarn_term **locator);
const char *tarn_bind_join(tarn_query *q, const tarn_from *join, tarn_scope *scope);
tarn_relation tarn_bind_values(tarn_query *q, const tarn_select *values);

tarn_term *tarn_bind_expression(tarn_query *q, const tarn_node *node, tarn_scope *scope);
/* One with no aggregate or window. `clause` is for the message. */
tarn_term *tarn_bind_row_expression(tarn_query *q, const tarn_node *node, tarn_scope *scope,
                                    const char *clause);
/* A boolean one, of which only truth counts. */
tarn_term *tarn_bind_test(tarn_query *q, const tarn_node *node, tarn_scope *scope);
/* A test with no aggregate or window, which it also pushes down to the inputs from number `first` on. */
tarn_term *tarn_bind_condition(tarn_query *q, const tarn_node *node, tarn_scope *scope, const char *clause,
                               size_t first);
tarn_value tarn_bind_constant(tarn_query *q, const tarn_node *node, const tarn_field *type, const char *what);
/* `args` stand before IN. */
tarn_term *tarn_bind_subquery(tarn_query *q, const tarn_node *node, tarn_terms args, tarn_scope *scope);
/* A struct of the values. Its fields are named by their places, or after the columns among `nodes`, if given.
 */
tarn_term *tarn_struct_of(tarn_query *q, tarn_terms values, const tarn_nodes *nodes);
bool tarn_is_aggregate(const char *function);
/* A call of an aggregate, or with OVER. */
tarn_term *tarn_bind_aggregate(tarn_query *q, const tarn_node *call, tarn_terms args, tarn_scope *scope);

tarn_term *tarn_scope_resolve(tarn_query *q, tarn_scope *scope, tarn_sql_name name);
/* Appends the columns that * or name.* stands for. */
void tarn_scope_expand(tarn_query *q, tarn_scope *scope, tarn_sql_name name, tarn_outputs *out);
void tarn_scope_add(tarn_query *q, tarn_scope *scope, tarn_visible column);
/* The field of a struct, or the like. */
tarn_term *tarn_term_member(tarn_query *q, tarn_term *whole, const char *name);
bool tarn_same_name(const char *a, const char *b);
