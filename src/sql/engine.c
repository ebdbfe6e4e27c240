#include "sql/engine.h"

#include "sql/bridge.h"
#include "sql/packing.h"
#include "sql/summary.h"

enum {
    STEPS_BETWEEN_CHECKS = 100000,
    MOST_BATCH_BYTES = 32 << 20,
    ROWS_BETWEEN_MEASURES = 16,
    CACHE_KIB = 64 << 10, /* SQLite sorts and indexes in so much memory, and beyond it in temporary files. */
};

/* SQLite would scan a virtual table again for each row of a join, and can index only a copy. Copies also keep
 * the scans of a shared table apart. */
static const char *render_with(tarn_query *q)
{
    bool copies = q->input_count > 1 || q->has_subquery || q->has_join;
    tarn_buf with = {0};
    for (size_t i = 0; i < q->input_count; i++)
        tarn_render_item(
            &with, "WITH",
            tarn_query_text(q, "t%zu AS %s MATERIALIZED (SELECT * FROM v%zu)", i, copies ? "" : "NOT", i));
    for (size_t i = 0; i < q->parts.count; i++)
        tarn_render_item(&with, "WITH", q->parts.items[i]);
    return tarn_query_keep(q, &with);
}

typedef struct script {
    const char *setup, *select;
} script;

static script assemble(tarn_query *q, const tarn_relation *relation)
{
    const char *with = render_with(q);
    tarn_buf setup = {0}, columns = {0};
    tarn_buf_printf(&setup, "PRAGMA cache_size = -%d;", CACHE_KIB);
    for (size_t i = 0; i < q->staging_count; i++) {
        const tarn_staging *next = &q->stagings[i];
        tarn_buf_printf(
            &setup,
            "PRAGMA temp.cache_size = -%d; CREATE TEMP TABLE %s AS %s %s; CREATE INDEX %s_keys ON %s (%s);",
            CACHE_KIB, next->name, with, next->select, next->name, next->name, next->keys);
    }
    for (size_t i = 0; i < relation->columns.count; i++)
        tarn_render_item(&columns, " SELECT", tarn_query_text(q, "c%zu", i));
    return (script){tarn_query_keep(q, &setup),
                    tarn_query_text(q, "%s%s FROM %s", with, tarn_query_keep(q, &columns), relation->sql)};
}

static int is_cancelled(void *context)
{
    const tarn_sql_session *session = context;
    return session->is_cancelled(session->context);
}

static int prepare(tarn_bridge *bridge, script text, sqlite3_stmt **out)
{
    int code = sqlite3_open_v2(":memory:", &bridge->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK)
        code = tarn_bridge_add_functions(bridge);
    if (code == SQLITE_OK)
        code = tarn_bridge_add_tables(bridge);
    if (code != SQLITE_OK)
        return code;
    sqlite3_progress_handler(bridge->db, STEPS_BETWEEN_CHECKS, is_cancelled, bridge->query->session);
    code = sqlite3_exec(bridge->db, text.setup, NULL, NULL, NULL);
    return code == SQLITE_OK ? sqlite3_prepare_v2(bridge->db, text.select, -1, out, NULL) : code;
}

static tarn_status explain_failure(const tarn_bridge *bridge, int code)
{
    tarn_error *err = bridge->e.err;
    if (bridge->e.failed)
        return tarn_error_status(err);
    if (code == SQLITE_NOMEM)
        return tarn_nomem(err);
    if (code == SQLITE_INTERRUPT)
        return tarn_fail(err, TARN_INVALID, "cancelled");
    if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return tarn_fail(err, TARN_IO, "a temporary file of the query: %s; TMPDIR says where they go",
                         sqlite3_errmsg(bridge->db));
    return tarn_fail(err, TARN_UNSUPPORTED, "SQLite cannot run this query: %s", sqlite3_errmsg(bridge->db));
}

static tarn_status append_row(tarn_bridge *bridge, sqlite3_stmt *statement, const tarn_destination *to,
                              tarn_column *batch)
{
    int count = (int)to->shape->child_count;
    for (int i = 0; i < count; i++) {
        const tarn_field *type = &to->shape->children[i];
        tarn_value value = tarn_bridge_import(sqlite3_column_value(statement, i), type);
        tarn_cell_append(&bridge->e, type, &value, &batch->children[i]);
    }
    batch->length += count > 0;
    tarn_arena_dispose(&bridge->scratch);
    if (bridge->e.failed)
        return tarn_error_status(bridge->e.err);
    if (!to->locators)
        return TARN_OK;
    tarn_locator locator = (tarn_locator)sqlite3_column_int64(statement, count);
    return tarn_allocated(tarn_buf_append(to->locators, &locator, sizeof locator), bridge->e.err);
}

/* The memory that a batch holds would not fall when it is emptied. */
static size_t bytes_in(const tarn_column *column)
{
    size_t bytes = column->values.size + column->offsets.size;
    for (size_t i = 0; i < column->child_count; i++)
        bytes += bytes_in(&column->children[i]);
    return bytes;
}

static tarn_status deliver(tarn_bridge *bridge, sqlite3_stmt *statement, const tarn_destination *to)
{
    tarn_error *err = bridge->e.err;
    tarn_column batch;
    bool stop = false;
    tarn_status rc = tarn_allocated(tarn_column_init(&batch, to->shape), err);
    while (rc == TARN_OK && !stop) {
        int code = sqlite3_step(statement);
        stop = code == SQLITE_DONE;
        if (!stop)
            rc = code == SQLITE_ROW ? append_row(bridge, statement, to, &batch)
                                    : explain_failure(bridge, code);
        if (rc == TARN_OK && batch.length > 0 &&
            (stop || batch.length == to->batch_rows ||
             (batch.length % ROWS_BETWEEN_MEASURES == 0 && bytes_in(&batch) >= MOST_BATCH_BYTES))) {
            bool is_enough = false;
            rc = to->take(to->context, &batch, &is_enough, err);
            stop |= is_enough;
            tarn_column_truncate(&batch, 0);
        }
    }
    tarn_column_dispose(&batch);
    return rc;
}

tarn_status tarn_query_run(tarn_query *q, const tarn_relation *relation, const tarn_destination *destination)
{
    tarn_parser *p = q->t.p;
    tarn_bridge bridge = {.query = q, .e = {.arena = &bridge.scratch, .err = p->err}};
    sqlite3_stmt *statement = NULL;
    script text = assemble(q, relation);
    for (size_t i = 0; !p->failed && i < q->summary_count; i++)
        tarn_parser_check(p, tarn_summary_compute(q, &q->summaries[i]));
    if (p->failed)
        return tarn_parser_status(p);
    int code = prepare(&bridge, text, &statement);
    tarn_status rc =
        code == SQLITE_OK ? deliver(&bridge, statement, destination) : explain_failure(&bridge, code);
    bridge.e.failed = true; /* Unfinished aggregates are asked for their values, and must not change `err`. */
    sqlite3_finalize(statement);
    sqlite3_close(bridge.db);
    tarn_arena_dispose(&bridge.scratch);
    tarn_buf_dispose(&bridge.e.text);
    tarn_parser_check(p, rc);
    return rc;
}
