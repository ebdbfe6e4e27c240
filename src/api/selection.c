#include "api/selection.h"

#include "api/nearest.h"
#include "base/runtime.h"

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
static tarn_status list_columns(tarn_selection *self, tarn_field *out, tarn_error *err)
{
    const tarn_table *table = self->table;
    const tarn_field *own = &table->schema.root;
    *out = *own;
    if (!table->hidden)
        return TARN_OK;
    out->child_count += table->hidden->child_count;
    if (!(out->children = tarn_arena_alloc(&self->request.arena, out->child_count, sizeof *out->children)))
        return tarn_nomem(err);
    for (size_t i = 0; i < out->child_count; i++)
        out->children[i] =
            i < own->child_count ? own->children[i] : table->hidden->children[i - own->child_count];
    return TARN_OK;
}

/* With no names, all but the hidden columns are chosen. */
static tarn_status choose_columns(tarn_selection *self, const tarn_field *root, tarn_error *err)
{
    const tarn_strings *names = &self->request.scan.columns;
    self->count = names->count ? names->count : self->table->schema.root.child_count;
    self->headings = tarn_arena_alloc(&self->request.arena, self->count, sizeof *self->headings);
    if (!self->headings)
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

static tarn_status parse_filter(tarn_selection *self, const tarn_field *root, tarn_error *err)
{
    const tarn_strings *conditions = &self->request.scan.conditions;
    tarn_predicate *operands = tarn_arena_alloc(&self->request.arena, conditions->count, sizeof *operands);
    if (!operands)
        return tarn_nomem(err);
    for (size_t i = 0; i < conditions->count; i++)
        if (tarn_predicate_parse(conditions->items[i], root, &self->request.arena, &operands[i], err) !=
            TARN_OK)
            return tarn_wrap(err, "--where");
    self->filter = (tarn_predicate){.op = TARN_AND, .operands = operands, .count = conditions->count};
    return TARN_OK;
}

static bool is_needed(const tarn_selection *self, const tarn_field *field)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->headings[i].field == field)
            return true;
    for (size_t i = 0; i < field->child_count; i++)
        if (is_needed(self, &field->children[i]))
            return true;
    return tarn_predicate_tests(&self->filter, field->id);
}

/* Makes the struct of the columns to read, which shares their names and children with `root`. */
static tarn_status project(tarn_selection *self, const tarn_field *root, tarn_error *err)
{
    tarn_field *out = &self->wanted;
    *out = TARN_EMPTY_SCHEMA.root;
    if (!(out->children = tarn_arena_alloc(&self->request.arena, root->child_count, sizeof *out->children)))
        return tarn_nomem(err);
    for (size_t i = 0; i < root->child_count; i++)
        if (is_needed(self, &root->children[i]))
            out->children[out->child_count++] = root->children[i];
    return TARN_OK;
}

static tarn_status narrow(tarn_table *table, tarn_narrowing narrowing, tarn_error *err)
{
    if ((!narrowing.since && !narrowing.read_optimized) ||
        tarn_table_narrow(table, narrowing, err) == TARN_OK)
        return TARN_OK;
    return tarn_wrap(err, "%s", narrowing.since ? "--since" : "--read-optimized");
}

static tarn_status open_table(tarn_selection *self, const char *table, tarn_error *err)
{
    tarn_request *request = &self->request;
    int64_t started_us = tarn_stopwatch_us();
    tarn_status rc = tarn_backend_find_table(&request->backend, table, request->format, &self->table, err);
    if (rc == TARN_OK)
        rc = narrow(self->table, request->scan.narrowing, err);
    if (rc == TARN_OK && request->scan.travels)
        rc = tarn_table_travel(self->table, request->scan.version, err);
    self->opening_us = tarn_stopwatch_us() - started_us;
    return rc;
}

tarn_status tarn_selection_open(tarn_selection *selection, const tarn_options *options, const char *table,
                                tarn_error *err)
{
    tarn_field root;
    *selection = (tarn_selection){0};
    tarn_status rc = tarn_request_init(&selection->request, options, TARN_SCAN, err);
    if (rc == TARN_OK)
        rc = open_table(selection, table, err);
    if (rc == TARN_OK)
        rc = list_columns(selection, &root, err);
    if (rc == TARN_OK)
        rc = choose_columns(selection, &root, err);
    if (rc == TARN_OK)
        rc = parse_filter(selection, &root, err);
    return rc == TARN_OK ? project(selection, &root, err) : rc;
}

typedef struct reading {
    tarn_selection *selection;
    tarn_selected_fn visit;
    void *context;
    const tarn_column **columns;
    uint32_t *matches;
    size_t match_capacity;
} reading;

static tarn_status filter_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                               tarn_error *err)
{
    reading *self = context;
    tarn_selection *selection = self->selection;
    size_t room = (size_t)(selection->request.scan.limit - selection->rows_chosen);
    (void)locators;
    if (!TARN_RESERVE(self->matches, self->match_capacity, rows.count))
        return tarn_nomem(err);
    size_t count = tarn_predicate_filter(&selection->filter, rows, self->matches);
    selection->rows_read += (int64_t)rows.count;
    if (count < rows.count)
        rows = (tarn_slice){rows.batch, self->matches, 0, count};
    rows.count = TARN_MIN(count, room);
    selection->rows_chosen += (int64_t)rows.count;

    for (size_t i = 0; self->visit && i < selection->count; i++) {
        self->columns[i] = tarn_column_find(rows.batch, selection->headings[i].field->id);
        TARN_ASSERT(self->columns[i]);
    }
    tarn_status rc = self->visit ? self->visit(self->context, self->columns, rows, stop, err) : TARN_OK;
    *stop |= rows.count == room;
    return rc;
}

tarn_status tarn_selection_read(tarn_selection *selection, tarn_selected_fn visit, void *context,
                                tarn_scan_report *report, tarn_error *err)
{
    const tarn_scan_settings *settings = &selection->request.scan;
    if (settings->limit == 0 && !report)
        return TARN_OK;
    reading self = {selection, visit, context,
                    .columns = tarn_alloc(selection->count, sizeof(tarn_column *))};
    const tarn_scan scan = {.view = settings->travels ? TARN_VIEW_PAST : TARN_VIEW_COMMITTED,
                            .columns = &selection->wanted,
                            .visit = filter_rows,
                            .context = &self,
                            .filter = settings->reads_all ? NULL : &selection->filter,
                            .plan_only = settings->limit == 0,
                            .report = report};
    tarn_status rc = self.columns ? tarn_table_scan(selection->table, &scan, err) : tarn_nomem(err);
    tarn_free(self.columns);
    tarn_free(self.matches);
    return rc;
}

void tarn_selection_dispose(tarn_selection *selection)
{
    tarn_table_free(selection->table);
    tarn_request_dispose(&selection->request);
}
