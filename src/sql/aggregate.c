/* Aggregates and window functions. SQLite's own serve where they only count, compare or pick. */
#include "sql/aggregate.h"

#include "model/number.h"
#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/decimal.h"
#include "sql/function.h"

enum {
    SUM_DIGITS = 10, /* More than its argument's. */
    MEAN_DIGITS = 4,
    DOUBLE_DIGITS = 15,
};

static tarn_term *resolve_total(tarn_typist *t, tarn_term *call)
{
    tarn_type type = call->args[0]->type->type;
    bool is_mean = call->function->variant == TARN_MEAN;
    if (type.kind == TARN_DECIMAL) {
        type.precision = TARN_MIN(type.precision + (is_mean ? MEAN_DIGITS : SUM_DIGITS), TARN_MAX_PRECISION);
        type.scale = TARN_MIN(type.scale + (is_mean ? MEAN_DIGITS : 0), TARN_MAX_PRECISION);
    } else {
        type.kind = is_mean || tarn_kind_is_real(type.kind) ? TARN_DOUBLE : TARN_LONG;
    }
    call->type = tarn_sized_type(t, type);
    return call;
}

void tarn_total_add(tarn_total *total, const tarn_value *value, int sign)
{
    if (value->null)
        return;
    total->count += sign;
    if (tarn_kind_is_real(value->type.kind))
        total->real += value->real;
    else
        total->has_overflowed |= __builtin_add_overflow(
            total->exact, sign * (value->type.kind == TARN_DECIMAL ? value->decimal : value->integer),
            &total->exact);
}

static tarn_value decimal_total(tarn_evaluation *e, const tarn_term *call, const tarn_total *total)
{
    tarn_type type = call->type->type;
    tarn_decimal sum = {total->exact, call->args[0]->type->type.scale};
    tarn_value result = {.type = type};
    bool is_mean = call->function->variant == TARN_MEAN;
    if (is_mean && type.precision <= DOUBLE_DIGITS) { /* Spark computes these in doubles. */
        tarn_value mean = {.type.kind = TARN_DOUBLE,
                           .real = (double)sum.unscaled / (double)total->count /
                                   (double)tarn_power_of_ten(sum.scale)};
        return tarn_coerce(e, tarn_plain_type(TARN_DOUBLE), mean, call->type, TARN_EXPLICIT);
    }
    return !total->has_overflowed &&
                   tarn_decimal_compute(sum, '/', (tarn_decimal){is_mean ? total->count : 1, 0}, type,
                                        &result.decimal)
               ? result
               : tarn_overflow(e, call);
}

tarn_value tarn_total_value(tarn_evaluation *e, const tarn_term *call, const tarn_total *total)
{
    if (total->count == 0)
        return TARN_NULL;
    if (tarn_term_kind_of(call) == TARN_DECIMAL)
        return decimal_total(e, call, total);
    if (tarn_term_kind_of(call) == TARN_LONG)
        return tarn_checked_result(e, call, total->exact);
    double sum = tarn_kind_is_real(tarn_term_kind_of(call->args[0])) ? total->real : (double)total->exact;
    return (tarn_value){.real = call->function->variant == TARN_MEAN ? sum / (double)total->count : sum};
}

static tarn_term *resolve_pick(tarn_typist *t, tarn_term *call)
{
    call->type = call->args[0]->type;
    if (call->count > 1)
        tarn_term_value(t, call->args[1], "the offset");
    if (call->count > 2)
        call->args[2] = tarn_cast(t, call->args[2], call->type, TARN_IMPLICIT);
    /* SQLite's lag looks only back. */
    if (call->count > 1 && (call->args[1]->value.null || call->args[1]->value.integer < 0))
        tarn_parser_refuse(t->p, t->place, "a negative or null offset");
    return call;
}

static tarn_term *resolve_tiles(tarn_typist *t, tarn_term *call)
{
    tarn_value count = tarn_term_value(t, call->args[0], "the number of tiles");
    if (count.null || count.integer < 1)
        tarn_parser_fail(t->p, t->place, "ntile takes a number above 0");
    return call;
}

