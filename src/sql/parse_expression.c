/* Expressions, by Spark's precedence: OR, AND, NOT, tests such as IN, comparisons, arithmetic, signs. Every
 * operator becomes a call. */
#include "sql/syntax.h"
#include "sql/types.h"

static tarn_node *parse_value(tarn_parser *p, int level);

/* `second` may be NULL. */
static tarn_node *call_of(tarn_parser *p, const uint8_t *start, const char *function, tarn_node *first,
                          tarn_node *second)
{
    tarn_node *call = tarn_node_new(p, TARN_NODE_CALL, start);
    if (!call)
        return NULL;
    call->function = function;
    if (first)
        tarn_nodes_add(p, &call->args, first);
    if (second)
        tarn_nodes_add(p, &call->args, second);
    return call;
}

static void add_argument(tarn_parser *p, tarn_node *call, tarn_node *argument)
{
    if (call)
        tarn_nodes_add(p, &call->args, argument);
}

/* Makes the node span up to the cursor. */
static tarn_node *finish(tarn_parser *p, tarn_node *node)
{
    if (p->failed)
        return NULL;
    node->source.size = (size_t)(p->taken - node->source.data);
    return node;
}

static tarn_node *close_call(tarn_parser *p, tarn_node *call)
{
    tarn_parser_expect(p, ")");
    return finish(p, call);
}

/* After the parenthesis. */
static tarn_node *parse_subquery(tarn_parser *p, const uint8_t *start, const char *function,
                                 tarn_node *operand)
{
    tarn_select *query = tarn_parse_query(p);
    tarn_node *node = close_call(p, call_of(p, start, function, operand, NULL));
    if (node) {
        node->kind = TARN_NODE_QUERY;
        node->query = query;
        if (operand && operand->kind == TARN_NODE_CALL && strcmp(operand->function, "row!") == 0)
            node->args = operand->args;
    }
    return node;
}

static tarn_node *parse_case(tarn_parser *p, const uint8_t *start)
{
    tarn_node *operand = tarn_parser_sees(p, "WHEN") ? NULL : tarn_parse_expression(p);
    tarn_node *call = call_of(p, start, operand ? "case of!" : "case!", operand, NULL);
    tarn_parser_expect(p, "WHEN");
    do {
        add_argument(p, call, tarn_parse_expression(p));
        tarn_parser_expect(p, "THEN");
        add_argument(p, call, tarn_parse_expression(p));
    } while (tarn_parser_take(p, "WHEN"));
    if (tarn_parser_take(p, "ELSE"))
        add_argument(p, call, tarn_parse_expression(p));
    tarn_parser_expect(p, "END");
    return finish(p, call);
}

static tarn_node *parse_cast_type(tarn_parser *p, const uint8_t *start, const char *function,
                                  tarn_node *operand)
{
    static const char *const narrow[] = {"TINYINT", "SMALLINT", "BYTE", "SHORT"};
    tarn_field *type = tarn_parser_alloc(p, 1, sizeof *type);
    for (size_t i = 0; i < TARN_COUNT(narrow); i++)
        if (tarn_parser_sees(p, narrow[i]))
            tarn_parser_refuse(p, tarn_parser_place(p), "a cast to an integer narrower than INT");
    if (type)
        tarn_sql_parse_type(p, type);
    tarn_node *call = call_of(p, start, function, operand, NULL);
    if (call)
        call->type = type;
    return call;
}

