/* CREATE EXTERNAL TABLE ... STORED BY, which gives a table that exists a name in the catalog. */
#include "base/runtime.h"
#include "catalog/json.h"
#include "catalog/table_folder.h"
#include "sql/ddl.h"
#include "storage/uri.h"

#define HANDLER "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler"

/* Hive needs iceberg.catalog to find the table. Here the pointer does that. */
static void parse_properties(tarn_parser *p)
{
    tarn_sql_properties properties = {0};
    const uint8_t *place = tarn_parser_place(p);
    tarn_sql_parse_properties(p, true, &properties);
    for (size_t i = 0; !p->failed && i < properties.count; i++)
        if (strcmp(properties.items[i].key, "iceberg.catalog") != 0)
            tarn_parser_fail(p, place, "the table keeps its own properties; set %.80s with ALTER TABLE",
                             properties.items[i].key);
}

static const char *parse_location(tarn_parser *p)
{
    const uint8_t *place = tarn_parser_place(p);
    if (!tarn_parser_take(p, "STORED BY"))
        tarn_parser_refuse(p, place, "CREATE EXTERNAL TABLE with anything but STORED BY and LOCATION");
    place = tarn_parser_place(p);
    if (!tarn_parser_take(p, "ICEBERG") && strcmp(tarn_parser_text(p, "a storage handler"), HANDLER) != 0)
        tarn_parser_fail(p, place, "the only storage handler is '" HANDLER "'");
    tarn_parser_expect(p, "LOCATION");
    const char *location = tarn_parser_text(p, "a path");
    if (tarn_parser_take(p, "TBLPROPERTIES"))
        parse_properties(p);
    return location;
}

static tarn_status enter(tarn_sql_session *session, const tarn_table_name *name, const char *location,
                         tarn_error *err)
{
    tarn_catalog_entry entry = {0};
    tarn_table *table = NULL;
    if (!tarn_catalog_keeps_pointers(session->catalog))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "in the Hadoop catalog a table's name is its folder; to register it, give another "
                         "--catalog");
    tarn_status rc = tarn_folder_load(session->storage, location, &entry, err);
    if (rc == TARN_OK) /* Whether it makes sense as a table. */
        rc = tarn_format_open_path(session->iceberg, entry.metadata_location, &table, err);
    if (rc == TARN_OK)
        rc = tarn_catalog_adopt(session->catalog, name, &entry, err);
    if (rc == TARN_OK)
        tarn_warn(&session->notices,
                  "%s is registered at %s; it will not show later commits of another catalog", name->text,
                  entry.metadata_location);
    tarn_table_free(table);
    tarn_catalog_entry_dispose(&entry);
    return rc;
}

tarn_status tarn_sql_register_table(tarn_sql_session *session, tarn_parser *p)
{
    tarn_table_name name;
    tarn_catalog_entry namesake = {0};
    char *location = NULL;
    bool may_exist = tarn_parser_take(p, "IF NOT EXISTS");
    tarn_sql_name given = tarn_parser_name(p, "a table's name");
    const char *typed = parse_location(p);
    if (tarn_parser_finish(p) != TARN_OK || tarn_sql_table_name(session, p, given, &name) != TARN_OK)
        return tarn_parser_status(p);
    tarn_status rc = tarn_uri_check(typed, p->err);
    if (rc == TARN_OK)
        rc = tarn_uri_resolve(typed, &location, p->err);
    if (rc == TARN_OK && (rc = tarn_catalog_load(session->catalog, &name, &namesake, p->err)) == TARN_OK)
        rc = tarn_fail(p->err, TARN_EXISTS, "there is a table %s already", name.text);
    else if (rc == TARN_NOT_FOUND)
        rc = enter(session, &name, location, p->err);
    /* In the Hadoop catalog it has that name already. */
    const char *folder = tarn_json_member_text(namesake.metadata, "location");
    bool is_there = folder && !tarn_catalog_keeps_pointers(session->catalog) &&
                    tarn_storage_is_same(session->storage, folder, location);
    tarn_catalog_entry_dispose(&namesake);
    tarn_free(location);
    return rc == TARN_EXISTS && (may_exist || is_there) ? TARN_OK : rc;
}
