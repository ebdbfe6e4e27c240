/* A lake's statements, whose result goes to an Arrow stream or nowhere. */
#include "api/lake.h"
#include "api/statements.h"
#include "arrow/outlet.h"
#include "base/runtime.h"
#include "sql/lexer.h"

typedef struct call {
    const tarn_lake *lake;
    const char *text;
} call;

typedef struct result {
    tarn_statements base;
    tarn_arrow_outlet *outlet;   /* NULL if rows are dropped. */
    const tarn_column **columns; /* NULL until it has begun. */
} result;

static tarn_status begin_result(tarn_sql_sink *sink, const tarn_field *columns, tarn_error *err)
{
    result *self = (result *)sink;
    if (!self->outlet)
        return TARN_OK;
    TARN_ASSERT(!self->columns);
    if (!(self->columns = tarn_alloc(columns->child_count, sizeof(tarn_column *))))
        return tarn_nomem(err);
    return tarn_arrow_begin(self->outlet, columns, err);
}

static tarn_status put_rows(tarn_sql_sink *sink, const tarn_column *batch, bool *stop, tarn_error *err)
{
    const result *self = (result *)sink;
    if ((*stop = !self->outlet))
        return TARN_OK;
    for (size_t i = 0; i < batch->child_count; i++)
        self->columns[i] = &batch->children[i];
    return tarn_arrow_put(self->outlet, self->columns, tarn_slice_all(batch), err);
}

static tarn_status end_result(tarn_sql_sink *sink, tarn_error *err)
{
    (void)sink, (void)err;
    return TARN_OK;
}

static tarn_status run(void *context, tarn_arrow_outlet *outlet, tarn_error *err)
{
    const call *given = context;
    result self = {.outlet = outlet};
    tarn_options *options = NULL;
    char *text = tarn_strdup(given->text);
    tarn_status rc = text ? tarn_lake_options(given->lake, "sql", NULL, &options, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_statements_init(&self.base, options, (tarn_sql_sink){begin_result, put_rows, end_result},
                                  err);
    if (rc == TARN_OK)
        rc = tarn_sql_session_run(&self.base.session, tarn_bytes_of(text), err);
    tarn_statements_dispose(&self.base);
    tarn_options_free(options);
    tarn_free(self.columns);
    tarn_free(text);
    return rc;
}

tarn_status tarn_lake_execute(const tarn_lake *lake, const char *statements, tarn_error *err)
{
    return run(&(call){lake, statements}, NULL, err);
}

tarn_status tarn_lake_query(const tarn_lake *lake, const char *statement, struct ArrowArrayStream *out,
                            tarn_error *err)
{
    *out = (struct ArrowArrayStream){0};
    if (tarn_sql_count_statements(tarn_bytes_of(statement)) > 1)
        return tarn_fail(err, TARN_MISUSE, "a query is one statement; tarn_lake_execute runs several");
    return tarn_arrow_start(run, &(call){lake, statement}, out, err);
}
