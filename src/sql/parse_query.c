/* Queries: WITH, set operations, SELECT with its clauses, VALUES, and the windows of OVER. */
#include <inttypes.h>

#include "sql/syntax.h"

bool tarn_sees_query(const tarn_parser *p)
{
    return tarn_parser_sees(p, "SELECT") || tarn_parser_sees(p, "WITH") || tarn_parser_sees(p, "VALUES");
}

static tarn_orderings parse_orderings(tarn_parser *p)
{
    tarn_orderings list = {0};
    do {
        tarn_ordering ordering = {.key = tarn_parse_expression(p)};
        ordering.descending = !tarn_parser_take(p, "ASC") && tarn_parser_take(p, "DESC");
        ordering.nulls_first = tarn_parser_take(p, "NULLS FIRST") ||
                               (!tarn_parser_take(p, "NULLS LAST") && !ordering.descending);
        tarn_ordering *slot = TARN_PARSER_PUSH(p, list.items, list.count);
        if (slot)
            *slot = ordering;
    } while (tarn_parser_take(p, ","));
    return list;
}

static void parse_bound(tarn_parser *p, bool counts_rows, tarn_buf *out)
{
    if (tarn_parser_take(p, "CURRENT ROW")) {
        tarn_buf_text(out, "CURRENT ROW");
        return;
    }
    if (tarn_parser_take(p, "UNBOUNDED"))
        tarn_buf_text(out, "UNBOUNDED");
    else if (counts_rows)
        tarn_buf_printf(out, "%" PRId64, tarn_parser_integer(p, 0, INT32_MAX, "a number of rows"));
    else
        tarn_parser_refuse(p, tarn_parser_place(p), "a RANGE with an offset");
    bool follows = tarn_parser_take(p, "FOLLOWING") || !tarn_parser_expect(p, "PRECEDING");
    tarn_buf_text(out, follows ? " FOLLOWING" : " PRECEDING");
}

tarn_over *tarn_parse_window(tarn_parser *p)
{
    tarn_over *window = tarn_parser_alloc(p, 1, sizeof *window);
    tarn_buf frame = {0};
    if (!window || !tarn_parser_expect(p, "("))
        return NULL;
    if (tarn_parser_take(p, "PARTITION BY"))
        window->partition = tarn_parse_expressions(p);
    if (tarn_parser_take(p, "ORDER BY"))
        window->order = parse_orderings(p);
    bool counts_rows = tarn_parser_take(p, "ROWS");
    if (counts_rows || tarn_parser_take(p, "RANGE")) {
        bool has_end = tarn_parser_take(p, "BETWEEN");
        window->slides = !tarn_parser_sees(p, "UNBOUNDED PRECEDING");
        tarn_buf_printf(&frame, "%s %s", counts_rows ? "ROWS" : "RANGE", has_end ? "BETWEEN " : "");
        parse_bound(p, counts_rows, &frame);
        if (has_end && tarn_parser_expect(p, "AND") && tarn_buf_text(&frame, " AND "))
            parse_bound(p, counts_rows, &frame);
    }
    window->frame = (const char *)tarn_parser_keep(p, &frame).data;
    tarn_buf_dispose(&frame);
    tarn_parser_expect(p, ")");
    return window;
}

static tarn_select *select_new(tarn_parser *p)
{
    tarn_select *select = tarn_parser_alloc(p, 1, sizeof *select);
    if (select)
        select->place = tarn_parser_place(p);
    return select;
}

static void add_item(tarn_parser *p, tarn_select *select, tarn_node *value, const char *alias)
{
    tarn_select_item *item = TARN_PARSER_PUSH(p, select->items, select->item_count);
    if (item)
        *item = (tarn_select_item){value, alias};
}

static void refuse_clauses(tarn_parser *p)
{
    static const char *const clauses[] = {
        "WITH ROLLUP", "WITH CUBE", "ROLLUP",     "CUBE",          "GROUPING SETS", "LATERAL", "PIVOT",
        "UNPIVOT",     "SORT BY",   "CLUSTER BY", "DISTRIBUTE BY", "TABLESAMPLE",   "WINDOW",  "QUALIFY"};
    for (size_t i = 0; i < TARN_COUNT(clauses); i++)
        if (tarn_parser_sees(p, clauses[i]))
            tarn_parser_refuse(p, tarn_parser_place(p), clauses[i]);
}

/* After SELECT. */
static void parse_select(tarn_parser *p, tarn_select *select)
{
    select->distinct = !tarn_parser_take(p, "ALL") && tarn_parser_take(p, "DISTINCT");
    do {
        const uint8_t *start = tarn_parser_place(p);
        tarn_node *value =
            tarn_parser_take(p, "*") ? tarn_node_new(p, TARN_NODE_STAR, start) : tarn_parse_expression(p);
        add_item(p, select, value, value && value->kind != TARN_NODE_STAR ? tarn_parse_alias(p) : NULL);
    } while (tarn_parser_take(p, ","));
    if (tarn_parser_take(p, "FROM"))
        select->from = tarn_parse_from(p);
    refuse_clauses(p);
    if (tarn_parser_take(p, "WHERE"))
        select->where = tarn_parse_expression(p);
    if (tarn_parser_take(p, "GROUP BY")) {
        refuse_clauses(p);
        if (!(select->groups_by_all = tarn_parser_take(p, "ALL")))
            select->groups = tarn_parse_expressions(p);
    }
    if (tarn_parser_take(p, "HAVING"))
        select->having = tarn_parse_expression(p);
    refuse_clauses(p);
}

