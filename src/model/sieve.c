#include <math.h>

#include "model/sieve_node.h"

static bool is_real(tarn_type type)
{
    return type.kind == TARN_FLOAT || type.kind == TARN_DOUBLE;
}

static bool is_nan(const tarn_value *value)
{
    return is_real(value->type) && isnan(value->real);
}

tarn_value_summary tarn_value_summary_of(const tarn_value *only)
{
    bool nan = !only->null && is_nan(only), plain = !only->null && !nan;
    return (tarn_value_summary){!only->null, !nan, !plain, plain, plain, *only, *only};
}

static bool is_timestamp(tarn_type type)
{
    return type.kind == TARN_TIMESTAMP || type.kind == TARN_TIMESTAMPTZ;
}

static bool cast_bound(tarn_value *bound, tarn_type type)
{
    tarn_type from = bound->type;
    if ((from.kind == TARN_BINARY || from.kind == TARN_FIXED) && type.kind >= TARN_STRING) {
        bound->type = type;
        return true;
    }
    /* None of these casts needs memory. */
    return (tarn_type_promotes(from, type) ||
            (is_timestamp(type) && (is_timestamp(from) || from.kind == TARN_DATE))) &&
           tarn_value_cast(bound, type, &(tarn_buf){0});
}

void tarn_value_summary_cast(tarn_value_summary *summary, tarn_type type)
{
    summary->has_lower = summary->has_lower && cast_bound(&summary->lower, type);
    summary->has_upper = summary->has_upper && cast_bound(&summary->upper, type);
}

void tarn_sieve_join(tarn_predicate_op op, tarn_sieve_node *operands, size_t count, tarn_sieve_node *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (operands[i].op > TARN_OR || operands[i].count > 0) {
            operands[kept++] = operands[i];
        } else if (operands[i].op != op) {
            *out = operands[i];
            return;
        }
    }
    *out = kept == 1 ? operands[0] : (tarn_sieve_node){op, .operands = operands, .count = kept};
}

typedef struct builder {
    tarn_sieve *sieve;
    const tarn_field *root;
    tarn_arena *arena;
} builder;

static size_t count_tests(const tarn_predicate *predicate)
{
    size_t count = predicate->op > TARN_NOT;
    for (size_t i = 0; predicate->op <= TARN_NOT && i < predicate->count; i++)
        count += count_tests(&predicate->operands[i]);
    return count;
}

static size_t place_of(tarn_sieve *sieve, const tarn_field *field)
{
    size_t place = 0;
    while (place < sieve->field_count && sieve->fields[place].id != field->id)
        place++;
    if (place == sieve->field_count)
        sieve->fields[sieve->field_count++] = (tarn_sieve_field){field->id, field->type};
    return place;
}

static bool build_test(const builder *self, const tarn_predicate *test, bool negated, tarn_sieve_node *out)
{
    static const tarn_predicate_op opposites[] = {[TARN_LESS] = TARN_AT_LEAST,
                                                  [TARN_AT_MOST] = TARN_GREATER,
                                                  [TARN_GREATER] = TARN_AT_MOST,
                                                  [TARN_AT_LEAST] = TARN_LESS};
    const tarn_field *field = tarn_field_find(self->root, test->field_id);
    *out = (tarn_sieve_node){.op = TARN_AND};
    if (!field)
        return true;
    tarn_value *literals = tarn_arena_alloc(self->arena, test->count, sizeof *literals);
    if (!literals)
        return false;
    *out = (tarn_sieve_node){test->op, negated, place_of(self->sieve, field), .literals = literals};
    if (negated && test->op >= TARN_LESS && test->op <= TARN_AT_LEAST) {
        out->op = opposites[test->op];
        out->negated = false;
    }
    if (test->op == TARN_IS_NULL)
        return true;
    for (size_t i = 0; i < test->count; i++)
        if (!test->literals[i].null)
            literals[out->count++] = test->literals[i];
    /* Nothing compares with null, and nothing is surely outside a list that has one. */
    if (out->count == 0 || (negated && out->count < test->count))
        *out = (tarn_sieve_node){.op = TARN_OR};
    return true;
}

