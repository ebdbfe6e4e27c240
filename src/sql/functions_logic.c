/* Comparisons, three-valued logic, and choices between values. */
#include <stdlib.h>

#include "sql/coercion.h"
#include "sql/function.h"

/* The orders for which a comparison is true. */
enum {
    BELOW = 1,
    EQUAL = 2,
    ABOVE = 4
};

static int order_of(const tarn_value *a, const tarn_value *b)
{
    int order = tarn_sql_compare(a, b);
    return order < 0 ? BELOW : order == 0 ? EQUAL : ABOVE;
}

static tarn_term *resolve_comparison(tarn_typist *t, tarn_term *call)
{
    tarn_unify_for_comparison(t, &call->args[0], &call->args[1]);
    return call;
}

static tarn_value compare(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    if (args[0].null || args[1].null)
        return tarn_integer_result(args[0].null == args[1].null);
    return tarn_integer_result((order_of(&args[0], &args[1]) & call->function->variant) != 0);
}

static tarn_term *resolve_between(tarn_typist *t, tarn_term *call)
{
    tarn_term *low = TARN_APPLY(t, ">=", call->args[0], call->args[1]);
    return TARN_APPLY(t, "and!", low, TARN_APPLY(t, "<=", call->args[0], call->args[2]));
}

/* Constants first and in order, so that they can be searched by halves. */
static int list_order(const void *left, const void *right)
{
    const tarn_term *a = *(tarn_term *const *)left, *b = *(tarn_term *const *)right;
    bool has_a = a->kind == TARN_TERM_CONSTANT && !a->value.null;
    bool has_b = b->kind == TARN_TERM_CONSTANT && !b->value.null;
    return has_a && has_b ? tarn_sql_compare(&a->value, &b->value) : has_b - has_a;
}

static tarn_term *resolve_in(tarn_typist *t, tarn_term *call)
{
    tarn_check_comparable(t, tarn_unify(t, call->args, call->count, 1, true));
    if (!t->p->failed)
        qsort(call->args + 1, call->count - 1, sizeof *call->args, list_order);
    return call;
}

static tarn_value is_in(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    const tarn_term sought = {.value = tarn_evaluate(e, call->args[0])}, *key = &sought;
    tarn_value answer = {.null = sought.value.null};
    (void)args;
    if (answer.null || bsearch(&key, call->args + 1, call->count - 1, sizeof *call->args, list_order))
        return (tarn_value){.integer = true, .null = answer.null};
    for (size_t i = call->count - 1;
         i > 0 && (call->args[i]->kind != TARN_TERM_CONSTANT || call->args[i]->value.null); i--) {
        tarn_value item = tarn_evaluate(e, call->args[i]);
        if (!item.null && tarn_sql_compare(&sought.value, &item) == 0)
            return tarn_integer_result(true);
        answer.null |= item.null;
    }
    return answer;
}

/* The variant is the value that decides. */
static tarn_value connect(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_value answer = tarn_integer_result(!call->function->variant);
    (void)args;
    for (size_t i = 0; i < call->count; i++) {
        tarn_value operand = tarn_evaluate(e, call->args[i]);
        if (!operand.null && operand.integer == call->function->variant)
            return operand;
        answer.null |= operand.null;
    }
    return answer;
}

static tarn_value negate(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    (void)call;
    return tarn_integer_result(!args[0].integer);
}

static tarn_value is_null(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)e;
    (void)call;
    return tarn_integer_result(args[0].null);
}

static tarn_term *resolve_not_null(tarn_typist *t, tarn_term *call)
{
    return TARN_APPLY(t, "not", TARN_APPLY(t, "isnull", call->args[0]));
}

/* The arguments are conditions and values by turns, and then the value for no match. */
static tarn_term *resolve_case(tarn_typist *t, tarn_term *call)
{
    tarn_terms args = {0};
    for (size_t i = 0; i < call->count; i++) {
        if (i + 1 == call->count && i % 2 == 0)
            tarn_terms_add(t, &args, tarn_term_true(t));
        tarn_terms_add(t, &args,
                       args.count % 2
                           ? call->args[i]
                           : tarn_cast(t, call->args[i], tarn_plain_type(TARN_BOOLEAN), TARN_IMPLICIT));
    }
    if (t->p->failed)
        return call;
    call->args = args.items;
    call->count = args.count;
    call->type = tarn_unify(t, args.items + 1, args.count - 1, 2, true);
    return call;
}

