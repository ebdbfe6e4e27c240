#include "ingest/retype.h"

#include "base/runtime.h"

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

typedef struct value_check {
    int32_t id;
    tarn_type type;
    tarn_buf scratch, misfit; /* The first value that does not convert. */
} value_check;

/* Less the zeros that end a fraction. */
static tarn_bytes trimmed(tarn_bytes number)
{
    bool has_fraction = number.size > 0 && memchr(number.data, '.', number.size);
    while (has_fraction && (number.data[number.size - 1] == '0' || number.data[number.size - 1] == '.'))
        has_fraction = number.data[--number.size] != '.';
    return number;
}

/* Text that is read as a number must be that number's own: "007" is not, nor is one that a double rounds. */
static bool converts(value_check *check, const tarn_value *stored)
{
    tarn_value value = *stored;
    if (!tarn_value_cast(&value, check->type, &check->scratch))
        return false;
    if (stored->null || stored->type.kind != TARN_STRING || value.type.kind < TARN_INT ||
        value.type.kind > TARN_DECIMAL)
        return true;
    tarn_buf_clear(&check->scratch);
    tarn_value_format(&value, &check->scratch);
    return tarn_bytes_equal(trimmed(stored->bytes), trimmed(tarn_buf_bytes(&check->scratch)));
}

/* Within a list or a map this looks at all values of the batch, those of deleted rows too. */
static bool all_convert(value_check *check, tarn_slice rows)
{
    const tarn_column *column = rows.batch;
    for (size_t i = 0; i < column->child_count; i++) {
        tarn_slice part = column->type.kind == TARN_STRUCT ? rows : tarn_slice_all(&column->children[i]);
        part.batch = &column->children[i];
        if (!all_convert(check, part))
            return false;
    }
    for (size_t i = 0; column->id == check->id && i < rows.count; i++) {
        tarn_value value = tarn_column_value(column, tarn_slice_row(&rows, i));
        if (!converts(check, &value)) {
            tarn_buf_text(&check->misfit, "it holds ");
            tarn_value_format(&value, &check->misfit);
            return false;
        }
    }
    return true;
}

static tarn_status check_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    value_check *check = context;
    (void)locators;
    *stop = !all_convert(check, rows);
    return tarn_allocated(!check->scratch.failed && !check->misfit.failed, err);
}

/* Appends to `why` if a stored value does not convert. */
static tarn_status check_values(tarn_sink *sink, const tarn_field *field, tarn_buf *why, tarn_error *err)
{
    value_check check = {.id = field->id, .type = field->type};
    tarn_field columns;
    if (!tarn_field_project(&sink->shape.schema.root, &field->id, 1, &columns))
        return tarn_nomem(err);
    tarn_status rc = tarn_table_scan(
        sink->table,
        &(tarn_scan){.view = TARN_VIEW_STAGED, .columns = &columns, .visit = check_rows, .context = &check},
        err);
    if (check.misfit.size > 0)
        tarn_buf_printf(why, "%.*s", TARN_SHOW(tarn_buf_bytes(&check.misfit)));
    tarn_buf_dispose(&check.scratch);
    tarn_buf_dispose(&check.misfit);
    tarn_field_dispose(&columns);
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
        tarn_buf_text(why, "that would rewrite a table of more than 1 GB");
    else if (rc == TARN_OK && !only_nulls)
        rc = check_values(sink, field, why, err);
    return rc == TARN_OK ? tarn_buf_status(why, err) : rc;
}

static tarn_status record_refusal(tarn_sink *sink, const tarn_field *old, const tarn_field *field,
                                  tarn_bytes key, const char *why, tarn_error *err)
{
    tarn_error_set(err, TARN_MISUSE, "column %s cannot change from %s to %s: %s", field->name,
                   tarn_type_name(old->type).text, tarn_type_name(field->type).text, why);
    if (field->typing == TARN_DECLARED)
        return TARN_MISUSE;
    tarn_warn(&sink->run->warnings, "%s: %s; rows whose value does not fit are rejected", sink->name.text,
              err->message);
    return tarn_allocated(tarn_strings_add(&sink->reasons, tarn_bytes_of(err->message)) &&
                              tarn_map_put(&sink->refusals, key, sink->reasons.count - 1),
                          err);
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
    tarn_status rc = tarn_type_promotes(old->type, field->type) ? TARN_OK : vet_change(self, old, field, err);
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
