/* A sieve's tree. Only sieve.c and sieve_projection.c use this.
 *
 * It has no NOT above its leaves: that some rows may match says nothing of whether some may not. */
#pragma once

#include "model/sieve.h"

typedef struct tarn_sieve_node {
    tarn_predicate_op op; /* An AND of nothing passes all, and an OR of nothing none. */
    bool negated;         /* Only IS_NULL, IN and STARTS_WITH can be. */
    size_t field;         /* Its place among the sieve's. */
    union {
        const struct tarn_sieve_node *operands;
        const tarn_value *literals; /* None is null. */
    };
    size_t count;
} tarn_sieve_node;

/* Makes `out` the AND or the OR of `operands`, which it keeps, less those that cannot change the result. */
void tarn_sieve_join(tarn_predicate_op op, tarn_sieve_node *operands, size_t count, tarn_sieve_node *out);

static inline bool tarn_sieve_node_passes_all(const tarn_sieve_node *node)
{
    return node->op == TARN_AND && node->count == 0;
}