static const char *parse_lower_case(tarn_parser *p, const char *what)
{
    char *name = (char *)tarn_parser_identifier(p, what);
    for (char *at = name; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    return name;
}

static tarn_node *parse_argument(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    if (tarn_parser_take(p, "*"))
        return tarn_node_new(p, TARN_NODE_STAR, start);
    tarn_node *argument = tarn_parse_expression(p);
    if (tarn_parser_sees(p, "->"))
        tarn_parser_refuse(p, start, "a lambda function");
    return argument;
}

static tarn_node *parse_call(tarn_parser *p, const uint8_t *start)
{
    const char *name = parse_lower_case(p, "a function's name");
    tarn_node *call = call_of(p, start, name, NULL, NULL);
    if (!call)
        return NULL;
    if (strchr(name, '!'))
        tarn_parser_fail(p, start, "there is no function %.80s", name);
    tarn_parser_expect(p, "(");
    call->distinct = tarn_parser_take(p, "DISTINCT");
    if (!tarn_parser_sees(p, ")"))
        do
            add_argument(p, call, parse_argument(p));
        while (tarn_parser_take(p, ",") || (strncmp(name, "substr", 6) == 0 &&
                                            tarn_parser_take(p, call->args.count == 1 ? "FROM" : "FOR")));
    tarn_parser_expect(p, ")");
    if (tarn_parser_take(p, "FILTER ( WHERE")) {
        call->filter = tarn_parse_expression(p);
        tarn_parser_expect(p, ")");
    }
    if (tarn_parser_take(p, "OVER"))
        call->window = tarn_parse_window(p);
    return finish(p, call);
}

static tarn_node *parse_name(tarn_parser *p, const uint8_t *start)
{
    static const char *const keywords[] = {"SELECT", "FROM", "WHERE", "AND",      "OR",       "WHEN",
                                           "THEN",   "ELSE", "UNION", "GROUP BY", "ORDER BY", "HAVING"};
    for (size_t i = 0; i < TARN_COUNT(keywords); i++)
        if (tarn_parser_sees(p, keywords[i]))
            tarn_parser_expected(p, "an expression");
    tarn_parser ahead = *p;
    tarn_parser_advance(&ahead);
    if (p->token.kind == TARN_SQL_WORD && tarn_parser_sees(&ahead, "("))
        return parse_call(p, start);
    if (tarn_parser_sees(p, "INTERVAL") &&
        (ahead.token.kind == TARN_SQL_NUMBER || ahead.token.kind == TARN_SQL_STRING))
        tarn_parser_refuse(p, start, "an interval anywhere but after + or -");
    tarn_sql_name name = tarn_parser_name(p, "an expression");
    tarn_node *node = tarn_node_new(p, tarn_parser_take(p, ". *") ? TARN_NODE_STAR : TARN_NODE_NAME, start);
    if (node)
        node->name = name;
    return node;
}

/* At the first comma of "(a, b)". */
static tarn_node *parse_row(tarn_parser *p, const uint8_t *start, tarn_node *first)
{
    tarn_node *row = call_of(p, start, "row!", first, NULL);
    while (tarn_parser_take(p, ","))
        add_argument(p, row, tarn_parse_expression(p));
    return close_call(p, row);
}

/* After the parenthesis, of "TRIM(BOTH 'x' FROM text)" or "trim(text)". */
static tarn_node *parse_trim(tarn_parser *p, const uint8_t *start)
{
    const char *function = tarn_parser_take(p, "LEADING")    ? "ltrim"
                           : tarn_parser_take(p, "TRAILING") ? "rtrim"
                                                             : "trim";
    tarn_parser_take(p, "BOTH");
    tarn_node *first = tarn_parser_sees(p, "FROM") ? NULL : tarn_parse_expression(p);
    tarn_node *second =
        tarn_parser_take(p, "FROM") || tarn_parser_take(p, ",") ? tarn_parse_expression(p) : NULL;
    return close_call(p, call_of(p, start, function, first, second));
}

/* After the parenthesis. */
static tarn_node *parse_position(tarn_parser *p, const uint8_t *start)
{
    if (!tarn_parser_enter(p))
        return NULL;
    tarn_node *call = call_of(p, start, "position", parse_value(p, 0), NULL);
    p->depth--;
    while (tarn_parser_take(p, "IN") || tarn_parser_take(p, ","))
        add_argument(p, call, tarn_parse_expression(p));
    return close_call(p, call);
}

static tarn_node *parse_primary(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_node *node = tarn_parse_literal(p);
    if (node)
        return node;
    if (tarn_parser_take(p, "(")) {
        if (tarn_sees_query(p))
            return parse_subquery(p, start, NULL, NULL);
        node = tarn_parse_expression(p);
        if (tarn_parser_sees(p, ","))
            return parse_row(p, start, node);
        tarn_parser_expect(p, ")");
        return node;
    }
    if (tarn_parser_take(p, "EXISTS ("))
        return parse_subquery(p, start, "exists", NULL);
    if (tarn_parser_take(p, "TRIM ("))
        return parse_trim(p, start);
    if (tarn_parser_take(p, "POSITION ("))
        return parse_position(p, start);
    if (tarn_parser_take(p, "CASE"))
        return parse_case(p, start);
    bool tries = tarn_parser_take(p, "TRY_CAST (");
    if (tries || tarn_parser_take(p, "CAST (")) {
        node = tarn_parse_expression(p);
        tarn_parser_expect(p, "AS");
        return close_call(p, parse_cast_type(p, start, tries ? "try cast!" : "cast!", node));
    }
    if (tarn_parser_take(p, "EXTRACT (")) {
        tarn_bytes part = tarn_bytes_of(parse_lower_case(p, "a part of a date, such as YEAR"));
        node = tarn_node_literal(p, start, tarn_value_bytes(TARN_STRING, part));
        tarn_parser_expect(p, "FROM");
        return close_call(p, call_of(p, start, "extract!", node, tarn_parse_expression(p)));
    }
    return parse_name(p, start);
}

static tarn_node *parse_postfix(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    for (tarn_node *node = parse_primary(p);;) {
        if (tarn_parser_take(p, "[")) {
            tarn_node *index = tarn_parse_expression(p);
            tarn_parser_expect(p, "]");
            node = call_of(p, start, "[]", node, index);
        } else if (tarn_parser_take(p, ".")) {
            tarn_bytes name = tarn_bytes_of(tarn_parser_identifier(p, "a field's name"));
            node = call_of(p, start, ".", node,
                           tarn_node_literal(p, start, tarn_value_bytes(TARN_STRING, name)));
        } else if (tarn_parser_take(p, "::")) {
            node = parse_cast_type(p, start, "cast!", node);
        } else {
            return node;
        }
    }
}

static tarn_node *parse_signed(tarn_parser *p)
{
    static const char *const signs[][2] = {{"-", "negative"}, {"+", "positive"}, {"~", "~"}};
    const uint8_t *start = tarn_parser_place(p);
    for (size_t i = 0; i < TARN_COUNT(signs); i++) {
        tarn_parser ahead = *p;
        if (!tarn_parser_take(&ahead, signs[i][0]) || (i == 0 && ahead.token.kind == TARN_SQL_NUMBER))
            continue;
        *p = ahead;
        if (!tarn_parser_enter(p))
            return NULL;
        tarn_node *operand = parse_signed(p);
        p->depth--;
        return call_of(p, start, signs[i][1], operand, NULL);
    }
    return parse_postfix(p);
}

static const struct {
    const char *symbol, *function;
    int level; /* A higher one binds tighter. */
} infixes[] = {
    {"=", "=", 0},       {"==", "=", 0},  {"<=>", "<=>", 0}, {"<>", "<>", 0},   {"!=", "<>", 0},
    {"<", "<", 0},       {"<=", "<=", 0}, {">", ">", 0},     {">=", ">=", 0},   {"|", "|", 1},
    {"^", "^", 2},       {"&", "&", 3},   {"+", "+", 4},     {"-", "-", 4},     {"*", "*", 5},
    {"||", "concat", 4}, {"/", "/", 5},   {"%", "%", 5},     {"DIV", "div", 5},
};

/* Takes operators of that level or higher. */
static tarn_node *parse_value(tarn_parser *p, int level)
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_node *left = parse_signed(p);
    for (size_t i = 0; i < TARN_COUNT(infixes); i++) {
        if (infixes[i].level < level || !tarn_parser_take(p, infixes[i].symbol))
            continue;
        const char *function = infixes[i].function;
        if (strchr("+-", function[0]) && tarn_parser_take(p, "INTERVAL")) {
            left = call_of(p, start, "add interval!", left, NULL);
            tarn_parse_interval(p, function[0] == '-' ? -1 : 1, left);
            left = finish(p, left);
        } else {
            left = call_of(p, start, function, left, parse_value(p, infixes[i].level + 1));
        }
        i = SIZE_MAX; /* From the first again. */
    }
    return left;
}

