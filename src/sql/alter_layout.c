/* How new files are laid out: partition fields, and the sort order. */
#include "base/runtime.h"
#include "sql/column_terms.h"
#include "sql/ddl.h"

#define DISTRIBUTION_PROPERTY "write.distribution-mode"

/* A term that is not given has no column. */
typedef struct repartition {
    tarn_sql_term dropped, added;
    const char *dropped_name, *added_name;
} repartition;

/* By its name, or else by its transform and column. */
static tarn_status find_dropped(const tarn_table *table, const repartition *self, size_t *out,
                                tarn_error *err)
{
    const tarn_partition_spec *spec = &table->spec;
    tarn_transform transform = self->dropped.transform;
    int32_t source_id = 0;
    bool is_bound = tarn_sql_bind_term(&table->schema.root, self->dropped, &source_id, err) == TARN_OK;
    for (*out = 0; *out < spec->count; ++*out) {
        const tarn_partition_field *field = &spec->fields[*out];
        if (is_bound ? field->source_id == source_id && field->transform.kind == transform.kind &&
                           field->transform.argument == transform.argument
                     : transform.kind == TARN_IDENTITY && field->transform.kind != TARN_VOID &&
                           strcmp(field->name, self->dropped_name) == 0)
            return TARN_OK;
    }
    tarn_buf fields = {0};
    for (size_t i = 0; i < spec->count; i++) {
        tarn_buf_text(&fields, i ? ", " : "");
        tarn_sql_spell_term(&table->schema.root, &spec->fields[i], &fields);
    }
    tarn_error_set(err, TARN_MISUSE, "the table has no such partition field; it has %s",
                   spec->count ? tarn_buf_string(&fields) : "none");
    tarn_buf_dispose(&fields);
    return TARN_MISUSE;
}

static tarn_status stage_spec(void *context, tarn_table *table, bool *has_rows, tarn_error *err)
{
    const repartition *self = context;
    tarn_partition_spec spec = {0};
    tarn_partition_field added = {.transform = self->added.transform};
    size_t dropped = SIZE_MAX;
    (void)has_rows;
    tarn_status rc = self->dropped.column.count ? find_dropped(table, self, &dropped, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < table->spec.count; i++)
        if (i != dropped)
            rc = tarn_allocated(tarn_partition_spec_add(&spec, table->spec.fields[i],
                                                        tarn_bytes_of(table->spec.fields[i].name)),
                                err);
    if (rc == TARN_OK && self->added.column.count &&
        (rc = tarn_sql_bind_term(&table->schema.root, self->added, &added.source_id, err)) == TARN_OK)
        rc = tarn_allocated(tarn_partition_spec_add(&spec, added, tarn_bytes_of(self->added_name)), err);
    if (rc == TARN_OK)
        rc = tarn_table_amend(table, &(tarn_amendment){TARN_AMEND_SPEC, .spec = &spec}, err);
    tarn_partition_spec_dispose(&spec);
    return rc;
}

static tarn_status change_spec(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table, bool drops,
                               bool adds)
{
    repartition self = {.added_name = ""};
    if (drops) {
        self.dropped = tarn_sql_parse_term(p);
        self.dropped_name = tarn_sql_dotted(p, self.dropped.column);
    }
    if (adds && (!drops || tarn_parser_expect(p, "WITH"))) {
        self.added = tarn_sql_parse_term(p);
        if (tarn_parser_take(p, "AS"))
            self.added_name = tarn_parser_identifier(p, "the field's name");
    }
    return tarn_sql_change(session, p, table, stage_spec, &self);
}

tarn_status tarn_sql_add_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    return change_spec(session, p, table, false, true);
}

tarn_status tarn_sql_drop_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    return change_spec(session, p, table, true, false);
}

tarn_status tarn_sql_replace_partition_field(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    return change_spec(session, p, table, true, true);
}

/* In the parser's arena. */
typedef struct ordering {
    tarn_sort_order order;
    tarn_sql_term *terms;
    size_t term_count;
    const char *distribution; /* How Spark shares rows among its writers, or NULL if that stays. */
} ordering;

static tarn_status stage_order(void *context, tarn_table *table, bool *has_rows, tarn_error *err)
{
    ordering *self = context;
    tarn_status rc = TARN_OK;
    (void)has_rows;
    for (size_t i = 0; rc == TARN_OK && i < self->order.count; i++)
        rc = tarn_sql_bind_term(&table->schema.root, self->terms[i], &self->order.fields[i].source_id, err);
    if (rc == TARN_OK)
        rc = tarn_table_amend(table, &(tarn_amendment){TARN_AMEND_ORDER, .order = self->order}, err);
    return rc == TARN_OK && self->distribution
               ? tarn_table_set_property(table, DISTRIBUTION_PROPERTY, self->distribution, err)
               : rc;
}

static void parse_order(tarn_parser *p, ordering *self)
{
    bool has_brackets = tarn_parser_take(p, "(");
    do {
        tarn_sql_term *term = TARN_PARSER_PUSH(p, self->terms, self->term_count);
        tarn_sort_field *field = TARN_PARSER_PUSH(p, self->order.fields, self->order.count);
        if (!term || !field)
            return;
        *term = tarn_sql_parse_term(p);
        field->transform = term->transform;
        field->descending = !tarn_parser_take(p, "ASC") && tarn_parser_take(p, "DESC");
        field->nulls_first =
            tarn_parser_take(p, "NULLS FIRST") || (!tarn_parser_take(p, "NULLS LAST") && !field->descending);
    } while (tarn_parser_take(p, ","));
    if (has_brackets)
        tarn_parser_expect(p, ")");
}

tarn_status tarn_sql_write_order(tarn_sql_session *session, tarn_parser *p, tarn_sql_name table)
{
    ordering self = {0};
    bool is_hashed = tarn_parser_take(p, "DISTRIBUTED BY PARTITION");
    if (tarn_parser_take(p, "UNORDERED")) {
        self.distribution = "none";
    } else if (tarn_parser_take(p, "LOCALLY ORDERED BY")) {
        parse_order(p, &self);
    } else if (tarn_parser_take(p, "ORDERED BY")) {
        parse_order(p, &self);
        self.distribution = "range";
    } else if (!is_hashed) {
        tarn_parser_expected(p, "ORDERED BY, LOCALLY ORDERED BY, UNORDERED or DISTRIBUTED BY PARTITION");
    }
    if (is_hashed || tarn_parser_take(p, "DISTRIBUTED BY PARTITION"))
        self.distribution = "hash";
    return tarn_sql_change(session, p, table, stage_order, &self);
}
