/* CREATE TABLE and REPLACE TABLE. With AS SELECT, the table and its rows land in one commit. */
#include <strings.h>

#include "base/runtime.h"
#include "sql/column_terms.h"
#include "sql/ddl.h"
#include "sql/insert.h"
#include "sql/store.h"
#include "sql/types.h"
#include "storage/uri.h"

typedef struct creation {
    tarn_sql_session *session;
    tarn_parser *p;
    bool creates, replaces, may_exist;
    tarn_table_name name;
    tarn_field columns; /* In the parser's arena, like the next three. */
    tarn_sql_term *terms;
    size_t term_count;
    tarn_sql_properties properties;
    const char *location;
    tarn_query *query;
    tarn_schema schema;
    tarn_partition_spec spec;
} creation;

static void parse_column(creation *self, const char *name, const uint8_t *place)
{
    tarn_parser *p = self->p;
    if (!name[0])
        tarn_parser_fail(p, place, "a column needs a name");
    if (tarn_field_child(&self->columns, tarn_bytes_of(name)))
        tarn_parser_fail(p, place, "the table has the column %.80s twice", name);
    if (self->columns.child_count == TARN_MAX_FIELDS)
        tarn_parser_fail(p, place, "a table may have at most %d columns", TARN_MAX_FIELDS);
    tarn_field *column = TARN_PARSER_PUSH(p, self->columns.children, self->columns.child_count);
    if (!column)
        return;
    column->name = (char *)name;
    tarn_sql_parse_column_type(p, column);
    if (tarn_parser_sees(p, "DEFAULT"))
        tarn_parser_refuse(p, tarn_parser_place(p), "declaring a column's default");
}

static void parse_columns(creation *self)
{
    do {
        const uint8_t *place = tarn_parser_place(self->p);
        parse_column(self, tarn_parser_identifier(self->p, "a column's name"), place);
    } while (tarn_parser_take(self->p, ","));
    tarn_parser_expect(self->p, ")");
}

static void add_term(creation *self, tarn_sql_term term)
{
    tarn_sql_term *added = TARN_PARSER_PUSH(self->p, self->terms, self->term_count);
    if (added)
        *added = term;
}

/* As in Hive, one with a type declares a column too. */
static void parse_partitioning(creation *self)
{
    tarn_parser *p = self->p;
    tarn_parser_expect(p, "(");
    do {
        tarn_sql_term term = tarn_sql_parse_term(p);
        if (p->token.kind == TARN_SQL_WORD && term.transform.kind == TARN_IDENTITY && term.column.count == 1)
            parse_column(self, term.column.parts[0], term.column.place);
        add_term(self, term);
    } while (tarn_parser_take(p, ","));
    tarn_parser_expect(p, ")");
}

static void parse_buckets(creation *self)
{
    tarn_parser *p = self->p;
    tarn_parser_expect(p, "(");
    tarn_sql_term term = {{.kind = TARN_BUCKET}, tarn_parser_name(p, "a column's name")};
    tarn_parser_expect(p, ") INTO");
    term.transform.argument = (int32_t)tarn_parser_integer(p, 1, INT32_MAX, "the number of buckets");
    tarn_parser_expect(p, "BUCKETS");
    add_term(self, term);
}

static bool parse_clause(creation *self)
{
    tarn_parser *p = self->p;
    const uint8_t *place = tarn_parser_place(p);
    if (tarn_parser_take(p, "USING")) {
        if (strcasecmp(tarn_parser_identifier(p, "iceberg"), "iceberg") != 0)
            tarn_parser_refuse(p, place, "creating a table with anything but USING iceberg");
    } else if (tarn_parser_take(p, "PARTITIONED BY")) {
        parse_partitioning(self);
    } else if (tarn_parser_take(p, "CLUSTERED BY")) {
        parse_buckets(self);
    } else if (tarn_parser_take(p, "COMMENT")) {
        tarn_sql_add_property(p, &self->properties, "comment", tarn_parser_text(p, "a comment"));
    } else if (tarn_parser_take(p, "LOCATION")) {
        self->location = tarn_parser_text(p, "a path");
    } else if (tarn_parser_take(p, "TBLPROPERTIES") || tarn_parser_take(p, "OPTIONS")) {
        tarn_sql_parse_properties(p, true, &self->properties);
    } else {
        return false;
    }
    return true;
}

