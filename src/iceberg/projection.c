#include "iceberg/projection.h"

#include "base/runtime.h"
#include "iceberg/files.h"
#include "iceberg/lineage.h"
#include "iceberg/name_mapping.h"
#include "model/defaults.h"

enum {
    ABSENT_ID = INT32_MAX
};

/* `mapped` is the field's entry in the name mapping. Without one, its own name has to do. */
static const tarn_field *find_by_name(const tarn_field *stored, const tarn_field *field,
                                      const json_t *mapping, const json_t *mapped)
{
    const json_t *names = json_object_get(mapped, "names");
    if (!mapping)
        return tarn_field_child(stored, tarn_bytes_of(field->name));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        for (size_t c = 0; name && c < stored->child_count; c++)
            if (strcmp(stored->children[c].name, name) == 0)
                return &stored->children[c];
    }
    return NULL;
}

/* Gives the children of `field` the ids of their counterparts in `stored`, which may be NULL. */
static void renumber(tarn_field *field, const tarn_field *stored, const json_t *mapping)
{
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_field *child = &field->children[i];
        const json_t *mapped = tarn_json_item(mapping, "field-id", child->id);
        const tarn_field *found = NULL;
        if (stored && field->type.kind == TARN_STRUCT)
            found = find_by_name(stored, child, mapping, mapped);
        else if (stored && i < stored->child_count)
            found = &stored->children[i];
        child->id = found ? found->id : ABSENT_ID;
        renumber(child, found, json_object_get(mapped, "fields"));
    }
}

static tarn_status map_names(tarn_projection *self, const json_t *properties, tarn_error *err)
{
    const char *text = tarn_json_member_text(properties, TARN_NAME_MAPPING_PROPERTY);
    json_t *mapping = text ? json_loads(text, 0, NULL) : NULL;
    tarn_status rc = tarn_allocated(tarn_field_copy(self->wanted, &self->renumbered), err);
    if (rc == TARN_OK && text && !json_is_array(mapping))
        rc = tarn_fail(err, TARN_CORRUPT, "the table's " TARN_NAME_MAPPING_PROPERTY " is not a JSON array");
    if (rc == TARN_OK)
        renumber(&self->renumbered, tarn_parquet_schema(self->reader), mapping);
    json_decref(mapping);
    return rc;
}

static const tarn_field *shape_in_file(const tarn_projection *self)
{
    return tarn_parquet_has_ids(self->reader) ? self->wanted : &self->renumbered;
}

/* Files that came from Hive leave out the columns that they are partitioned by. In a file without ids, the
 * partition's value also counts before a column of that name. */
static void find_constants(tarn_projection *self, const tarn_partition_spec *spec, const tarn_value *tuple)
{
    for (size_t f = 0; f < spec->count; f++)
        for (size_t i = 0; i < self->wanted->child_count; i++) {
            if (spec->fields[f].transform.kind != TARN_IDENTITY ||
                spec->fields[f].source_id != self->wanted->children[i].id)
                continue;
            if (!tarn_parquet_has_ids(self->reader))
                self->renumbered.children[i].id = ABSENT_ID;
            else if (tarn_field_find(tarn_parquet_schema(self->reader), spec->fields[f].source_id))
                continue;
            self->constants[i] = &tuple[f];
        }
}

/* `shape` is `wanted` with the file's ids. The defaults are the table's, which a caller need not copy. */
static bool find_defaults(tarn_projection *self, const tarn_field *wanted, const tarn_field *shape,
                          const tarn_field *root)
{
    for (size_t i = 0; i < wanted->child_count; i++) {
        const tarn_field *child = &wanted->children[i];
        if (wanted->type.kind != TARN_STRUCT ||
            tarn_field_find(tarn_parquet_schema(self->reader), shape->children[i].id)) {
            if (!find_defaults(self, child, &shape->children[i], root))
                return false;
            continue;
        }
        const tarn_field *current = tarn_field_find(root, child->id), *field = current ? current : child;
        if (!field->defaults[TARN_INITIAL_DEFAULT])
            continue;
        if (!TARN_RESERVE(self->defaulted, self->defaulted_capacity, self->defaulted_count + 1))
            return false;
        self->defaulted[self->defaulted_count++] = field;
    }
    return true;
}

