/* Puts a query's rows into a table: what INSERT, UPDATE, DELETE and AS SELECT share. */
#pragma once

#include "sql/binding.h"

/* The term as a value for that field. With `by_name` a struct's fields must be named as the column's are. */
tarn_term *tarn_assign(tarn_query *q, tarn_term *term, const tarn_field *field, bool by_name);

typedef struct tarn_new_rows {
    const tarn_field *shape; /* The table's columns, and perhaps hidden ones. May have no fields. */
    tarn_outputs values;     /* One for each, and then `locator`'s if there is one. */
    const char *from;        /* " FROM ..." */
    bool replaces;           /* The last value is the locator of a row to remove. */
} tarn_new_rows;

/* Stages the rows, in the table's order, and the removals. `*count` is how many it removed. */
TARN_NODISCARD tarn_status tarn_store(tarn_query *q, tarn_table *table, const tarn_new_rows *rows,
                                      size_t *count);

/* Commits what is staged. If another writer comes first it tries again on top of that, unless `reads_rows`
 * and the rows have changed: that is TARN_CONFLICT. */
TARN_NODISCARD tarn_status tarn_sql_commit(tarn_table *table, bool reads_rows, tarn_error *err);

typedef tarn_status (*tarn_attempt_fn)(tarn_sql_session *session, tarn_parser *p);
/* Runs the statement at the cursor, and from its start again for as long as that gives TARN_CONFLICT. */
TARN_NODISCARD tarn_status tarn_sql_retry(tarn_sql_session *session, tarn_parser *p, tarn_attempt_fn attempt);
