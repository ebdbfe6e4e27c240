/* What follows FROM: tables and VALUES become inputs, and queries show their columns. */
#include <inttypes.h>

#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/tables.h"

static tarn_input *add_input(tarn_query *q, size_t field_count)
{
    tarn_parser *p = q->t.p;
    tarn_input *input = tarn_parser_alloc(p, 1, sizeof *input);
    const tarn_field **fields = tarn_parser_alloc(p, field_count, sizeof *fields);
    bool *used = tarn_parser_alloc(p, field_count, sizeof *used);
    if (q->input_count == TARN_MAX_INPUTS)
        tarn_parser_fail(p, q->t.place, "a statement may read tables and VALUES at most %d times",
                         TARN_MAX_INPUTS);
    tarn_input **slot = p->failed ? NULL : TARN_PARSER_PUSH(p, q->inputs, q->input_count);
    if (!slot || !input)
        return NULL;
    *input = (tarn_input){q->input_count - 1, "", .fields = fields, .used = used, .field_count = field_count};
    return *slot = input;
}

static tarn_term *column_of(tarn_query *q, const tarn_field *type, const char *table, size_t index)
{
    tarn_term *column = tarn_term_new(&q->t, TARN_TERM_COLUMN, type);
    column->sql = tarn_query_text(q, "%s.c%zu", table, index);
    return column;
}

tarn_relation tarn_bind_values(tarn_query *q, const tarn_select *values)
{
    tarn_relation relation = {.sql = ""};
    size_t width = values->rows[0].count;
    tarn_term **cells = tarn_parser_alloc(q->t.p, values->row_count, width * sizeof *cells);
    tarn_input *input = add_input(q, width);
    if (!cells || !input)
        return relation;
    for (size_t i = 0; i < values->row_count * width; i++)
        cells[i] = tarn_bind_expression(q, values->rows[i / width].items[i % width], &(tarn_scope){0});
    for (size_t i = 0; i < width; i++) {
        input->fields[i] = tarn_unify(&q->t, cells + i, values->row_count * width - i, width, false);
        input->used[i] = true;
        tarn_outputs_add(q, &relation.columns, tarn_query_text(q, "col%zu", i + 1),
                         tarn_term_new(&q->t, TARN_TERM_COLUMN, input->fields[i]));
    }
    for (size_t i = 0; i < values->row_count * width; i++)
        if (cells[i]->kind != TARN_TERM_CONSTANT) { /* Says why it could not be computed. */
            q->t.place = values->rows[i / width].items[i % width]->source.data;
            tarn_term_value(&q->t, cells[i], "a value in VALUES");
        }
    input->cells = cells;
    input->row_count = values->row_count;
    relation.sql = tarn_query_text(q, "t%zu", input->number);
    return relation;
}

const char *tarn_relation_read(tarn_query *q, const tarn_relation *relation, tarn_outputs *out)
{
    const char *name = tarn_query_text(q, "s%zu", q->name_count++);
    for (size_t i = 0; i < relation->columns.count; i++) {
        const tarn_output *inner = &relation->columns.items[i];
        tarn_term *column = column_of(q, inner->term->type, name, i);
        column->input = relation->is_transparent ? inner->term->input : NULL;
        tarn_outputs_add(q, out, inner->name, column);
    }
    return tarn_query_text(q, "%s AS %s", relation->sql, name);
}

static void rename_columns(tarn_query *q, tarn_outputs columns, const tarn_from *from)
{
    if (from->columns.count > 0 && from->columns.count != columns.count)
        tarn_parser_fail(q->t.p, from->place, "%.80s names %zu columns, but has %zu", from->alias,
                         from->columns.count, columns.count);
    for (size_t i = 0; i < from->columns.count && i < columns.count; i++)
        columns.items[i].name = from->columns.items[i];
}