static tarn_value choose(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    (void)args;
    for (size_t i = 0; i < call->count; i += 2) {
        tarn_value condition = tarn_evaluate(e, call->args[i]);
        if (!condition.null && condition.integer)
            return tarn_evaluate(e, call->args[i + 1]);
    }
    return TARN_NULL;
}

static tarn_term *resolve_case_of(tarn_typist *t, tarn_term *call)
{
    for (size_t i = 1; i + 1 < call->count; i += 2)
        call->args[i] = TARN_APPLY(t, "=", call->args[0], call->args[i]);
    return tarn_apply(t, "case!", call->args + 1, call->count - 1);
}

static tarn_term *resolve_nullif(tarn_typist *t, tarn_term *call)
{
    tarn_term *is_equal = TARN_APPLY(t, "=", call->args[0], call->args[1]);
    return TARN_APPLY(t, "if", is_equal, tarn_term_null(t), call->args[0]);
}

static tarn_term *resolve_nvl2(tarn_typist *t, tarn_term *call)
{
    return TARN_APPLY(t, "if", TARN_APPLY(t, "isnotnull", call->args[0]), call->args[1], call->args[2]);
}

/* Those with a variant compare their arguments. */
static tarn_term *resolve_alike(tarn_typist *t, tarn_term *call)
{
    call->type = tarn_unify(t, call->args, call->count, 1, !call->function->variant);
    if (call->function->variant)
        tarn_check_comparable(t, call->type);
    return call;
}

static tarn_value coalesce(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_value value = TARN_NULL;
    (void)args;
    for (size_t i = 0; value.null && i < call->count; i++)
        value = tarn_evaluate(e, call->args[i]);
    return value;
}

static tarn_value extreme(tarn_evaluation *e, const tarn_term *call, const tarn_value *args)
{
    tarn_value best = TARN_NULL;
    (void)e;
    for (size_t i = 0; i < call->count; i++)
        if (!args[i].null && (best.null || order_of(&args[i], &best) == call->function->variant))
            best = args[i];
    return best;
}

const tarn_builtin tarn_logic_functions[] = {
    {"=", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = EQUAL},
    {"<>", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = BELOW | ABOVE},
    {"<", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = BELOW},
    {"<=", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = BELOW | EQUAL},
    {">", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = ABOVE},
    {">=", "aa", compare, TARN_BOOLEAN, resolve_comparison, .variant = ABOVE | EQUAL},
    {"<=>", "aa", compare, TARN_BOOLEAN, resolve_comparison, TARN_TAKES_NULLS, EQUAL},
    {"between!", "aaa", .resolve = resolve_between},
    {"in!", "aa*", is_in, TARN_BOOLEAN, resolve_in, .nulls = TARN_LAZY},
    {"and!", "bb*", connect, TARN_BOOLEAN, .nulls = TARN_LAZY, .variant = false},
    {"or!", "bb*", connect, TARN_BOOLEAN, .nulls = TARN_LAZY, .variant = true},
    {"not", "b", negate, .result = TARN_BOOLEAN},
    {"isnull", "a", is_null, TARN_BOOLEAN, .nulls = TARN_TAKES_NULLS},
    {"isnotnull", "a", .resolve = resolve_not_null},
    {"case!", "aa*", choose, .resolve = resolve_case, .nulls = TARN_LAZY},
    {"case of!", "aaa*", .resolve = resolve_case_of},
    {"if", "aaa", choose, .resolve = resolve_case, .nulls = TARN_LAZY},
    {"nullif", "aa", .resolve = resolve_nullif},
    {"nvl2", "aaa", .resolve = resolve_nvl2},
    {"coalesce", "a*", coalesce, .resolve = resolve_alike, .nulls = TARN_LAZY},
    {"nvl ifnull", "aa", coalesce, .resolve = resolve_alike, .nulls = TARN_LAZY},
    {"least", "aa*", extreme, .resolve = resolve_alike, TARN_TAKES_NULLS, BELOW},
    {"greatest", "aa*", extreme, .resolve = resolve_alike, TARN_TAKES_NULLS, ABOVE},
    {0},
};
