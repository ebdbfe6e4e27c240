/* Inputs as SQLite's virtual tables. A scan hands over batches and SQLite asks for rows, so the scan runs as
 * a coroutine. The filters come from tarn's own analysis, which knows the types, and not from SQLite's. */
#include <stdio.h>

#include "base/coroutine.h"
#include "base/runtime.h"
#include "sql/bridge.h"
#include "sql/packing.h"

typedef struct virtual_table {
    sqlite3_vtab base;
    tarn_bridge *bridge;
    const tarn_input *input;
    tarn_scan scan;
} virtual_table;

typedef struct cursor {
    sqlite3_vtab_cursor base;
    const virtual_table *table;
    tarn_coroutine *scanning;
    tarn_error err; /* The scan's, whose status is TARN_OK unless it failed. */
    bool is_closing, is_at_end;
    tarn_slice rows;
    const tarn_locator *locators;
    uint32_t *matches; /* Rows of the batch. */
    size_t match_count, match_capacity, at;
    size_t place; /* Of the current row in the slice, or before it. */
} cursor;

static int connect_table(sqlite3 *db, void *context, int count, const char *const *args, sqlite3_vtab **out,
                         char **message)
{
    virtual_table *self = context;
    tarn_buf declaration = {0};
    (void)count;
    (void)args;
    (void)message;
    tarn_buf_text(&declaration, "CREATE TABLE x(");
    for (size_t i = 0; i < self->input->field_count; i++)
        if (self->input->used[i])
            tarn_buf_printf(&declaration, "c%zu, ", i);
    tarn_buf_text(&declaration, "locator)");
    const char *text = tarn_buf_string(&declaration);
    int code = declaration.failed ? SQLITE_NOMEM : sqlite3_declare_vtab(db, text);
    tarn_buf_dispose(&declaration);
    *out = &self->base;
    return code;
}

static int disconnect_table(sqlite3_vtab *table)
{
    (void)table;
    return SQLITE_OK;
}

/* So many that SQLite builds an index for a join. */
static int estimate(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    info->estimatedCost = 1e6;
    info->estimatedRows = 1000000;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    cursor *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return SQLITE_NOMEM;
    self->table = (virtual_table *)table;
    *out = &self->base;
    return SQLITE_OK;
}

static void end_scan(cursor *self)
{
    self->is_closing = true;
    tarn_coroutine_free(self->scanning);
    self->scanning = NULL;
    self->is_closing = false;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    end_scan(self);
    tarn_free(self->matches);
    tarn_free(self);
    return SQLITE_OK;
}

static tarn_status hand_over(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    static const tarn_predicate always = {.op = TARN_AND};
    cursor *self = context;
    const tarn_predicate *filter = self->table->scan.filter;
    if (!TARN_RESERVE(self->matches, self->match_capacity, rows.count))
        return tarn_nomem(err);
    self->rows = rows;
    self->locators = locators;
    self->match_count = tarn_predicate_filter(filter ? filter : &always, rows, self->matches);
    self->at = self->place = 0;
    tarn_coroutine_yield(self->scanning);
    *stop = self->is_closing;
    return TARN_OK;
}

static void scan_table(void *context)
{
    cursor *self = context;
    tarn_scan scan = self->table->scan;
    scan.visit = hand_over;
    scan.context = self;
    self->err.status = tarn_table_scan(self->table->input->table, &scan, &self->err);
}

static int report(cursor *self)
{
    tarn_evaluation *e = &self->table->bridge->e;
    if (self->err.status == TARN_OK)
        return SQLITE_OK;
    tarn_error_prefix(&self->err, "%s", self->table->input->label);
    *e->err = self->err;
    e->failed = true;
    return SQLITE_ERROR;
}

/* Moves on to a batch that has a row left. */
static int settle(cursor *self)
{
    const tarn_sql_session *session = self->table->bridge->query->session;
    while (self->at == self->match_count) {
        if (session->is_cancelled(session->context))
            return SQLITE_INTERRUPT;
        if ((self->is_at_end = !self->scanning || !tarn_coroutine_resume(self->scanning)))
            return report(self);
    }
    return SQLITE_OK;
}

static int start(sqlite3_vtab_cursor *base, int plan, const char *plan_name, int count, sqlite3_value **args)
{
    cursor *self = (cursor *)base;
    (void)plan;
    (void)plan_name;
    (void)count;
    (void)args;
    end_scan(self);
    self->err.status = TARN_OK;
    self->is_at_end = false;
    self->at = 0;
    self->match_count = self->table->input->row_count;
    if (self->table->input->table &&
        tarn_coroutine_new(scan_table, self, &self->scanning, &self->err) != TARN_OK)
        return report(self);
    return settle(self);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    cursor *self = (cursor *)base;
    self->at++;
    return settle(self);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return ((cursor *)base)->is_at_end;
}

static int give_locator(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    cursor *self = (cursor *)base;
    *out = (sqlite3_int64)self->at;
    if (!self->locators)
        return SQLITE_OK;
    while (tarn_slice_row(&self->rows, self->place) != self->matches[self->at])
        self->place++;
    *out = (sqlite3_int64)self->locators[self->place];
    return SQLITE_OK;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *call, int index)
{
    cursor *self = (cursor *)base;
    const tarn_input *input = self->table->input;
    const tarn_field *columns = self->table->scan.columns;
    tarn_bridge *bridge = self->table->bridge;
    sqlite3_int64 locator;
    if ((size_t)index == columns->child_count) {
        give_locator(base, &locator);
        sqlite3_result_int64(call, locator);
        return SQLITE_OK;
    }
    const tarn_field *type = &columns->children[index];
    tarn_value value = input->table ? tarn_cell_read(&bridge->e, type, &self->rows.batch->children[index],
                                                     self->matches[self->at])
                                    : input->cells[self->at * input->field_count + (size_t)index]->value;
    tarn_bridge_return(bridge, call, type, &value);
    return SQLITE_OK;
}

int tarn_bridge_add_tables(tarn_bridge *bridge)
{
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = estimate,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = give_column,
        .xRowid = give_locator,
    };
    const tarn_query *q = bridge->query;
    virtual_table *tables = tarn_arena_alloc(q->t.p->arena, q->input_count, sizeof *tables);
    int code = tables ? SQLITE_OK : SQLITE_NOMEM;
    for (size_t i = 0; code == SQLITE_OK && i < q->input_count; i++) {
        char name[32];
        snprintf(name, sizeof name, "v%zu", i);
        tables[i] = (virtual_table){
            .bridge = bridge, .input = q->inputs[i], .scan = tarn_input_scan(q->t.p, q->inputs[i])};
        code = q->t.p->failed ? SQLITE_NOMEM : sqlite3_create_module(bridge->db, name, &module, &tables[i]);
    }
    return code;
}
