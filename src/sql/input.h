/* One reading of a table, or the rows of VALUES. To SQLite it is the virtual table vN, whose columns cI are
 * the fields that the query uses. */
#pragma once

#include "sql/term.h"
#include "table/table.h"

typedef struct tarn_input {
    size_t number;
    const char *label; /* The table's name, with its database. */
    tarn_table *table; /* NULL for VALUES. Inputs of one version of a table share it. */
    tarn_sql_name name;
    bool owns_table, travels;
    tarn_scan_view view;
    tarn_term **cells; /* Constants, row by row. */
    size_t row_count;

    const tarn_field **fields; /* The table's columns, and then its hidden ones. */
    bool *used;
    size_t field_count;
    bool may_be_absent; /* An outer join may give nulls in its place. */
    tarn_predicate *filters;
    size_t filter_count;
} tarn_input;

/* The scan of the used fields, in their order, under the filters. It lacks only a visitor. */
tarn_scan tarn_input_scan(tarn_parser *p, const tarn_input *input);
/* Gives inputs from number `first` on the parts of a condition that their planners can use. The rows for
 * which it is not true must be of no use to the query. */
void tarn_push_down(tarn_typist *t, const tarn_term *condition, size_t first);
