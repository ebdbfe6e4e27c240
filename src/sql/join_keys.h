/* SQLite indexes a join by itself only on a bare column, and never for a RIGHT or a FULL one; else it
 * compares every pair of rows. For those joins the right side is copied first, with its keys, into an indexed
 * table. */
#pragma once

#include "sql/binding.h"

typedef struct tarn_join_side {
    const char *sql; /* As it stands after JOIN. */
    const tarn_visible *columns;
    size_t count;
} tarn_join_side;

/* Returns the text of the condition, and may replace that of the side. */
const char *tarn_render_join(tarn_query *q, tarn_join join, tarn_term *condition, tarn_join_side *right);
