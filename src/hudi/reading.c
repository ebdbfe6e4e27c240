#include "hudi/reading.h"

#include "base/runtime.h"
#include "hudi/schema.h"

/* The shape shares its columns' names and children. It has room for all that are added. */
static size_t add_column(tarn_hudi_reading *self, const tarn_field *column)
{
    self->shape.children[self->shape.child_count] = *column;
    return self->shape.child_count++;
}

static tarn_status add_ordering(tarn_hudi_reading *self, tarn_bytes name, tarn_error *err)
{
    const tarn_field *field = tarn_field_resolve(self->schema, name), *column = self->schema->children;
    if (!field || tarn_type_is_nested(field->type))
        return tarn_fail(err, TARN_CORRUPT, "the table has no column that can be its ordering field \"%.*s\"",
                         TARN_SHOW(name));
    while (column != field && !tarn_field_find(column, field->id))
        column++;
    self->ordering[self->ordering_count++] = (struct tarn_hudi_ordering){add_column(self, column), field};
    return TARN_OK;
}

static tarn_status add_merge_columns(tarn_hudi_reading *self, const char *ordering, tarn_error *err)
{
    const tarn_field *deleted = tarn_field_child(self->schema, tarn_bytes_of("_hoodie_is_deleted"));
    self->key_at = add_column(self, &tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY]);
    if (deleted && deleted->type.kind == TARN_BOOLEAN)
        self->deleted_at = add_column(self, deleted);
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && *(ordering += strspn(ordering, ", "))) {
        tarn_bytes name = tarn_bytes_over(ordering, strcspn(ordering, ", "));
        rc = add_ordering(self, name, err);
        ordering += name.size;
    }
    return rc;
}

tarn_status tarn_hudi_reading_prepare(tarn_hudi_reading *reading, tarn_error *err)
{
    const char *ordering = reading->config->ordering ? reading->config->ordering : "";
    size_t most_ordering = strlen(ordering), most_others = 3;
    reading->time_at = reading->key_at = reading->deleted_at = SIZE_MAX;
    reading->shape = TARN_EMPTY_SCHEMA.root;
    reading->shape.children = tarn_alloc(reading->wanted->child_count + most_ordering + most_others,
                                         sizeof *reading->shape.children);
    reading->ordering = tarn_alloc(most_ordering, sizeof *reading->ordering);
    if (!reading->shape.children || !reading->ordering)
        return tarn_nomem(err);
    for (size_t i = 0; i < reading->wanted->child_count; i++)
        add_column(reading, &reading->wanted->children[i]);
    if (reading->since.text[0])
        reading->time_at = add_column(reading, &tarn_hudi_meta_fields.children[TARN_HUDI_COMMIT_TIME]);
    return reading->with_logs ? add_merge_columns(reading, ordering, err) : TARN_OK;
}

void tarn_hudi_reading_dispose(tarn_hudi_reading *reading)
{
    tarn_free(reading->shape.children);
    tarn_free(reading->ordering);
    *reading = (tarn_hudi_reading){0};
}

tarn_status tarn_hudi_row_key(const tarn_hudi_reading *reading, const tarn_column *batch, size_t row,
                              tarn_bytes *out, tarn_error *err)
{
    tarn_value key = tarn_column_value(&batch->children[reading->key_at], row);
    *out = key.bytes;
    return key.null ? tarn_fail(err, TARN_CORRUPT, "a row has no _hoodie_record_key") : TARN_OK;
}

void tarn_hudi_row_rank(const tarn_hudi_reading *reading, const tarn_column *batch, size_t row, tarn_buf *out)
{
    out->size = 0;
    for (size_t i = 0; i < reading->ordering_count; i++) {
        const tarn_column *column = &batch->children[reading->ordering[i].at];
        if (column->type.kind == TARN_STRUCT)
            column = tarn_column_find(column, reading->ordering[i].field->id);
        tarn_value value = tarn_column_value(column, row);
        tarn_value_encode(&value, out);
    }
}
