/* What follows FROM: tables, queries, their aliases, and joins. */
#include "sql/syntax.h"

const char *tarn_parse_alias(tarn_parser *p)
{
    static const char *const keywords[] = {
        "FROM",  "WHERE",       "GROUP",   "HAVING",    "ORDER",   "LIMIT",   "OFFSET",
        "UNION", "EXCEPT",      "MINUS",   "INTERSECT", "JOIN",    "INNER",   "LEFT",
        "RIGHT", "FULL",        "CROSS",   "ON",        "NATURAL", "USING",   "SEMI",
        "ANTI",  "LATERAL",     "WINDOW",  "SET",       "SORT",    "CLUSTER", "DISTRIBUTE",
        "PIVOT", "TABLESAMPLE", "UNPIVOT", "QUALIFY",   "SELECT"};
    if (tarn_parser_take(p, "AS"))
        return tarn_parser_identifier(p, "an alias");
    for (size_t i = 0; i < TARN_COUNT(keywords); i++)
        if (tarn_parser_sees(p, keywords[i]))
            return NULL;
    return p->token.kind == TARN_SQL_WORD || p->token.kind == TARN_SQL_NAME
               ? tarn_parser_identifier(p, "an alias")
               : NULL;
}

tarn_names tarn_parse_names(tarn_parser *p)
{
    tarn_names names = {0};
    tarn_parser_expect(p, "(");
    do {
        const char **name = TARN_PARSER_PUSH(p, names.items, names.count);
        if (name)
            *name = tarn_parser_identifier(p, "a column's name");
    } while (tarn_parser_take(p, ","));
    tarn_parser_expect(p, ")");
    return names;
}

static void parse_as_of(tarn_parser *p, tarn_from *table)
{
    bool must = tarn_parser_take(p, "FOR");
    if (tarn_parser_take(p, "VERSION AS OF") || tarn_parser_take(p, "SYSTEM_VERSION AS OF")) {
        if (!(table->version = tarn_parse_literal(p)))
            tarn_parser_expected(p, "a snapshot's id, or a tag or a branch in quotes");
    } else if (tarn_parser_take(p, "TIMESTAMP AS OF") || tarn_parser_take(p, "SYSTEM_TIME AS OF")) {
        table->time = tarn_parse_expression(p);
    } else if (must) {
        tarn_parser_expected(p, "VERSION AS OF or TIMESTAMP AS OF");
    }
}

/* Parentheses around a table or a join, and not around a query. */
static bool sees_group(const tarn_parser *p)
{
    static const char *const sequels[] = {")",         "UNION", "EXCEPT", "MINUS",
                                          "INTERSECT", "ORDER", "LIMIT",  "OFFSET"};
    tarn_parser ahead = *p;
    if (!tarn_parser_take(&ahead, "(") || tarn_sees_query(&ahead))
        return false;
    if (!tarn_parser_take(&ahead, "("))
        return true;
    for (ptrdiff_t depth = 1; depth > 0 && !tarn_parser_at_end(&ahead); tarn_parser_advance(&ahead))
        depth += tarn_parser_sees(&ahead, "(") - tarn_parser_sees(&ahead, ")");
    for (size_t i = 0; i < TARN_COUNT(sequels); i++)
        if (tarn_parser_sees(&ahead, sequels[i]))
            return false;
    return true;
}

static tarn_from *parse_operand(tarn_parser *p)
{
    if (sees_group(p) && tarn_parser_enter(p)) {
        tarn_parser_advance(p);
        tarn_from *group = tarn_parse_from(p);
        tarn_parser_expect(p, ")");
        p->depth--;
        return group;
    }
    tarn_from *from = tarn_parser_alloc(p, 1, sizeof *from);
    if (!from)
        return NULL;
    from->place = tarn_parser_place(p);
    if (tarn_parser_sees(p, "VALUES")) {
        from->query = tarn_parse_query(p);
    } else if (tarn_parser_take(p, "(")) {
        from->query = tarn_parse_query(p);
        tarn_parser_expect(p, ")");
    } else if (tarn_parser_take(p, "RANGE (")) {
        from->range = tarn_parse_expressions(p);
        tarn_parser_expect(p, ")");
    } else {
        from->name = tarn_parser_name(p, "a table's name");
        if (tarn_parser_sees(p, "("))
            tarn_parser_refuse(p, from->place, "a function in FROM, other than range,");
        parse_as_of(p, from);
    }
    if ((from->alias = tarn_parse_alias(p)) && tarn_parser_sees(p, "("))
        from->columns = tarn_parse_names(p);
    return from;
}

static tarn_join take_join(tarn_parser *p)
{
    tarn_join join = tarn_parser_take(p, "LEFT")                                    ? TARN_LEFT_JOIN
                     : tarn_parser_take(p, "RIGHT")                                 ? TARN_RIGHT_JOIN
                     : tarn_parser_take(p, "FULL")                                  ? TARN_FULL_JOIN
                     : tarn_parser_take(p, "INNER") || tarn_parser_take(p, "CROSS") ? TARN_INNER_JOIN
                                                                                    : TARN_NO_JOIN;
    if (join == TARN_NO_JOIN || join == TARN_LEFT_JOIN)
        join = tarn_parser_take(p, "SEMI")   ? TARN_SEMI_JOIN
               : tarn_parser_take(p, "ANTI") ? TARN_ANTI_JOIN
                                             : join;
    if (join == TARN_NO_JOIN)
        return tarn_parser_take(p, "JOIN") ? TARN_INNER_JOIN : TARN_NO_JOIN;
    if (join >= TARN_LEFT_JOIN && join <= TARN_FULL_JOIN)
        tarn_parser_take(p, "OUTER");
    return tarn_parser_expect(p, "JOIN") ? join : TARN_NO_JOIN;
}

/* As in Spark, a comma binds as tightly as JOIN. */
tarn_from *tarn_parse_from(tarn_parser *p)
{
    for (tarn_from *left = parse_operand(p);;) {
        tarn_from join = {.place = tarn_parser_place(p), .left = left};
        bool is_comma = tarn_parser_take(p, ",");
        join.is_natural = !is_comma && tarn_parser_take(p, "NATURAL");
        if ((join.join = is_comma ? TARN_INNER_JOIN : take_join(p)) == TARN_NO_JOIN) {
            if (join.is_natural)
                tarn_parser_expected(p, "JOIN");
            return left;
        }
        join.right = parse_operand(p);
        if (!is_comma && !join.is_natural && tarn_parser_take(p, "ON"))
            join.condition = tarn_parse_expression(p);
        else if (!is_comma && !join.is_natural && tarn_parser_take(p, "USING"))
            join.columns = tarn_parse_names(p);
        if ((left = tarn_parser_alloc(p, 1, sizeof *left)))
            *left = join;
    }
}
