/* The state of a sum or a mean, which tarn keeps itself so that it is exact. */
#pragma once

#include "sql/term.h"

/* An aggregate's variant. SQLite has those before TARN_SUM. */
typedef enum tarn_aggregation {
    TARN_COUNT_OF,
    TARN_LEAST,
    TARN_GREATEST,
    TARN_SUM,
    TARN_MEAN,
} tarn_aggregation;

/* A zeroed one has no rows. */
typedef struct tarn_total {
    tarn_int128 exact;
    double real;
    int64_t count;
    bool has_overflowed;
} tarn_total;

/* A `sign` of -1 takes an integer or a decimal out again. */
void tarn_total_add(tarn_total *total, const tarn_value *value, int sign);
/* The result of the aggregate `call`. */
tarn_value tarn_total_value(tarn_evaluation *e, const tarn_term *call, const tarn_total *total);
