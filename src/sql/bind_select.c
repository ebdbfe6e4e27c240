/* SELECT with its clauses, and set operations. */
#include <inttypes.h>

#include "sql/binding.h"
#include "sql/coercion.h"
#include "sql/function.h"
#include "sql/summary.h"

enum {
    MOST_COLUMNS = 1990 /* A little below SQLite's limit. */
};

/* One SELECT, as its clauses are bound. */
typedef struct clauses {
    tarn_query *q;
    const tarn_select *select;
    tarn_scope scope;
    tarn_term *condition; /* Of WHERE, or NULL. */
    tarn_outputs columns;
    tarn_terms later; /* Those of HAVING and ORDER BY. */
    tarn_buf text;    /* From FROM on. */
} clauses;

tarn_relation tarn_relation_of(tarn_query *q, const char *select, tarn_outputs columns,
                               const tarn_scope *outer)
{
    if (columns.count > MOST_COLUMNS)
        tarn_parser_fail(q->t.p, q->t.place, "a query may have at most %d columns", MOST_COLUMNS);
    return (tarn_relation){outer ? tarn_query_text(q, "(%s)", select) : tarn_query_hoist(q, select, false),
                           .columns = columns};
}

/* FROM and WHERE. Returns the input if they are of one table alone. */
static tarn_input *bind_rows(clauses *self)
{
    tarn_query *q = self->q;
    size_t first = q->input_count;
    const char *from = self->select->from ? tarn_bind_from(q, self->select->from, &self->scope) : NULL;
    if (from)
        tarn_buf_printf(&self->text, " FROM %s", from);
    if (self->select->where) {
        self->condition = tarn_bind_condition(q, self->select->where, &self->scope, "WHERE", first);
        tarn_buf_printf(&self->text, " WHERE %s", tarn_render_condition(q, self->condition));
    }
    return from && first < q->input_count && strcmp(from, tarn_query_text(q, "t%zu", first)) == 0
               ? q->inputs[first]
               : NULL;
}

static void bind_items(clauses *self)
{
    tarn_query *q = self->q;
    for (size_t i = 0; i < self->select->item_count; i++) {
        const tarn_select_item *item = &self->select->items[i];
        tarn_buf heading = {0};
        q->t.place = item->value->source.data;
        if (item->value->kind == TARN_NODE_STAR) {
            tarn_scope_expand(q, &self->scope, item->value->name, &self->columns);
            continue;
        }
        tarn_term *term = tarn_bind_expression(q, item->value, &self->scope);
        if (item->alias)
            tarn_outputs_add(q, &self->scope.aliases, item->alias, term);
        else if (!q->t.p->failed) /* Which may be for its depth. */
            tarn_node_heading(item->value, &heading);
        tarn_outputs_add(q, &self->columns, item->alias ? item->alias : tarn_query_keep(q, &heading), term);
    }
    self->scope.aliases = self->columns;
}

/* An integer is the number of a column. */
static tarn_term *bind_key(clauses *self, const tarn_node *node)
{
    tarn_query *q = self->q;
    tarn_term *key = tarn_bind_expression(q, node, &self->scope);
    if (key->is_literal && tarn_term_kind_of(key) == TARN_INT) {
        if (key->value.integer >= 1 && (size_t)key->value.integer <= self->columns.count)
            key = self->columns.items[key->value.integer - 1].term;
        else
            tarn_parser_fail(q->t.p, q->t.place, "there is no column number %" PRId64 ": the query has %zu",
                             key->value.integer, self->columns.count);
    }
    tarn_check_comparable(&q->t, key->type);
    return key;
}

