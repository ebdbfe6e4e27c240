/* Aggregates of one whole table, as in SELECT count(*), sum(x) FROM t WHERE .... tarn computes them itself,
 * a batch at a time, since handing SQLite each value costs several times as much as reading it. */
#pragma once

#include "sql/query.h"

struct tarn_summary {
    tarn_input *input;
    tarn_term *condition; /* May be NULL. */
    tarn_terms aggregates;
    tarn_terms results; /* For each, the constant that stands in its place, and gets its value. */
};

/* `columns` are those of a query with aggregates and no GROUP BY, whose terms have been rendered. If it can,
 * this turns their aggregates into constants, so that the query needs no FROM, and returns true. */
bool tarn_summary_take_over(tarn_query *q, tarn_input *input, tarn_term *condition, tarn_outputs columns);
/* Scans the table, and fills in the constants. */
TARN_NODISCARD tarn_status tarn_summary_compute(tarn_query *q, const tarn_summary *summary);