/* SHOW CREATE TABLE prints these, which only tell of the table that it shows. */
static void forget_made_up(tarn_sql_properties *properties)
{
    size_t kept = 0;
    for (size_t i = 0; i < properties->count; i++) {
        tarn_sql_property property = properties->items[i];
        if (strcmp(property.key, "current-snapshot-id") != 0 && strcmp(property.key, "sort-order") != 0 &&
            (strcmp(property.key, "format") != 0 || strcmp(property.value, "iceberg/parquet") != 0))
            properties->items[kept++] = property;
    }
    properties->count = kept;
}

static tarn_status parse(creation *self)
{
    tarn_parser *p = self->p;
    self->may_exist = !self->replaces && tarn_parser_take(p, "IF NOT EXISTS");
    tarn_sql_name name = tarn_parser_name(p, "a table's name");
    if (tarn_sql_table_name(self->session, p, name, &self->name) != TARN_OK)
        return tarn_parser_status(p);
    if (tarn_parser_sees(p, "LIKE"))
        tarn_parser_refuse(p, tarn_parser_place(p), "CREATE TABLE LIKE");
    if (!tarn_parser_sees(p, "( SELECT") && tarn_parser_take(p, "("))
        parse_columns(self);
    while (parse_clause(self))
        continue;
    const uint8_t *place = tarn_parser_place(p);
    bool has_query = tarn_parser_take(p, "AS") || tarn_parser_sees(p, "SELECT") ||
                     tarn_parser_sees(p, "WITH") || tarn_parser_sees(p, "(");
    if (has_query && self->columns.child_count > 0)
        tarn_parser_fail(p, place, "the query gives the table its columns, so none can be declared");
    else if (has_query)
        self->query = tarn_query_prepare(self->session, p);
    else if (self->columns.child_count == 0)
        tarn_parser_expected(p, "the table's columns, or AS SELECT,");
    if (!p->failed)
        forget_made_up(&self->properties);
    return tarn_parser_finish(p);
}

/* As Spark does, so that ids in the metadata tables agree: a struct's fields first, then what is within them.
 */
static void number_fields(tarn_field *parent, int32_t *last_id)
{
    for (size_t i = 0; i < parent->child_count; i++)
        parent->children[i].id = ++*last_id;
    for (size_t i = 0; i < parent->child_count; i++)
        number_fields(&parent->children[i], last_id);
}

static tarn_status define(creation *self, tarn_error *err)
{
    tarn_partition_spec unbound = {0};
    tarn_buf path = {0};
    tarn_status rc = tarn_allocated(tarn_field_copy(&self->columns, &self->schema.root), err);
    if (rc == TARN_OK && self->query)
        rc = tarn_query_declare(self->query, &self->schema);
    self->schema.last_id = 0;
    number_fields(&self->schema.root, &self->schema.last_id);
    for (size_t i = 0; rc == TARN_OK && i < self->term_count; i++) {
        int32_t id = 0;
        path.size = 0;
        if ((rc = tarn_sql_bind_term(&self->schema.root, self->terms[i], &id, err)) == TARN_OK)
            rc = tarn_allocated(
                tarn_field_path(&self->schema.root, id, &path) && !path.failed &&
                    tarn_partition_spec_add(&unbound,
                                            (tarn_partition_field){.transform = self->terms[i].transform},
                                            tarn_buf_bytes(&path)),
                err);
    }
    if (rc == TARN_OK)
        rc = tarn_partition_spec_bind(&unbound, &self->schema, &self->spec, err);
    tarn_partition_spec_dispose(&unbound);
    tarn_buf_dispose(&path);
    return rc;
}