static const char *show_relation(tarn_query *q, const tarn_relation *relation, const tarn_from *from,
                                 const char *name, tarn_scope *scope)
{
    tarn_outputs columns = {0};
    const char *text = tarn_relation_read(q, relation, &columns);
    rename_columns(q, columns, from);
    for (size_t i = 0; i < columns.count; i++)
        tarn_scope_add(q, scope,
                       (tarn_visible){NULL, name, columns.items[i].name, .term = columns.items[i].term});
    return text;
}

static const char *label_of(tarn_query *q, tarn_sql_name name)
{
    const char *label = name.count == 1 ? q->session->database : NULL;
    for (size_t i = 0; i < name.count; i++)
        label = label ? tarn_query_text(q, "%s.%s", label, name.parts[i]) : name.parts[i];
    return label ? label : "";
}

/* NULL after a failure. */
static tarn_input *show_table(tarn_query *q, const tarn_from *from, tarn_table *table, tarn_scope *scope)
{
    const tarn_field *own = &table->schema.root;
    tarn_input *input = add_input(q, own->child_count + (table->hidden ? table->hidden->child_count : 0));
    tarn_sql_name name = from->name;
    if (!input)
        return NULL;
    if (from->columns.count > 0)
        tarn_parser_refuse(q->t.p, from->place, "naming a table's columns after its alias");
    input->table = table;
    input->view = TARN_VIEW_COMMITTED;
    input->label = label_of(q, name);
    input->name = name;
    const char *text = tarn_query_text(q, "t%zu", input->number);
    const char *database = from->alias      ? NULL
                           : name.count > 1 ? name.parts[name.count - 2]
                                            : q->session->database;
    for (size_t i = 0; i < input->field_count; i++) {
        bool is_hidden = table->hidden && i >= own->child_count;
        input->fields[i] = is_hidden ? &table->hidden->children[i - own->child_count] : &own->children[i];
        tarn_term *column = column_of(q, input->fields[i], text, i);
        column->input = input;
        tarn_scope_add(q, scope,
                       (tarn_visible){database, from->alias ? from->alias : name.parts[name.count - 1],
                                      input->fields[i]->name, column, .is_hidden = is_hidden});
    }
    return input;
}

const char *tarn_bind_target(tarn_query *q, const tarn_from *from, tarn_table *table, tarn_scope *scope,
                             tarn_term **locator)
{
    tarn_input *input = show_table(q, from, table, scope);
    const char *text = tarn_query_text(q, "t%zu", input ? input->number : 0);
    *locator = tarn_term_new(&q->t, TARN_TERM_COLUMN, tarn_plain_type(TARN_LONG));
    (*locator)->sql = tarn_query_text(q, "%s.locator", text);
    return text;
}

static tarn_sql_as_of bind_as_of(tarn_query *q, const tarn_from *from)
{
    tarn_sql_as_of as_of = {.travels = from->version || from->time};
    if (from->time) {
        /* Spark reads a number as seconds since 1970. */
        tarn_term *time = tarn_bind_expression(q, from->time, &(tarn_scope){0});
        tarn_cast_mode mode = tarn_kind_is_number(tarn_term_kind_of(time)) ? TARN_EXPLICIT : TARN_ASSIGN;
        tarn_value value = tarn_term_value(
            &q->t, tarn_cast(&q->t, time, tarn_plain_type(TARN_TIMESTAMPTZ), mode), "the time");
        if (value.null)
            tarn_parser_fail(q->t.p, q->t.place, "the time cannot be null");
        as_of.version = (tarn_version){.by_time = true, .id_or_ms = tarn_floor_div(value.integer, 1000)};
    } else if (from->version) {
        tarn_value value = from->version->value;
        if (value.type.kind == TARN_STRING)
            as_of.ref = (const char *)value.bytes.data;
        else if (tarn_kind_is_integer(value.type.kind))
            as_of.version.id_or_ms = value.integer;
        else
            tarn_parser_fail(q->t.p, from->version->source.data,
                             "a version is a snapshot's id, or a name in quotes");
    }
    return as_of;
}

