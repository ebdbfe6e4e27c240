/* INSERT INTO and INSERT OVERWRITE, and the rows of AS SELECT. An overwrite is Spark's static one: it
 * replaces all rows, or those of the partition that is given values. */
#include "model/defaults.h"
#include "sql/changes.h"
#include "sql/coercion.h"
#include "sql/function.h"
#include "sql/packing.h"
#include "sql/store.h"
#include "sql/tables.h"

typedef struct insertion {
    bool overwrites, by_name;
    tarn_from target;
    tarn_select_item *partition; /* The alias names the column. One with no value takes the query's. */
    size_t partition_count;
    tarn_names columns;
} insertion;

static void parse_partition(tarn_parser *p, insertion *self)
{
    tarn_parser_expect(p, "(");
    do {
        tarn_select_item item = {.alias = tarn_parser_identifier(p, "a partition column's name")};
        if (tarn_parser_take(p, "=") && !(item.value = tarn_parse_literal(p)))
            tarn_parser_expected(p, "a literal");
        tarn_select_item *slot = TARN_PARSER_PUSH(p, self->partition, self->partition_count);
        if (slot)
            *slot = item;
    } while (tarn_parser_take(p, ","));
    tarn_parser_expect(p, ")");
}

static void parse_head(tarn_parser *p, insertion *self)
{
    if (!(self->overwrites = tarn_parser_take(p, "OVERWRITE")))
        tarn_parser_expect(p, "INTO");
    tarn_parser_take(p, "TABLE");
    self->target.place = tarn_parser_place(p);
    self->target.name = tarn_parser_name(p, "a table's name");
    if (tarn_parser_take(p, "PARTITION"))
        parse_partition(p, self);
    tarn_parser ahead = *p;
    if (tarn_parser_take(&ahead, "(") && !tarn_sees_query(&ahead) && !tarn_parser_sees(&ahead, "("))
        self->columns = tarn_parse_names(p);
    else
        self->by_name = tarn_parser_take(p, "BY NAME");
}

static tarn_term *default_of(tarn_query *q, const tarn_field *field)
{
    tarn_column column;
    tarn_evaluation e = {.arena = q->t.p->arena, .err = q->t.p->err};
    tarn_value value = TARN_NULL;
    if (tarn_parser_check(q->t.p, tarn_allocated(tarn_column_init(&column, field), e.err)) &&
        tarn_parser_check(q->t.p, tarn_column_add_default(&column, field, TARN_WRITE_DEFAULT, e.err)))
        value = tarn_cell_read(&e, field, &column, 0);
    if (!value.null && field->type.kind >= TARN_STRING && tarn_buf_add(&e.text, value.bytes))
        value.bytes = tarn_parser_keep(q->t.p, &e.text);
    tarn_parser_check(q->t.p, tarn_allocated(!e.failed && !e.text.failed, e.err));
    tarn_buf_dispose(&e.text);
    tarn_column_dispose(&column);
    if (value.null && field->required)
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is NOT NULL, and needs a value", field->name);
    return tarn_term_constant(&q->t, field, value);
}

/* The place among `values` of the column with that name, or NULL. */
static tarn_output *slot_of(tarn_query *q, const tarn_field *root, tarn_outputs values, const char *name)
{
    const tarn_field *field = tarn_field_child(root, tarn_bytes_of(name));
    tarn_buf names = {0};
    if (field && !values.items[field - root->children].term)
        return &values.items[field - root->children];
    tarn_field_list_names(root, &names);
    const char *known = tarn_query_keep(q, &names);
    if (field)
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is given twice", name);
    else
        tarn_parser_fail(q->t.p, q->t.place, "the table has no column %.80s among %s", name, known);
    return NULL;
}

static bool is_identity_source(const tarn_table *table, const tarn_field *field)
{
    for (size_t i = 0; i < table->spec.count; i++)
        if (table->spec.fields[i].source_id == field->id &&
            table->spec.fields[i].transform.kind == TARN_IDENTITY)
            return true;
    return false;
}

