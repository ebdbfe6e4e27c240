/* The forms of ALTER TABLE, and those that concern a table as a whole: its properties, its name and its end.
 */
#include "sql/column_terms.h"
#include "sql/ddl.h"
#include "table/retry.h"

static tarn_status try_change(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                              tarn_sql_change_fn change, void *context)
{
    tarn_table *table = NULL;
    bool has_rows = false;
    tarn_status rc = tarn_sql_open_to_write(session, p, name, &table);
    if (rc != TARN_OK)
        return rc;
    rc = change(context, table, &has_rows, p->err);
    if (rc == TARN_OK)
        rc = has_rows ? tarn_table_commit(table, NULL, NULL, p->err)
                      : tarn_table_commit_metadata(table, p->err);
    tarn_table_free(table);
    return rc == TARN_OK ? TARN_OK : tarn_wrap(p->err, "%s", tarn_sql_dotted(p, name));
}

tarn_status tarn_sql_change(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                            tarn_sql_change_fn change, void *context)
{
    tarn_status rc = tarn_parser_finish(p);
    for (int tries = 0; rc == TARN_OK && (rc = tarn_pause_before_try(tries, p->err)) == TARN_OK; tries++) {
        if ((rc = try_change(session, p, name, change, context)) != TARN_CONFLICT ||
            session->is_cancelled(session->context))
            break;
        rc = TARN_OK;
    }
    return rc;
}

static tarn_status change_properties(void *context, tarn_table *table, bool *has_rows, tarn_error *err)
{
    (void)has_rows;
    return tarn_sql_set_properties(table, context, err);
}

static tarn_status set_properties(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    tarn_sql_properties properties = {0};
    tarn_sql_parse_properties(p, true, &properties);
    return tarn_sql_change(session, p, table, change_properties, &properties);
}

/* As in Spark, one that is not set is no error, with IF EXISTS or without. */
static tarn_status unset_properties(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    tarn_sql_properties properties = {0};
    tarn_parser_take(p, "IF EXISTS");
    tarn_sql_parse_properties(p, false, &properties);
    return tarn_sql_change(session, p, table, change_properties, &properties);
}

tarn_status tarn_sql_comment_on(tarn_sql_session *session, tarn_parser *p)
{
    if (tarn_parser_take(p, "COLUMN"))
        return tarn_sql_comment_on_column(session, p, tarn_parser_name(p, "a column, as table.column,"));
    if (!tarn_parser_take(p, "TABLE"))
        return tarn_parser_expected(p, "TABLE or COLUMN");
    tarn_sql_name table = tarn_parser_name(p, "a table's name");
    tarn_parser_expect(p, "IS");
    tarn_sql_property comment = {"comment",
                                 tarn_parser_take(p, "NULL") ? NULL : tarn_parser_text(p, "a comment")};
    return tarn_sql_change(session, p, table, change_properties, &(tarn_sql_properties){&comment, 1});
}

static tarn_status rename_table(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    tarn_table_name from, to;
    tarn_sql_name name = tarn_parser_name(p, "the table's new name");
    if (tarn_parser_finish(p) != TARN_OK || tarn_sql_table_name(session, p, table, &from) != TARN_OK)
        return tarn_parser_status(p);
    /* A bare new name stays in the table's database. */
    const char *parts[] = {from.database, name.parts[0]};
    if (name.count == 1)
        name = (tarn_sql_name){parts, TARN_COUNT(parts), name.place};
    tarn_status rc = tarn_sql_table_name(session, p, name, &to);
    if (rc == TARN_OK)
        rc = tarn_sql_refuse_hudi(session, &from, p->err);
    if (rc == TARN_OK)
        rc = tarn_sql_refuse_hudi(session, &to, p->err);
    return rc == TARN_OK ? tarn_format_rename(session->iceberg, &from, &to, p->err) : rc;
}

tarn_status tarn_sql_drop_table(tarn_sql_session *session, tarn_parser *p)
{
    tarn_table_name name;
    bool may_lack = tarn_parser_take(p, "IF EXISTS");
    tarn_sql_name given = tarn_parser_name(p, "a table's name");
    bool purges = tarn_parser_take(p, "PURGE");
    if (tarn_parser_finish(p) != TARN_OK || tarn_sql_table_name(session, p, given, &name) != TARN_OK)
        return tarn_parser_status(p);
    tarn_status rc = tarn_sql_refuse_hudi(session, &name, p->err);
    if (rc == TARN_OK)
        rc = tarn_format_drop(session->iceberg, &name, purges, p->err);
    return rc == TARN_NOT_FOUND && may_lack ? TARN_OK : rc;
}

/* The first row that matches counts. One with no handler is refused by name. */
static const struct {
    const char *words;
    tarn_status (*run)(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
} forms[] = {
    {"SET TBLPROPERTIES", set_properties},
    {"UNSET TBLPROPERTIES", unset_properties},
    {"RENAME TO", rename_table},
    {"RENAME COLUMN", tarn_sql_rename_column},
    {"ADD COLUMN", tarn_sql_add_columns},
    {"ADD COLUMNS", tarn_sql_add_columns},
    {"DROP COLUMN", tarn_sql_drop_columns},
    {"DROP COLUMNS", tarn_sql_drop_columns},
    {"ALTER", tarn_sql_alter_column},
    {"CHANGE", tarn_sql_alter_column},
    {"ADD PARTITION FIELD", tarn_sql_add_partition_field},
    {"DROP PARTITION FIELD", tarn_sql_drop_partition_field},
    {"REPLACE PARTITION FIELD", tarn_sql_replace_partition_field},
    {"WRITE", tarn_sql_write_order},
    {"ADD PARTITION", NULL},
    {"DROP PARTITION", NULL},
    {"REPLACE COLUMNS", NULL},
    {"SET LOCATION", NULL},
    {"SET IDENTIFIER FIELDS", NULL},
    {"DROP IDENTIFIER FIELDS", NULL},
};

tarn_status tarn_sql_alter_table(tarn_sql_session *session, tarn_parser *p)
{
    tarn_sql_name table = tarn_parser_name(p, "a table's name");
    const uint8_t *place = tarn_parser_place(p);
    for (size_t i = 0; i < TARN_COUNT(forms); i++)
        if (tarn_parser_take(p, forms[i].words))
            return forms[i].run ? forms[i].run(session, p, table)
                                : tarn_parser_refuse(p, place, forms[i].words);
    return tarn_sql_change_ref(session, p, table);
}
