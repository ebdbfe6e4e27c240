/* A small result that a statement builds value by value, as SHOW does. A failure is kept for the end. */
#pragma once

#include "sql/session.h"

typedef struct tarn_sql_result {
    tarn_field columns;
    tarn_column batch;
    size_t next; /* The column of the next value. */
    bool failed;
} tarn_sql_result;

/* `declaration` is as --column takes it: "namespace string, isTemporary boolean". */
void tarn_sql_result_init(tarn_sql_result *result, const char *declaration);
/* Fills the rows from left to right. */
void tarn_sql_result_add(tarn_sql_result *result, tarn_value value);
/* NULL is a null. */
void tarn_sql_result_add_text(tarn_sql_result *result, const char *text);
/* Gives the rows to the session's sink if `rc` is TARN_OK, and disposes the result in any case. */
TARN_NODISCARD tarn_status tarn_sql_result_finish(tarn_sql_result *result, tarn_sql_session *session,
                                                  tarn_status rc, tarn_error *err);
