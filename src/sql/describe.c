/* The statements that tell of one table, with Spark's columns and rows. */
#include <ctype.h>
#include <stdlib.h>

#include "base/runtime.h"
#include "sql/column_terms.h"
#include "sql/ddl.h"
#include "sql/result.h"
#include "sql/types.h"

typedef struct subject {
    tarn_sql_session *session;
    tarn_parser *p;
    tarn_table *table;
    tarn_description description;
    tarn_sql_properties properties; /* In order and without the comment; borrowed from the description. */
    const char *comment;
    tarn_buf name, text;
    tarn_sql_result result;
} subject;

static int by_key(const void *left, const void *right)
{
    return strcmp(((const tarn_sql_property *)left)->key, ((const tarn_sql_property *)right)->key);
}

/* Expects the end of the statement. Call `finish` after a failure too. */
static tarn_status begin(subject *self, tarn_sql_session *session, tarn_parser *p, tarn_sql_name name,
                         const char *columns)
{
    const tarn_description *description = &self->description;
    *self = (subject){session, .p = p};
    tarn_sql_result_init(&self->result, columns);
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK)
        rc = tarn_sql_open_to_read(session, p, name, (tarn_sql_as_of){0}, &self->table, &(tarn_scan_view){0});
    if (rc == TARN_OK)
        rc = tarn_table_describe(self->table, &self->description, p->err);
    if (rc != TARN_OK)
        return rc;
    if (name.count == 1 && !strchr(name.parts[0], '/'))
        tarn_sql_spell_name(session->database, &self->name);
    for (size_t i = 0; i < name.count; i++) {
        tarn_buf_text(&self->name, self->name.size ? "." : "");
        tarn_sql_spell_name(name.parts[i], &self->name);
    }
    for (size_t i = 0; i < description->keys.count; i++)
        if (strcmp(description->keys.items[i], "comment") == 0)
            self->comment = description->values.items[i];
        else if (strcmp(description->keys.items[i], "owner") != 0)
            tarn_sql_add_property(p, &self->properties, description->keys.items[i],
                                  description->values.items[i]);
    if (self->properties.count > 0)
        qsort(self->properties.items, self->properties.count, sizeof *self->properties.items, by_key);
    return tarn_parser_status(p);
}

static tarn_status finish(subject *self, tarn_status rc)
{
    self->result.failed |= self->name.failed || self->text.failed;
    tarn_buf_dispose(&self->name);
    tarn_buf_dispose(&self->text);
    tarn_description_dispose(&self->description);
    tarn_table_free(self->table);
    return tarn_sql_result_finish(&self->result, self->session, rc, self->p->err);
}

/* What `text` holds, valid until that is next written to; and empties it. */
static const char *take_text(subject *self)
{
    const char *text = tarn_buf_string(&self->text);
    self->text.size = 0;
    return text;
}

static void add_pair(subject *self, const char *first, const char *second)
{
    tarn_sql_result_add_text(&self->result, first);
    tarn_sql_result_add_text(&self->result, second);
}

static void add_line(subject *self, const char *first, const char *second)
{
    add_pair(self, first, second);
    tarn_sql_result_add_text(&self->result, "");
}

static void add_column(subject *self, const char *name, const tarn_field *field)
{
    tarn_sql_result_add_text(&self->result, name);
    tarn_sql_spell_type(field, &self->text);
    add_pair(self, take_text(self), field->doc);
}

static void describe_partitioning(subject *self)
{
    const tarn_partition_spec *spec = &self->table->spec;
    const tarn_field *root = &self->table->schema.root;
    size_t shown = 0, plain = 0;
    for (size_t i = 0; i < spec->count; i++) {
        shown += spec->fields[i].transform.kind != TARN_VOID;
        plain += spec->fields[i].transform.kind == TARN_IDENTITY &&
                 tarn_field_find(root, spec->fields[i].source_id);
    }
    if (shown > plain) {
        add_line(self, "", "");
        add_line(self, "# Partitioning", "");
    } else if (shown > 0) {
        add_line(self, "# Partition Information", "");
        add_pair(self, "# col_name", "data_type");
        tarn_sql_result_add_text(&self->result, "comment");
    }
    for (size_t i = 0, number = 0; i < spec->count; i++) {
        if (spec->fields[i].transform.kind == TARN_VOID)
            continue;
        if (shown > plain) {
            tarn_buf_printf(&self->text, "Part %zu", number++);
            tarn_sql_result_add_text(&self->result, take_text(self));
        }
        tarn_sql_spell_term(root, &spec->fields[i], &self->text);
        if (shown > plain)
            add_pair(self, take_text(self), "");
        else
            add_column(self, take_text(self), tarn_field_find(root, spec->fields[i].source_id));
    }
}

