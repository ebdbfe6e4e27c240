/* Makes terms of expressions. */
#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/function.h"

static bool calls(const tarn_node *node, const char *function)
{
    return node->kind == TARN_NODE_CALL && strcmp(node->function, function) == 0;
}

/* NULL unless it is a column or a field. */
static const char *field_name(const tarn_node *node)
{
    if (node->kind == TARN_NODE_NAME)
        return node->name.parts[node->name.count - 1];
    const tarn_node *key = calls(node, ".") || calls(node, "[]") ? node->args.items[1] : NULL;
    return key && key->kind == TARN_NODE_LITERAL && key->value.type.kind == TARN_STRING
               ? (const char *)key->value.bytes.data
               : NULL;
}

tarn_term *tarn_struct_of(tarn_query *q, tarn_terms values, const tarn_nodes *nodes)
{
    tarn_terms pairs = {0};
    for (size_t i = 0; i < values.count; i++) {
        const char *name = nodes ? field_name(nodes->items[i]) : NULL;
        name = name ? name : tarn_query_text(q, "col%zu", i + 1);
        tarn_terms_add(&q->t, &pairs, tarn_term_string(&q->t, name));
        tarn_terms_add(&q->t, &pairs, values.items[i]);
    }
    return tarn_apply(&q->t, "named_struct", pairs.items, pairs.count);
}

/* Whether only the truth of that argument counts. `is_testing` says so of the call itself. */
static bool tests_argument(const tarn_node *call, size_t index, bool is_testing)
{
    if (calls(call, "case!") || calls(call, "if"))
        return index % 2 == 0 && index + 1 < call->args.count;
    return calls(call, "count_if") ||
           (is_testing && (calls(call, "and!") || calls(call, "or!") || calls(call, "not")));
}

/* IN compares rows by place, whatever their fields are named. */
static tarn_term *bind_unnamed_row(tarn_query *q, const tarn_node *row, tarn_scope *scope)
{
    tarn_terms values = {0};
    for (size_t i = 0; i < row->args.count; i++)
        tarn_terms_add(&q->t, &values, tarn_bind_expression(q, row->args.items[i], scope));
    return tarn_struct_of(q, values, NULL);
}

static tarn_terms bind_arguments(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    tarn_terms args = {0};
    tarn_alias_rule rule = scope->rule;
    bool is_testing = scope->is_testing;
    if (node->kind == TARN_NODE_CALL && !node->window && tarn_is_aggregate(node->function))
        scope->rule = TARN_COLUMNS_FIRST;
    for (size_t i = 0; i < node->args.count; i++) {
        const tarn_node *arg = node->args.items[i];
        bool counts_rows =
            calls(node, "count") && arg->kind == TARN_NODE_STAR && arg->name.count == 0 && !node->distinct;
        scope->is_testing = tests_argument(node, i, is_testing);
        tarn_terms_add(&q->t, &args,
                       counts_rows ? tarn_term_constant(&q->t, NULL, tarn_value_integer(TARN_INT, 1))
                       : calls(arg, "row!") && calls(node, "in!") ? bind_unnamed_row(q, arg, scope)
                                                                  : tarn_bind_expression(q, arg, scope));
    }
    scope->rule = rule;
    scope->is_testing = is_testing;
    q->t.place = node->source.data;
    return args;
}

static tarn_term *bind_call(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    const char *name = node->function;
    tarn_terms args = bind_arguments(q, node, scope);
    if (q->t.p->failed)
        return tarn_term_null(&q->t);
    if (node->kind == TARN_NODE_QUERY)
        return tarn_bind_subquery(q, node, args, scope);
    if (node->type && args.count == 1)
        return tarn_cast(&q->t, args.items[0], node->type, name[0] == 't' ? TARN_TRY : TARN_EXPLICIT);
    if (tarn_is_aggregate(name) || node->window)
        return tarn_bind_aggregate(q, node, args, scope);
    if (node->distinct || node->filter)
        tarn_parser_fail(q->t.p, q->t.place, "DISTINCT and FILTER need an aggregate that tarn has, not %.80s",
                         name);
    return calls(node, "struct") || calls(node, "row!") ? tarn_struct_of(q, args, &node->args)
                                                        : tarn_apply(&q->t, name, args.items, args.count);
}

tarn_term *tarn_bind_expression(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    tarn_term *term;
    q->t.place = node->source.data;
    if (q->t.p->depth >= TARN_SQL_MAX_DEPTH)
        tarn_parser_fail(q->t.p, q->t.place, "the expression is nested more than %d deep",
                         TARN_SQL_MAX_DEPTH);
    if (node->kind == TARN_NODE_STAR)
        tarn_parser_refuse(q->t.p, q->t.place, "* anywhere but in the list of SELECT or in count(*)");
    if (!tarn_parser_enter(q->t.p))
        return tarn_term_null(&q->t);
    if (node->kind == TARN_NODE_LITERAL) {
        term = tarn_term_constant(&q->t, node->value.null ? &tarn_void_type : NULL, node->value);
        term->is_literal = true;
    } else {
        term = node->kind == TARN_NODE_NAME ? tarn_scope_resolve(q, scope, node->name)
                                            : bind_call(q, node, scope);
        /* What only comes to a literal does not set a decimal's precision by its digits. */
        term = term->is_literal ? tarn_term_constant(&q->t, term->type, term->value) : term;
    }
    q->t.p->depth--;
    q->t.place = node->source.data;
    return term;
}

static tarn_term *of_one_row(tarn_query *q, tarn_term *term, const char *clause)
{
    if (tarn_term_holds(term, TARN_TERM_AGGREGATE) || tarn_term_holds(term, TARN_TERM_WINDOW))
        tarn_parser_fail(q->t.p, q->t.place, "%s cannot hold an aggregate or a window", clause);
    return term;
}

tarn_term *tarn_bind_row_expression(tarn_query *q, const tarn_node *node, tarn_scope *scope,
                                    const char *clause)
{
    return of_one_row(q, tarn_bind_expression(q, node, scope), clause);
}

tarn_term *tarn_bind_test(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    bool was_testing = scope->is_testing;
    scope->is_testing = true;
    tarn_term *test = tarn_bind_expression(q, node, scope);
    scope->is_testing = was_testing;
    return tarn_cast(&q->t, test, tarn_plain_type(TARN_BOOLEAN), TARN_IMPLICIT);
}

tarn_term *tarn_bind_condition(tarn_query *q, const tarn_node *node, tarn_scope *scope, const char *clause,
                               size_t first)
{
    tarn_term *condition = of_one_row(q, tarn_bind_test(q, node, scope), clause);
    if (!q->session->reads_all)
        tarn_push_down(&q->t, condition, first);
    return condition;
}

tarn_value tarn_bind_constant(tarn_query *q, const tarn_node *node, const tarn_field *type, const char *what)
{
    tarn_term *term = tarn_bind_expression(q, node, &(tarn_scope){0});
    tarn_value value = tarn_term_value(&q->t, type ? tarn_cast(&q->t, term, type, TARN_ASSIGN) : term, what);
    if (value.null)
        tarn_parser_fail(q->t.p, q->t.place, "%s cannot be null", what);
    return value;
}
