/* The metadata tables that come from the entries of manifests: `files` and `partitions`. */
#include <stdlib.h>

#include "base/runtime.h"
#include "base/utf8.h"
#include "iceberg/bound.h"
#include "iceberg/inspect.h"
#include "iceberg/paths.h"

enum {
    FILE_PARTITION_AT = 4,
    COUNT_MAPS = 4, /* Then come the two of bounds. */
    MAPS = 6,
};

/* A field of any spec, as the newest spec that has it names it. */
typedef struct partition_column {
    const tarn_partition_field *field;
    tarn_type type;
} partition_column;

typedef struct partition {
    int32_t spec_id;
    int64_t rows[TARN_CONTENT_COUNT], files[TARN_CONTENT_COUNT], data_bytes;
    const json_t *snapshot; /* The newest that added one of its files. */
} partition;

typedef struct walk {
    tarn_inspection *self;
    partition_column *columns;
    size_t column_count;
    const tarn_partitioning *partitioning; /* Of the current manifest. */
    tarn_buf key;

    tarn_map places; /* From a tuple to its place in the next two. */
    tarn_column tuples;
    partition *partitions;
    size_t capacity;
} walk;

static int by_id(const void *left, const void *right)
{
    int32_t a = ((const partition_column *)left)->field->id, b = ((const partition_column *)right)->field->id;
    return (a > b) - (a < b);
}

/* Leaves out those whose source has been dropped. NULL if memory ran out. */
static partition_column *unite_specs(const tarn_iceberg_metadata *metadata, size_t *count)
{
    size_t most = *count = 0;
    for (size_t s = 0; s < metadata->spec_count; s++)
        most += metadata->specs[s].spec.count;
    partition_column *columns = tarn_alloc(most, sizeof *columns);
    for (size_t s = 0; columns && s < metadata->spec_count; s++) {
        const tarn_partitioning *partitioning = &metadata->specs[s];
        for (size_t i = 0; i < partitioning->spec.count; i++) {
            const tarn_partition_field *field = &partitioning->spec.fields[i];
            size_t at = 0;
            while (at < *count && columns[at].field->id != field->id)
                at++;
            if (!tarn_field_find(&metadata->schema.root, field->source_id))
                continue;
            if (at == *count || field->transform.kind != TARN_VOID)
                columns[at].type = partitioning->types[i];
            columns[at].field = field;
            *count += at == *count;
        }
    }
    if (columns)
        qsort(columns, *count, sizeof *columns, by_id);
    return columns;
}

static tarn_field *add(tarn_field *parent, const char *name, tarn_type type)
{
    return tarn_field_add(parent, 0, tarn_bytes_of(name), type);
}

static bool declare_partition(const tarn_iceberg_metadata *metadata, tarn_field *root, size_t place)
{
    size_t count;
    partition_column *columns = unite_specs(metadata, &count);
    tarn_field *parent = columns && count > 0 ? add(root, "partition", tarn_type_of(TARN_STRUCT)) : NULL;
    bool ok = columns && (parent || count == 0);
    for (size_t i = 0; ok && i < count; i++)
        ok = add(parent, columns[i].field->name, columns[i].type);
    for (size_t i = root->child_count - 1; parent && i > place; i--)
        TARN_SWAP(tarn_field, root->children[i], root->children[i - 1]);
    tarn_free(columns);
    return ok;
}

/* The `doc` of each keeps the id of the field that it measures. */
static bool declare_metrics(const tarn_field *root, const tarn_field *field, tarn_field *parent)
{
    static const char *const names[MAPS] = {"column_size",     "value_count", "null_value_count",
                                            "nan_value_count", "lower_bound", "upper_bound"};
    bool ok = true;
    for (size_t i = 0; ok && i < field->child_count; i++)
        ok = declare_metrics(root, &field->children[i], parent);
    if (tarn_type_is_nested(field->type))
        return ok;
    tarn_buf path = {0};
    tarn_field_path(root, field->id, &path);
    tarn_field *metrics = add(parent, tarn_buf_string(&path), tarn_type_of(TARN_STRUCT));
    ok = metrics && !path.failed && (metrics->doc = tarn_sprintf("%d", field->id));
    for (size_t i = 0; ok && i < MAPS; i++)
        ok = add(metrics, names[i], i < COUNT_MAPS ? tarn_type_of(TARN_LONG) : field->type);
    tarn_buf_dispose(&path);
    return ok;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const tarn_field *)left)->name, ((const tarn_field *)right)->name);
}

