#include "sql/select.h"

#include "sql/engine.h"
#include "sql/result.h"

enum {
    PRINTED_BATCH_ROWS = 1024
};

static tarn_status print_batch(void *context, const tarn_column *batch, bool *stop, tarn_error *err)
{
    tarn_sql_sink *sink = context;
    return sink->rows(sink, batch, stop, err);
}

tarn_status tarn_sql_select(tarn_sql_session *session, tarn_parser *p)
{
    tarn_sql_sink *sink = session->sink;
    tarn_query *q = tarn_query_prepare(session, p);
    if (!q)
        return tarn_parser_status(p);
    const tarn_destination printer = {tarn_query_shape(q), PRINTED_BATCH_ROWS, print_batch, sink, NULL};
    tarn_status rc = p->failed ? tarn_parser_status(p) : sink->begin(sink, printer.shape, p->err);
    if (rc == TARN_OK)
        rc = tarn_query_run(q, &q->result, &printer);
    if (rc == TARN_OK)
        rc = sink->end(sink, p->err);
    tarn_query_free(q);
    return rc;
}

static void spell_test(const tarn_predicate *test, const tarn_field *columns, tarn_buf *out)
{
    static const char *const words[] = {[TARN_IS_NULL] = "IS NULL",
                                        [TARN_IN] = "IN (",
                                        [TARN_LESS] = "< ",
                                        [TARN_AT_MOST] = "<= ",
                                        [TARN_GREATER] = "> ",
                                        [TARN_AT_LEAST] = ">= ",
                                        [TARN_STARTS_WITH] = "STARTS WITH "};
    bool is_list = test->op == TARN_IN && test->count > 1;
    tarn_buf_printf(out, "%s %s", tarn_field_find(columns, test->field_id)->name,
                    test->op == TARN_IN && !is_list ? "= " : words[test->op]);
    for (size_t i = 0; i < test->count; i++) {
        const tarn_value *literal = &test->literals[i];
        const char *quote = literal->null || literal->type.kind <= TARN_DECIMAL ? "" : "'";
        tarn_buf_printf(out, "%s%s%s", i > 0 ? ", " : "", quote, literal->null ? "NULL" : "");
        if (!literal->null)
            tarn_value_format(literal, out);
        tarn_buf_text(out, quote);
    }
    tarn_buf_text(out, is_list ? ")" : "");
}

static void spell_filter(const tarn_predicate *filter, const tarn_field *columns, tarn_buf *out)
{
    if (filter->op > TARN_NOT) {
        spell_test(filter, columns, out);
        return;
    }
    for (size_t i = 0; i < filter->count; i++) {
        bool is_compound = filter->operands[i].op < TARN_NOT;
        tarn_buf_text(out, filter->op == TARN_NOT   ? "NOT "
                           : i == 0                 ? ""
                           : filter->op == TARN_AND ? " AND "
                                                    : " OR ");
        tarn_buf_text(out, is_compound ? "(" : "");
        spell_filter(&filter->operands[i], columns, out);
        tarn_buf_text(out, is_compound ? ")" : "");
    }
}

static tarn_status pass_over(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    const tarn_sql_session *session = context;
    (void)rows;
    (void)locators;
    *stop = false;
    return tarn_sql_check_cancelled(session, err);
}

static void add_lines(tarn_sql_result *result, tarn_buf *text, const char *indent)
{
    tarn_buf line = {0};
    for (const char *at = tarn_buf_string(text); *at; at += *at == '\n') {
        size_t size = strcspn(at, "\n");
        line.size = 0;
        tarn_buf_printf(&line, "%s%.*s", indent, (int)size, at);
        tarn_sql_result_add_text(result, tarn_buf_string(&line));
        at += size;
    }
    result->failed |= text->failed || line.failed;
    tarn_buf_dispose(&line);
    tarn_buf_dispose(text);
}

/* Row groups and pages are only counted as they are reached, so this reads the tested columns. */
static tarn_status explain_input(tarn_query *q, const tarn_input *input, tarn_sql_result *result)
{
    tarn_parser *p = q->t.p;
    tarn_scan_report report = {0};
    tarn_buf text = {0};
    tarn_scan scan = tarn_input_scan(p, input);
    if (!scan.columns)
        return tarn_parser_status(p);
    tarn_sql_result_add_text(result, tarn_query_text(q, "scan %s", input->label));
    tarn_buf_printf(&text, "%-14s%s", "columns:", scan.columns->child_count > 0 ? "" : "none");
    tarn_field_list_names(scan.columns, &text);
    tarn_buf_printf(&text, "\n%-14s%s", "filter:", scan.filter ? "" : "none");
    if (scan.filter)
        spell_filter(scan.filter, scan.columns, &text);
    tarn_buf_byte(&text, '\n');

    for (size_t i = 0; i < input->field_count; i++)
        input->used[i] &= scan.filter && (tarn_type_is_nested(input->fields[i]->type) ||
                                          tarn_predicate_tests(scan.filter, input->fields[i]->id));
    scan = tarn_input_scan(p, input);
    scan.visit = pass_over;
    scan.context = q->session;
    scan.report = &report;
    tarn_status rc = p->failed ? tarn_parser_status(p) : tarn_table_scan(input->table, &scan, p->err);
    tarn_scan_report_format(&report, &text);
    add_lines(result, &text, "  ");
    return rc;
}

tarn_status tarn_sql_explain(tarn_sql_session *session, tarn_parser *p)
{
    tarn_sql_result result;
    if (!tarn_parser_take(p, "EXTENDED"))
        tarn_parser_take(p, "FORMATTED");
    tarn_query *q = tarn_query_prepare(session, p);
    if (!q)
        return tarn_parser_status(p);
    tarn_status rc = TARN_OK;
    tarn_sql_result_init(&result, "plan string");
    for (size_t i = 0; rc == TARN_OK && i < q->input_count; i++)
        if (q->inputs[i]->table)
            rc = explain_input(q, q->inputs[i], &result);
    tarn_query_free(q);
    return tarn_sql_result_finish(&result, session, rc, p->err);
}
