/* tarn_sql: a session on the warehouse of the options, whose results go to a printer. */
#include "tarn/sql.h"

#include "api/outlet.h"
#include "api/statements.h"
#include "base/runtime.h"
#include "sql/lexer.h"

struct tarn_sql {
    tarn_statements base;
    tarn_observer observer;
    tarn_outlet outlet;
    tarn_heading *headings; /* Of the result being printed, like the next two. */
    const tarn_column **columns;
    tarn_printer *printer;
};

static void forget_result(tarn_sql *self)
{
    tarn_printer_free(self->printer);
    tarn_free(self->headings);
    tarn_free(self->columns);
    self->printer = NULL;
    self->headings = NULL;
    self->columns = NULL;
    tarn_buf_clear(&self->outlet.text);
}

static tarn_status begin_result(tarn_sql_sink *sink, const tarn_field *columns, tarn_error *err)
{
    tarn_sql *self = (tarn_sql *)sink;
    forget_result(self);
    self->headings = tarn_alloc(columns->child_count, sizeof *self->headings);
    self->columns = tarn_alloc(columns->child_count, sizeof *self->columns);
    if (!self->headings || !self->columns)
        return tarn_nomem(err);
    for (size_t i = 0; i < columns->child_count; i++)
        self->headings[i] = (tarn_heading){columns->children[i].name, &columns->children[i]};
    if (!(self->printer = self->base.request.scan.new_printer(self->headings, columns->child_count)))
        return tarn_nomem(err);
    if (self->printer->ops->begin)
        self->printer->ops->begin(self->printer, &self->outlet.text);
    return TARN_OK;
}

static tarn_status print_rows(tarn_sql_sink *sink, const tarn_column *batch, bool *stop, tarn_error *err)
{
    tarn_sql *self = (tarn_sql *)sink;
    for (size_t i = 0; i < batch->child_count; i++)
        self->columns[i] = &batch->children[i];
    for (size_t row = 0; row < batch->length; row++)
        self->printer->ops->row(self->printer, self->columns, row, &self->outlet.text);
    tarn_status rc = tarn_outlet_flush(&self->outlet, err);
    *stop = self->outlet.refused;
    return rc;
}

static bool is_cancelled(void *context)
{
    const tarn_observer *observer = &((tarn_sql *)context)->observer;
    return observer->progress && !observer->progress(observer->context, &(tarn_progress){0});
}

static tarn_status end_result(tarn_sql_sink *sink, tarn_error *err)
{
    tarn_sql *self = (tarn_sql *)sink;
    if (self->printer->ops->end)
        self->printer->ops->end(self->printer, &self->outlet.text);
    tarn_status rc = tarn_outlet_flush(&self->outlet, err);
    return rc == TARN_OK && self->outlet.refused && is_cancelled(self)
               ? tarn_fail(err, TARN_INVALID, "cancelled")
               : rc;
}

tarn_status tarn_sql_new(const tarn_options *options, const tarn_observer *observer, tarn_output_fn write,
                         void *context, tarn_sql **out, tarn_error *err)
{
    tarn_sql *self = tarn_alloc(1, sizeof *self);
    *out = NULL;
    if (!self)
        return tarn_nomem(err);
    tarn_status rc = tarn_statements_init(&self->base, options,
                                          (tarn_sql_sink){begin_result, print_rows, end_result}, err);
    if (rc != TARN_OK) {
        tarn_sql_free(self);
        return rc;
    }
    if (observer)
        self->observer = *observer;
    self->outlet = (tarn_outlet){.write = write, .context = context};
    self->base.session.notices = (tarn_warnings){self->observer.warn, self->observer.context};
    self->base.session.is_cancelled = is_cancelled;
    *out = self;
    return TARN_OK;
}

void tarn_sql_free(tarn_sql *sql)
{
    if (!sql)
        return;
    forget_result(sql);
    tarn_buf_dispose(&sql->outlet.text);
    tarn_statements_dispose(&sql->base);
    tarn_free(sql);
}

tarn_status tarn_sql_run(tarn_sql *sql, const char *text, size_t size, tarn_error *err)
{
    sql->outlet.refused = false;
    return tarn_sql_session_run(&sql->base.session, tarn_bytes_over(text, size), err);
}

const char *tarn_sql_database(const tarn_sql *sql)
{
    return sql->base.session.database;
}

bool tarn_sql_is_complete(const char *text, size_t size)
{
    return tarn_sql_text_is_complete(tarn_bytes_over(text, size));
}
