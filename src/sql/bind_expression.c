/* Makes terms of expressions. */
#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/function.h"

static tarn_term *nothing(tarn_query *q)
{
    return tarn_term_constant(&q->t, &tarn_void_type, TARN_NULL);
}

static tarn_value only_value(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)call;
    return args[0].integer > 1
               ? tarn_evaluation_fail(e, "a subquery that stands for one value gave more rows")
               : args[1];
}

/* Of several rows SQLite would silently take the first. */
static tarn_term *guard_single_row(tarn_query *q, tarn_term *column)
{
    static const tarn_builtin single = {"subquery!", "aa", only_value, .nulls = TARN_TAKES_NULLS};
    tarn_term *args[] = {tarn_term_new(&q->t, TARN_TERM_AGGREGATE, tarn_plain_type(TARN_LONG)),
                         tarn_term_new(&q->t, TARN_TERM_AGGREGATE, column->type)};
    args[0]->sql = "count(*)";
    args[1]->sql = tarn_query_text(q, "max(%s)", tarn_render(q, column));
    tarn_term *call = tarn_term_call(&q->t, &single, args, TARN_COUNT(args));
    call->type = column->type;
    return call;
}

static tarn_term *bind_subquery(tarn_query *q, const tarn_node *node, tarn_terms args, tarn_scope *scope)
{
    size_t first_captured = scope->captured.count;
    tarn_relation relation = tarn_bind_query(q, node->query, scope, scope->with);
    tarn_outputs columns = {0};
    const char *from = tarn_relation_read(q, &relation, &columns);
    bool tests_existence = node->function && args.count == 0;
    q->t.place = node->source.data;
    q->has_subquery = true;
    if (!tests_existence && columns.count != 1)
        tarn_parser_fail(q->t.p, q->t.place, "this subquery must have one column, and has %zu",
                         columns.count);
    if (q->t.p->failed || columns.count == 0)
        return nothing(q);

    tarn_term *column = columns.items[0].term;
    tarn_term *term = tarn_term_new(&q->t, TARN_TERM_SUBQUERY,
                                    node->function ? tarn_plain_type(TARN_BOOLEAN) : column->type);
    if (tests_existence) {
        term->sql = tarn_query_text(q, "(EXISTS (SELECT 1 FROM %s))", from);
    } else if (args.count > 0) {
        tarn_term *sides[] = {args.items[0], column};
        tarn_check_comparable(&q->t, tarn_unify(&q->t, sides, 2, 1, true));
        term->sql = tarn_query_text(q, "(%s IN (SELECT %s FROM %s))", tarn_render(q, sides[0]),
                                    tarn_render(q, sides[1]), from);
    } else {
        term->sql =
            tarn_query_text(q, "(SELECT %s FROM %s)", tarn_render(q, guard_single_row(q, column)), from);
    }
    for (size_t i = first_captured; i < scope->captured.count; i++)
        tarn_terms_add(&q->t, &args, scope->captured.items[i]);
    term->args = args.items;
    term->count = args.count;
    return term;
}

/* A field is named after its column, or else by its place. */
static tarn_term *bind_struct(tarn_query *q, const tarn_node *node, tarn_terms args)
{
    tarn_terms pairs = {0};
    for (size_t i = 0; i < args.count; i++) {
        const tarn_node *arg = node->args.items[i];
        const char *name = arg->kind == TARN_NODE_NAME ? arg->name.parts[arg->name.count - 1]
                                                       : tarn_query_text(q, "col%zu", i + 1);
        tarn_terms_add(&q->t, &pairs,
                       tarn_term_constant(&q->t, NULL, tarn_value_bytes(TARN_STRING, tarn_bytes_of(name))));
        tarn_terms_add(&q->t, &pairs, args.items[i]);
    }
    return tarn_apply(&q->t, "named_struct", pairs.items, pairs.count);
}

static tarn_terms bind_arguments(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    tarn_terms args = {0};
    tarn_alias_rule rule = scope->rule;
    bool is_call = node->kind == TARN_NODE_CALL;
    if (is_call && !node->window && tarn_is_aggregate(node->function))
        scope->rule = TARN_COLUMNS_FIRST;
    for (size_t i = 0; i < node->args.count; i++) {
        const tarn_node *arg = node->args.items[i];
        bool counts_rows = is_call && arg->kind == TARN_NODE_STAR && arg->name.count == 0 &&
                           !node->distinct && strcmp(node->function, "count") == 0;
        tarn_terms_add(&q->t, &args,
                       counts_rows ? tarn_term_constant(&q->t, NULL, tarn_value_integer(TARN_INT, 1))
                                   : tarn_bind_expression(q, arg, scope));
    }
    scope->rule = rule;
    q->t.place = node->source.data;
    return args;
}

static tarn_term *bind_call(tarn_query *q, const tarn_node *node, tarn_scope *scope)
{
    const char *name = node->function;
    tarn_terms args = bind_arguments(q, node, scope);
    if (q->t.p->failed)
        return nothing(q);
    if (node->kind == TARN_NODE_QUERY)
        return bind_subquery(q, node, args, scope);
    if (node->type && args.count == 1)
        return tarn_cast(&q->t, args.items[0], node->type, name[0] == 't' ? TARN_TRY : TARN_EXPLICIT);
    if (tarn_is_aggregate(name) || node->window)
        return tarn_bind_aggregate(q, node, args, scope);
    if (node->distinct || node->filter)
        tarn_parser_fail(q->t.p, q->t.place, "DISTINCT and FILTER need an aggregate that tarn has, not %.80s",
                         name);
    return strcmp(name, "struct") == 0 ? bind_struct(q, node, args)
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
        return nothing(q);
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

tarn_term *tarn_bind_row_expression(tarn_query *q, const tarn_node *node, tarn_scope *scope,
                                    const char *clause)
{
    tarn_term *term = tarn_bind_expression(q, node, scope);
    if (tarn_term_holds(term, TARN_TERM_AGGREGATE) || tarn_term_holds(term, TARN_TERM_WINDOW))
        tarn_parser_fail(q->t.p, q->t.place, "%s cannot hold an aggregate or a window", clause);
    return term;
}

tarn_term *tarn_bind_condition(tarn_query *q, const tarn_node *node, tarn_scope *scope, const char *clause,
                                size_t first)
{
    tarn_term *condition = tarn_cast(&q->t, tarn_bind_row_expression(q, node, scope, clause),
                                     tarn_plain_type(TARN_BOOLEAN), TARN_IMPLICIT);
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
