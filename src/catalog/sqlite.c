/* Version 1 of the layout adds the column iceberg_type, to tell views from tables. A file keeps its version.
 * A database is there if it has a table or a property. */
#include "catalog/sqlite.h"

#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/backoff.h"
#include "catalog/json.h"
#include "catalog/pointer.h"

/* ?1 is the catalog's name in every statement. */
#define OF_TABLE " WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3"
#define OF_DATABASE " WHERE catalog_name = ?1 AND namespace = ?2"
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char layout[] =
    "CREATE TABLE IF NOT EXISTS iceberg_tables (catalog_name VARCHAR(255) NOT NULL,"
    " table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,"
    " metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),"
    " PRIMARY KEY (catalog_name, table_namespace, table_name));"
    "CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL,"
    " namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255), property_value VARCHAR(1000),"
    " PRIMARY KEY (catalog_name, namespace, property_key))";

typedef struct sqlite_catalog {
    tarn_pointer_catalog base;
    pthread_mutex_t lock; /* Of the rest. */
    sqlite3 *file;        /* NULL until it is there, and needed. */
    char *name;
    bool has_types;
} sqlite_catalog;

/* A statement has two spellings if the layout's versions need that. */
typedef struct statement {
    const char *text, *text_with_types;
    const char *const *arguments; /* From ?2 on. */
    tarn_strings *rows;           /* Gets the first column. NULL if the statement changes something. */
} statement;

static tarn_status refuse(const sqlite_catalog *self, int code, tarn_error *err)
{
    if (code == SQLITE_NOMEM)
        return tarn_nomem(err);
    return tarn_fail(err, code == SQLITE_CONSTRAINT ? TARN_EXISTS : TARN_IO, "the catalog %s: %s",
                     self->base.settings.address, sqlite3_errmsg(self->file));
}

/* A change to no row is TARN_NOT_FOUND. */
static tarn_status execute(sqlite_catalog *self, statement what, tarn_error *err)
{
    sqlite3_stmt *prepared = NULL;
    const char *text = self->has_types && what.text_with_types ? what.text_with_types : what.text;
    int code = sqlite3_prepare_v2(self->file, text, -1, &prepared, NULL);
    const char *argument = self->name;
    for (int i = 0; code == SQLITE_OK && argument && i < sqlite3_bind_parameter_count(prepared); i++) {
        code = sqlite3_bind_text(prepared, i + 1, argument, -1, SQLITE_STATIC);
        argument = what.arguments ? what.arguments[i] : NULL;
    }
    while (code == SQLITE_OK && (code = sqlite3_step(prepared)) == SQLITE_ROW) {
        const char *value = (const char *)sqlite3_column_text(prepared, 0);
        code = tarn_strings_add(what.rows, tarn_bytes_of(value ? value : "")) ? SQLITE_OK : SQLITE_NOMEM;
    }
    tarn_status rc = code == SQLITE_DONE ? TARN_OK : refuse(self, code, err);
    sqlite3_finalize(prepared);
    /* A sync can fail when the change is in the file already. */
    if (!what.rows && code == SQLITE_IOERR)
        return err->status = TARN_COMMIT_UNKNOWN;
    if (rc == TARN_OK && !what.rows && sqlite3_changes(self->file) == 0)
        return tarn_fail(err, TARN_NOT_FOUND, "another writer changed the catalog first");
    return rc;
}

/* A guess among several could start a table afresh that exists under another name. */
static tarn_status choose_name(sqlite_catalog *self, tarn_error *err)
{
    static const char query[] = "SELECT catalog_name FROM iceberg_tables UNION "
                                "SELECT catalog_name FROM iceberg_namespace_properties";
    const char *given = tarn_json_member_text(self->base.settings.properties, "name");
    tarn_strings names = {0};
    tarn_status rc = given ? TARN_OK : execute(self, (statement){query, .rows = &names}, err);
    if (rc == TARN_OK && names.count > 1)
        rc =
            tarn_fail(err, TARN_MISUSE,
                      "%s holds several catalogs, such as %.80s and %.80s; give --catalog-property name=NAME",
                      self->base.settings.address, names.items[0], names.items[1]);
    if (rc == TARN_OK)
        rc = tarn_allocated((self->name = tarn_strdup(given         ? given
                                                      : names.count ? names.items[0]
                                                                    : "default")),
                            err);
    tarn_strings_dispose(&names);
    return rc;
}