static tarn_status resolve_location(const creation *self, char **out, tarn_error *err)
{
    tarn_status rc = tarn_uri_check(self->location, err);
    return rc == TARN_OK ? tarn_uri_resolve(self->location, out, err) : rc;
}

static tarn_status check_location(const char *location, tarn_table *table, tarn_error *err)
{
    tarn_description description;
    tarn_status rc = tarn_table_describe(table, &description, err);
    if (rc == TARN_OK && !tarn_storage_is_same(table->storage, location, description.location))
        rc = tarn_fail(err, TARN_UNSUPPORTED,
                       "another LOCATION is not supported, since a table of this name lives at %s",
                       description.location);
    tarn_description_dispose(&description);
    return rc;
}

/* Leaves `*out` NULL if there is nothing to do. */
static tarn_status stage(creation *self, tarn_table **out, tarn_error *err)
{
    const tarn_table_definition definition = {&self->schema, &self->spec};
    tarn_table *old = NULL;
    tarn_status rc = tarn_sql_refuse_hudi(self->session, &self->name, err);
    if (rc != TARN_OK)
        return rc == TARN_UNSUPPORTED && self->may_exist ? TARN_OK : rc;
    rc = tarn_format_open(self->session->iceberg, &self->name, TARN_MODE_DEFAULT, &old, err);
    if (rc == TARN_NOT_FOUND && self->creates)
        return tarn_format_create(self->session->iceberg, &self->name, &definition, TARN_MODE_DEFAULT, out,
                                  err);
    if (rc != TARN_OK)
        return rc;
    if (self->replaces)
        return tarn_table_amend(*out = old, &(tarn_amendment){TARN_AMEND_REPLACE, .definition = definition},
                                err);
    tarn_table_free(old);
    return self->may_exist ? TARN_OK
                           : tarn_fail(err, TARN_EXISTS, "there is a table %s already", self->name.text);
}

static tarn_status publish(creation *self, tarn_error *err)
{
    tarn_table *table = NULL;
    char *location = NULL;
    tarn_status rc = self->location ? resolve_location(self, &location, err) : TARN_OK;
    self->name.location = location;
    if (rc == TARN_OK)
        rc = stage(self, &table, err);
    if (rc == TARN_OK && table && location)
        rc = check_location(location, table, err);
    if (rc == TARN_OK && table)
        rc = tarn_sql_set_properties(table, &self->properties, err);
    if (rc == TARN_OK && table && self->query)
        rc = tarn_query_write(self->query, table);
    /* Not tarn_sql_commit, which would add the rows to a table that another writer has just made. */
    if (rc == TARN_OK && table)
        rc = self->query ? tarn_table_commit(table, NULL, NULL, err) : tarn_table_commit_metadata(table, err);
    tarn_table_free(table);
    tarn_free(location);
    return rc;
}

static tarn_status run(tarn_sql_session *session, tarn_parser *p, bool creates, bool replaces)
{
    creation self = {
        session, p, creates, replaces, .columns = TARN_EMPTY_SCHEMA.root, .schema = TARN_EMPTY_SCHEMA};
    tarn_status rc = parse(&self);
    if (rc == TARN_OK)
        rc = define(&self, p->err);
    if (rc == TARN_OK)
        rc = publish(&self, p->err);
    tarn_query_free(self.query);
    tarn_partition_spec_dispose(&self.spec);
    tarn_schema_dispose(&self.schema);
    return rc;
}

static tarn_status try_create(tarn_sql_session *session, tarn_parser *p)
{
    return run(session, p, true, false);
}

tarn_status tarn_sql_create_table(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, try_create);
}

static tarn_status try_create_or_replace(tarn_sql_session *session, tarn_parser *p)
{
    return run(session, p, true, true);
}

tarn_status tarn_sql_create_or_replace_table(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, try_create_or_replace);
}

static tarn_status try_replace(tarn_sql_session *session, tarn_parser *p)
{
    return run(session, p, false, true);
}

tarn_status tarn_sql_replace_table(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, try_replace);
}
