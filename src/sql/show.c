/* SHOW DATABASES and SHOW TABLES, and the way to the other forms of SHOW. */
#include <fnmatch.h>

#include "sql/ddl.h"
#include "sql/result.h"

/* In Spark's patterns * is any text, a dot any character, | separates choices, and case does not count. */
static tarn_status matches(const char *pattern, const char *name, bool *out, tarn_error *err)
{
    tarn_buf choice = {0};
    *out = false;
    for (const char *at = pattern; !*out; at++) {
        if (*at && *at != '|') {
            tarn_buf_text(&choice, strchr("?[\\", *at) ? "\\" : "");
            tarn_buf_byte(&choice, *at == '.' ? '?' : (uint8_t)*at);
            continue;
        }
        *out = fnmatch(tarn_buf_string(&choice), name, FNM_CASEFOLD) == 0;
        choice.size = 0;
        if (!*at)
            break;
    }
    tarn_status rc = tarn_buf_status(&choice, err);
    tarn_buf_dispose(&choice);
    return rc;
}

/* The tables of `database`, or if that is NULL the databases. */
static tarn_status show_names(tarn_sql_session *session, tarn_parser *p, const char *database)
{
    const char *pattern = tarn_parser_take(p, "LIKE") || p->token.kind == TARN_SQL_STRING
                              ? tarn_parser_text(p, "a pattern in quotes")
                              : "*";
    tarn_strings names = {0};
    tarn_sql_result result;
    bool is_shown = false;
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK && database)
        rc = tarn_sql_find_database(session, database, p->err);
    if (rc == TARN_OK)
        rc = tarn_sql_list(session, database, &names, p->err);
    tarn_sql_result_init(&result, database ? "namespace string, tableName string, isTemporary boolean"
                                           : "namespace string");
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        if ((rc = matches(pattern, names.items[i], &is_shown, p->err)) != TARN_OK || !is_shown)
            continue;
        if (database)
            tarn_sql_result_add_text(&result, database);
        tarn_sql_result_add_text(&result, names.items[i]);
        if (database)
            tarn_sql_result_add(&result, tarn_value_integer(TARN_BOOLEAN, false));
    }
    tarn_strings_dispose(&names);
    return tarn_sql_result_finish(&result, session, rc, p->err);
}

static tarn_status show_databases(tarn_sql_session *session, tarn_parser *p)
{
    return show_names(session, p, NULL);
}

static tarn_status show_tables(tarn_sql_session *session, tarn_parser *p)
{
    return show_names(session, p,
                      tarn_parser_take(p, "IN") || tarn_parser_take(p, "FROM") ? tarn_sql_parse_database(p)
                                                                               : session->database);
}

static tarn_status show_current(tarn_sql_session *session, tarn_parser *p)
{
    tarn_sql_result result;
    tarn_sql_result_init(&result, "catalog string, namespace string");
    tarn_sql_result_add_text(&result, "tarn");
    tarn_sql_result_add_text(&result, session->database);
    return tarn_sql_result_finish(&result, session, tarn_parser_finish(p), p->err);
}

static const struct {
    const char *words;
    tarn_status (*run)(tarn_sql_session *session, tarn_parser *p);
} forms[] = {
    {"DATABASES", show_databases},
    {"SCHEMAS", show_databases},
    {"NAMESPACES", show_databases},
    {"CURRENT DATABASE", show_current},
    {"CURRENT SCHEMA", show_current},
    {"CURRENT NAMESPACE", show_current},
    {"TABLES", show_tables},
    {"COLUMNS", tarn_sql_show_columns},
    {"TBLPROPERTIES", tarn_sql_show_properties},
    {"CREATE TABLE", tarn_sql_show_create_table},
};

tarn_status tarn_sql_show(tarn_sql_session *session, tarn_parser *p)
{
    for (size_t i = 0; i < TARN_COUNT(forms); i++)
        if (tarn_parser_take(p, forms[i].words))
            return forms[i].run(session, p);
    if (tarn_parser_sees(p, "PARTITIONS"))
        return tarn_parser_refuse(p, tarn_parser_place(p),
                                  "SHOW PARTITIONS, whose place TABLE.partitions takes,");
    return tarn_parser_expected(
        p, "DATABASES, TABLES, COLUMNS, TBLPROPERTIES, CREATE TABLE or CURRENT DATABASE");
}
