/* Evaluates predicates, a run of rows at a time so that each column is looked up once for the run. */
#include "model/predicate.h"

enum {
    RUN_ROWS = 256
};

/* In this order AND is the least of its operands, OR the greatest, and NOT the mirror image. */
enum {
    NO,
    UNKNOWN,
    YES,
};
typedef uint8_t truth;

static bool is_logical(const tarn_predicate *predicate)
{
    return predicate->op <= TARN_NOT;
}

bool tarn_predicate_tests(const tarn_predicate *predicate, int32_t field_id)
{
    if (!is_logical(predicate))
        return predicate->field_id == field_id;
    for (size_t i = 0; i < predicate->count; i++)
        if (tarn_predicate_tests(&predicate->operands[i], field_id))
            return true;
    return false;
}

bool tarn_predicate_holds(tarn_predicate_op op, const tarn_value *value, const tarn_value *literal)
{
    if (op == TARN_STARTS_WITH)
        return tarn_bytes_starts(value->bytes, literal->bytes);
    bool is_real = value->type.kind == TARN_FLOAT || value->type.kind == TARN_DOUBLE;
    int order = is_real && value->real == literal->real ? 0 : tarn_value_compare(value, literal);
    switch (op) {
    case TARN_LESS:
        return order < 0;
    case TARN_AT_MOST:
        return order <= 0;
    case TARN_GREATER:
        return order > 0;
    case TARN_AT_LEAST:
        return order >= 0;
    default:
        return order == 0;
    }
}

static truth test(const tarn_predicate *predicate, const tarn_column *column, size_t row)
{
    bool null = tarn_column_is_null(column, row);
    if (predicate->op == TARN_IS_NULL)
        return null ? YES : NO;
    if (null)
        return UNKNOWN;
    tarn_value value = tarn_column_value(column, row);
    truth result = NO;
    for (size_t i = 0; i < predicate->count; i++) {
        if (predicate->literals[i].null)
            result = UNKNOWN;
        else if (tarn_predicate_holds(predicate->op, &value, &predicate->literals[i]))
            return YES;
    }
    return result;
}

/* Fills `out` for the `count` rows of the slice from `first`. */
static void evaluate(const tarn_predicate *predicate, const tarn_slice *rows, size_t first, size_t count,
                     truth out[RUN_ROWS])
{
    if (!is_logical(predicate)) {
        const tarn_column *column = tarn_column_find(rows->batch, predicate->field_id);
        TARN_ASSERT(column);
        for (size_t i = 0; i < count; i++)
            out[i] = test(predicate, column, tarn_slice_row(rows, first + i));
        return;
    }
    memset(out, predicate->op == TARN_OR ? NO : YES, RUN_ROWS);
    for (size_t operand = 0; operand < predicate->count; operand++) {
        truth other[RUN_ROWS];
        evaluate(&predicate->operands[operand], rows, first, count, other);
        for (size_t i = 0; i < count; i++)
            out[i] = predicate->op == TARN_AND  ? TARN_MIN(out[i], other[i])
                     : predicate->op == TARN_OR ? TARN_MAX(out[i], other[i])
                                                : YES - other[i];
    }
}

size_t tarn_predicate_filter(const tarn_predicate *predicate, tarn_slice rows, uint32_t *out)
{
    size_t kept = 0;
    for (size_t first = 0; first < rows.count; first += RUN_ROWS) {
        truth truths[RUN_ROWS];
        size_t count = TARN_MIN(rows.count - first, RUN_ROWS);
        evaluate(predicate, &rows, first, count, truths);
        for (size_t i = 0; i < count; i++)
            if (truths[i] == YES)
                out[kept++] = (uint32_t)tarn_slice_row(&rows, first + i);
    }
    return kept;
}