static tarn_term *resolve_extreme(tarn_typist *t, tarn_term *call)
{
    tarn_check_comparable(t, call->args[0]->type);
    return resolve_pick(t, call);
}

static tarn_term *only_if(tarn_typist *t, tarn_term *condition, tarn_term *value)
{
    return TARN_APPLY(t, "case!", condition, value);
}

static tarn_term *resolve_count_if(tarn_typist *t, tarn_term *call)
{
    call->args[0] = only_if(t, call->args[0], call->args[0]);
    return call;
}

/* The first name is SQLite's. */
static const tarn_builtin aggregates[] = {
    {"count", "a", .result = TARN_LONG},
    {"count count_if", "b", .result = TARN_LONG, resolve_count_if},
    {"sum", "n", .resolve = resolve_total, .variant = TARN_SUM},
    {"avg mean", "n", .resolve = resolve_total, .variant = TARN_MEAN},
    {"min", "a", .resolve = resolve_extreme, .variant = TARN_LEAST},
    {"max", "a", .resolve = resolve_extreme, .variant = TARN_GREATEST},
    {"min bool_and every", "b", .result = TARN_BOOLEAN, .variant = TARN_LEAST},
    {"max bool_or any some", "b", .result = TARN_BOOLEAN, .variant = TARN_GREATEST},
    {0},
};

static const tarn_builtin ordered_functions[] = {
    {"row_number", "", .result = TARN_INT},
    {"rank", "", .result = TARN_INT},
    {"dense_rank", "", .result = TARN_INT},
    {"lag", "a|ia", .resolve = resolve_pick},
    {"lead", "a|ia", .resolve = resolve_pick},
    {"first_value", "a", .resolve = resolve_pick},
    {"last_value", "a", .resolve = resolve_pick},
    {"ntile", "i", .result = TARN_INT, resolve_tiles},
    {"percent_rank", "", .result = TARN_DOUBLE},
    {"cume_dist", "", .result = TARN_DOUBLE},
    {0},
};

bool tarn_is_aggregate(const char *function)
{
    return tarn_builtin_in(aggregates, function) || tarn_builtin_in(ordered_functions, function);
}

static const char *render_call(tarn_query *q, tarn_term *call)
{
    const char *names = call->function->names;
    tarn_buf text = {0};
    if (call->function->variant < TARN_SUM)
        tarn_buf_append(&text, names, strcspn(names, " "));
    else
        tarn_buf_printf(&text, "f%zu", tarn_query_register(q, call, (tarn_terms){0}));
    tarn_buf_text(&text, call->is_distinct ? "(DISTINCT " : "(");
    for (size_t i = 0; i < call->count; i++)
        tarn_buf_printf(&text, "%s%s", i > 0 ? ", " : "", tarn_render(q, call->args[i]));
    tarn_buf_byte(&text, ')');
    return tarn_query_keep(q, &text);
}

static tarn_term *bind_key(tarn_query *q, const tarn_node *node, tarn_scope *scope, tarn_terms *used)
{
    tarn_term *key = tarn_bind_expression(q, node, scope);
    tarn_check_comparable(&q->t, key->type);
    tarn_terms_add(&q->t, used, key);
    return key;
}

