/* tarn_run_scan: reads the columns that are printed or tested, filters the rows, and prints them. */
#include <inttypes.h>

#include "api/nearest.h"
#include "api/outlet.h"
#include "api/request.h"
#include "base/runtime.h"
#include "model/predicate.h"

enum {
    FLUSH_BYTES = 64 << 10
};

typedef struct scanner {
    tarn_arena *arena;
    tarn_heading *headings;
    const tarn_column **columns; /* Of the current batch, one for each heading. */
    size_t count;
    tarn_predicate filter;
    uint32_t *matches;
    size_t match_capacity;
    int64_t rows_left, rows_read;
    int64_t opening_us;
    tarn_printer *printer;
    tarn_outlet outlet;
} scanner;

static tarn_status refuse_column(const tarn_field *root, const char *name, tarn_error *err)
{
    tarn_nearest nearest = {.typed = name};
    for (size_t i = 0; i < root->child_count; i++)
        tarn_nearest_consider(&nearest, root->children[i].name);
    if (nearest.best)
        return tarn_fail(err, TARN_MISUSE, "--columns: no column %.80s; did you mean %s?", name,
                         nearest.best);
    tarn_buf names = {0};
    tarn_field_list_names(root, &names);
    tarn_error_set(err, TARN_MISUSE, "--columns: no column %.80s among %s", name, tarn_buf_string(&names));
    tarn_buf_dispose(&names);
    return TARN_MISUSE;
}

/* The table's columns and then its hidden ones, which share their names and children with the table. */
static tarn_status list_columns(const scanner *self, const tarn_table *table, tarn_field *out,
                                tarn_error *err)
{
    const tarn_field *own = &table->schema.root;
    *out = *own;
    if (!table->hidden)
        return TARN_OK;
    out->child_count += table->hidden->child_count;
    if (!(out->children = tarn_arena_alloc(self->arena, out->child_count, sizeof *out->children)))
        return tarn_nomem(err);
    for (size_t i = 0; i < out->child_count; i++)
        out->children[i] =
            i < own->child_count ? own->children[i] : table->hidden->children[i - own->child_count];
    return TARN_OK;
}

/* With no `names`, the first `visible` columns are chosen. */
static tarn_status choose_columns(scanner *self, const tarn_field *root, size_t visible,
                                  const tarn_strings *names, tarn_error *err)
{
    self->count = names->count ? names->count : visible;
    self->headings = tarn_arena_alloc(self->arena, self->count, sizeof *self->headings);
    self->columns = tarn_arena_alloc(self->arena, self->count, sizeof *self->columns);
    if (!self->headings || !self->columns)
        return tarn_nomem(err);
    for (size_t i = 0; i < self->count; i++) {
        if (names->count == 0) {
            self->headings[i] = (tarn_heading){root->children[i].name, &root->children[i]};
            continue;
        }
        const char *name = names->items[i];
        self->headings[i] = (tarn_heading){name, tarn_field_resolve(root, tarn_bytes_of(name))};
        if (!self->headings[i].field)
            return refuse_column(root, name, err);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (self->headings[earlier].field == self->headings[i].field)
                return tarn_fail(err, TARN_MISUSE, "--columns: %.80s is named twice", name);
    }
    return TARN_OK;
}

static tarn_status parse_filter(scanner *self, const tarn_field *root, const tarn_strings *conditions,
                                tarn_error *err)
{
    tarn_predicate *operands = tarn_arena_alloc(self->arena, conditions->count, sizeof *operands);
    if (!operands)
        return tarn_nomem(err);
    for (size_t i = 0; i < conditions->count; i++)
        if (tarn_predicate_parse(conditions->items[i], root, self->arena, &operands[i], err) != TARN_OK)
            return tarn_wrap(err, "--where");
    self->filter = (tarn_predicate){.op = TARN_AND, .operands = operands, .count = conditions->count};
    return TARN_OK;
}

static bool is_needed(const scanner *self, const tarn_field *field)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->headings[i].field == field)
            return true;
    for (size_t i = 0; i < field->child_count; i++)
        if (is_needed(self, &field->children[i]))
            return true;
    return tarn_predicate_tests(&self->filter, field->id);
}

/* A struct of the columns to read, which shares their names and children with `root`. */
static tarn_status project(const scanner *self, const tarn_field *root, tarn_field *out, tarn_error *err)
{
    *out = TARN_EMPTY_SCHEMA.root;
    if (!(out->children = tarn_arena_alloc(self->arena, root->child_count, sizeof *out->children)))
        return tarn_nomem(err);
    for (size_t i = 0; i < root->child_count; i++)
        if (is_needed(self, &root->children[i]))
            out->children[out->child_count++] = root->children[i];
    return TARN_OK;
}

static bool find_matches(scanner *self, tarn_slice rows, size_t *count)
{
    if (!TARN_RESERVE(self->matches, self->match_capacity, rows.count))
        return false;
    *count = tarn_predicate_filter(&self->filter, rows, self->matches);
    return true;
}

