#include "sql/tables.h"

tarn_status tarn_sql_table_name(const tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                tarn_table_name *out)
{
    tarn_error why;
    if (name.count < 1 || name.count > 2)
        return tarn_parser_fail(p, name.place, "a table is named table or database.table");
    const char *database = name.count == 2 ? name.parts[0] : session->database;
    if (tarn_table_name_init(out, tarn_bytes_of(database), tarn_bytes_of(name.parts[name.count - 1]), &why) !=
        TARN_OK)
        return tarn_parser_fail(p, name.place, "%s", why.message);
    return TARN_OK;
}

tarn_status tarn_sql_open_to_read(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                  tarn_sql_as_of as_of, tarn_table **out, tarn_scan_view *view)
{
    tarn_table_name found;
    tarn_status rc = tarn_sql_table_name(session, p, name, &found);
    if (rc == TARN_OK && as_of.ref)
        rc = tarn_parser_refuse(p, name.place, "reading a tag or a branch");
    if (rc == TARN_OK)
        rc = session->open(session->context, &found, NULL, out, p->err);
    if (rc == TARN_OK && as_of.travels && (rc = tarn_table_travel(*out, as_of.version, p->err)) != TARN_OK) {
        tarn_table_free(*out);
        *out = NULL;
    }
    *view = as_of.travels ? TARN_VIEW_PAST : TARN_VIEW_COMMITTED;
    tarn_parser_check(p, rc);
    return rc;
}

tarn_status tarn_sql_open_to_write(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                   tarn_table **out)
{
    tarn_table_name found;
    tarn_status rc = tarn_sql_table_name(session, p, name, &found);
    if (rc == TARN_OK)
        rc = tarn_format_open(session->iceberg, &found, TARN_MODE_DEFAULT, out, p->err);
    tarn_parser_check(p, rc);
    return rc;
}
