/* Cuts a script into statements, and hands each to its handler. */
#include "base/utf8.h"
#include "sql/changes.h"
#include "sql/ddl.h"
#include "sql/parser.h"
#include "sql/select.h"
#include "sql/syntax.h"

/* The cursor is after the words of the handler's row. A handler reads the whole statement, up to
 * tarn_parser_finish, before it changes anything. It describes a failure in `p->err`. */
typedef tarn_status (*handler_fn)(tarn_sql_session *session, tarn_parser *p);

/* The first row that matches counts. One with no handler is refused by name. */
static const struct {
    const char *words;
    handler_fn run;
} statements[] = {
    {"INSERT", tarn_sql_insert},
    {"UPDATE", tarn_sql_update},
    {"DELETE FROM", tarn_sql_delete},
    {"TRUNCATE TABLE", tarn_sql_truncate},
    {"EXPLAIN", tarn_sql_explain},
    {"CREATE TABLE", tarn_sql_create_table},
    {"CREATE OR REPLACE TABLE", tarn_sql_create_or_replace_table},
    {"CREATE EXTERNAL TABLE", tarn_sql_register_table},
    {"REPLACE TABLE", tarn_sql_replace_table},
    {"DROP TABLE", tarn_sql_drop_table},
    {"ALTER TABLE", tarn_sql_alter_table},
    {"COMMENT ON", tarn_sql_comment_on},
    {"CREATE DATABASE", tarn_sql_create_database},
    {"CREATE SCHEMA", tarn_sql_create_database},
    {"CREATE NAMESPACE", tarn_sql_create_database},
    {"DROP DATABASE", tarn_sql_drop_database},
    {"DROP SCHEMA", tarn_sql_drop_database},
    {"DROP NAMESPACE", tarn_sql_drop_database},
    {"USE", tarn_sql_use},
    {"SHOW", tarn_sql_show},
    {"DESCRIBE", tarn_sql_describe},
    {"DESC", tarn_sql_describe},
    {"CALL", tarn_sql_call},
    {"CREATE VIEW", NULL},
    {"CREATE OR REPLACE VIEW", NULL},
    {"CREATE TEMPORARY", NULL},
    {"ALTER DATABASE", NULL},
    {"MERGE", NULL},
    {"SET", NULL},
};

static tarn_status run_statement(tarn_sql_session *session, tarn_parser *p)
{
    const uint8_t *place = tarn_parser_place(p);
    if (tarn_sees_query(p) || tarn_parser_sees(p, "("))
        return tarn_sql_select(session, p);
    for (size_t i = 0; i < TARN_COUNT(statements); i++)
        if (tarn_parser_take(p, statements[i].words))
            return statements[i].run ? statements[i].run(session, p)
                                     : tarn_parser_refuse(p, place, statements[i].words);
    return tarn_parser_expected(p, "a statement, such as SELECT, INSERT, CREATE TABLE or SHOW TABLES,");
}

static tarn_status check_encoding(tarn_parser *p)
{
    tarn_bytes rest = p->script;
    uint32_t code;
    for (size_t size; (size = tarn_utf8_decode(rest, &code)) > 0 && code != 0;)
        rest = tarn_bytes_after(rest, size);
    return rest.size == 0
               ? TARN_OK
               : tarn_parser_fail(p, rest.data, "the byte 0x%02X is not text in UTF-8; save it as that",
                                  rest.data[0]);
}

tarn_status tarn_sql_session_run(tarn_sql_session *session, tarn_bytes script, tarn_error *err)
{
    tarn_arena arena = {0};
    tarn_parser p;
    if (script.size == 0)
        return TARN_OK;
    tarn_parser_init(&p, script, script, &arena, err);
    tarn_status rc = check_encoding(&p);
    while (rc == TARN_OK && p.token.kind != TARN_SQL_END) {
        if (tarn_parser_take(&p, ";"))
            continue;
        if ((rc = tarn_sql_check_cancelled(session, err)) == TARN_OK)
            rc = run_statement(session, &p);
        TARN_ASSERT(rc != TARN_OK || (!p.failed && tarn_parser_at_end(&p)));
        tarn_arena_dispose(&arena);
    }
    return rc;
}