static tarn_node *negate_if(tarn_parser *p, bool negated, const uint8_t *start, tarn_node *test)
{
    return negated ? call_of(p, start, "not", test, NULL) : test;
}

/* After IS. */
static tarn_node *parse_is(tarn_parser *p, const uint8_t *start, tarn_node *operand)
{
    bool negated = tarn_parser_take(p, "NOT");
    if (tarn_parser_take(p, "NULL") || tarn_parser_take(p, "UNKNOWN"))
        return negate_if(p, negated, start, call_of(p, start, "isnull", operand, NULL));
    if (tarn_parser_take(p, "DISTINCT FROM"))
        negated = !negated;
    else if (!tarn_parser_sees(p, "TRUE") && !tarn_parser_sees(p, "FALSE"))
        tarn_parser_expected(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    return negate_if(p, negated, start, call_of(p, start, "<=>", operand, parse_value(p, 0)));
}

/* After IN. */
static tarn_node *parse_in(tarn_parser *p, const uint8_t *start, tarn_node *operand)
{
    tarn_parser_expect(p, "(");
    if (tarn_sees_query(p))
        return parse_subquery(p, start, "in", operand);
    tarn_node *call = call_of(p, start, "in!", operand, NULL);
    do
        add_argument(p, call, tarn_parse_expression(p));
    while (tarn_parser_take(p, ","));
    return close_call(p, call);
}

static tarn_node *parse_test(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_node *operand = parse_value(p, 0), *test = NULL;
    if (tarn_parser_take(p, "IS"))
        return parse_is(p, start, operand);
    bool negated = tarn_parser_take(p, "NOT"), ignores_case = tarn_parser_sees(p, "ILIKE");
    if (tarn_parser_take(p, "IN")) {
        test = parse_in(p, start, operand);
    } else if (tarn_parser_take(p, "BETWEEN")) {
        test = call_of(p, start, "between!", operand, parse_value(p, 0));
        tarn_parser_expect(p, "AND");
        add_argument(p, test, parse_value(p, 0));
    } else if (tarn_parser_take(p, "LIKE") || tarn_parser_take(p, "ILIKE")) {
        if (tarn_parser_sees(p, "ANY (") || tarn_parser_sees(p, "SOME (") || tarn_parser_sees(p, "ALL ("))
            tarn_parser_refuse(p, tarn_parser_place(p), "LIKE with ANY, SOME or ALL");
        test = call_of(p, start, ignores_case ? "ilike" : "like", operand, parse_value(p, 0));
        if (tarn_parser_take(p, "ESCAPE"))
            add_argument(p, test, parse_primary(p));
    } else if (tarn_parser_sees(p, "RLIKE") || tarn_parser_sees(p, "REGEXP")) {
        tarn_parser_refuse(p, tarn_parser_place(p), "matching a regular expression");
    } else if (negated) {
        tarn_parser_expected(p, "IN, BETWEEN or LIKE");
    } else {
        return operand;
    }
    return negate_if(p, negated, start, finish(p, test));
}

static tarn_node *parse_negation(tarn_parser *p)
{
    const uint8_t *start = tarn_parser_place(p);
    if (!tarn_parser_enter(p))
        return NULL;
    tarn_node *node = tarn_parser_take(p, "NOT") || tarn_parser_take(p, "!")
                          ? call_of(p, start, "not", parse_negation(p), NULL)
                          : parse_test(p);
    p->depth--;
    return node;
}

/* One call takes the whole run, so that its length is no depth. */
static tarn_node *parse_run(tarn_parser *p, const char *word, const char *function,
                            tarn_node *(*parse_operand)(tarn_parser *))
{
    const uint8_t *start = tarn_parser_place(p);
    tarn_node *first = parse_operand(p);
    if (!tarn_parser_sees(p, word))
        return first;
    tarn_node *call = call_of(p, start, function, first, NULL);
    while (tarn_parser_take(p, word))
        add_argument(p, call, parse_operand(p));
    return finish(p, call);
}

static tarn_node *parse_conjunction(tarn_parser *p)
{
    return parse_run(p, "AND", "and!", parse_negation);
}

tarn_node *tarn_parse_expression(tarn_parser *p)
{
    return parse_run(p, "OR", "or!", parse_conjunction);
}

tarn_nodes tarn_parse_expressions(tarn_parser *p)
{
    tarn_nodes nodes = {0};
    do
        tarn_nodes_add(p, &nodes, tarn_parse_expression(p));
    while (tarn_parser_take(p, ","));
    return nodes;
}