static void describe_details(subject *self)
{
    add_line(self, "", "");
    add_line(self, "# Detailed Table Information", "");
    add_line(self, "Name", tarn_buf_string(&self->name));
    add_line(self, "Type", "MANAGED");
    if (self->comment)
        add_line(self, "Comment", self->comment);
    add_line(self, "Location", self->description.location);
    add_line(self, "Provider", self->description.format);
    tarn_buf_byte(&self->text, '[');
    for (size_t i = 0; i < self->properties.count; i++)
        tarn_buf_printf(&self->text, "%s%s=%s", i ? "," : "", self->properties.items[i].key,
                        self->properties.items[i].value);
    tarn_buf_byte(&self->text, ']');
    add_line(self, "Table Properties", take_text(self));
}

static tarn_status describe_column(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    subject self;
    tarn_field *field = NULL;
    tarn_sql_name column = tarn_parser_name(p, "a column's name");
    tarn_status rc = begin(&self, session, p, table, "info_name string, info_value string");
    if (rc == TARN_OK && (rc = tarn_sql_find_field(&self.table->schema.root, column, column.count, NULL,
                                                   &field, p->err)) == TARN_OK) {
        add_pair(&self, "col_name", field->name);
        tarn_sql_spell_type(field, &self.text);
        add_pair(&self, "data_type", take_text(&self));
        add_pair(&self, "comment", field->doc ? field->doc : "NULL");
    }
    return finish(&self, rc);
}

static tarn_status describe_database(tarn_sql_session *session, tarn_parser *p)
{
    tarn_table_name inside;
    tarn_sql_result result;
    char *place = NULL;
    tarn_parser_take(p, "EXTENDED");
    const char *database = tarn_sql_parse_database(p);
    tarn_status rc = tarn_parser_finish(p);
    if (rc == TARN_OK)
        rc = tarn_sql_find_database(session, database, p->err);
    if (rc == TARN_OK)
        rc = tarn_table_name_init(&inside, tarn_bytes_of(database), tarn_bytes_of("t"), p->err);
    if (rc == TARN_OK && (rc = tarn_catalog_place(session->catalog, &inside, &place, p->err)) == TARN_OK)
        place[strlen(place) - strlen("/t")] = '\0';
    const char *const cells[] = {"Catalog Name", "tarn", "Namespace Name", database, "Location", place};
    tarn_sql_result_init(&result, "info_name string, info_value string");
    for (size_t i = 0; i < TARN_COUNT(cells); i++)
        tarn_sql_result_add_text(&result, cells[i]);
    tarn_free(place);
    return tarn_sql_result_finish(&result, session, rc, p->err);
}

/* Takes a word that could also be the table's name, if it is not. */
static bool take_keyword(tarn_parser *p, const char *word)
{
    tarn_parser ahead = *p;
    return tarn_parser_take(&ahead, word) && !tarn_parser_at_end(&ahead) && !tarn_parser_sees(&ahead, ".") &&
           tarn_parser_take(p, word);
}

tarn_status tarn_sql_describe(tarn_sql_session *session, tarn_parser *p)
{
    subject self;
    if (take_keyword(p, "DATABASE") || take_keyword(p, "SCHEMA") || take_keyword(p, "NAMESPACE"))
        return describe_database(session, p);
    if (take_keyword(p, "QUERY") || tarn_parser_sees(p, "SELECT"))
        return tarn_parser_refuse(p, tarn_parser_place(p), "describing a query");
    take_keyword(p, "TABLE");
    bool is_extended = take_keyword(p, "EXTENDED") || take_keyword(p, "FORMATTED");
    tarn_sql_name name = tarn_parser_name(p, "a table's name");
    if (!tarn_parser_at_end(p))
        return describe_column(session, p, name);
    tarn_status rc = begin(&self, session, p, name, "col_name string, data_type string, comment string");
    for (size_t i = 0; rc == TARN_OK && i < self.table->schema.root.child_count; i++)
        add_column(&self, self.table->schema.root.children[i].name, &self.table->schema.root.children[i]);
    if (rc == TARN_OK)
        describe_partitioning(&self);
    if (rc == TARN_OK && is_extended)
        describe_details(&self);
    return finish(&self, rc);
}

static bool take_in(tarn_parser *p)
{
    return tarn_parser_take(p, "IN") || tarn_parser_take(p, "FROM");
}

tarn_status tarn_sql_show_columns(tarn_sql_session *session, tarn_parser *p)
{
    subject self;
    const char *parts[2];
    if (!take_in(p))
        return tarn_parser_expected(p, "IN or FROM");
    tarn_sql_name name = tarn_parser_name(p, "a table's name");
    if (name.count == 1 && take_in(p)) {
        parts[0] = tarn_sql_parse_database(p);
        parts[1] = name.parts[0];
        name = (tarn_sql_name){parts, TARN_COUNT(parts), name.place};
    }
    tarn_status rc = begin(&self, session, p, name, "col_name string");
    for (size_t i = 0; rc == TARN_OK && i < self.table->schema.root.child_count; i++)
        tarn_sql_result_add_text(&self.result, self.table->schema.root.children[i].name);
    return finish(&self, rc);
}

