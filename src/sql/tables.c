#include "sql/tables.h"

#include <strings.h>

#include "model/number.h"

static bool is_path(tarn_sql_name name, size_t part)
{
    return part < name.count && strchr(name.parts[part], '/');
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

tarn_status tarn_sql_table_name(const tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                tarn_table_name *out)
{
    tarn_error why;
    if (name.count == 3 && after(name.parts[2], "branch_"))
        return tarn_parser_refuse(p, name.place, "writing to a branch");
    if (is_path(name, 0) || is_path(name, 1))
        return tarn_parser_fail(p, name.place,
                                "a path can only be read; here a table is named table or database.table");
    if (name.count < 1 || name.count > 2)
        return tarn_parser_fail(p, name.place, "a table is named table or database.table");
    const char *database = name.count == 2 ? name.parts[0] : session->database;
    if (tarn_table_name_init(out, tarn_bytes_of(database), tarn_bytes_of(name.parts[name.count - 1]), &why) !=
        TARN_OK)
        return tarn_parser_fail(p, name.place, "%s", why.message);
    return TARN_OK;
}

/* Opens the table that the first `count` parts name. */
static tarn_status open_named(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name, size_t count,
                              tarn_table **out, tarn_error *err)
{
    tarn_table_name found;
    name.count = count;
    tarn_status rc = tarn_sql_table_name(session, p, name, &found);
    return rc == TARN_OK ? session->open(session->context, &found, NULL, out, err) : rc;
}

/* `*used` is the number of parts that named it. "a.b" is a database's table if there is one. */
static tarn_status open_base(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name, size_t *used,
                             tarn_table **out)
{
    bool has_format = is_path(name, 1) &&
                      (strcasecmp(name.parts[0], "iceberg") == 0 || strcasecmp(name.parts[0], "hudi") == 0);
    *used = has_format || !is_path(name, 0) ? TARN_MIN(name.count, 2) : 1;
    if (name.count > *used + 1)
        return tarn_parser_fail(p, name.place,
                                "a table is named table or database.table, and one more part may follow");
    if (has_format || is_path(name, 0))
        return session->open(session->context, NULL, name.parts[*used - 1], out, p->err);
    tarn_status rc = open_named(session, p, name, *used, out, p->err);
    if (rc != TARN_NOT_FOUND || name.count != 2 ||
        open_named(session, p, name, 1, out, &(tarn_error){0}) != TARN_OK)
        return rc;
    *used = 1;
    return TARN_OK;
}

/* Reads "branch_x", "tag_x", "snapshot_id_1" or "at_timestamp_1". */
static bool parse_selector(const char *part, tarn_version *out)
{
    const char *number = after(part, "snapshot_id_");
    *out = (tarn_version){.by_time = !number};
    if ((out->ref = after(part, "branch_")) || (out->ref = after(part, "tag_")))
        return true;
    return (number || (number = after(part, "at_timestamp_"))) &&
           tarn_parse_integer(tarn_bytes_of(number), &out->id_or_ms);
}

tarn_status tarn_sql_open_to_read(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                  tarn_sql_as_of as_of, tarn_table **out, tarn_scan_view *view)
{
    tarn_table *table = NULL;
    tarn_version selected;
    size_t used = 0;
    tarn_status rc = p->failed ? tarn_parser_status(p) : open_base(session, p, name, &used, &table);
    const char *suffix = rc == TARN_OK && used < name.count ? name.parts[used] : NULL;

    if (as_of.ref && !tarn_parse_integer(tarn_bytes_of(as_of.ref), &as_of.version.id_or_ms))
        as_of.version.ref = as_of.ref;
    as_of.travels |= as_of.ref != NULL;
    if (suffix && parse_selector(suffix, &selected)) {
        if (as_of.travels)
            rc = tarn_parser_fail(p, name.place, "%.200s is a version already, so it takes no AS OF", suffix);
        as_of = (tarn_sql_as_of){.travels = true, .version = selected};
        suffix = NULL;
    }
    if (rc == TARN_OK && as_of.travels)
        rc = tarn_table_travel(table, as_of.version, p->err);
    *out = NULL;
    if (rc == TARN_OK && suffix)
        rc = tarn_table_inspect(table, suffix, out, p->err);
    else if (rc == TARN_OK)
        TARN_SWAP(tarn_table *, *out, table);
    tarn_table_free(table);
    *view = as_of.travels ? TARN_VIEW_PAST : TARN_VIEW_COMMITTED;
    tarn_parser_check(p, rc);
    return rc;
}

tarn_status tarn_sql_refuse_hudi(tarn_sql_session *session, const tarn_table_name *name, tarn_error *err)
{
    tarn_table *table = NULL;
    tarn_status rc = tarn_format_open(session->hudi, name, TARN_MODE_DEFAULT, &table, err);
    tarn_table_free(table);
    if (rc == TARN_NOT_FOUND)
        return TARN_OK;
    if (rc == TARN_NOMEM || rc == TARN_IO)
        return rc;
    return tarn_fail(err, TARN_UNSUPPORTED, "%s is a Hudi table, and tarn sql only reads those", name->text);
}

tarn_status tarn_sql_open_to_write(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                   tarn_table **out)
{
    tarn_table_name found;
    tarn_error why;
    *out = NULL;
    tarn_status rc = tarn_sql_table_name(session, p, name, &found);
    if (rc == TARN_OK)
        rc = tarn_format_open(session->iceberg, &found, TARN_MODE_DEFAULT, out, p->err);
    if ((rc == TARN_NOT_FOUND || (rc == TARN_OK && tarn_table_property(*out, TARN_MIRROR_PROPERTY))) &&
        tarn_sql_refuse_hudi(session, &found, &why) != TARN_OK) {
        tarn_table_free(*out);
        *out = NULL;
        *p->err = why;
        rc = why.status;
    }
    tarn_parser_check(p, rc);
    return rc;
}
