/* Writes the rows of a query to a table. */
#pragma once

#include "sql/parser.h"
#include "sql/session.h"

typedef struct tarn_query tarn_query;

/* Reads the query that ends the statement, and opens its tables. NULL after a failure. */
tarn_query *tarn_query_prepare(tarn_sql_session *session, tarn_parser *p);
void tarn_query_free(tarn_query *query);
/* Appends optional columns that can hold the query's to the schema, with fresh ids. It refuses two of one
 * name, and one that is only ever NULL. */
TARN_NODISCARD tarn_status tarn_query_declare(tarn_query *query, tarn_schema *schema);
/* Runs the query once, and stages its rows in `table`, whose columns it matches by position. The caller
 * commits. */
TARN_NODISCARD tarn_status tarn_query_write(tarn_query *query, tarn_table *table);
