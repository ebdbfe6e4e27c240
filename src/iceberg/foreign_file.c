#include "iceberg/foreign_file.h"

#include "base/runtime.h"
#include "iceberg/metrics.h"
#include "parquet/reader.h"
#include "parquet/survey.h"
#include "table/tuple.h"

/* Walks a file's columns, and keeps the metrics of those that the table has. */
typedef struct matcher {
    const tarn_listing *listing;
    const tarn_parquet_survey *survey;
    size_t next_leaf;
    tarn_parquet_metrics *columns;
    size_t count;
} matcher;

static const tarn_field *namesake(const tarn_field *stored, const tarn_field *parent, size_t index)
{
    if (stored && stored->type.kind != TARN_STRUCT)
        return &stored->children[index];
    return stored ? tarn_field_child(stored, tarn_bytes_of(parent->children[index].name)) : NULL;
}

/* `stored` and `field` are the column's places in the listing's two schemas, or NULL. */
static tarn_status check_column(const matcher *self, const tarn_field *column, const tarn_field *stored,
                                const tarn_field *field, tarn_error *err)
{
    /* Readers use the name mapping only for a file with no ids at all. */
    if (self->survey->has_ids &&
        (field ? column->id != field->id : tarn_field_find(&self->listing->schema.root, column->id) != NULL))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "it has field ids, and that of its column %s is not the table's", column->name);
    if (field && !tarn_type_promotes(column->type, stored->type))
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "its column %s is of type %s, which Iceberg cannot read as %s", column->name,
                         tarn_type_name(column->type).text, tarn_type_name(field->type).text);
    return TARN_OK;
}

static tarn_status match_children(matcher *self, const tarn_field *parent, const tarn_field *stored_parent,
                                  const tarn_field *table_parent, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < parent->child_count; i++) {
        const tarn_field *column = &parent->children[i], *stored = namesake(stored_parent, parent, i);
        const tarn_field *field = stored ? tarn_field_find(table_parent, stored->id) : NULL;
        if ((rc = check_column(self, column, stored, field, err)) != TARN_OK)
            break;
        if (tarn_type_is_nested(column->type)) {
            rc = match_children(self, column, field ? stored : NULL, field, err);
            continue;
        }
        tarn_parquet_metrics metrics = self->survey->summary.columns[self->next_leaf++];
        if (field) {
            metrics.id = field->id;
            metrics.lower.type = metrics.upper.type = field->type;
            self->columns[self->count++] = metrics;
        }
    }
    return rc;
}

/* False if the metrics leave it open whether all rows have one value. */
static bool value_from_metrics(const tarn_parquet_summary *summary, const tarn_partition_field *field,
                               tarn_value *out)
{
    const tarn_parquet_metrics *column = summary->columns, *end = column + summary->column_count;
    while (column < end && column->id != field->source_id)
        column++;
    if (column == end || column->value_count != summary->row_count)
        return false;
    *out = tarn_transform_apply(field->transform, &column->lower);
    if (column->null_count != 0 || column->lower.null)
        return column->null_count == column->value_count;
    /* All transforms but the hash keep the order of values. */
    tarn_value upper = tarn_transform_apply(field->transform, &column->upper);
    return field->transform.kind == TARN_BUCKET ? tarn_value_compare(&column->lower, &column->upper) == 0
                                                : tarn_value_compare(out, &upper) == 0;
}

/* Sets `*first` to a copy of the first value that it meets. False if the batch has another. */
static bool has_one_value(const tarn_column *column, tarn_transform transform, tarn_value **first)
{
    for (size_t row = 0; row < column->length; row++) {
        tarn_value source = tarn_column_value(column, row), value = tarn_transform_apply(transform, &source);
        if (*first ? tarn_tuple_compare(*first, &value, 1) != 0 : !(*first = tarn_tuple_copy(&value, 1)))
            return false;
    }
    return true;
}