static tarn_status make_parent(const sqlite_catalog *self, tarn_error *err)
{
    const char *path = self->base.settings.address;
    char *parent = tarn_copy_text(tarn_bytes_over(path, TARN_MAX((size_t)(strrchr(path, '/') - path), 1)));
    tarn_status rc =
        parent ? tarn_storage_make_folder(self->base.settings.storage, parent, err) : tarn_nomem(err);
    tarn_free(parent);
    return rc;
}

static tarn_status open_file(sqlite_catalog *self, tarn_error *err)
{
    static const char query[] =
        "SELECT name FROM pragma_table_info('iceberg_tables') WHERE lower(name) = 'iceberg_type'";
    tarn_strings columns = {0};
    int code = sqlite3_open_v2(self->base.settings.address, &self->file,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_busy_timeout(self->file, TARN_PATIENCE_MS);
    /* Without EXTRA a power cut can bring the journal back, and so undo a commit. */
    if (code == SQLITE_OK)
        code = sqlite3_exec(self->file, "PRAGMA synchronous = EXTRA", NULL, NULL, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_exec(self->file, layout, NULL, NULL, NULL);
    tarn_status rc = code == SQLITE_OK ? execute(self, (statement){query, .rows = &columns}, err)
                                       : refuse(self, code, err);
    self->has_types = columns.count > 0;
    if (rc == TARN_OK)
        rc = choose_name(self, err);
    if (rc != TARN_OK) {
        sqlite3_close(self->file);
        self->file = NULL;
    }
    tarn_strings_dispose(&columns);
    return rc;
}

/* A file that is not there has no rows. */
static tarn_status run(tarn_pointer_catalog *base, statement what, tarn_error *err)
{
    sqlite_catalog *self = (sqlite_catalog *)base;
    pthread_mutex_lock(&self->lock);
    bool is_missing = !self->file && access(base->settings.address, F_OK) != 0 && errno == ENOENT;
    tarn_status rc = is_missing && !what.rows ? make_parent(self, err) : TARN_OK;
    if (rc == TARN_OK && !self->file && !(is_missing && what.rows))
        rc = open_file(self, err);
    if (rc == TARN_OK && self->file)
        rc = execute(self, what, err);
    pthread_mutex_unlock(&self->lock);
    return rc;
}

/* Leaves `*out` alone if there is no row. */
static tarn_status select_one(tarn_pointer_catalog *self, statement what, char **out, tarn_error *err)
{
    tarn_strings rows = {0};
    what.rows = &rows;
    tarn_status rc = run(self, what, err);
    if (rc == TARN_OK && rows.count > 0)
        *out = rows.items[--rows.count];
    tarn_strings_dispose(&rows);
    return rc;
}

static tarn_status sqlite_find(tarn_pointer_catalog *self, const tarn_table_name *name, char **out,
                               tarn_error *err)
{
    char *uri = NULL;
    tarn_status rc = select_one(
        self,
        (statement){"SELECT metadata_location FROM iceberg_tables" OF_TABLE,
                    "SELECT iif(iceberg_type = 'VIEW', '', metadata_location) FROM iceberg_tables" OF_TABLE,
                    .arguments = ARGUMENTS(name->database, name->table)},
        &uri, err);
    if (rc == TARN_OK && !uri)
        rc = tarn_fail(err, TARN_NOT_FOUND, "there is no table %s", name->text);
    else if (rc == TARN_OK && !uri[0])
        rc = tarn_fail(err, TARN_EXISTS, "%s is a view, not a table", name->text);
    if (rc == TARN_OK)
        *out = uri;
    else
        tarn_free(uri);
    return rc;
}

static tarn_status sqlite_swap(tarn_pointer_catalog *self, const tarn_table_name *name,
                               const tarn_catalog_entry *from, const tarn_catalog_entry *to, tarn_error *err)
{
#define INSERT "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location"
    const char *const *arguments =
        ARGUMENTS(name->database, name->table, to->metadata_location, from ? from->metadata_location : NULL);
    const statement update = {"UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location "
                              "= ?5" OF_TABLE " AND metadata_location = ?5",
                              .arguments = arguments};
    const statement insert = {INSERT ") VALUES (?1, ?2, ?3, ?4)",
                              INSERT ", iceberg_type) VALUES (?1, ?2, ?3, ?4, 'TABLE')", arguments, NULL};
    tarn_status rc = run(self, from ? update : insert, err);
    if (rc == TARN_NOT_FOUND || rc == TARN_EXISTS)
        return tarn_fail(err, TARN_CONFLICT, "another writer committed to %s first", name->text);
    return rc;
}

static tarn_status sqlite_remove(tarn_pointer_catalog *self, const tarn_table_name *name, tarn_error *err)
{
    return run(self,
               (statement){"DELETE FROM iceberg_tables" OF_TABLE,
                           .arguments = ARGUMENTS(name->database, name->table)},
               err);
}

static tarn_status sqlite_rename(tarn_pointer_catalog *self, const tarn_table_name *from,
                                 const tarn_table_name *to, tarn_error *err)
{
    return run(self,
               (statement){"UPDATE iceberg_tables SET table_namespace = ?4, table_name = ?5" OF_TABLE,
                           .arguments = ARGUMENTS(from->database, from->table, to->database, to->table)},
               err);
}

static tarn_status sqlite_locate(tarn_pointer_catalog *self, const char *database, char **out,
                                 tarn_error *err)
{
    return select_one(self,
                      (statement){"SELECT property_value FROM iceberg_namespace_properties" OF_DATABASE
                                  " AND property_key = 'location' AND property_value <> ''",
                                  .arguments = ARGUMENTS(database)},
                      out, err);
}

static tarn_status sqlite_list(tarn_pointer_catalog *self, const char *database, tarn_strings *out,
                               tarn_error *err)
{
#define TABLES "SELECT table_name FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2"
    const statement tables = {TABLES, TABLES " AND iceberg_type IS NOT 'VIEW'", ARGUMENTS(database), out};
    const statement databases = {"SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1 UNION "
                                 "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1",
                                 .rows = out};
    return run(self, database ? tables : databases, err);
}

static tarn_status sqlite_create_database(tarn_pointer_catalog *self, const char *database, tarn_error *err)
{
    tarn_status rc =
        run(self,
            (statement){"INSERT INTO iceberg_namespace_properties (catalog_name, namespace, "
                        "property_key, property_value) SELECT ?1, ?2, 'exists', 'true' WHERE NOT "
                        "EXISTS (SELECT 1 FROM iceberg_namespace_properties" OF_DATABASE ")",
                        .arguments = ARGUMENTS(database)},
            err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static tarn_status sqlite_drop_database(tarn_pointer_catalog *self, const char *database, tarn_error *err)
{
    char *left = NULL;
    tarn_status rc = select_one(self, (statement){TABLES, .arguments = ARGUMENTS(database)}, &left, err);
    if (rc == TARN_OK && left)
        rc = tarn_fail(err, TARN_MISUSE, "it holds %s", left);
    if (rc == TARN_OK)
        rc = run(self,
                 (statement){"DELETE FROM iceberg_namespace_properties" OF_DATABASE,
                             .arguments = ARGUMENTS(database)},
                 err);
    tarn_free(left);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static void sqlite_dispose(tarn_pointer_catalog *base)
{
    sqlite_catalog *self = (sqlite_catalog *)base;
    sqlite3_close(self->file);
    tarn_free(self->name);
    pthread_mutex_destroy(&self->lock);
}

tarn_status tarn_sqlite_catalog_new(const tarn_catalog_settings *settings, tarn_catalog **out,
                                    tarn_error *err)
{
    static const tarn_pointer_ops ops = {
        .find = sqlite_find,
        .swap = sqlite_swap,
        .remove = sqlite_remove,
        .rename = sqlite_rename,
        .locate = sqlite_locate,
        .list = sqlite_list,
        .create_database = sqlite_create_database,
        .drop_database = sqlite_drop_database,
        .dispose = sqlite_dispose,
    };
    sqlite_catalog *self = tarn_pointer_catalog_new(sizeof *self, &ops, settings);
    if (!self)
        return tarn_nomem(err);
    pthread_mutex_init(&self->lock, NULL);
    *out = &self->base.base;
    return TARN_OK;
}