/* Spark keeps a partition's value as text, and reads that as the column's type. */
static tarn_term *partition_value(tarn_query *q, const tarn_node *literal, const tarn_field *field)
{
    tarn_term *text = TARN_APPLY(&q->t, "string", tarn_bind_expression(q, literal, &(tarn_scope){0}));
    tarn_term *value = tarn_cast(&q->t, text, field, TARN_TRY);
    if (tarn_term_value(&q->t, value, "a partition's value").null && !literal->value.null)
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is %s, and this is not", field->name,
                         tarn_type_text_of(&q->t, field));
    return value;
}

static void fill_partition(tarn_query *q, const insertion *self, const tarn_table *table, tarn_outputs values)
{
    const tarn_field *root = &table->schema.root;
    for (size_t i = 0; i < self->partition_count; i++) {
        tarn_output *slot = slot_of(q, root, values, self->partition[i].alias);
        const tarn_field *field = slot ? &root->children[slot - values.items] : NULL;
        if (field && !is_identity_source(table, field))
            tarn_parser_fail(
                q->t.p, self->target.place,
                "PARTITION takes only columns that the table is partitioned by as they are, not %.80s",
                field->name);
        else if (field && self->partition[i].value)
            slot->term = partition_value(q, self->partition[i].value, field);
    }
    q->t.place = self->target.place;
}

/* Gives each of the table's columns its value. */
static tarn_outputs match_columns(tarn_query *q, const insertion *self, const tarn_table *table,
                                  tarn_outputs given)
{
    const tarn_field *root = &table->schema.root;
    tarn_outputs values = {tarn_parser_alloc(q->t.p, root->child_count, sizeof *values.items),
                           root->child_count};
    bool by_name = self->by_name || self->columns.count > 0;
    size_t wanted = 0;
    if (!values.items)
        return (tarn_outputs){0};
    fill_partition(q, self, table, values);
    for (size_t i = 0; i < values.count; i++)
        if (!by_name && !values.items[i].term && wanted++ < given.count)
            values.items[i].term = given.items[wanted - 1].term;
    wanted = self->by_name ? given.count : by_name ? self->columns.count : wanted;
    if (wanted != given.count)
        tarn_parser_fail(q->t.p, q->t.place, "%zu columns are to be filled, but the rows have %zu", wanted,
                         given.count);
    for (size_t i = 0; by_name && i < given.count && !q->t.p->failed; i++) {
        tarn_output *slot =
            slot_of(q, root, values, self->by_name ? given.items[i].name : self->columns.items[i]);
        if (slot)
            slot->term = given.items[i].term;
    }
    for (size_t i = 0; i < values.count; i++)
        values.items[i].term = values.items[i].term
                                   ? tarn_assign(q, values.items[i].term, &root->children[i], by_name)
                                   : default_of(q, &root->children[i]);
    return values;
}

static tarn_status write_rows(tarn_query *q, const insertion *self, tarn_table *table)
{
    tarn_outputs given = {0};
    tarn_new_rows rows = {.shape = &table->schema.root,
                          .from = tarn_query_text(q, " FROM %s", tarn_relation_read(q, &q->result, &given))};
    rows.values = match_columns(q, self, table, given);
    return tarn_store(q, table, &rows, &(size_t){0});
}

