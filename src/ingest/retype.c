#include "ingest/retype.h"

#include "base/runtime.h"
#include "ingest/sink_keys.h"
#include "table/misfit.h"

#define TAKE_BOTH "(to take both, give --column '%s string')"

enum {
    MOST_REWRITTEN_BYTES = 1 << 30
};

typedef struct vetting {
    tarn_sink *sink;
    tarn_schema *draft;
    tarn_bytes key_names;
    const char **refusal;
    bool must_renumber; /* A placeholder within the current field cannot be rewritten. */
} vetting;

/* Appends to `why` if a stored value does not convert. */
static tarn_status check_values(tarn_sink *sink, const tarn_field *field, tarn_buf *why, tarn_error *err)
{
    tarn_field columns;
    if (tarn_sink_resolve_keys(sink, err) != TARN_OK)
        return tarn_error_status(err);
    if (!tarn_field_project(&sink->shape.schema.root, &field->id, 1, &columns))
        return tarn_nomem(err);
    tarn_status rc = tarn_table_find_misfit(sink->table, &columns, field, why, err);
    tarn_field_dispose(&columns);
    return rc;
}

typedef struct value_search {
    int32_t id;
    bool found;
} value_search;

static bool has_value(const tarn_column *column, int32_t id)
{
    bool found = false;
    for (size_t i = 0; !found && i < column->child_count; i++)
        found = has_value(&column->children[i], id);
    for (size_t row = 0; !found && column->id == id && row < column->length; row++)
        found = !tarn_column_is_null(column, row);
    return found;
}

static tarn_status look_for_value(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                  tarn_error *err)
{
    value_search *search = context;
    (void)locators;
    (void)err;
    *stop = search->found = has_value(rows.batch, search->id);
    return TARN_OK;
}

/* An INSERT, or another engine, may have put values into a placeholder, which then keeps its type. */
static tarn_status keep_if_filled(tarn_sink *sink, const tarn_field *old, tarn_field *field, tarn_error *err)
{
    value_search search = {old->id, false};
    tarn_field columns;
    if (!tarn_field_project(&sink->shape.schema.root, &old->id, 1, &columns))
        return tarn_nomem(err);
    tarn_status rc = tarn_table_scan(
        sink->table, &(tarn_scan){.columns = &columns, .visit = look_for_value, .context = &search}, err);
    tarn_field_dispose(&columns);
    if (rc != TARN_OK || !search.found)
        return rc;
    tarn_field_dispose(field);
    rc = tarn_allocated(tarn_field_copy(old, field), err);
    field->typing = TARN_TYPED;
    return rc;
}

static bool is_in_key(const vetting *self, int32_t id)
{
    const char *names = (const char *)self->key_names.data;
    for (size_t at = 0; at < self->key_names.size; at += strlen(names + at) + 1) {
        const tarn_field *part = tarn_field_resolve(&self->draft->root, tarn_bytes_of(names + at));
        if (part && part->id == id)
            return true;
    }
    return false;
}

/* An integer keeps its text as a string or a whole decimal, and so its bucket. */
static bool moves_buckets(const vetting *self, tarn_type old, const tarn_field *field)
{
    bool keeps_text =
        (old.kind == TARN_INT || old.kind == TARN_LONG) &&
        (field->type.kind == TARN_STRING || (field->type.kind == TARN_DECIMAL && field->type.scale == 0));
    return self->sink->hashes_keys && !keeps_text && is_in_key(self, field->id);
}

static void refuse_for_size(const tarn_sink *sink, const tarn_field *field, tarn_buf *why)
{
    tarn_buf_text(why, "that would rewrite a table of more than 1 GB");
    if (!tarn_sink_is_iceberg(sink))
        return;
    tarn_buf_printf(why, " (to do it, run tarn sql \"ALTER TABLE %s ALTER COLUMN ", sink->name.text);
    tarn_field_path(&sink->shape.schema.root, field->id, why);
    tarn_buf_printf(why, " TYPE %s%s\")", tarn_type_name(field->type).text,
                    field->type.kind == TARN_TIMESTAMP ? "_ntz" : "");
}

/* Leaves `why` empty if the table can be rewritten with the field's new type. */
static tarn_status find_obstacle(tarn_sink *sink, const tarn_field *field, bool only_nulls, tarn_buf *why,
                                 tarn_error *err)
{
    int64_t size = 0;
    for (size_t i = 0; i < sink->table->spec.count; i++)
        if (sink->table->spec.fields[i].source_id == field->id)
            return tarn_allocated(tarn_buf_text(why, "the table is partitioned by it"), err);
    tarn_status rc = tarn_sink_flush(sink, err);
    if (rc == TARN_OK)
        rc = tarn_table_size(sink->table, &size, err);
    if (rc == TARN_OK && size > MOST_REWRITTEN_BYTES)
        refuse_for_size(sink, field, why);
    else if (rc == TARN_OK && !only_nulls && (rc = check_values(sink, field, why, err)) == TARN_OK &&
             why->size > 0 && field->typing != TARN_DECLARED &&
             tarn_field_child(&sink->shape.schema.root, tarn_bytes_of(field->name)))
        tarn_buf_printf(why, " " TAKE_BOTH, field->name);
    return rc == TARN_OK ? tarn_buf_status(why, err) : rc;
}

