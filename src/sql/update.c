/* UPDATE, DELETE and TRUNCATE. An updated row is removed, and written again. */
#include "sql/changes.h"
#include "sql/function.h"
#include "sql/store.h"
#include "sql/tables.h"

typedef struct assignment {
    tarn_sql_name target;
    tarn_node *value;
    int32_t field_id;
    tarn_term *term;
} assignment;

typedef struct change {
    tarn_from target;
    assignment *assignments; /* None for DELETE. */
    size_t count;
    tarn_node *condition;
} change;

static void parse_target(tarn_parser *p, change *self)
{
    self->target.place = tarn_parser_place(p);
    self->target.name = tarn_parser_name(p, "a table's name");
}

static void parse_assignments(tarn_parser *p, change *self)
{
    tarn_parser_expect(p, "SET");
    do {
        assignment next = {.target = tarn_parser_name(p, "a column's name")};
        tarn_parser_expect(p, "=");
        next.value = tarn_parse_expression(p);
        assignment *slot = TARN_PARSER_PUSH(p, self->assignments, self->count);
        if (slot)
            *slot = next;
    } while (tarn_parser_take(p, ","));
}

static bool is_path(const tarn_term *term)
{
    return tarn_term_calls(term, ".")
               ? tarn_term_kind_of(term->args[0]) == TARN_STRUCT && is_path(term->args[0])
               : term->kind == TARN_TERM_COLUMN;
}

static void bind_assignments(tarn_query *q, change *self, const tarn_field *root, tarn_scope *scope)
{
    for (assignment *next = self->assignments; next && next < self->assignments + self->count; next++) {
        q->t.place = next->target.place;
        const tarn_term *target = tarn_scope_resolve(q, scope, next->target);
        const tarn_field *field = target->type;
        if (!is_path(target) || !tarn_field_find(root, field->id))
            tarn_parser_fail(q->t.p, q->t.place,
                             "only a column of the table or a field of a struct can be set");
        for (const assignment *earlier = self->assignments; earlier < next && !q->t.p->failed; earlier++)
            if (earlier->field_id == field->id || tarn_field_find(field, earlier->field_id) ||
                tarn_field_find(tarn_field_find(root, earlier->field_id), field->id))
                tarn_parser_fail(q->t.p, q->t.place, "%.80s is set twice", field->name);
        next->field_id = field->id;
        next->term = tarn_assign(q, tarn_bind_row_expression(q, next->value, scope, "SET"), field, true);
    }
}

/* A struct with a field that is set is built anew, even where it was null. */
static tarn_term *new_value(tarn_query *q, const change *self, const tarn_field *field, tarn_term *old)
{
    tarn_terms members = {0};
    bool is_set_within = false;
    for (size_t i = 0; i < self->count; i++) {
        if (self->assignments[i].field_id == field->id)
            return self->assignments[i].term;
        is_set_within |= tarn_field_find(field, self->assignments[i].field_id) != NULL;
    }
    for (size_t i = 0; is_set_within && i < field->child_count; i++) {
        const tarn_field *child = &field->children[i];
        tarn_terms_add(&q->t, &members, tarn_term_string(&q->t, child->name));
        tarn_terms_add(&q->t, &members, new_value(q, self, child, tarn_term_member(q, old, child->name)));
    }
    return is_set_within ? tarn_apply(&q->t, "named_struct", members.items, members.count) : old;
}

/* The scope has the table's columns and then its hidden ones. A row keeps its id. */
static void list_new_values(tarn_query *q, const change *self, const tarn_scope *scope, tarn_field *shape,
                            tarn_outputs *out)
{
    for (size_t i = 0; self->count > 0 && i < scope->column_count; i++) {
        const tarn_visible *column = &scope->columns[i];
        if (column->is_hidden && strcmp(column->name, "_row_id") != 0)
            continue;
        tarn_field *field = TARN_PARSER_PUSH(q->t.p, shape->children, shape->child_count);
        if (field)
            *field = *column->term->type;
        tarn_outputs_add(q, out, column->name, new_value(q, self, column->term->type, column->term));
    }
}

/* `*count` is how many rows it changed. */
static tarn_status change_rows(tarn_sql_session *session, tarn_parser *p, change *self, tarn_table *table,
                               size_t *count)
{
    tarn_query *q = tarn_query_new(session, p);
    tarn_field shape = TARN_EMPTY_SCHEMA.root;
    tarn_new_rows rows = {&shape, .replaces = true};
    tarn_scope scope = {0};
    tarn_term *locator;
    if (!q)
        return tarn_parser_status(p);
    const char *from = tarn_bind_target(q, &self->target, table, &scope, &locator);
    bind_assignments(q, self, &table->schema.root, &scope);
    rows.from = tarn_query_text(
        q, " FROM %s WHERE %s", from,
        self->condition
            ? tarn_render_condition(q, tarn_bind_condition(q, self->condition, &scope, "WHERE", 0))
            : "1");
    if (!p->failed)
        list_new_values(q, self, &scope, &shape, &rows.values);
    tarn_outputs_add(q, &rows.values, "locator", locator);
    tarn_status rc = tarn_store(q, table, &rows, count);
    tarn_query_free(q);
    return rc;
}

/* A statement that finds no row commits nothing. */
static tarn_status apply(tarn_sql_session *session, tarn_parser *p, change *self)
{
    tarn_table *table = NULL;
    size_t count = 1;
    bool removes_all = self->count == 0 && !self->condition;
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK)
        rc = tarn_sql_open_to_write(session, p, self->target.name, &table);
    if (rc == TARN_OK)
        rc = removes_all ? tarn_table_truncate(table, p->err) : change_rows(session, p, self, table, &count);
    if (rc == TARN_OK && count > 0)
        rc = tarn_sql_commit(table, !removes_all, p->err);
    tarn_table_free(table);
    return rc;
}

static tarn_status attempt_change(tarn_sql_session *session, tarn_parser *p, bool sets)
{
    change self = {0};
    parse_target(p, &self);
    self.target.alias = tarn_parse_alias(p);
    if (sets)
        parse_assignments(p, &self);
    if (tarn_parser_take(p, "WHERE"))
        self.condition = tarn_parse_expression(p);
    return apply(session, p, &self);
}

static tarn_status attempt_update(tarn_sql_session *session, tarn_parser *p)
{
    return attempt_change(session, p, true);
}

static tarn_status attempt_delete(tarn_sql_session *session, tarn_parser *p)
{
    return attempt_change(session, p, false);
}

static tarn_status attempt_truncate(tarn_sql_session *session, tarn_parser *p)
{
    change self = {0};
    parse_target(p, &self);
    return apply(session, p, &self);
}

tarn_status tarn_sql_update(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, attempt_update);
}

tarn_status tarn_sql_delete(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, attempt_delete);
}

tarn_status tarn_sql_truncate(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, attempt_truncate);
}
