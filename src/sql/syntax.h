/* Queries and expressions as they were typed. All is in the parser's arena. After a failure any pointer may
 * be NULL, so nothing looks at a tree unless the parser has not failed. */
#pragma once

#include "model/schema.h"
#include "model/value.h"
#include "sql/parser.h"

typedef struct tarn_node tarn_node;
typedef struct tarn_select tarn_select;

typedef struct tarn_nodes {
    tarn_node **items;
    size_t count;
} tarn_nodes;

typedef struct tarn_ordering {
    tarn_node *key;
    bool descending, nulls_first;
} tarn_ordering;

typedef struct tarn_orderings {
    tarn_ordering *items;
    size_t count;
} tarn_orderings;

typedef struct tarn_over {
    tarn_nodes partition;
    tarn_orderings order;
    const char *frame; /* In SQLite's words, or "". */
    bool slides;       /* Rows leave the frame. */
} tarn_over;

typedef enum tarn_node_kind {
    TARN_NODE_LITERAL,
    TARN_NODE_NAME,
    TARN_NODE_STAR,  /* `name` is what stands before it, if anything. */
    TARN_NODE_CALL,  /* Of a function or an operator. */
    TARN_NODE_QUERY, /* `function` is "exists", "in" with arguments, or NULL for the query's one value. */
} tarn_node_kind;

struct tarn_node {
    tarn_node_kind kind;
    tarn_bytes source;
    const char *function; /* An operator's is a symbol, or ends with "!", so that it is no function's name. */
    tarn_nodes args;
    union {
        tarn_value value;
        tarn_sql_name name;
        tarn_select *query;
        struct {
            const tarn_field *type; /* Of a cast. */
            tarn_node *filter;
            tarn_over *window;
            bool distinct;
        };
    };
};

typedef struct tarn_names {
    const char **items;
    size_t count;
} tarn_names;

typedef enum tarn_join {
    TARN_NO_JOIN,
    TARN_INNER_JOIN,
    TARN_LEFT_JOIN,
    TARN_RIGHT_JOIN,
    TARN_FULL_JOIN,
    TARN_SEMI_JOIN,
    TARN_ANTI_JOIN,
} tarn_join;

/* A table by `name`, a `query`, a `range` of numbers, or a join. */
typedef struct tarn_from {
    const uint8_t *place;
    tarn_sql_name name;
    tarn_node *version, *time; /* AS OF */
    tarn_select *query;
    tarn_nodes range;
    const char *alias;
    tarn_names columns; /* After the alias, or after USING. */
    tarn_join join;
    bool is_natural;
    struct tarn_from *left, *right;
    tarn_node *condition;
} tarn_from;

typedef struct tarn_select_item {
    tarn_node *value;
    const char *alias;
} tarn_select_item;

/* A SELECT, VALUES with its `rows`, or a set operation. Only the first has an order and a limit. */
struct tarn_select {
    const uint8_t *place;
    tarn_from *with; /* Each has an alias and a query. */
    size_t with_count;

    bool distinct, groups_by_all;
    tarn_select_item *items;
    size_t item_count;
    tarn_from *from;
    tarn_node *where, *having, *limit, *offset;
    tarn_nodes groups;
    tarn_orderings order;

    tarn_nodes *rows;
    size_t row_count;

    const char *operation; /* "UNION ALL" */
    tarn_select *left, *right;
};

tarn_node *tarn_parse_expression(tarn_parser *p);
/* With commas between them. */
tarn_nodes tarn_parse_expressions(tarn_parser *p);
/* NULL, with nothing taken, if no literal is at the cursor. */
tarn_node *tarn_parse_literal(tarn_parser *p);
/* After INTERVAL. Appends literals of the months, of the microseconds, and of whether a unit is below a day.
 */
void tarn_parse_interval(tarn_parser *p, int sign, tarn_node *call);
/* After OVER. */
tarn_over *tarn_parse_window(tarn_parser *p);

bool tarn_sees_query(const tarn_parser *p);
tarn_select *tarn_parse_query(tarn_parser *p);
/* "[AS] name", or NULL if there is none. */
const char *tarn_parse_alias(tarn_parser *p);
/* "(a, b)" */
tarn_names tarn_parse_names(tarn_parser *p);
/* What follows FROM. */
tarn_from *tarn_parse_from(tarn_parser *p);

/* A node that spans from `start` to the cursor, or NULL. */
tarn_node *tarn_node_new(tarn_parser *p, tarn_node_kind kind, const uint8_t *start);
tarn_node *tarn_node_literal(tarn_parser *p, const uint8_t *start, tarn_value value);
void tarn_nodes_add(tarn_parser *p, tarn_nodes *nodes, tarn_node *node);
/* Appends the heading that Spark gives a column with no alias, or in rarer cases the expression as typed. */
void tarn_node_heading(const tarn_node *node, tarn_buf *out);
