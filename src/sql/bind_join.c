/* Joins, which bring the columns of their sides together. */
#include "sql/binding.h"
#include "sql/function.h"
#include "sql/join_keys.h"

/* The one column of that name, or NULL. */
static tarn_visible *find_shared(tarn_query *q, const tarn_scope *side, const char *name)
{
    tarn_visible *found = NULL;
    for (size_t i = 0; i < side->column_count; i++) {
        if (side->columns[i].is_hidden || !tarn_same_name(side->columns[i].name, name))
            continue;
        if (found)
            tarn_parser_fail(q->t.p, q->t.place, "%.80s is ambiguous: one side of the join has it twice",
                             name);
        found = &side->columns[i];
    }
    return found;
}

/* From now on only its table's name reaches the column, and it comes early in table.* */
static void set_aside(tarn_query *q, tarn_visible *column, tarn_scope *out)
{
    column->is_hidden = column->is_merged = true;
    tarn_scope_add(q, out, *column);
    column->name = NULL;
}

static void add_columns(tarn_query *q, const tarn_scope *side, tarn_scope *out)
{
    for (size_t i = 0; i < side->column_count; i++)
        if (side->columns[i].name)
            tarn_scope_add(q, out, side->columns[i]);
}

/* For USING and NATURAL. Moves the shared columns to `out`, and returns their condition, or NULL. */
static tarn_term *merge_columns(tarn_query *q, const tarn_from *join, tarn_scope sides[2], tarn_scope *out)
{
    tarn_terms equalities = {0};
    tarn_terms_add(&q->t, &equalities, tarn_term_true(&q->t));
    for (size_t i = 0; i < (join->is_natural ? sides[0].column_count : join->columns.count); i++) {
        const char *name = join->is_natural ? sides[0].columns[i].name : join->columns.items[i];
        tarn_visible *left = find_shared(q, &sides[0], name), *right = find_shared(q, &sides[1], name);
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
        tarn_scope_add(q, out, column);
        set_aside(q, left, out);
        set_aside(q, right, join->join < TARN_SEMI_JOIN ? out : &(tarn_scope){0});
    }
    return equalities.count > 1 ? tarn_apply(&q->t, "and!", equalities.items, equalities.count) : NULL;
}

/* ON removes no row from a side that the join keeps whole. `firsts` has the first input of each side. */
static tarn_term *bind_on(tarn_query *q, const tarn_from *join, const tarn_scope sides[2],
                          const size_t firsts[2])
{
    tarn_scope both = {.outer = sides[0].outer, .with = sides[0].with};
    add_columns(q, &sides[0], &both);
    add_columns(q, &sides[1], &both);
    return tarn_bind_condition(q, join->condition, &both, "ON",
                               join->join == TARN_INNER_JOIN || join->join == TARN_SEMI_JOIN  ? firsts[0]
                               : join->join == TARN_LEFT_JOIN || join->join == TARN_ANTI_JOIN ? firsts[1]
                                                                                              : SIZE_MAX);
}

/* From the word JOIN on. */
static const char *render_join(tarn_query *q, const tarn_from *join, tarn_term *condition,
                               const tarn_scope *side, const char *side_sql)
{
    static const char *const words[] = {
        [TARN_INNER_JOIN] = "JOIN",     [TARN_LEFT_JOIN] = "LEFT JOIN", [TARN_RIGHT_JOIN] = "RIGHT JOIN",
        [TARN_FULL_JOIN] = "FULL JOIN", [TARN_SEMI_JOIN] = "EXISTS",    [TARN_ANTI_JOIN] = "NOT EXISTS"};
    bool is_nested = join->right->join != TARN_NO_JOIN;
    tarn_join_side right = {.sql = is_nested ? tarn_query_text(q, "(%s)", side_sql) : side_sql,
                            .columns = side->columns,
                            .count = side->column_count};
    /* Within an expression the side may use the enclosing row, and so cannot be copied beforehand. */
    const char *test = !condition                 ? "1"
                       : side->outer || is_nested ? tarn_render_condition(q, condition)
                                                  : tarn_render_join(q, join->join, condition, &right);
    return join->join < TARN_SEMI_JOIN
               ? tarn_query_text(q, "%s %s ON %s", words[join->join], right.sql, test)
               : tarn_query_text(q, "JOIN (SELECT 1) ON %s (SELECT 1 FROM %s WHERE %s)", words[join->join],
                                 right.sql, test);
}

const char *tarn_bind_join(tarn_query *q, const tarn_from *join, tarn_scope *scope)
{
    tarn_scope sides[2];
    const char *texts[2];
    size_t firsts[2];
    for (size_t i = 0; i < 2; i++) {
        sides[i] = (tarn_scope){.outer = scope->outer, .with = scope->with};
        firsts[i] = q->input_count;
        texts[i] = tarn_bind_from(q, i ? join->right : join->left, &sides[i]);
    }
    size_t end = q->input_count;
    q->has_join = true;
    q->t.place = join->place;
    tarn_term *condition =
        join->condition ? bind_on(q, join, sides, firsts) : merge_columns(q, join, sides, scope);
    for (size_t i = firsts[0]; i < end; i++)
        q->inputs[i]->may_be_absent |=
            join->join == TARN_FULL_JOIN || join->join == (i < firsts[1] ? TARN_RIGHT_JOIN : TARN_LEFT_JOIN);
    add_columns(q, &sides[0], scope);
    if (join->join < TARN_SEMI_JOIN)
        add_columns(q, &sides[1], scope);
    return q->t.p->failed
               ? ""
               : tarn_query_text(q, "%s %s", texts[0], render_join(q, join, condition, &sides[1], texts[1]));
}
