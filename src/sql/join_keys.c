#include "sql/join_keys.h"

#include "sql/function.h"

enum {
    MOST_KEYS = 8,
    OF_SIDE = 1,
    OF_OTHERS = 2,
};

typedef struct keys {
    tarn_term **places[MOST_KEYS]; /* In equalities that are this join's own copies. */
    size_t count;
    bool has_bare_column;
} keys;

static int origins_of(const tarn_term *term, const tarn_join_side *side)
{
    int origins = 0;
    for (size_t i = 0; term->kind == TARN_TERM_COLUMN && i < side->count; i++)
        if (side->columns[i].term == term)
            return OF_SIDE;
    for (size_t i = 0; i < term->count; i++)
        origins |= origins_of(term->args[i], side);
    return term->kind >= TARN_TERM_COLUMN ? OF_OTHERS | origins : origins;
}

/* Returns a copy of the condition, as far as it has keys. */
static tarn_term *find_keys(tarn_query *q, tarn_term *condition, const tarn_join_side *side, keys *found)
{
    bool is_and = tarn_term_calls(condition, "and!");
    if (!is_and && !tarn_term_calls(condition, "=") && !tarn_term_calls(condition, "<=>"))
        return condition;
    tarn_term *copy = tarn_term_call(&q->t, condition->function, condition->args, condition->count);
    copy->type = condition->type;
    for (size_t i = 0; i < copy->count; i++) {
        if (is_and) {
            copy->args[i] = find_keys(q, copy->args[i], side, found);
        } else if (found->count < MOST_KEYS && origins_of(copy->args[i], side) == OF_SIDE &&
                   origins_of(copy->args[1 - i], side) == OF_OTHERS) {
            found->places[found->count++] = &copy->args[i];
            found->has_bare_column |= copy->args[i]->kind == TARN_TERM_COLUMN;
        }
    }
    return copy;
}

const char *tarn_render_join(tarn_query *q, tarn_join join, tarn_term *condition, tarn_join_side *right)
{
    keys found = {0};
    tarn_buf values = {0}, names = {0};
    condition = find_keys(q, condition, right, &found);
    if (found.count == 0 || (found.has_bare_column && join <= TARN_LEFT_JOIN))
        return tarn_render_condition(q, condition);

    const char *space = strrchr(right->sql, ' '), *alias = space ? space + 1 : right->sql;
    const char *copy = tarn_query_text(q, "j%zu", q->name_count++);
    for (size_t i = 0; i < found.count; i++) {
        tarn_term *column = tarn_term_new(&q->t, TARN_TERM_COLUMN, (*found.places[i])->type);
        column->sql = tarn_query_text(q, "%s.k%zu", alias, i);
        tarn_buf_printf(&values, ", %s AS k%zu", tarn_render(q, *found.places[i]), i);
        tarn_render_item(&names, "", tarn_query_text(q, "k%zu", i));
        *found.places[i] = column;
    }
    tarn_staging *staging = TARN_PARSER_PUSH(q->t.p, q->stagings, q->staging_count);
    const tarn_staging planned = {
        copy, tarn_query_text(q, "SELECT *%s FROM %s", tarn_query_keep(q, &values), right->sql),
        tarn_query_keep(q, &names)};
    if (staging)
        *staging = planned;
    right->sql = tarn_query_text(q, "%s AS %s", copy, alias);
    return tarn_render_condition(q, condition);
}
