/* The statements that only read rows. */
#pragma once

#include "sql/parser.h"
#include "sql/session.h"

/* The cursor is at the start of the query. */
TARN_NODISCARD tarn_status tarn_sql_select(tarn_sql_session *session, tarn_parser *p);
/* After EXPLAIN: for each table that the query reads, its columns, its filter, and what planning left out. */
TARN_NODISCARD tarn_status tarn_sql_explain(tarn_sql_session *session, tarn_parser *p);
