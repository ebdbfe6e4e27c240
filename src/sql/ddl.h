/* The statements that make, change and show tables and databases. Each handler starts after its first words.
 */
#pragma once

#include "sql/tables.h"

tarn_status tarn_sql_create_database(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_drop_database(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_use(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_create_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_create_or_replace_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_register_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_replace_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_drop_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_alter_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_comment_on(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_call(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_show(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_describe(tarn_sql_session *session, tarn_parser *p);

/* The rest is for these statements' own files. */

/* Stages a change. It may be called again, on a newer version. It sets `*has_rows` if it has staged rows. */
typedef tarn_status (*tarn_sql_change_fn)(void *context, tarn_table *table, bool *has_rows, tarn_error *err);

/* Expects the end of the statement, and then opens, changes and commits the table until no other writer
 * comes in between. */
TARN_NODISCARD tarn_status tarn_sql_change(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                                           tarn_sql_change_fn change, void *context);

/* Forms of ALTER TABLE, after their first words. */
tarn_status tarn_sql_add_columns(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_drop_columns(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_rename_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_alter_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
/* COMMENT ON COLUMN, after the name, whose last part is the column. */
tarn_status tarn_sql_comment_on_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name name);
tarn_status tarn_sql_add_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_drop_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_replace_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
tarn_status tarn_sql_write_order(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);
/* This one starts before its first words, and fails unless they are of a tag or a branch. */
tarn_status tarn_sql_change_ref(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table);

/* After SHOW CREATE TABLE, SHOW TBLPROPERTIES and SHOW COLUMNS. */
tarn_status tarn_sql_show_create_table(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_show_properties(tarn_sql_session *session, tarn_parser *p);
tarn_status tarn_sql_show_columns(tarn_sql_session *session, tarn_parser *p);

/* Reads a database's name, and checks that it could be one. */
const char *tarn_sql_parse_database(tarn_parser *p);
/* Appends, in order and once each, the tables of `database`, or if that is NULL the databases. */
TARN_NODISCARD tarn_status tarn_sql_list(tarn_sql_session *session, const char *database, tarn_strings *out,
                                         tarn_error *err);
/* TARN_NOT_FOUND if there is none. `default` is always there. */
TARN_NODISCARD tarn_status tarn_sql_find_database(tarn_sql_session *session, const char *database,
                                                  tarn_error *err);

typedef struct tarn_sql_property {
    const char *key, *value; /* A NULL value unsets it. */
} tarn_sql_property;

typedef struct tarn_sql_properties {
    tarn_sql_property *items;
    size_t count;
} tarn_sql_properties;

/* In quotes, or as a dotted name. */
const char *tarn_sql_parse_property_key(tarn_parser *p);
/* Appends "(key = value, ...)", or without values "(key, ...)". */
void tarn_sql_parse_properties(tarn_parser *p, bool with_values, tarn_sql_properties *out);
void tarn_sql_add_property(tarn_parser *p, tarn_sql_properties *list, const char *key, const char *value);
TARN_NODISCARD tarn_status tarn_sql_set_properties(tarn_table *table, const tarn_sql_properties *properties,
                                                   tarn_error *err);

/* Stages a schema that changes a field's type in a way that stored files do not follow. `field` is in
 * `schema`. TARN_MISUSE if that would lose anything. */
TARN_NODISCARD tarn_status tarn_sql_retype(tarn_table *table, const tarn_schema *schema,
                                           const tarn_field *field, tarn_error *err);