tarn_status tarn_sql_show_properties(tarn_sql_session *session, tarn_parser *p)
{
    subject self;
    tarn_sql_name name = tarn_parser_name(p, "a table's name");
    const char *wanted = tarn_parser_take(p, "(") ? tarn_sql_parse_property_key(p) : NULL;
    if (wanted)
        tarn_parser_expect(p, ")");
    tarn_status rc = begin(&self, session, p, name, "key string, value string");
    for (size_t i = 0; rc == TARN_OK && i < self.properties.count; i++)
        if (!wanted || strcmp(wanted, self.properties.items[i].key) == 0)
            add_pair(&self, self.properties.items[i].key, self.properties.items[i].value);
    if (wanted && self.result.batch.length == 0) {
        tarn_buf_printf(&self.text, "Table %s does not have property: %s", tarn_buf_string(&self.name),
                        wanted);
        add_pair(&self, wanted, take_text(&self));
    }
    return finish(&self, rc);
}

static void spell_field(const tarn_field *field, const char *separator, tarn_buf *out);

static void spell_full_type(const tarn_field *field, tarn_buf *out)
{
    size_t start = out->size;
    if (!tarn_type_is_nested(field->type)) {
        tarn_sql_spell_type(field, out);
        for (size_t i = start; i < out->size; i++)
            out->data[i] = (uint8_t)toupper(out->data[i]);
        return;
    }
    tarn_buf_text(out, field->type.kind == TARN_STRUCT ? "STRUCT<"
                       : field->type.kind == TARN_LIST ? "ARRAY<"
                                                       : "MAP<");
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_buf_text(out, i ? ", " : "");
        if (field->type.kind == TARN_STRUCT)
            spell_field(&field->children[i], ": ", out);
        else
            spell_full_type(&field->children[i], out);
    }
    tarn_buf_byte(out, '>');
}

static void spell_field(const tarn_field *field, const char *separator, tarn_buf *out)
{
    tarn_sql_spell_name(field->name, out);
    tarn_buf_text(out, separator);
    spell_full_type(field, out);
    tarn_buf_printf(out, "%s%s", field->required ? " NOT NULL" : "", field->doc ? " COMMENT " : "");
    if (field->doc)
        tarn_sql_spell_text(field->doc, out);
}

static void spell_clauses(subject *self, tarn_buf *out)
{
    const tarn_partition_spec *spec = &self->table->spec;
    size_t shown = 0;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].transform.kind != TARN_VOID) {
            tarn_buf_text(out, shown++ ? ", " : "PARTITIONED BY (");
            tarn_sql_spell_term(&self->table->schema.root, &spec->fields[i], out);
        }
    tarn_buf_text(out, shown ? ")\n" : "");
    if (self->comment) {
        tarn_buf_text(out, "COMMENT ");
        tarn_sql_spell_text(self->comment, out);
        tarn_buf_byte(out, '\n');
    }
    tarn_buf_text(out, "LOCATION ");
    tarn_sql_spell_text(self->description.location, out);
    shown = 0;
    for (size_t i = 0; i < self->properties.count; i++) {
        const tarn_sql_property *property = &self->properties.items[i];
        /* What tarn keeps for itself is no part of a definition. */
        if (strncmp(property->key, "tarn.", strlen("tarn.")) == 0 &&
            tarn_format_check_property(self->session->iceberg, property->key, property->value,
                                       &(tarn_error){0}) != TARN_OK)
            continue;
        tarn_buf_text(out, shown++ ? ",\n  " : "\nTBLPROPERTIES (\n  ");
        tarn_sql_spell_text(property->key, out);
        tarn_buf_text(out, " = ");
        tarn_sql_spell_text(property->value, out);
    }
    tarn_buf_text(out, shown ? ")\n" : "\n");
}

tarn_status tarn_sql_show_create_table(tarn_sql_session *session, tarn_parser *p)
{
    subject self;
    tarn_status rc = begin(&self, session, p, tarn_parser_name(p, "a table's name"), "createtab_stmt string");
    if (rc != TARN_OK)
        return finish(&self, rc);
    const tarn_field *root = &self.table->schema.root;
    tarn_buf_printf(&self.text, "CREATE TABLE %s (", tarn_buf_string(&self.name));
    for (size_t i = 0; i < root->child_count; i++) {
        tarn_buf_text(&self.text, i ? ",\n  " : "\n  ");
        spell_field(&root->children[i], " ", &self.text);
    }
    tarn_buf_printf(&self.text, ")\nUSING %s\n", self.description.format);
    spell_clauses(&self, &self.text);
    tarn_sql_result_add_text(&self.result, take_text(&self));
    return finish(&self, TARN_OK);
}
