/* Finds what a name stands for: a column, an alias, or a column of an enclosing query. */
#include "base/utf8.h"
#include "sql/binding.h"
#include "sql/function.h"

bool tarn_same_name(const char *a, const char *b)
{
    return a && b && tarn_utf8_same_name(tarn_bytes_of(a), tarn_bytes_of(b));
}

void tarn_scope_add(tarn_query *q, tarn_scope *scope, tarn_visible column)
{
    tarn_visible *slot = TARN_PARSER_PUSH(q->t.p, scope->columns, scope->column_count);
    if (slot)
        *slot = column;
}

tarn_term *tarn_term_member(tarn_query *q, tarn_term *whole, const char *name)
{
    return TARN_APPLY(&q->t, ".", whole, tarn_term_string(&q->t, name));
}

/* `count` parts, up to two, name the column's table. */
static bool is_qualified_by(const tarn_visible *column, const char *const *parts, size_t count)
{
    return count == 0 || (count <= 2 && tarn_same_name(column->table, parts[count - 1]) &&
                          (count == 1 || tarn_same_name(column->database, parts[0])));
}

static tarn_term *take_fields(tarn_query *q, tarn_term *term, tarn_sql_name name, size_t first)
{
    for (size_t i = first; term && i < name.count; i++)
        term = tarn_term_member(q, term, name.parts[i]);
    return term;
}

static void note_match(tarn_query *q, tarn_term **found, tarn_term *term, const char *name)
{
    if (*found && !tarn_term_equal(*found, term))
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is ambiguous: more than one column has that name", name);
    *found = term;
}

static tarn_term *find_column(tarn_query *q, const tarn_scope *scope, tarn_sql_name name)
{
    for (int hidden = 0; hidden < 2; hidden++)
        for (size_t at = TARN_MIN(name.count, 3); at-- > 0;) {
            tarn_term *found = NULL;
            for (const tarn_visible *c = scope->columns; c && c < scope->columns + scope->column_count; c++)
                if (c->is_hidden == hidden && tarn_same_name(c->name, name.parts[at]) &&
                    is_qualified_by(c, name.parts, at))
                    note_match(q, &found, c->term, c->name);
            if (found && (at + 1 == name.count || tarn_type_is_nested(found->type->type)))
                return take_fields(q, found, name, at + 1);
        }
    return NULL;
}

static tarn_term *find_alias(tarn_query *q, const tarn_scope *scope, tarn_sql_name name)
{
    tarn_term *found = NULL;
    for (size_t i = 0; i < scope->aliases.count; i++)
        if (tarn_same_name(scope->aliases.items[i].name, name.parts[0]))
            note_match(q, &found, scope->aliases.items[i].term, name.parts[0]);
    if (found && name.count > 1 && !tarn_type_is_nested(found->type->type))
        return NULL;
    return take_fields(q, found, name, 1);
}

static bool is_grouped(const tarn_scope *scope, const tarn_term *term)
{
    for (size_t i = 0; i < scope->groups.count; i++)
        if (tarn_term_equal(scope->groups.items[i], term))
            return true;
    return false;
}

static tarn_term *find_here(tarn_query *q, const tarn_scope *scope, tarn_sql_name name)
{
    tarn_term *alias = scope->rule == TARN_ALIASES_FIRST ? find_alias(q, scope, name) : NULL;
    tarn_term *column = alias ? NULL : find_column(q, scope, name);
    if (!alias && (!column || (scope->rule == TARN_GROUPED_COLUMNS_FIRST && !is_grouped(scope, column))))
        alias = find_alias(q, scope, name);
    return alias ? alias : column;
}

static void refuse_name(tarn_query *q, const tarn_scope *scope, tarn_sql_name name)
{
    tarn_buf typed = {0}, known = {0};
    for (size_t i = 0; i < name.count; i++)
        tarn_buf_printf(&typed, "%s%s", i > 0 ? "." : "", name.parts[i]);
    for (const tarn_visible *c = scope->columns; c && c < scope->columns + scope->column_count; c++) {
        bool qualifies = c->table && name.count > 1;
        if (!c->is_hidden)
            tarn_render_item(
                &known, " among",
                tarn_query_text(q, "%s%s%s", qualifies ? c->table : "", qualifies ? "." : "", c->name));
    }
    tarn_parser_fail(q->t.p, name.place, "there is no column %.200s%s", tarn_query_keep(q, &typed),
                     tarn_query_keep(q, &known));
}

tarn_term *tarn_scope_resolve(tarn_query *q, tarn_scope *scope, tarn_sql_name name)
{
    tarn_term *term = find_here(q, scope, name);
    for (tarn_scope *outer = scope->outer; !term && outer; outer = outer->outer)
        if ((term = find_column(q, outer, name)))
            tarn_terms_add(&q->t, &outer->captured, term);
    static const char *const bare_functions[] = {"current_date", "current_timestamp"};
    for (size_t i = 0; !term && name.count == 1 && i < TARN_COUNT(bare_functions); i++)
        if (tarn_same_name(name.parts[0], bare_functions[i]))
            term = tarn_apply(&q->t, bare_functions[i], NULL, 0);
    if (!term)
        refuse_name(q, scope, name);
    return term ? term : tarn_term_null(&q->t);
}

void tarn_scope_expand(tarn_query *q, tarn_scope *scope, tarn_sql_name name, tarn_outputs *out)
{
    size_t before = out->count;
    for (const tarn_visible *c = scope->columns; c && c < scope->columns + scope->column_count; c++)
        if ((!c->is_hidden || (name.count > 0 && c->is_merged)) && is_qualified_by(c, name.parts, name.count))
            tarn_outputs_add(q, out, c->name, c->term);
    if (out->count > before)
        return;
    tarn_term *whole = name.count > 0 ? tarn_scope_resolve(q, scope, name) : NULL;
    if (!whole || tarn_term_kind_of(whole) != TARN_STRUCT) {
        tarn_parser_fail(q->t.p, q->t.place, "* needs a table or a struct");
        return;
    }
    for (size_t i = 0; i < whole->type->child_count; i++)
        tarn_outputs_add(q, out, whole->type->children[i].name,
                         tarn_term_member(q, whole, whole->type->children[i].name));
}