bool tarn_inspect_declare_files(const tarn_iceberg_metadata *metadata, tarn_field *columns)
{
    const tarn_field *root = &metadata->schema.root;
    tarn_field *metrics = declare_partition(metadata, columns, FILE_PARTITION_AT)
                              ? add(columns, "readable_metrics", tarn_type_of(TARN_STRUCT))
                              : NULL;
    if (!metrics || !declare_metrics(root, root, metrics))
        return false;
    if (metrics->child_count > 0)
        qsort(metrics->children, metrics->child_count, sizeof *metrics->children, by_name);
    return true;
}

bool tarn_inspect_declare_partitions(const tarn_iceberg_metadata *metadata, tarn_field *columns)
{
    if (!declare_partition(metadata, columns, 0))
        return false;
    if (columns->children[0].type.kind == TARN_STRUCT)
        return true;
    tarn_field_dispose(&columns->children[0]); /* With no partition there is no spec_id. */
    memmove(columns->children, columns->children + 1, --columns->child_count * sizeof *columns->children);
    return true;
}

static tarn_value partition_value(const walk *w, const tarn_content_file *file, size_t column)
{
    const tarn_partition_spec *spec = &w->partitioning->spec;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].id == w->columns[column].field->id &&
            tarn_type_equal(file->tuple[i].type, w->columns[column].type))
            return file->tuple[i];
    return (tarn_value){.type = w->columns[column].type, .null = true};
}

static void put_tuple(const walk *w, const tarn_content_file *file, tarn_cells cells)
{
    for (size_t i = 0; i < w->column_count; i++)
        tarn_cells_value(&cells, partition_value(w, file, i));
    tarn_cells_leave(&cells);
}

/* The manifest's reader has recoded the details, so they are whole. */
static int64_t take_integer(tarn_cursor *in)
{
    int64_t integer = 0;
    return tarn_cursor_zigzag(in, &integer) ? integer : 0;
}

static void copy_detail(tarn_cells *cells, tarn_cursor *in)
{
    const tarn_column *column = &cells->parent->children[cells->next % cells->parent->child_count];
    tarn_value value = {column->type, .integer = take_integer(in)};
    if (tarn_type_is_nested(column->type)) {
        tarn_cells items = tarn_cells_enter(cells);
        for (size_t i = 0; i < (size_t)value.integer * column->child_count; i++)
            copy_detail(&items, in);
        if (value.integer > 0)
            take_integer(in);
        tarn_cells_leave(&items);
        return;
    }
    if (column->type.kind >= TARN_STRING)
        value.null = !tarn_cursor_bytes(in, (size_t)value.integer, &value.bytes) ||
                     (column->type.kind == TARN_STRING && !tarn_utf8_valid(value.bytes));
    tarn_cells_value(cells, value);
}

static void copy_optional_detail(tarn_cells *cells, tarn_cursor *in)
{
    if (take_integer(in))
        copy_detail(cells, in);
    else
        tarn_cells_integer(cells, false, 0);
}

/* What the newest row of a map from field ids says of one. */
static tarn_value look_up(const tarn_column *map, int64_t id)
{
    const uint32_t *offsets = tarn_column_offsets(map) + map->length - 1;
    for (size_t i = offsets[0]; i < offsets[1]; i++)
        if (tarn_column_value(&map->children[0], i).integer == id)
            return tarn_column_value(&map->children[1], i);
    return (tarn_value){.null = true};
}