static bool build(const builder *self, const tarn_predicate *predicate, bool negated, tarn_sieve_node *out)
{
    if (predicate->op == TARN_NOT)
        return build(self, predicate->operands, !negated, out);
    if (predicate->op > TARN_NOT)
        return build_test(self, predicate, negated, out);
    tarn_sieve_node *operands = tarn_arena_alloc(self->arena, predicate->count, sizeof *operands);
    bool ok = operands != NULL;
    for (size_t i = 0; ok && i < predicate->count; i++)
        ok = build(self, &predicate->operands[i], negated, &operands[i]);
    if (ok)
        tarn_sieve_join((predicate->op == TARN_AND) != negated ? TARN_AND : TARN_OR, operands,
                        predicate->count, out);
    return ok;
}

bool tarn_sieve_init(tarn_sieve *out, const tarn_predicate *predicate, const tarn_field *root,
                     tarn_arena *arena)
{
    *out = (tarn_sieve){0};
    if (!predicate)
        return true;
    tarn_sieve_node *node = tarn_arena_alloc(arena, 1, sizeof *node);
    out->fields = tarn_arena_alloc(arena, count_tests(predicate), sizeof *out->fields);
    if (!node || !out->fields || !build(&(builder){out, root, arena}, predicate, false, node))
        return false;
    out->root = tarn_sieve_node_passes_all(node) ? NULL : node;
    return true;
}

static bool may_start_with(const tarn_value *lower, const tarn_value *upper, tarn_bytes prefix)
{
    return (!upper || tarn_bytes_compare(upper->bytes, prefix) >= 0) &&
           (!lower || tarn_bytes_starts(lower->bytes, prefix) ||
            tarn_bytes_compare(lower->bytes, prefix) < 0);
}

/* Whether the test, less its negation, may hold for a value within the bounds. Either may be NULL. */
static bool some_may_hold(tarn_predicate_op op, const tarn_value *lower, const tarn_value *upper,
                          const tarn_value *literal)
{
    switch (op) {
    case TARN_LESS:
    case TARN_AT_MOST:
        return !lower || tarn_predicate_holds(op, lower, literal);
    case TARN_GREATER:
    case TARN_AT_LEAST:
        return !upper || tarn_predicate_holds(op, upper, literal);
    case TARN_STARTS_WITH:
        return may_start_with(lower, upper, literal->bytes);
    default:
        return some_may_hold(TARN_AT_MOST, lower, upper, literal) &&
               some_may_hold(TARN_AT_LEAST, lower, upper, literal);
    }
}

static bool range_passes(const tarn_sieve_node *test, const tarn_value *lower, const tarn_value *upper)
{
    for (size_t i = 0; i < test->count; i++) {
        const tarn_value *literal = &test->literals[i];
        /* What lies between two values that equal a literal, or start with it, does so too. */
        if (test->negated ? lower && upper && tarn_predicate_holds(test->op, lower, literal) &&
                                tarn_predicate_holds(test->op, upper, literal)
                          : some_may_hold(test->op, lower, upper, literal))
            return !test->negated;
    }
    return test->negated;
}

static bool test_passes(const tarn_sieve_node *test, tarn_type type, const tarn_value_summary *summary)
{
    bool may_have_nan = is_real(type) && !summary->no_nans;
    if (test->op == TARN_IS_NULL)
        return test->negated ? !summary->no_values || may_have_nan : !summary->no_nulls;
    if (may_have_nan) {
        const tarn_value nan = {.type = type, .real = NAN};
        if (range_passes(test, &nan, &nan))
            return true;
    }
    if (summary->no_values)
        return false;
    const tarn_value *lower = summary->has_lower ? &summary->lower : NULL,
                     *upper = summary->has_upper ? &summary->upper : NULL;
    /* A writer that let a NaN into one bound has compared with it, and may have spoilt the other. */
    if ((lower && is_nan(lower)) || (upper && is_nan(upper)))
        return true;
    return range_passes(test, lower, upper);
}

static bool passes(const tarn_sieve *sieve, const tarn_sieve_node *node, const tarn_value_summary *summaries)
{
    if (node->op > TARN_OR)
        return test_passes(node, sieve->fields[node->field].type, &summaries[node->field]);
    bool decisive = node->op == TARN_OR;
    for (size_t i = 0; i < node->count; i++)
        if (passes(sieve, &node->operands[i], summaries) == decisive)
            return decisive;
    return !decisive;
}

bool tarn_sieve_passes(const tarn_sieve *sieve, const tarn_value_summary *summaries)
{
    return !sieve->root || passes(sieve, sieve->root, summaries);
}