static tarn_status remove_old_rows(tarn_sql_session *session, tarn_parser *p, const insertion *self,
                                   tarn_table *table)
{
    tarn_query *q = tarn_query_new(session, p);
    tarn_scope scope = {0};
    tarn_terms tests = {0};
    tarn_term *locator;
    if (!q)
        return tarn_parser_status(p);
    const char *from = tarn_bind_target(q, &self->target, table, &scope, &locator);
    tarn_terms_add(&q->t, &tests, tarn_term_true(&q->t));
    for (tarn_select_item *item = self->partition; item && item < self->partition + self->partition_count;
         item++) {
        if (!item->value)
            continue;
        tarn_term *column =
            tarn_scope_resolve(q, &scope, (tarn_sql_name){&item->alias, 1, self->target.place});
        tarn_terms_add(&q->t, &tests,
                       item->value->value.null
                           ? TARN_APPLY(&q->t, "isnull", column)
                           : TARN_APPLY(&q->t, "=", column, partition_value(q, item->value, column->type)));
    }
    if (tests.count <= 1)
        return p->failed ? tarn_parser_status(p) : tarn_table_truncate(table, p->err);
    tarn_term *condition = tarn_apply(&q->t, "and!", tests.items, tests.count);
    tarn_push_down(&q->t, condition, 0);
    tarn_new_rows rows = {&(tarn_field){.type.kind = TARN_STRUCT}, .replaces = true,
                          .from = tarn_query_text(q, " FROM %s WHERE %s", from, tarn_render(q, condition))};
    tarn_outputs_add(q, &rows.values, "locator", locator);
    return tarn_store(q, table, &rows, &(size_t){0});
}

/* The target is opened before the query's tables, so that a change between the two is a conflict. */
static tarn_status attempt_insert(tarn_sql_session *session, tarn_parser *p)
{
    insertion self = {0};
    tarn_table *table = NULL;
    tarn_query *q = NULL;
    parse_head(p, &self);
    tarn_status rc =
        p->failed ? tarn_parser_status(p) : tarn_sql_open_to_write(session, p, self.target.name, &table);
    if (rc == TARN_OK && !(q = tarn_query_prepare(session, p)))
        rc = tarn_parser_status(p);
    if (rc == TARN_OK && self.overwrites)
        rc = remove_old_rows(session, p, &self, table);
    if (rc == TARN_OK && q)
        rc = write_rows(q, &self, table);
    if (rc == TARN_OK)
        rc = tarn_sql_commit(table, self.overwrites, p->err);
    tarn_query_free(q);
    tarn_table_free(table);
    return rc;
}

tarn_status tarn_sql_insert(tarn_sql_session *session, tarn_parser *p)
{
    return tarn_sql_retry(session, p, attempt_insert);
}

tarn_status tarn_query_write(tarn_query *query, tarn_table *table)
{
    return write_rows(query, &(insertion){.target.place = query->t.place}, table);
}

/* Leaves only names, types and what is required. */
static void settle_field(tarn_query *q, tarn_field *field, const char *column, int depth)
{
    if (tarn_is_void(field))
        tarn_parser_fail(q->t.p, q->t.place, "%.80s has a NULL of no type; give it one with CAST", column);
    if (depth >= TARN_MAX_DEPTH)
        tarn_parser_fail(q->t.p, q->t.place, "%.80s is nested more than %d deep", column, TARN_MAX_DEPTH);
    tarn_field_clear_defaults(field);
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_field earlier = {.children = field->children, .child_count = i};
        const char *name = field->children[i].name;
        if (tarn_field_child(&earlier, tarn_bytes_of(name)))
            tarn_parser_fail(q->t.p, q->t.place, "the query has %.80s twice; rename one with AS", name);
        if (!name[0])
            tarn_parser_fail(q->t.p, q->t.place, "a column needs a name; give it one with AS");
        settle_field(q, &field->children[i], depth > 0 ? column : name, depth + 1);
    }
}

tarn_status tarn_query_declare(tarn_query *query, tarn_schema *schema)
{
    const tarn_field *shape = tarn_query_shape(query);
    tarn_parser *p = query->t.p;
    for (size_t i = 0; !p->failed && i < shape->child_count; i++)
        tarn_parser_check(
            p, tarn_allocated(tarn_schema_graft(schema, &schema->root, &shape->children[i]), p->err));
    settle_field(query, &schema->root, "", 0);
    return tarn_parser_status(p);
}