/* After VALUES. A row of one value needs no parentheses. */
static void parse_rows(tarn_parser *p, tarn_select *select)
{
    do {
        const uint8_t *start = tarn_parser_place(p);
        tarn_nodes *row = TARN_PARSER_PUSH(p, select->rows, select->row_count);
        if (!row)
            return;
        if (tarn_parser_take(p, "(")) {
            *row = tarn_parse_expressions(p);
            tarn_parser_expect(p, ")");
            const tarn_node *only = !p->failed && row->count == 1 ? row->items[0] : NULL;
            if (only && only->kind == TARN_NODE_CALL && strcmp(only->function, "row!") == 0)
                *row = only->args;
        } else {
            tarn_nodes_add(p, row, tarn_parse_expression(p));
        }
        if (row->count != select->rows[0].count)
            tarn_parser_fail(p, start, "this row has %zu values, and the first has %zu", row->count,
                             select->rows[0].count);
    } while (tarn_parser_take(p, ","));
}

/* SELECT * FROM (inner), which can take clauses of its own. */
static tarn_select *enclose(tarn_parser *p, tarn_select *inner)
{
    tarn_select *outer = select_new(p);
    if (!inner || !outer || !(outer->from = tarn_parser_alloc(p, 1, sizeof *outer->from)))
        return NULL;
    *outer->from = (tarn_from){.place = outer->place = inner->place, .query = inner};
    add_item(p, outer, tarn_node_new(p, TARN_NODE_STAR, inner->place), NULL);
    return outer;
}

static tarn_select *parse_operand(tarn_parser *p)
{
    if (tarn_parser_take(p, "(")) {
        tarn_select *inner = tarn_parse_query(p);
        tarn_parser_expect(p, ")");
        return enclose(p, inner);
    }
    tarn_select *select = select_new(p);
    if (select && tarn_parser_take(p, "VALUES"))
        parse_rows(p, select);
    else if (select && tarn_parser_take(p, "SELECT"))
        parse_select(p, select);
    else
        tarn_parser_expected(p, "SELECT or VALUES");
    return select;
}

static const char *take_operation(tarn_parser *p, bool intersects)
{
    const uint8_t *place = tarn_parser_place(p);
    if (!intersects && tarn_parser_take(p, "UNION ALL"))
        return "UNION ALL";
    const char *operation = intersects ? tarn_parser_take(p, "INTERSECT") ? "INTERSECT" : NULL
                            : tarn_parser_take(p, "UNION")                                  ? "UNION"
                            : tarn_parser_take(p, "EXCEPT") || tarn_parser_take(p, "MINUS") ? "EXCEPT"
                                                                                            : NULL;
    if (operation && !tarn_parser_take(p, "DISTINCT") && tarn_parser_sees(p, "ALL"))
        tarn_parser_refuse(p, place, intersects ? "INTERSECT ALL" : "EXCEPT ALL");
    return operation;
}

/* INTERSECT binds tighter than the others. */
static tarn_select *parse_operations(tarn_parser *p, bool intersects)
{
    tarn_select *left = intersects ? parse_operand(p) : parse_operations(p, true);
    for (const char *operation; (operation = take_operation(p, intersects));) {
        tarn_select *both = select_new(p);
        if (both) {
            both->operation = operation;
            both->left = left;
            both->right = intersects ? parse_operand(p) : parse_operations(p, true);
        }
        left = both;
    }
    return left;
}

static void parse_with(tarn_parser *p, tarn_select *out)
{
    if (tarn_parser_sees(p, "RECURSIVE"))
        tarn_parser_refuse(p, tarn_parser_place(p), "WITH RECURSIVE");
    do {
        tarn_from named = {.place = tarn_parser_place(p)};
        named.alias = tarn_parser_identifier(p, "a name for the query");
        if (tarn_parser_sees(p, "("))
            named.columns = tarn_parse_names(p);
        tarn_parser_expect(p, "AS");
        tarn_parser_expect(p, "(");
        named.query = tarn_parse_query(p);
        tarn_parser_expect(p, ")");
        tarn_from *slot = TARN_PARSER_PUSH(p, out->with, out->with_count);
        if (slot)
            *slot = named;
    } while (tarn_parser_take(p, ","));
}

static void parse_order_and_limit(tarn_parser *p, tarn_select *select)
{
    if (tarn_parser_take(p, "ORDER BY"))
        select->order = parse_orderings(p);
    if (tarn_parser_take(p, "LIMIT") && !tarn_parser_take(p, "ALL"))
        select->limit = tarn_parse_expression(p);
    if (tarn_parser_take(p, "OFFSET"))
        select->offset = tarn_parse_expression(p);
}

tarn_select *tarn_parse_query(tarn_parser *p)
{
    tarn_select head = {0};
    if (!tarn_parser_enter(p))
        return NULL;
    if (tarn_parser_take(p, "WITH"))
        parse_with(p, &head);
    tarn_select *select = parse_operations(p, false);
    if (select && select->item_count == 0 &&
        (tarn_parser_sees(p, "ORDER BY") || tarn_parser_sees(p, "LIMIT") || tarn_parser_sees(p, "OFFSET")))
        select = enclose(p, select);
    if (select) {
        select->with = head.with;
        select->with_count = head.with_count;
        parse_order_and_limit(p, select);
    }
    p->depth--;
    return select;
}