static tarn_status count_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    scanner *self = context;
    size_t count = 0;
    (void)locators;
    if (!find_matches(self, rows, &count))
        return tarn_nomem(err);
    self->rows_read += (int64_t)rows.count;
    self->rows_left -= TARN_MIN((int64_t)count, self->rows_left);
    *stop = self->rows_left == 0;
    return TARN_OK;
}

static tarn_status explain(scanner *self, tarn_table *table, tarn_scan scan,
                           const tarn_scan_settings *settings, tarn_error *err)
{
    tarn_buf files = {0};
    tarn_scan_report report = {.planning_us = self->opening_us,
                               .kept_files = settings->lists_files ? &files : NULL};
    scan.visit = count_rows;
    scan.plan_only = settings->limit == 0;
    scan.report = &report;
    tarn_status rc = tarn_table_scan(table, &scan, err);
    tarn_scan_report_format(&report, &self->outlet.text);
    if (report.read_data)
        tarn_buf_printf(&self->outlet.text, "%-13s %" PRId64 " of %" PRId64 " match\n",
                        "rows:", settings->limit - self->rows_left, self->rows_read);
    tarn_buf_add(&self->outlet.text, tarn_buf_bytes(&files));
    self->outlet.text.failed |= files.failed;
    tarn_buf_dispose(&files);
    return rc == TARN_OK ? tarn_outlet_flush(&self->outlet, err) : rc;
}

static tarn_status print_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    scanner *self = context;
    size_t count = 0;
    (void)locators;
    if (!find_matches(self, rows, &count))
        return tarn_nomem(err);
    for (size_t i = 0; i < self->count; i++) {
        self->columns[i] = tarn_column_find(rows.batch, self->headings[i].field->id);
        TARN_ASSERT(self->columns[i]);
    }
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < count && !*stop; i++) {
        self->printer->ops->row(self->printer, self->columns, self->matches[i], &self->outlet.text);
        if (self->outlet.text.size >= FLUSH_BYTES || self->outlet.text.failed)
            rc = tarn_outlet_flush(&self->outlet, err);
        *stop = --self->rows_left == 0 || self->outlet.refused;
    }
    return rc;
}

static tarn_status print_table(scanner *self, tarn_table *table, const tarn_scan_settings *settings,
                               tarn_error *err)
{
    tarn_field root, wanted;
    tarn_status rc = list_columns(self, table, &root, err);
    if (rc == TARN_OK)
        rc = choose_columns(self, &root, table->schema.root.child_count, &settings->columns, err);
    if (rc == TARN_OK)
        rc = parse_filter(self, &root, &settings->conditions, err);
    if (rc == TARN_OK)
        rc = project(self, &root, &wanted, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_scan scan = {.view = settings->travels ? TARN_VIEW_PAST : TARN_VIEW_COMMITTED,
                            .columns = &wanted,
                            .visit = print_rows,
                            .context = self,
                            .filter = settings->reads_all ? NULL : &self->filter};
    self->rows_left = settings->limit;
    if (settings->explains || settings->lists_files)
        return explain(self, table, scan, settings, err);
    if (!(self->printer = settings->new_printer(self->headings, self->count)))
        return tarn_nomem(err);

    const tarn_printer_ops *ops = self->printer->ops;
    if (ops->begin)
        ops->begin(self->printer, &self->outlet.text);
    if (self->rows_left > 0 && (rc = tarn_table_scan(table, &scan, err)) != TARN_OK)
        return rc;
    if (ops->end)
        ops->end(self->printer, &self->outlet.text);
    return tarn_outlet_flush(&self->outlet, err);
}

static tarn_status narrow(tarn_table *table, tarn_narrowing narrowing, tarn_error *err)
{
    if ((!narrowing.since && !narrowing.read_optimized) ||
        tarn_table_narrow(table, narrowing, err) == TARN_OK)
        return TARN_OK;
    return tarn_wrap(err, "%s", narrowing.since ? "--since" : "--read-optimized");
}

tarn_status tarn_run_scan(const tarn_options *options, const char *table, tarn_output_fn write, void *context,
                          tarn_error *err)
{
    tarn_request request;
    scanner self = {.arena = &request.arena, .outlet = {.write = write, .context = context}};
    tarn_table *opened = NULL;

    tarn_status rc = tarn_request_init(&request, options, TARN_SCAN, err);
    int64_t started_us = tarn_stopwatch_us();
    if (rc == TARN_OK)
        rc = tarn_backend_find_table(&request.backend, table, request.format, &opened, err);
    if (rc == TARN_OK)
        rc = narrow(opened, request.scan.narrowing, err);
    if (rc == TARN_OK && request.scan.travels)
        rc = tarn_table_travel(opened, request.scan.version, err);
    self.opening_us = tarn_stopwatch_us() - started_us;
    if (rc == TARN_OK)
        rc = print_table(&self, opened, &request.scan, err);
    tarn_printer_free(self.printer);
    tarn_free(self.matches);
    tarn_buf_dispose(&self.outlet.text);
    tarn_table_free(opened);
    tarn_request_dispose(&request);
    return rc;
}
