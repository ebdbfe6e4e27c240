/* Queries within expressions: one value, EXISTS and IN. */
#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/function.h"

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

static tarn_value known_answer(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)call;
    return args[0].null
               ? tarn_evaluation_fail(e, "IN (query) meets a null, and as a value Spark 3 would make that "
                                         "true or false; write CASE WHEN, or use EXISTS")
               : args[0];
}

static tarn_term *guard_known(tarn_query *q, tarn_term *membership)
{
    static const tarn_builtin known = {"known!", "b", known_answer, TARN_BOOLEAN, .nulls = TARN_TAKES_NULLS};
    return tarn_builtin_bind(&q->t, &known, &membership, 1);
}

static const char *render_membership(tarn_query *q, tarn_terms sought, tarn_outputs columns, const char *from)
{
    tarn_buf lists[2] = {{0}};
    for (size_t i = 0; i < sought.count; i++) {
        tarn_term *sides[] = {sought.items[i], columns.items[i].term};
        tarn_check_comparable(&q->t, tarn_unify(&q->t, sides, 2, 1, true));
        for (size_t side = 0; side < 2; side++)
            tarn_render_item(&lists[side], "", tarn_render(q, sides[side]));
    }
    return tarn_query_text(q, "((%s) IN (SELECT %s FROM %s))", tarn_query_keep(q, &lists[0]),
                           tarn_query_keep(q, &lists[1]), from);
}

tarn_term *tarn_bind_subquery(tarn_query *q, const tarn_node *node, tarn_terms args, tarn_scope *scope)
{
    size_t first_captured = scope->captured.count, width = TARN_MAX(args.count, 1);
    tarn_relation relation = tarn_bind_query(q, node->query, scope, scope->with);
    tarn_outputs columns = {0};
    const char *from = tarn_relation_read(q, &relation, &columns);
    bool is_in = args.count > 0, is_exists = node->function && !is_in;
    q->t.place = node->source.data;
    q->has_subquery = true;
    if (!is_exists && columns.count != width)
        tarn_parser_fail(q->t.p, q->t.place, "this subquery must have %zu column%s, and has %zu", width,
                         width > 1 ? "s" : "", columns.count);
    /* Spark 3 drops the one row that such a query has even when nothing matches. */
    if (node->function && relation.is_one_group && scope->captured.count > first_captured)
        tarn_parser_refuse(q->t.p, q->t.place, "EXISTS or IN of a correlated aggregate with no GROUP BY");
    if (q->t.p->failed || columns.count == 0)
        return tarn_term_null(&q->t);

    tarn_term *column = columns.items[0].term;
    tarn_term *term = tarn_term_new(&q->t, TARN_TERM_SUBQUERY,
                                    node->function ? tarn_plain_type(TARN_BOOLEAN) : column->type);
    term->sql = is_exists ? tarn_query_text(q, "(EXISTS (SELECT 1 FROM %s))", from)
                : is_in   ? render_membership(q, args, columns, from)
                          : tarn_query_text(q, "(SELECT %s FROM %s)",
                                            tarn_render(q, guard_single_row(q, column)), from);
    for (size_t i = first_captured; i < scope->captured.count; i++)
        tarn_terms_add(&q->t, &args, scope->captured.items[i]);
    term->args = args.items;
    term->count = args.count;
    return is_in && !scope->is_testing ? guard_known(q, term) : term;
}