static tarn_term *bind_window(tarn_query *q, const tarn_node *node, tarn_term *call, tarn_scope *scope)
{
    const tarn_over *window = node->window;
    tarn_buf partition = {0}, order = {0};
    tarn_terms used = {0};
    if (window->slides && call->function->variant >= TARN_SUM &&
        tarn_kind_is_real(tarn_term_kind_of(call->args[0])))
        tarn_parser_refuse(q->t.p, q->t.place, "a sum or a mean of floats or doubles over a sliding frame");
    if (call->is_distinct)
        tarn_parser_refuse(q->t.p, q->t.place, "DISTINCT with OVER");
    for (size_t i = 0; i < call->count; i++)
        tarn_terms_add(&q->t, &used, call->args[i]);
    for (size_t i = 0; i < window->partition.count; i++)
        tarn_render_item(&partition, "PARTITION BY",
                         tarn_render(q, bind_key(q, window->partition.items[i], scope, &used)));
    for (size_t i = 0; i < window->order.count; i++) {
        const tarn_ordering *by = &window->order.items[i];
        tarn_render_ordering(q, &order, bind_key(q, by->key, scope, &used), by->descending, by->nulls_first);
    }
    for (size_t i = 0; i < used.count; i++)
        if (tarn_term_holds(used.items[i], TARN_TERM_WINDOW))
            tarn_parser_fail(q->t.p, node->source.data, "a window cannot hold another; use a subquery");
    tarn_term *term = tarn_term_new(&q->t, TARN_TERM_WINDOW, call->type);
    term->sql = tarn_query_text(q, "%s OVER (%s%s %s)", render_call(q, call), tarn_query_keep(q, &partition),
                                tarn_query_keep(q, &order), window->frame);
    term->args = used.items;
    term->count = used.count;
    return term;
}

/* SQLite would move such an aggregate to the enclosing query. */
static bool uses_outer_column(const tarn_term *term, const tarn_scope *outer)
{
    for (; outer; outer = outer->outer)
        for (size_t i = 0; i < outer->column_count; i++)
            if (outer->columns[i].term == term)
                return true;
    return false;
}

static void check_argument(tarn_query *q, const tarn_term *term, const tarn_scope *scope)
{
    if (term->kind == TARN_TERM_AGGREGATE || term->kind == TARN_TERM_WINDOW)
        tarn_parser_fail(q->t.p, q->t.place, "an aggregate cannot hold another, or a window; use a subquery");
    if (term->kind == TARN_TERM_COLUMN && uses_outer_column(term, scope->outer))
        tarn_parser_refuse(q->t.p, q->t.place, "an aggregate of an enclosing query's column");
    for (size_t i = 0; i < term->count; i++)
        check_argument(q, term->args[i], scope);
}

/* What count(a, b) counts: the values as one, or a null if any is. */
static tarn_term *whole_row(tarn_query *q, tarn_terms values)
{
    tarn_terms tests = {0};
    for (size_t i = 0; i < values.count; i++)
        tarn_terms_add(&q->t, &tests, TARN_APPLY(&q->t, "isnotnull", values.items[i]));
    return only_if(&q->t, tarn_apply(&q->t, "and!", tests.items, tests.count),
                   tarn_struct_of(q, values, NULL));
}

tarn_term *tarn_bind_aggregate(tarn_query *q, const tarn_node *call, tarn_terms args, tarn_scope *scope)
{
    const tarn_builtin *function = tarn_builtin_in(aggregates, call->function);
    if (!function && (!call->window || call->window->order.count == 0 || call->filter) &&
        tarn_is_aggregate(call->function))
        tarn_parser_fail(q->t.p, q->t.place, "%s needs OVER (ORDER BY ...), and no FILTER", call->function);
    if (!function && !(function = tarn_builtin_in(ordered_functions, call->function))) {
        tarn_parser_refuse(q->t.p, q->t.place, tarn_query_text(q, "%.80s with OVER", call->function));
        return tarn_term_null(&q->t);
    }
    tarn_term *row = function == &aggregates[0] && args.count > 1 ? whole_row(q, args) : NULL;
    tarn_term *term = tarn_builtin_bind(&q->t, function, row ? &row : args.items, row ? 1 : args.count);
    if (q->t.p->failed)
        return term;
    if (call->filter) { /* All of them pass over nulls. */
        tarn_alias_rule rule = scope->rule;
        scope->rule = TARN_COLUMNS_FIRST;
        term->args[0] = only_if(&q->t, tarn_bind_test(q, call->filter, scope), term->args[0]);
        scope->rule = rule;
    }
    term->kind = TARN_TERM_AGGREGATE;
    if ((term->is_distinct = call->distinct) && term->count > 0)
        tarn_check_comparable(&q->t, term->args[0]->type);
    if (call->window)
        return bind_window(q, call, term, scope);
    check_argument(q, term->args[0], scope);
    term->sql = render_call(q, term);
    return term;
}