/* Leaves `*out` NULL if the rows have several values. The caller frees it. */
static tarn_status value_from_rows(tarn_storage *storage, const char *uri, const tarn_field *stored,
                                   const tarn_partition_field *field, tarn_value **out, tarn_error *err)
{
    tarn_field shape = {.type.kind = TARN_STRUCT, .children = stored->children, .child_count = 1};
    tarn_parquet_reader *reader = NULL;
    tarn_column batch = {0};
    bool is_one = true;
    while (shape.children->id != field->source_id && !tarn_field_find(shape.children, field->source_id))
        shape.children++;
    tarn_status rc = tarn_column_init(&batch, &shape) ? tarn_parquet_reader_new(storage, uri, &reader, err)
                                                      : tarn_nomem(err);
    if (rc == TARN_OK)
        tarn_parquet_match_names(reader, &shape);
    while (rc == TARN_OK && is_one && (rc = tarn_parquet_read(reader, &batch, err)) == TARN_OK &&
           batch.length > 0)
        is_one = has_one_value(tarn_column_find(&batch, field->source_id), field->transform, out);
    if (rc == TARN_OK)
        rc = tarn_allocated(*out != NULL, err);
    if (!is_one) {
        tarn_free(*out);
        *out = NULL;
    }
    tarn_parquet_reader_free(reader);
    tarn_column_dispose(&batch);
    return rc;
}

/* The file's folder does not tell: it may join values, as Hudi does null and the empty string. */
static tarn_status find_partition(const tarn_iceberg_table *table, const tarn_listing *listing,
                                  const tarn_parquet_summary *summary, tarn_content_file *file,
                                  tarn_error *err)
{
    const tarn_partitioning *partitioning = table->metadata.default_spec;
    size_t count = partitioning->spec.count;
    tarn_value *tuple = tarn_alloc(count, sizeof *tuple), **read = tarn_alloc(count, sizeof(tarn_value *));
    tarn_status rc = tarn_allocated(tuple && read, err);
    bool is_mixed = false;
    for (size_t i = 0; rc == TARN_OK && !is_mixed && i < count; i++) {
        const tarn_partition_field *field = &partitioning->spec.fields[i];
        if (!value_from_metrics(summary, field, &tuple[i])) {
            rc = value_from_rows(table->base.storage, file->path, &listing->stored, field, &read[i], err);
            if (!(is_mixed = !read[i]))
                tuple[i] = *read[i];
        }
        tuple[i].type = partitioning->types[i];
    }
    file->spec_id = is_mixed ? TARN_MIXED_SPEC_ID : partitioning->id;
    if (rc == TARN_OK)
        rc = tarn_allocated((file->tuple = tarn_tuple_copy(tuple, is_mixed ? 0 : count)), err);
    for (size_t i = 0; read && i < count; i++)
        tarn_free(read[i]);
    tarn_free(read);
    tarn_free(tuple);
    return rc;
}

static tarn_status describe(const tarn_iceberg_table *table, const tarn_listing *listing,
                            tarn_parquet_survey *survey, tarn_content_file *file, tarn_error *err)
{
    tarn_parquet_summary summary = survey->summary;
    matcher match = {listing, survey,
                     .columns =
                         tarn_arena_alloc(&survey->arena, summary.column_count, sizeof *match.columns)};
    if (!match.columns)
        return tarn_nomem(err);
    if (match_children(&match, &survey->schema, &listing->stored, &listing->schema.root, err) != TARN_OK)
        return tarn_wrap(err, "%s", file->path);
    summary.columns = match.columns;
    summary.column_count = match.count;
    file->record_count = summary.row_count;
    file->size_bytes = summary.size_bytes;
    tarn_metrics_encode_data(&summary, &listing->schema.root, table->properties, &file->details);
    return file->details.failed ? tarn_nomem(err) : find_partition(table, listing, &summary, file, err);
}

tarn_status tarn_foreign_file_describe(const tarn_iceberg_table *table, const tarn_listing *listing,
                                       const char *uri, tarn_content_file *out, tarn_error *err)
{
    tarn_parquet_survey survey = {0};
    *out = (tarn_content_file){TARN_DATA, tarn_strdup(uri), .format = "PARQUET"};
    tarn_status rc =
        out->path ? tarn_parquet_survey_load(table->base.storage, uri, &survey, err) : tarn_nomem(err);
    if (rc == TARN_OK && survey.summary.row_count > 0)
        rc = describe(table, listing, &survey, out, err);
    tarn_parquet_survey_dispose(&survey);
    return rc;
}