static void bind_groups(clauses *self)
{
    tarn_query *q = self->q;
    tarn_terms *groups = &self->scope.groups;
    tarn_buf list = {0};
    for (size_t i = 0; i < self->select->groups.count; i++)
        tarn_terms_add(&q->t, groups, bind_key(self, self->select->groups.items[i]));
    for (size_t i = 0; self->select->groups_by_all && i < self->columns.count; i++)
        if (!tarn_term_holds(self->columns.items[i].term, TARN_TERM_AGGREGATE))
            tarn_terms_add(&q->t, groups, self->columns.items[i].term);
    for (size_t i = 0; i < groups->count; i++) {
        tarn_check_comparable(&q->t, groups->items[i]->type);
        if (tarn_term_holds(groups->items[i], TARN_TERM_AGGREGATE) ||
            tarn_term_holds(groups->items[i], TARN_TERM_WINDOW))
            tarn_parser_fail(q->t.p, q->t.place, "GROUP BY cannot hold an aggregate or a window");
        tarn_render_item(&list, " GROUP BY", tarn_render(q, groups->items[i]));
    }
    tarn_buf_text(&self->text, tarn_query_keep(q, &list));
}

/* Of -0.0 and 0.0, which count as one, Spark gives the latter. */
static tarn_term *settle_zero(tarn_query *q, tarn_term *term)
{
    return tarn_kind_is_real(tarn_term_kind_of(term))
               ? TARN_APPLY(&q->t, "+", term, tarn_term_constant(&q->t, term->type, (tarn_value){.real = 0}))
               : term;
}

static void settle_distinct(tarn_query *q, tarn_outputs columns)
{
    for (size_t i = 0; i < columns.count; i++) {
        tarn_check_comparable(&q->t, columns.items[i].term->type);
        columns.items[i].term = settle_zero(q, columns.items[i].term);
    }
}

/* Terms are shared, so a call that holds a key is copied. */
static tarn_term *settle_keys(tarn_query *q, tarn_term *term, tarn_terms keys)
{
    tarn_term *copy = term;
    for (size_t i = 0; i < keys.count; i++)
        if (tarn_term_equal(keys.items[i], term))
            return settle_zero(q, term);
    for (size_t i = 0; keys.count > 0 && term->kind == TARN_TERM_CALL && i < term->count; i++) {
        tarn_term *arg = settle_keys(q, term->args[i], keys);
        if (arg == term->args[i])
            continue;
        copy = copy == term ? tarn_term_call(&q->t, term->function, term->args, term->count) : copy;
        if (q->t.p->failed)
            return term;
        copy->type = term->type;
        copy->args[i] = arg;
    }
    return copy;
}

static void bind_having(clauses *self)
{
    tarn_query *q = self->q;
    self->scope.rule = TARN_GROUPED_COLUMNS_FIRST;
    tarn_term *condition = tarn_bind_test(q, self->select->having, &self->scope);
    if (tarn_term_holds(condition, TARN_TERM_WINDOW))
        tarn_parser_fail(q->t.p, q->t.place, "HAVING cannot hold a window");
    tarn_terms_add(&q->t, &self->later, condition);
    tarn_buf_printf(&self->text, " HAVING %s", tarn_render(q, settle_keys(q, condition, self->scope.groups)));
}

static bool orders_by_all(const clauses *self)
{
    const tarn_orderings *order = &self->select->order;
    return order->count == 1 && order->items[0].key->kind == TARN_NODE_NAME &&
           tarn_sql_token_is((tarn_sql_token){TARN_SQL_WORD, order->items[0].key->source},
                             tarn_bytes_of("ALL"));
}

static void bind_order(clauses *self)
{
    const tarn_orderings *order = &self->select->order;
    bool by_all = orders_by_all(self);
    tarn_buf list = {0};
    self->scope.rule = TARN_ALIASES_FIRST;
    for (size_t i = 0; i < (by_all ? self->columns.count : order->count); i++) {
        const tarn_ordering *by = &order->items[by_all ? 0 : i];
        tarn_term *key = by_all ? self->columns.items[i].term : bind_key(self, by->key);
        tarn_check_comparable(&self->q->t, key->type);
        tarn_terms_add(&self->q->t, &self->later, key);
        tarn_render_ordering(self->q, &list, key, by->descending, by->nulls_first);
    }
    tarn_buf_text(&self->text, tarn_query_keep(self->q, &list));
}

