/* tarn_sql: a session on the warehouse of the options, whose results go to a printer. */
#include "tarn/sql.h"

#include "api/outlet.h"
#include "api/request.h"
#include "base/runtime.h"
#include "sql/lexer.h"
#include "sql/session.h"

struct tarn_sql {
    tarn_sql_sink sink;
    tarn_request request;
    tarn_sql_session session;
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
    if (!(self->printer = self->request.scan.new_printer(self->headings, columns->child_count)))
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

static tarn_status open_table(void *context, const tarn_table_name *name, const char *path, tarn_table **out,
                              tarn_error *err)
{
    tarn_request *request = &((tarn_sql *)context)->request;
    return name ? tarn_backend_open_named(&request->backend, name, request->format, out, err)
                : tarn_backend_open_path(&request->backend, path, request->format, out, err);
}

tarn_status tarn_sql_new(const tarn_options *options, const tarn_observer *observer, tarn_output_fn write,
                         void *context, tarn_sql **out, tarn_error *err)
{
    tarn_sql *self = tarn_alloc(1, sizeof *self);
    *out = NULL;
    if (!self)
        return tarn_nomem(err);
    tarn_status rc = tarn_request_init(&self->request, options, TARN_SQL, err);
    if (rc != TARN_OK) {
        tarn_sql_free(self);
        return rc;
    }
    if (observer)
        self->observer = *observer;
    self->sink = (tarn_sql_sink){begin_result, print_rows, end_result};
    self->outlet = (tarn_outlet){.write = write, .context = context};
    self->session = (tarn_sql_session){
        .iceberg = self->request.backend.iceberg,
        .hudi = self->request.backend.hudi,
        .catalog = self->request.backend.catalog,
        .storage = self->request.backend.storage,
        .sink = &self->sink,
        .notices = {self->observer.warn, self->observer.context},
        .reads_all = self->request.scan.reads_all,
        .context = self,
        .open = open_table,
        .is_cancelled = is_cancelled,
        .database = "default",
    };
    *out = self;
    return TARN_OK;
}

void tarn_sql_free(tarn_sql *sql)
{
    if (!sql)
        return;
    forget_result(sql);
    tarn_buf_dispose(&sql->outlet.text);
    tarn_request_dispose(&sql->request);
    tarn_free(sql);
}

tarn_status tarn_sql_run(tarn_sql *sql, const char *text, size_t size, tarn_error *err)
{
    sql->outlet.refused = false;
    return tarn_sql_session_run(&sql->session, tarn_bytes_over(text, size), err);
}

const char *tarn_sql_database(const tarn_sql *sql)
{
    return sql->session.database;
}

bool tarn_sql_is_complete(const char *text, size_t size)
{
    return tarn_sql_text_is_complete(tarn_bytes_over(text, size));
}