static void put_metrics(tarn_cells *row, const tarn_column *maps)
{
    const tarn_field *fields = &row->inspection->columns->children[row->next];
    tarn_cells all = tarn_cells_enter(row);
    for (size_t f = 0; f < fields->child_count && !row->inspection->failed; f++) {
        const tarn_field *field = &fields->children[f];
        tarn_cells metrics = tarn_cells_enter(&all);
        for (size_t i = 0; i < MAPS; i++) {
            tarn_value value = look_up(&maps[i], strtol(field->doc, NULL, 10));
            if (i >= COUNT_MAPS && !value.null &&
                (!tarn_bound_deserialize(field->children[i].type, value.bytes, &value) ||
                 (value.type.kind == TARN_STRING && !tarn_utf8_valid(value.bytes))))
                value.null = true;
            tarn_cells_value(&metrics, value);
        }
        tarn_cells_leave(&metrics);
    }
    tarn_cells_leave(&all);
}

static tarn_status put_file(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    enum {
        DETAILS_BEFORE_ROW_ID = 10
    };
    const walk *w = context;
    const tarn_content_file *file = entry->file;
    tarn_cursor details = tarn_cursor_over(file->details.data, file->details.size);
    tarn_cells row = tarn_inspection_row(w->self);
    tarn_cells_integer(&row, true, file->content);
    tarn_cells_text(&row, file->path);
    tarn_cells_text(&row, file->format);
    tarn_cells_integer(&row, true, file->spec_id);
    if (w->column_count > 0)
        put_tuple(w, file, tarn_cells_enter(&row));
    tarn_cells_integer(&row, true, file->record_count);
    tarn_cells_integer(&row, true, file->size_bytes);
    const tarn_column *maps = &row.parent->children[row.next];
    for (size_t i = 0; i < DETAILS_BEFORE_ROW_ID; i++)
        copy_optional_detail(&row, &details);
    tarn_cells_integer(&row, file->has_row_ids, file->first_row_id);
    copy_optional_detail(&row, &details);
    tarn_cells_integer(&row, tarn_content_file_is_vector(file), file->content_offset);
    tarn_cells_integer(&row, tarn_content_file_is_vector(file), file->content_size);
    put_metrics(&row, maps);
    return tarn_inspection_end_row(w->self, err);
}

static tarn_status visit_entries(walk *w, bool with_data, bool with_deletes, tarn_manifest_visitor visitor,
                                 tarn_error *err)
{
    const tarn_inspection *self = w->self;
    tarn_manifest_list list = {0};
    tarn_buf contents = {0};
    tarn_status rc = (w->columns = unite_specs(self->metadata, &w->column_count))
                         ? tarn_manifest_list_load(self->storage, self->metadata, &list, err)
                         : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && !self->stopped && i < list.count; i++) {
        const tarn_manifest_file *manifest = &list.items[i];
        if (!(manifest->has_deletes ? with_deletes : with_data))
            continue;
        contents.size = 0;
        rc = tarn_iceberg_find_spec(self->metadata, manifest->spec_id, &w->partitioning, err);
        if (rc == TARN_OK)
            rc = tarn_iceberg_fetch(self->storage, self->metadata, manifest->path, &contents, err);
        if (rc == TARN_OK)
            rc = tarn_manifest_read(self->metadata, manifest, tarn_buf_bytes(&contents), visitor, err);
    }
    tarn_buf_dispose(&contents);
    tarn_manifest_list_dispose(&list);
    tarn_free(w->columns);
    return rc;
}

static tarn_status list_files(tarn_inspection *self, bool with_data, bool with_deletes, tarn_error *err)
{
    walk w = {.self = self};
    return visit_entries(&w, with_data, with_deletes,
                         (tarn_manifest_visitor){.visit = put_file, .context = &w, .wants_details = true},
                         err);
}

tarn_status tarn_inspect_files(tarn_inspection *self, tarn_error *err)
{
    return list_files(self, true, true, err);
}

tarn_status tarn_inspect_data_files(tarn_inspection *self, tarn_error *err)
{
    return list_files(self, true, false, err);
}