static int64_t bind_count(tarn_query *q, const tarn_node *node, int64_t absent, const char *clause)
{
    if (!node)
        return absent;
    tarn_value count = tarn_bind_constant(q, node, NULL, clause);
    if (!tarn_kind_is_integer(count.type.kind) || count.integer < 0)
        tarn_parser_fail(q->t.p, q->t.place, "%s takes a whole number of rows", clause);
    return count.integer;
}

/* The first column of the scope that the term uses other than within one of `keys`, or NULL. SQLite would
 * take its value from any row. */
static const char *find_loose(const clauses *self, const tarn_term *term, tarn_terms keys,
                              bool takes_aggregates)
{
    for (size_t i = 0; i < keys.count; i++)
        if (tarn_term_equal(keys.items[i], term))
            return NULL;
    if (term->kind == TARN_TERM_AGGREGATE)
        return takes_aggregates ? NULL : "an aggregate";
    for (size_t i = 0; term->kind == TARN_TERM_COLUMN && i < self->scope.column_count; i++)
        if (self->scope.columns[i].term == term)
            return self->scope.columns[i].name;
    const char *loose = NULL;
    for (size_t i = 0; !loose && i < term->count; i++)
        loose = find_loose(self, term->args[i], keys, takes_aggregates);
    return loose;
}

/* Returns whether the query aggregates. */
static bool check_grouping(const clauses *self)
{
    tarn_query *q = self->q;
    tarn_terms all = {0};
    bool aggregates = self->scope.groups.count > 0 || self->select->having;
    for (size_t i = 0; i < self->columns.count; i++)
        tarn_terms_add(&q->t, &all, self->columns.items[i].term);
    for (size_t i = self->select->having ? 1 : 0; self->select->distinct && i < self->later.count; i++)
        if (find_loose(self, self->later.items[i], all, false))
            tarn_parser_fail(q->t.p, self->select->place,
                             "SELECT DISTINCT can be ordered only by what it selects");
    for (size_t i = 0; i < self->later.count; i++)
        tarn_terms_add(&q->t, &all, self->later.items[i]);
    for (size_t i = 0; i < all.count; i++)
        aggregates |= tarn_term_holds(all.items[i], TARN_TERM_AGGREGATE);
    for (size_t i = 0; aggregates && i < all.count; i++) {
        const char *loose = find_loose(self, all.items[i], self->scope.groups, true);
        if (loose)
            tarn_parser_fail(q->t.p, self->select->place, "%.80s must be in GROUP BY, or within an aggregate",
                             loose);
    }
    return aggregates;
}

/* With no GROUP BY, SQLite aggregates only if a column holds an aggregate. */
static void force_one_group(tarn_query *q, tarn_outputs columns)
{
    tarn_term *count = tarn_term_new(&q->t, TARN_TERM_AGGREGATE, tarn_plain_type(TARN_LONG));
    count->sql = "count(*)";
    if (columns.count > 0)
        columns.items[0].term =
            TARN_APPLY(&q->t, "case!", TARN_APPLY(&q->t, "isnotnull", count), columns.items[0].term);
}

