#include "sql/result.h"

#include "model/declaration.h"

void tarn_sql_result_init(tarn_sql_result *result, const char *declaration)
{
    *result = (tarn_sql_result){.columns = TARN_EMPTY_SCHEMA.root};
    tarn_status rc = tarn_declaration_parse(declaration, &result->columns, &(tarn_error){0});
    TARN_ASSERT(rc == TARN_OK || rc == TARN_NOMEM);
    result->failed = rc != TARN_OK || !tarn_column_init(&result->batch, &result->columns);
}

void tarn_sql_result_add(tarn_sql_result *result, tarn_value value)
{
    if (result->failed)
        return;
    result->failed = !tarn_column_add_value(&result->batch.children[result->next], &value);
    if (++result->next == result->batch.child_count) {
        result->next = 0;
        result->batch.length++;
    }
}

void tarn_sql_result_add_text(tarn_sql_result *result, const char *text)
{
    tarn_value value = tarn_value_bytes(TARN_STRING, tarn_bytes_of(text ? text : ""));
    value.null = !text;
    tarn_sql_result_add(result, value);
}

tarn_status tarn_sql_result_finish(tarn_sql_result *result, tarn_sql_session *session, tarn_status rc,
                                   tarn_error *err)
{
    tarn_sql_sink *sink = session->sink;
    if (rc == TARN_OK)
        rc = result->failed ? tarn_nomem(err) : sink->begin(sink, &result->columns, err);
    if (rc == TARN_OK)
        rc = sink->rows(sink, &result->batch, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = sink->end(sink, err);
    tarn_column_dispose(&result->batch);
    tarn_field_dispose(&result->columns);
    return rc;
}
