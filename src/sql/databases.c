/* CREATE DATABASE, DROP DATABASE and USE, and what databases hold. */
#include <stdio.h>
#include <strings.h>

#include "sql/ddl.h"

#define DEFAULT_DATABASE "default"

const char *tarn_sql_parse_database(tarn_parser *p)
{
    tarn_table_name checked;
    tarn_error why;
    tarn_sql_name name = tarn_parser_name(p, "a database's name");
    if (name.count > 1)
        tarn_parser_refuse(p, name.place, "a database within a catalog or another database");
    if (p->failed)
        return "";
    if (tarn_table_name_init(&checked, tarn_bytes_of(name.parts[0]), tarn_bytes_of("t"), &why) != TARN_OK)
        tarn_parser_fail(p, name.place, "%s", why.message);
    return name.parts[0];
}

static tarn_status list_unsorted(tarn_sql_session *session, const char *database, tarn_strings *out,
                                 tarn_error *err)
{
    if (!database)
        return tarn_strings_add(out, tarn_bytes_of(DEFAULT_DATABASE))
                   ? tarn_catalog_list(session->catalog, NULL, out, err)
                   : tarn_nomem(err);
    tarn_status rc = tarn_format_list(session->iceberg, database, out, err);
    return rc == TARN_OK ? tarn_format_list(session->hudi, database, out, err) : rc;
}

tarn_status tarn_sql_list(tarn_sql_session *session, const char *database, tarn_strings *out, tarn_error *err)
{
    tarn_status rc = list_unsorted(session, database, out, err);
    tarn_strings_sort_distinct(out);
    return rc;
}

/* Whether the catalog has it. */
static tarn_status is_stored(tarn_sql_session *session, const char *database, bool *out, tarn_error *err)
{
    tarn_strings names = {0};
    tarn_status rc = tarn_catalog_list(session->catalog, NULL, &names, err);
    *out = false;
    for (size_t i = 0; i < names.count; i++)
        *out |= (session->catalog->folds_names ? strcasecmp : strcmp)(names.items[i], database) == 0;
    tarn_strings_dispose(&names);
    return rc;
}

tarn_status tarn_sql_find_database(tarn_sql_session *session, const char *database, tarn_error *err)
{
    bool exists = strcmp(database, DEFAULT_DATABASE) == 0;
    tarn_status rc = exists ? TARN_OK : is_stored(session, database, &exists, err);
    return rc != TARN_OK || exists ? rc : tarn_fail(err, TARN_NOT_FOUND, "there is no database %s", database);
}

tarn_status tarn_sql_create_database(tarn_sql_session *session, tarn_parser *p)
{
    bool may_exist = tarn_parser_take(p, "IF NOT EXISTS"), exists = false;
    const char *database = tarn_sql_parse_database(p);
    if (tarn_parser_sees(p, "COMMENT") || tarn_parser_sees(p, "LOCATION") || tarn_parser_sees(p, "WITH"))
        tarn_parser_refuse(p, tarn_parser_place(p), "a comment, a location or a property of a database");
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK)
        rc = is_stored(session, database, &exists, p->err);
    if (rc == TARN_OK && exists && !may_exist)
        return tarn_fail(p->err, TARN_EXISTS, "there is a database %s already", database);
    return rc == TARN_OK ? tarn_catalog_create_database(session->catalog, database, p->err) : rc;
}

/* Nothing is dropped if one of the tables is Hudi's. */
static tarn_status drop_tables(tarn_sql_session *session, const char *database, const tarn_strings *tables,
                               tarn_error *err)
{
    tarn_table_name name;
    tarn_status rc = TARN_OK;
    for (int drops = 0; drops < 2; drops++)
        for (size_t i = 0; rc == TARN_OK && i < tables->count; i++)
            if ((rc = tarn_table_name_init(&name, tarn_bytes_of(database), tarn_bytes_of(tables->items[i]),
                                           err)) == TARN_OK)
                rc = drops ? tarn_format_drop(session->iceberg, &name, false, err)
                           : tarn_sql_refuse_hudi(session, &name, err);
    return rc;
}

tarn_status tarn_sql_drop_database(tarn_sql_session *session, tarn_parser *p)
{
    bool may_lack = tarn_parser_take(p, "IF EXISTS");
    const char *database = tarn_sql_parse_database(p);
    bool cascades = !tarn_parser_take(p, "RESTRICT") && tarn_parser_take(p, "CASCADE");
    tarn_strings tables = {0};
    if (tarn_parser_finish(p) != TARN_OK)
        return tarn_parser_status(p);
    tarn_status rc = tarn_sql_find_database(session, database, p->err);
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND && may_lack ? TARN_OK : rc;
    rc = tarn_sql_list(session, database, &tables, p->err);
    if (rc == TARN_OK && tables.count > 0 && !cascades)
        rc = tarn_fail(p->err, TARN_MISUSE, "it holds the table %s; CASCADE drops its tables too",
                       tables.items[0]);
    if (rc == TARN_OK)
        rc = drop_tables(session, database, &tables, p->err);
    if (rc == TARN_OK && tarn_catalog_drop_database(session->catalog, database, p->err) != TARN_OK)
        rc = tarn_wrap(p->err, "it holds no table, but perhaps other files");
    tarn_strings_dispose(&tables);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(p->err, "drop the database %s", database);
}

tarn_status tarn_sql_use(tarn_sql_session *session, tarn_parser *p)
{
    tarn_parser ahead = *p;
    if ((tarn_parser_take(&ahead, "DATABASE") || tarn_parser_take(&ahead, "SCHEMA") ||
         tarn_parser_take(&ahead, "NAMESPACE")) &&
        !tarn_parser_at_end(&ahead))
        tarn_parser_advance(p);
    const char *database = tarn_sql_parse_database(p);
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK)
        rc = tarn_sql_find_database(session, database, p->err);
    if (rc == TARN_OK)
        snprintf(session->database, sizeof session->database, "%s", database);
    return rc;
}