static tarn_relation bind_select(tarn_query *q, const tarn_select *select, tarn_scope *outer,
                                 const tarn_with *with)
{
    clauses self = {q, select, .scope = {.outer = outer, .with = with}};
    tarn_input *only_table = bind_rows(&self);
    bind_items(&self);
    bind_groups(&self);
    if (select->having)
        bind_having(&self);
    bind_order(&self);
    if (select->limit || select->offset) {
        int64_t limit = bind_count(q, select->limit, -1, "LIMIT");
        tarn_buf_printf(&self.text, " LIMIT %" PRId64 " OFFSET %" PRId64, limit,
                        bind_count(q, select->offset, 0, "OFFSET"));
    }
    q->t.place = select->place;
    bool aggregates = check_grouping(&self), is_whole = !select->limit && !select->offset;
    bool is_transparent = !aggregates && is_whole, is_one_group = aggregates && self.scope.groups.count == 0;
    for (size_t i = 0; i < self.columns.count; i++)
        is_transparent &= !tarn_term_holds(self.columns.items[i].term, TARN_TERM_WINDOW);
    for (size_t i = 0; i < self.columns.count; i++)
        self.columns.items[i].term = settle_keys(q, self.columns.items[i].term, self.scope.groups);
    if (select->distinct)
        settle_distinct(q, self.columns);
    if (is_one_group && is_whole && only_table && !outer && self.later.count == 0 &&
        tarn_summary_take_over(q, only_table, self.condition, self.columns))
        self.text.size = 0;
    else if (is_one_group && self.later.count > 0)
        force_one_group(q, self.columns);
    const char *text = tarn_render_select(q, self.columns, select->distinct, tarn_query_keep(q, &self.text));
    tarn_relation relation = tarn_relation_of(q, text, self.columns, outer);
    relation.is_transparent = is_transparent;
    relation.is_one_group = is_one_group;
    return relation;
}

static tarn_relation bind_operation(tarn_query *q, const tarn_select *select, tarn_scope *outer,
                                    const tarn_with *with)
{
    tarn_outputs sides[2] = {{0}};
    const char *texts[2];
    for (size_t i = 0; i < 2; i++) {
        tarn_relation side = tarn_bind_query(q, i ? select->right : select->left, outer, with);
        texts[i] = tarn_query_text(q, " FROM %s", tarn_relation_read(q, &side, &sides[i]));
    }
    q->t.place = select->place;
    if (sides[0].count != sides[1].count)
        tarn_parser_fail(q->t.p, select->place, "the sides of %s have %zu and %zu columns", select->operation,
                         sides[0].count, sides[1].count);
    for (size_t i = 0; i < sides[0].count && i < sides[1].count; i++) {
        tarn_term *pair[] = {sides[0].items[i].term, sides[1].items[i].term};
        tarn_unify(&q->t, pair, 2, 1, true);
        sides[0].items[i].term = pair[0];
        sides[1].items[i].term = pair[1];
    }
    for (size_t i = 0; i < 2; i++) {
        if (strcmp(select->operation, "UNION ALL") != 0)
            settle_distinct(q, sides[i]);
        texts[i] = tarn_render_select(q, sides[i], false, texts[i]);
    }
    return tarn_relation_of(q, tarn_query_text(q, "%s %s %s", texts[0], select->operation, texts[1]),
                            sides[0], outer);
}

tarn_relation tarn_bind_query(tarn_query *q, const tarn_select *select, tarn_scope *outer,
                              const tarn_with *with)
{
    tarn_with *named = tarn_parser_alloc(q->t.p, select->with_count, sizeof *named);
    q->t.place = select->place;
    if (++q->select_count > TARN_MAX_SELECTS)
        tarn_parser_fail(q->t.p, select->place,
                         "a statement may have at most %d queries, counting a named one at each use",
                         TARN_MAX_SELECTS);
    if (!named || !tarn_parser_enter(q->t.p))
        return (tarn_relation){.sql = ""};
    for (size_t i = 0; i < select->with_count; i++) {
        named[i] = (tarn_with){&select->with[i], with};
        with = &named[i];
    }
    tarn_relation relation = select->operation   ? bind_operation(q, select, outer, with)
                             : select->row_count ? tarn_bind_values(q, select)
                                                 : bind_select(q, select, outer, with);
    q->t.p->depth--;
    return relation;
}

tarn_query *tarn_query_prepare(tarn_sql_session *session, tarn_parser *p)
{
    tarn_select *select = tarn_parse_query(p);
    tarn_query *q = tarn_parser_finish(p) == TARN_OK ? tarn_query_new(session, p) : NULL;
    if (q)
        q->result = tarn_bind_query(q, select, NULL, NULL);
    if (!p->failed)
        return q;
    tarn_query_free(q);
    return NULL;
}
