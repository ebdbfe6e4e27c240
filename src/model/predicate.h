/* Conditions on rows, with SQL's three-valued logic: a comparison with null is neither true nor false.
 *
 * A predicate is bound: it names columns by field id, and its literals have their columns' types. As in
 * Spark, -0.0 equals 0.0, and NaN equals itself and is above every other number. */
#pragma once

#include "base/arena.h"
#include "model/column.h"

enum {
    TARN_MAX_PREDICATE_DEPTH = 64 /* Of parentheses and NOTs. */
};

typedef enum tarn_predicate_op {
    TARN_AND, /* Any number of operands; with none it is true. */
    TARN_OR,
    TARN_NOT, /* One operand. */
    TARN_IS_NULL,
    TARN_IN,   /* One literal or more. Equality is this with one. */
    TARN_LESS, /* The rest have one literal. */
    TARN_AT_MOST,
    TARN_GREATER,
    TARN_AT_LEAST,
    TARN_STARTS_WITH, /* Of a string or a binary. */
} tarn_predicate_op;

typedef struct tarn_predicate {
    tarn_predicate_op op;
    int32_t field_id; /* Of a column, or a field reached through structs. 0 for AND, OR and NOT. */
    union {
        const struct tarn_predicate *operands;
        const tarn_value *literals; /* Any of them may be null. */
    };
    size_t count;
} tarn_predicate;

/* Reads a SQL condition on the columns of `root`. The tree lives in `arena`.
 * TARN_MISUSE points at a syntax error, an unknown column, or a literal that its column cannot hold. */
TARN_NODISCARD tarn_status tarn_predicate_parse(const char *text, const tarn_field *root, tarn_arena *arena,
                                                tarn_predicate *out, tarn_error *err);
/* Whether the predicate looks at that field. */
bool tarn_predicate_tests(const tarn_predicate *predicate, int32_t field_id);
/* Fills `out`, which has room for all of `rows`, with the numbers in the batch of those for which the
 * predicate is true, and returns how many. The batch must hold the tested fields. */
size_t tarn_predicate_filter(const tarn_predicate *predicate, tarn_slice rows, uint32_t *out);
/* Whether a comparison, or IN with this one literal, is true of two values that are not null. */
bool tarn_predicate_holds(tarn_predicate_op op, const tarn_value *value, const tarn_value *literal);
