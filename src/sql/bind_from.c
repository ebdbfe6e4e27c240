/* What follows FROM: tables become inputs, and joins bring their columns together. */
#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/function.h"
#include "sql/join_keys.h"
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
        else if (value.type.kind == TARN_INT || value.type.kind == TARN_LONG)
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

/* The one column of that name among those from `first` up to `end`, or NULL. */
static tarn_visible *find_shared(tarn_query *q, const tarn_scope *scope, size_t first, size_t end,
                                 const char *name)
{
    tarn_visible *found = NULL;
    for (size_t i = first; i < end; i++) {
        if (scope->columns[i].is_hidden || !tarn_same_name(scope->columns[i].name, name))
            continue;
        if (found)
            tarn_parser_fail(q->t.p, q->t.place, "%.80s is ambiguous: one side of the join has it twice",
                             name);
        found = &scope->columns[i];
    }
    return found;
}

/* For USING and NATURAL. The merged columns come first. The right side's start at `middle`. */
static tarn_term *merge_columns(tarn_query *q, const tarn_from *join, tarn_scope *scope, size_t middle)
{
    tarn_scope merged = {0};
    tarn_terms equalities = {0};
    size_t end = scope->column_count;
    tarn_terms_add(&q->t, &equalities,
                   tarn_term_constant(&q->t, NULL, tarn_value_integer(TARN_BOOLEAN, true)));
    for (size_t i = 0; i < (join->is_natural ? middle : join->columns.count); i++) {
        const char *name = join->is_natural ? scope->columns[i].name : join->columns.items[i];
        tarn_visible *left = find_shared(q, scope, 0, middle, name),
                     *right = find_shared(q, scope, middle, end, name);
        if (!left || !right) {
            if (!join->is_natural)
                tarn_parser_fail(q->t.p, q->t.place, "the %s side of the join has no column %.80s",
                                 left ? "right" : "left", name);
            continue;
        }
        tarn_terms_add(&q->t, &equalities, TARN_APPLY(&q->t, "=", left->term, right->term));
        tarn_visible column = {.name = (join->join == TARN_RIGHT_JOIN ? right : left)->name};
        column.term = join->join == TARN_FULL_JOIN ? TARN_APPLY(&q->t, "coalesce", left->term, right->term)
                                                   : (join->join == TARN_RIGHT_JOIN ? right : left)->term;
        tarn_scope_add(q, &merged, column);
        left->is_hidden = left->is_merged = right->is_hidden = right->is_merged = true;
    }
    for (size_t i = 0; i < end; i++)
        tarn_scope_add(q, &merged, scope->columns[i]);
    scope->columns = merged.columns;
    scope->column_count = merged.column_count;
    return equalities.count > 1 ? tarn_apply(&q->t, "and!", equalities.items, equalities.count) : NULL;
}

static const char *bind_join(tarn_query *q, const tarn_from *join, tarn_scope *scope)
{
    static const char *const words[] = {[TARN_INNER_JOIN] = "JOIN",
                                        [TARN_LEFT_JOIN] = "LEFT JOIN",
                                        [TARN_RIGHT_JOIN] = "RIGHT JOIN",
                                        [TARN_FULL_JOIN] = "FULL JOIN"};
    size_t first_left = q->input_count;
    const char *left = tarn_bind_from(q, join->left, scope);
    size_t first_right = q->input_count, middle = scope->column_count;
    tarn_join_side right = {.sql = tarn_bind_from(q, join->right, scope)};
    tarn_term *condition = NULL;
    size_t end = q->input_count;
    right.count = scope->column_count - middle;
    q->has_join = true;
    q->t.place = join->place;
    /* ON removes no row from a side that the join keeps whole. */
    if (join->condition)
        condition = tarn_bind_condition(q, join->condition, scope, "ON",
                                        join->join == TARN_INNER_JOIN  ? first_left
                                        : join->join == TARN_LEFT_JOIN ? first_right
                                                                       : SIZE_MAX);
    else if (join->is_natural || join->columns.count > 0)
        condition = merge_columns(q, join, scope, middle);
    for (size_t i = first_left; i < end; i++)
        q->inputs[i]->may_be_absent |=
            join->join == TARN_FULL_JOIN || join->join == (i < first_right ? TARN_RIGHT_JOIN : TARN_LEFT_JOIN);
    if (q->t.p->failed)
        return "";
    right.columns = scope->columns + scope->column_count - right.count;
    /* Within an expression the side may use the enclosing row, and so cannot be copied beforehand. */
    const char *text = !condition     ? "1"
                       : scope->outer ? tarn_render_condition(q, condition)
                                      : tarn_render_join(q, join->join, condition, &right);
    return tarn_query_text(q, "%s %s %s ON %s", left, words[join->join], right.sql, text);
}

static const char *bind_operand(tarn_query *q, const tarn_from *from, tarn_scope *scope)
{
    if (from->query) {
        tarn_relation relation = tarn_bind_query(q, from->query, scope->outer, scope->with);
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
    const char *text = from->join == TARN_NO_JOIN ? bind_operand(q, from, scope) : bind_join(q, from, scope);
    q->t.p->depth--;
    return text;
}
