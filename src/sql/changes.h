/* The statements that change rows. Each is one commit. The cursor is after the words that name it. */
#pragma once

#include "sql/parser.h"
#include "sql/session.h"

TARN_NODISCARD tarn_status tarn_sql_insert(tarn_sql_session *session, tarn_parser *p);
TARN_NODISCARD tarn_status tarn_sql_update(tarn_sql_session *session, tarn_parser *p);
/* After DELETE FROM. */
TARN_NODISCARD tarn_status tarn_sql_delete(tarn_sql_session *session, tarn_parser *p);
/* After TRUNCATE TABLE. */
TARN_NODISCARD tarn_status tarn_sql_truncate(tarn_sql_session *session, tarn_parser *p);
