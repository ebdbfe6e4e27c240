#include "sql/query.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/runtime.h"
#include "sql/function.h"

enum {
    MOST_SEPARATE_CONJUNCTS = 100
};

tarn_query *tarn_query_new(tarn_sql_session *session, tarn_parser *p)
{
    tarn_query *q = tarn_parser_alloc(p, 1, sizeof *q);
    if (q) {
        q->t = (tarn_typist){.p = p, .place = tarn_parser_place(p), .now_us = tarn_now_ms() * 1000};
        q->session = session;
    }
    return q;
}

void tarn_query_free(tarn_query *query)
{
    for (size_t i = 0; query && i < query->input_count; i++)
        if (query->inputs[i]->owns_table)
            tarn_table_free(query->inputs[i]->table);
}

const char *tarn_query_text(tarn_query *q, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = size > 0 ? tarn_parser_alloc(q->t.p, size, 1) : NULL;
    if (!text)
        return "";
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

const char *tarn_query_keep(tarn_query *q, tarn_buf *text)
{
    tarn_bytes kept = tarn_parser_keep(q->t.p, text);
    tarn_buf_dispose(text);
    return (const char *)kept.data;
}

void tarn_outputs_add(tarn_query *q, tarn_outputs *outputs, const char *name, tarn_term *term)
{
    tarn_output *slot = TARN_PARSER_PUSH(q->t.p, outputs->items, outputs->count);
    if (slot)
        *slot = (tarn_output){name, term};
}

size_t tarn_query_register(tarn_query *q, tarn_term *term, tarn_terms leaves)
{
    tarn_program *program = TARN_PARSER_PUSH(q->t.p, q->programs, q->program_count);
    if (program)
        *program = (tarn_program){term, leaves};
    return q->program_count - 1;
}

static void collect_leaves(tarn_query *q, tarn_term *term, tarn_terms *leaves)
{
    for (size_t i = 0; term->kind == TARN_TERM_CALL && i < term->count; i++)
        collect_leaves(q, term->args[i], leaves);
    if (term->kind < TARN_TERM_COLUMN || q->t.p->failed)
        return;
    for (size_t i = 0; i < leaves->count; i++)
        if (leaves->items[i] == term)
            return;
    if (leaves->count == TARN_MAX_LEAVES)
        tarn_parser_fail(q->t.p, q->t.place,
                         "an expression may use at most %d columns, aggregates and subqueries",
                         TARN_MAX_LEAVES);
    tarn_terms_add(&q->t, leaves, term);
}

/* SQLite has one kind of integer. */
static bool changes_nothing(const tarn_term *term)
{
    return tarn_term_calls(term, "cast!") && tarn_term_kind_of(term) == TARN_LONG &&
           tarn_term_kind_of(term->args[0]) == TARN_INT;
}

const char *tarn_render(tarn_query *q, tarn_term *term)
{
    tarn_terms leaves = {0};
    tarn_buf text = {0};
    if (changes_nothing(term))
        return tarn_render(q, term->args[0]);
    for (size_t i = 0; term->input && i < term->input->field_count; i++)
        term->input->used[i] |= term->input->fields[i] == term->type;
    if (term->kind >= TARN_TERM_COLUMN)
        return term->sql;
    collect_leaves(q, term, &leaves);
    tarn_buf_printf(&text, "f%zu(", tarn_query_register(q, term, leaves));
    for (size_t i = 0; i < leaves.count; i++)
        tarn_buf_printf(&text, "%s%s", i > 0 ? ", " : "", tarn_render(q, leaves.items[i]));
    tarn_buf_byte(&text, ')');
    return tarn_query_keep(q, &text);
}

const char *tarn_render_condition(tarn_query *q, tarn_term *condition)
{
    tarn_buf text = {0};
    bool is_equality = tarn_term_calls(condition, "=");
    if ((is_equality || tarn_term_calls(condition, "<=>")) &&
        condition->args[0]->kind != TARN_TERM_CONSTANT && condition->args[1]->kind != TARN_TERM_CONSTANT)
        return tarn_query_text(q, "%s %s %s", tarn_render(q, condition->args[0]), is_equality ? "=" : "IS",
                               tarn_render(q, condition->args[1]));
    if (!tarn_term_calls(condition, "and!") || condition->count > MOST_SEPARATE_CONJUNCTS)
        return tarn_render(q, condition);
    for (size_t i = 0; i < condition->count; i++)
        tarn_buf_printf(&text, "%s%s", i > 0 ? " AND " : "", tarn_render_condition(q, condition->args[i]));
    return tarn_query_keep(q, &text);
}

void tarn_render_item(tarn_buf *list, const char *opening, const char *item)
{
    tarn_buf_printf(list, "%s %s", list->size == 0 ? opening : ",", item);
}

void tarn_render_ordering(tarn_query *q, tarn_buf *list, tarn_term *key, bool descending, bool nulls_first)
{
    tarn_render_item(list, " ORDER BY", tarn_render(q, key));
    tarn_buf_printf(list, " %s NULLS %s", descending ? "DESC" : "ASC", nulls_first ? "FIRST" : "LAST");
}

const char *tarn_render_select(tarn_query *q, tarn_outputs columns, bool distinct, const char *rest)
{
    tarn_buf text = {0};
    for (size_t i = 0; i < columns.count; i++) {
        tarn_render_item(&text, distinct ? "SELECT DISTINCT" : "SELECT",
                         tarn_render(q, columns.items[i].term));
        tarn_buf_printf(&text, " AS c%zu", i);
    }
    tarn_buf_text(&text, rest);
    return tarn_query_keep(q, &text);
}

const char *tarn_query_hoist(tarn_query *q, const char *select, bool completes)
{
    const char *name = tarn_query_text(q, "q%zu", q->name_count++);
    const char **part = TARN_PARSER_PUSH(q->t.p, q->parts.items, q->parts.count);
    if (part)
        *part = tarn_query_text(q, "%s AS %s(%s)", name, completes ? "MATERIALIZED " : "", select);
    return name;
}

const tarn_field *tarn_query_shape(tarn_query *q)
{
    tarn_outputs columns = q->result.columns;
    const tarn_field **types = tarn_parser_alloc(q->t.p, columns.count, sizeof *types);
    const char **names = tarn_parser_alloc(q->t.p, columns.count, sizeof *names);
    if (!types || !names)
        return &tarn_void_type;
    for (size_t i = 0; i < columns.count; i++) {
        types[i] = columns.items[i].term->type;
        names[i] = columns.items[i].name;
    }
    return tarn_nested_type(&q->t, TARN_STRUCT, types, names, columns.count);
}