/* `err` has the reason. */
static tarn_status remember_refusal(tarn_sink *sink, tarn_bytes key, tarn_error *err)
{
    tarn_warn(&sink->run->warnings, "%s: %s; rows whose value does not fit are rejected", sink->name.text,
              err->message);
    return tarn_allocated(tarn_strings_add(&sink->reasons, tarn_bytes_of(err->message)) &&
                              tarn_map_put(&sink->refusals, key, sink->reasons.count - 1),
                          err);
}

static tarn_status record_refusal(tarn_sink *sink, const tarn_field *old, const tarn_field *field,
                                  tarn_bytes key, const char *why, tarn_error *err)
{
    tarn_error_set(err, TARN_MISUSE, "column %s cannot change from %s to %s: %s", field->name,
                   tarn_type_name(old->type).text, tarn_type_name(field->type).text, why);
    if (field->typing == TARN_DECLARED)
        return TARN_MISUSE;
    return remember_refusal(sink, key, err);
}

static tarn_status vet_change(vetting *self, const tarn_field *old, tarn_field *field, tarn_error *err)
{
    tarn_sink *sink = self->sink;
    int32_t numbers[] = {field->id, (int32_t)field->type.kind, field->type.precision, field->type.scale};
    tarn_bytes key = tarn_bytes_over(numbers, sizeof numbers);
    bool only_nulls = old->typing == TARN_PLACEHOLDER;
    tarn_buf why = {0};
    size_t known;
    tarn_status rc = TARN_OK;

    if (!tarn_map_get(&sink->refusals, key, &known))
        rc = moves_buckets(self, old->type, field)
                 ? tarn_allocated(tarn_buf_text(&why, "the table's buckets go by its text"), err)
                 : find_obstacle(sink, field, only_nulls, &why, err);
    if (rc == TARN_OK && why.size > 0 && only_nulls)
        self->must_renumber = true;
    else if (rc == TARN_OK && why.size > 0)
        rc = record_refusal(sink, old, field, key, tarn_buf_string(&why), err);
    if (tarn_map_get(&sink->refusals, key, &known)) {
        field->type = old->type;
        *self->refusal = sink->reasons.items[known];
    }
    tarn_buf_dispose(&why);
    return rc;
}

/* A draft only ever adds children at the end. */
static tarn_status vet_field(vetting *self, const tarn_field *old, tarn_field *field, tarn_error *err)
{
    tarn_status rc = old->typing == TARN_PLACEHOLDER && !tarn_type_promotes(old->type, field->type)
                         ? keep_if_filled(self->sink, old, field, err)
                         : TARN_OK;
    if (rc == TARN_OK && !tarn_type_promotes(old->type, field->type))
        rc = vet_change(self, old, field, err);
    for (size_t i = 0; rc == TARN_OK && i < old->child_count; i++) {
        rc = vet_field(self, &old->children[i], &field->children[i], err);
        if (!self->must_renumber || field->type.kind != TARN_STRUCT)
            continue;
        self->must_renumber = false;
        tarn_field_renumber(&field->children[i], &self->draft->last_id);
        tarn_warn(
            &self->sink->run->warnings,
            "%s: the list %s has its first element, and the table is too large to rewrite, so its earlier "
            "empty lists now read as null",
            self->sink->name.text, field->children[i].name);
    }
    return rc;
}

tarn_status tarn_vet_types(tarn_sink *sink, tarn_schema *draft, tarn_bytes key_names, const char **refusal,
                           tarn_error *err)
{
    vetting self = {sink, draft, key_names, refusal, false};
    return vet_field(&self, &sink->shape.schema.root, &draft->root, err);
}

static bool holds(tarn_type kept, tarn_type sent)
{
    tarn_type both;
    return kept.kind == TARN_STRING || (sent.kind == TARN_BOOLEAN && kept.kind <= TARN_DECIMAL) ||
           (tarn_type_is_nested(kept) && kept.kind == sent.kind) ||
           (tarn_type_union(kept, sent, &both) && tarn_type_equal(both, kept));
}

tarn_status tarn_vet_kept_types(tarn_sink *sink, const tarn_schema *draft, const tarn_wire *row,
                                const char **refusal, tarn_error *err)
{
    for (size_t i = 0; sink->rules.schema_policy == TARN_SCHEMA_FOLLOWS && i < row->child_count; i++) {
        tarn_type sent = row->children[i].type;
        const tarn_field *field = tarn_field_child(&draft->root, row->children[i].name);
        if (!field || field->typing == TARN_DECLARED || holds(field->type, sent))
            continue;
        /* The id's sign keeps these apart from the changes that were tried. */
        int32_t numbers[] = {-field->id, (int32_t)sent.kind, sent.precision, sent.scale};
        tarn_bytes key = tarn_bytes_over(numbers, sizeof numbers);
        size_t known = sink->reasons.count;
        tarn_error_set(err, TARN_INVALID,
                       "column %s is %s at the source, and stays %s, since neither holds all values of "
                       "the other " TAKE_BOTH,
                       field->name, tarn_type_name(sent).text, tarn_type_name(field->type).text, field->name);
        if (!tarn_map_get(&sink->refusals, key, &known) && remember_refusal(sink, key, err) != TARN_OK)
            return tarn_error_status(err);
        *refusal = sink->reasons.items[known];
    }
    return TARN_OK;
}