tarn_status tarn_inspect_delete_files(tarn_inspection *self, tarn_error *err)
{
    return list_files(self, false, true, err);
}

/* As in Spark, a null in a field of the file's spec is another partition than a field that its spec lacks. */
static void name_partition(walk *w, const tarn_content_file *file)
{
    const tarn_partition_spec *spec = &w->partitioning->spec;
    int64_t shown = 0;
    for (size_t i = 0; i < spec->count; i++)
        shown += tarn_field_find(&w->self->metadata->schema.root, spec->fields[i].source_id) != NULL;
    w->key.size = 0;
    tarn_buf_zigzag(&w->key, shown);
    for (size_t i = 0; i < w->column_count; i++) {
        tarn_value value = partition_value(w, file, i);
        tarn_value_encode(&value, &w->key);
    }
}

static tarn_status count_file(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    walk *w = context;
    const tarn_content_file *file = entry->file;
    size_t place = w->places.count;
    name_partition(w, file);
    bool is_new = !tarn_map_get(&w->places, tarn_buf_bytes(&w->key), &place);
    if (is_new && w->column_count > 0)
        put_tuple(w, file, (tarn_cells){w->self, &w->tuples, 0});
    if (w->key.failed || w->self->failed ||
        (is_new && !(tarn_map_put(&w->places, tarn_buf_bytes(&w->key), place) &&
                     TARN_RESERVE(w->partitions, w->capacity, place + 1))))
        return tarn_nomem(err);
    partition *to = &w->partitions[place];
    const json_t *snapshot =
        tarn_iceberg_find_snapshot(w->self->metadata->entry.metadata, entry->snapshot_id);
    if (is_new ||
        tarn_json_integer(snapshot, "timestamp-ms", 0) > tarn_json_integer(to->snapshot, "timestamp-ms", 0)) {
        to->snapshot = snapshot;
        to->spec_id = file->spec_id;
    }
    to->files[file->content]++;
    if (__builtin_add_overflow(to->rows[file->content], file->record_count, &to->rows[file->content]) ||
        __builtin_add_overflow(to->data_bytes, file->content == TARN_DATA ? file->size_bytes : 0,
                               &to->data_bytes))
        return tarn_fail(err, TARN_CORRUPT, "the table's files have impossible sizes");
    return TARN_OK;
}

static tarn_status put_partition(const walk *w, size_t place, tarn_error *err)
{
    const partition *from = &w->partitions[place];
    tarn_cells row = tarn_inspection_row(w->self);
    if (w->column_count > 0) {
        if (tarn_column_gather(tarn_cells_enter(&row).parent, (tarn_slice){&w->tuples, NULL, place, 1},
                               err) != TARN_OK)
            return tarn_error_status(err);
        tarn_cells_integer(&row, true, from->spec_id);
    }
    for (tarn_content content = TARN_DATA; content < TARN_CONTENT_COUNT; content++) {
        tarn_cells_integer(&row, true, from->rows[content]);
        tarn_cells_integer(&row, true, from->files[content]);
        if (content == TARN_DATA)
            tarn_cells_integer(&row, true, from->data_bytes);
    }
    tarn_cells_time(&row, from->snapshot);
    tarn_cells_integer(&row, from->snapshot, tarn_snapshot_id(from->snapshot));
    return tarn_inspection_end_row(w->self, err);
}

tarn_status tarn_inspect_partitions(tarn_inspection *self, tarn_error *err)
{
    walk w = {.self = self};
    tarn_status rc =
        tarn_column_init(&w.tuples, &self->columns->children[0])
            ? visit_entries(&w, true, true, (tarn_manifest_visitor){.visit = count_file, .context = &w}, err)
            : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < w.places.count; i++)
        rc = put_partition(&w, i, err);
    tarn_free(w.partitions);
    tarn_column_dispose(&w.tuples);
    tarn_map_dispose(&w.places);
    tarn_buf_dispose(&w.key);
    return rc;
}