tarn_status tarn_projection_init(tarn_projection *out, const tarn_iceberg_table *table, tarn_storage *storage,
                                 const tarn_content_file *file, const tarn_field *wanted, tarn_error *err)
{
    const tarn_partitioning *partitioning = NULL;
    *out = (tarn_projection){
        .file = file, .wanted = wanted, .constants = tarn_alloc(wanted->child_count, sizeof *out->constants)};
    if (!out->constants || !tarn_column_init(&out->batch, wanted))
        return tarn_nomem(err);
    tarn_status rc = tarn_iceberg_find_spec(&table->metadata, file->spec_id, &partitioning, err);
    if (rc == TARN_OK)
        rc = tarn_iceberg_open_file(storage, &table->metadata, file, &out->reader, err);
    if (rc == TARN_OK && !tarn_parquet_has_ids(out->reader))
        rc = map_names(out, table->properties, err);
    if (rc != TARN_OK)
        return rc;
    find_constants(out, &partitioning->spec, file->tuple);
    return tarn_allocated(table->metadata.format_version < 3 ||
                              find_defaults(out, wanted, shape_in_file(out), &table->base.schema.root),
                          err);
}

static void relabel(tarn_column *column, const tarn_field *shape)
{
    column->id = shape->id;
    for (size_t i = 0; i < column->child_count; i++)
        relabel(&column->children[i], &shape->children[i]);
}

static tarn_status fill(tarn_column *column, tarn_value value, tarn_error *err)
{
    tarn_buf scratch = {0};
    size_t length = column->length;
    tarn_status rc = TARN_OK;
    if (!tarn_value_cast(&value, column->type, &scratch))
        rc = tarn_fail(err, TARN_INVALID, "field %d has a partition value that %s cannot hold", column->id,
                       tarn_type_name(column->type).text);
    tarn_column_truncate(column, 0);
    while (rc == TARN_OK && column->length < length)
        rc = tarn_allocated(tarn_column_add_value(column, &value), err);
    tarn_buf_dispose(&scratch);
    return rc;
}

/* Gives the field, wherever it is below `parent`, its default in the rows where its struct is not null. */
static tarn_status fill_default(tarn_column *parent, const tarn_field *field, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < parent->child_count; i++) {
        tarn_column *child = &parent->children[i];
        if (child->id != field->id) {
            rc = fill_default(child, field, err);
            continue;
        }
        tarn_column_truncate(child, 0);
        for (size_t row = 0; rc == TARN_OK && row < parent->length; row++)
            rc = tarn_column_is_null(parent, row)
                     ? tarn_allocated(tarn_column_add_nulls(child, 1), err)
                     : tarn_column_add_default(child, field, TARN_INITIAL_DEFAULT, err);
    }
    return rc;
}

tarn_status tarn_projection_read(tarn_projection *projection, tarn_error *err)
{
    tarn_column *batch = &projection->batch;
    relabel(batch, shape_in_file(projection));
    tarn_status rc = tarn_parquet_read(projection->reader, batch, err);
    relabel(batch, projection->wanted);
    tarn_lineage_inherit(batch, projection->file, tarn_parquet_position(projection->reader));
    for (size_t i = 0; rc == TARN_OK && i < projection->defaulted_count; i++)
        rc = fill_default(batch, projection->defaulted[i], err);
    for (size_t i = 0; rc == TARN_OK && i < batch->child_count; i++)
        if (projection->constants[i])
            rc = fill(&batch->children[i], *projection->constants[i], err);
    return rc;
}

void tarn_projection_dispose(tarn_projection *projection)
{
    tarn_parquet_reader_free(projection->reader);
    tarn_column_dispose(&projection->batch);
    tarn_field_dispose(&projection->renumbered);
    tarn_free(projection->constants);
    tarn_free(projection->defaulted);
    *projection = (tarn_projection){0};
}