/* So that a statement sees one version of a table, however often it names it. */
static const tarn_input *find_open(const tarn_query *q, tarn_sql_name name, const char *label)
{
    for (size_t i = 0; i < q->input_count; i++) {
        const tarn_input *input = q->inputs[i];
        if (input->table && !input->travels && strcmp(input->label, label) == 0 &&
            strcmp(input->name.parts[input->name.count - 1], name.parts[name.count - 1]) == 0)
            return input;
    }
    return NULL;
}

static const char *bind_table(tarn_query *q, const tarn_from *from, tarn_scope *scope)
{
    tarn_sql_as_of as_of = bind_as_of(q, from);
    const tarn_input *open = as_of.travels ? NULL : find_open(q, from->name, label_of(q, from->name));
    tarn_table *table = open ? open->table : NULL;
    tarn_scan_view view = open ? open->view : TARN_VIEW_COMMITTED;
    if (q->t.p->failed ||
        (!open && tarn_sql_open_to_read(q->session, q->t.p, from->name, as_of, &table, &view) != TARN_OK))
        return "";
    tarn_input *input = show_table(q, from, table, scope);
    if (!input) {
        tarn_table_free(open ? NULL : table);
        return "";
    }
    input->owns_table = !open;
    input->view = view;
    input->travels = as_of.travels;
    return tarn_query_text(q, "t%zu", input->number);
}

static tarn_relation bind_range(tarn_query *q, tarn_nodes bounds)
{
    const tarn_field *type = tarn_plain_type(TARN_LONG);
    tarn_outputs columns = {0};
    if (bounds.count > 2)
        tarn_parser_refuse(q->t.p, q->t.place, "a range with a step");
    int64_t first =
        bounds.count > 1 ? tarn_bind_constant(q, bounds.items[0], type, "a range's start").integer : 0;
    int64_t end = tarn_bind_constant(q, bounds.items[bounds.count - 1], type, "a range's end").integer;
    tarn_outputs_add(q, &columns, "id", tarn_term_new(&q->t, TARN_TERM_COLUMN, type));
    return tarn_relation_of(q,
                            tarn_query_text(q,
                                            "WITH RECURSIVE r (c0) AS (SELECT %" PRId64 " WHERE %d UNION ALL "
                                            "SELECT c0 + 1 FROM r WHERE c0 + 1 < %" PRId64
                                            ") SELECT c0 FROM r",
                                            first, first < end, end),
                            columns, NULL);
}

static const char *bind_operand(tarn_query *q, const tarn_from *from, tarn_scope *scope)
{
    if (from->query || from->range.count > 0) {
        tarn_relation relation = !from->query ? bind_range(q, from->range)
                                              : tarn_bind_query(q, from->query, scope->outer, scope->with);
        return show_relation(q, &relation, from, from->alias, scope);
    }
    /* A named query is bound again at each use, so that each has its own filters. */
    for (const tarn_with *with = scope->with; with && from->name.count == 1; with = with->earlier) {
        if (!tarn_same_name(with->named->alias, from->name.parts[0]))
            continue;
        if (from->version || from->time)
            tarn_parser_fail(q->t.p, from->place, "a named query has no versions");
        tarn_relation relation = tarn_bind_query(q, with->named->query, NULL, with->earlier);
        rename_columns(q, relation.columns, with->named);
        return show_relation(q, &relation, from, from->alias ? from->alias : with->named->alias, scope);
    }
    return bind_table(q, from, scope);
}

const char *tarn_bind_from(tarn_query *q, const tarn_from *from, tarn_scope *scope)
{
    q->t.place = from->place;
    if (!tarn_parser_enter(q->t.p))
        return "";
    const char *text =
        from->join == TARN_NO_JOIN ? bind_operand(q, from, scope) : tarn_bind_join(q, from, scope);
    q->t.p->depth--;
    return text;
}
