#include "parquet/layout.h"

#include "model/number.h"

static tarn_pq_physical decimal_physical(int32_t precision)
{
    if (precision <= 9)
        return TARN_PQ_INT32;
    return precision <= 18 ? TARN_PQ_INT64 : TARN_PQ_FIXED_LEN_BYTE_ARRAY;
}

static tarn_pq_form form_of(const tarn_pq_layout *layout, tarn_type type)
{
    static const struct {
        tarn_pq_physical physical;
        tarn_pq_logical logical;
    } kinds[] = {
        [TARN_BOOLEAN] = {TARN_PQ_BOOLEAN, TARN_PQ_UNANNOTATED},
        [TARN_INT] = {TARN_PQ_INT32, TARN_PQ_UNANNOTATED},
        [TARN_LONG] = {TARN_PQ_INT64, TARN_PQ_UNANNOTATED},
        [TARN_FLOAT] = {TARN_PQ_FLOAT, TARN_PQ_UNANNOTATED},
        [TARN_DOUBLE] = {TARN_PQ_DOUBLE, TARN_PQ_UNANNOTATED},
        [TARN_DECIMAL] = {TARN_PQ_FIXED_LEN_BYTE_ARRAY, TARN_PQ_DECIMAL},
        [TARN_DATE] = {TARN_PQ_INT32, TARN_PQ_DATE},
        [TARN_TIME] = {TARN_PQ_INT64, TARN_PQ_TIME},
        [TARN_TIMESTAMP] = {TARN_PQ_INT64, TARN_PQ_TIMESTAMP},
        [TARN_TIMESTAMPTZ] = {TARN_PQ_INT64, TARN_PQ_TIMESTAMP},
        [TARN_STRING] = {TARN_PQ_BYTE_ARRAY, TARN_PQ_STRING},
        [TARN_UUID] = {TARN_PQ_FIXED_LEN_BYTE_ARRAY, TARN_PQ_UUID},
        [TARN_FIXED] = {TARN_PQ_FIXED_LEN_BYTE_ARRAY, TARN_PQ_UNANNOTATED},
        [TARN_BINARY] = {TARN_PQ_BYTE_ARRAY, TARN_PQ_UNANNOTATED},
        [TARN_STRUCT] = {TARN_PQ_GROUP, TARN_PQ_UNANNOTATED},
        [TARN_LIST] = {TARN_PQ_GROUP, TARN_PQ_LIST},
        [TARN_MAP] = {TARN_PQ_GROUP, TARN_PQ_MAP},
    };
    tarn_pq_form form = {
        kinds[type.kind].physical, tarn_type_width(type), {.logical = kinds[type.kind].logical}};
    if (form.annotation.logical == TARN_PQ_TIME || form.annotation.logical == TARN_PQ_TIMESTAMP) {
        form.annotation.unit = TARN_PQ_MICROS;
        form.annotation.utc = type.kind == TARN_TIMESTAMPTZ;
    } else if (type.kind == TARN_DECIMAL) {
        form.physical = layout->fixed_decimals ? form.physical : decimal_physical(type.precision);
        form.width = tarn_pq_width(form.physical, tarn_decimal_width(type.precision));
        form.annotation.precision = type.precision;
        form.annotation.scale = type.scale;
    }
    return form;
}

/* The name of the repeated group between a list or map and its children; NULL for other fields. */
static const char *repeated_group(const tarn_field *field)
{
    if (field->type.kind == TARN_LIST)
        return "list";
    return field->type.kind == TARN_MAP ? "key_value" : NULL;
}

static bool is_optional(const tarn_field *parent, size_t position)
{
    bool is_key = parent->type.kind == TARN_MAP && position == 0;
    return !is_key && !parent->children[position].required;
}

static tarn_status add_leaf(tarn_pq_layout *layout, const tarn_pq_step *path, size_t depth, tarn_error *err)
{
    tarn_pq_step *copy = tarn_arena_alloc(&layout->arena, depth, sizeof *path);
    if (!copy)
        return tarn_nomem(err);
    memcpy(copy, path, depth * sizeof *path);
    const tarn_pq_step *self = &copy[depth - 1];
    layout->leaves[layout->leaf_count++] =
        (tarn_pq_leaf){copy, depth, self, form_of(layout, self->field->type)};
    return TARN_OK;
}

/* `path[0..depth)` leads to `parent`. */
static tarn_status add_leaves(tarn_pq_layout *layout, const tarn_pq_step *parent, tarn_pq_step *path,
                              size_t depth, tarn_error *err)
{
    const tarn_field *field = parent->field;
    bool repeated = repeated_group(field) != NULL;
    tarn_status rc = TARN_OK;
    if (field->child_count == 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "\"%s\" has no fields, which Parquet cannot store",
                         depth ? field->name : "table");
    if (depth == TARN_MAX_DEPTH)
        return tarn_fail(err, TARN_UNSUPPORTED, "columns nest more than %d deep", TARN_MAX_DEPTH);
    for (size_t i = 0; rc == TARN_OK && i < field->child_count; i++) {
        bool optional = is_optional(field, i);
        path[depth] = (tarn_pq_step){&field->children[i], i, optional,
                                     parent->definition + repeated + optional, parent->repetition + repeated};
        rc = tarn_type_is_nested(field->children[i].type)
                 ? add_leaves(layout, &path[depth], path, depth + 1, err)
                 : add_leaf(layout, path, depth + 1, err);
    }
    return rc;
}

tarn_status tarn_pq_layout_init(tarn_pq_layout *layout, const tarn_field *root, bool fixed_decimals,
                                tarn_error *err)
{
    tarn_pq_step path[TARN_MAX_DEPTH];
    *layout = (tarn_pq_layout){.fixed_decimals = fixed_decimals};
    layout->leaves = tarn_arena_alloc(&layout->arena, tarn_field_count(root), sizeof *layout->leaves);
    if (!layout->leaves || !tarn_field_copy(root, &layout->root))
        return tarn_nomem(err);
    return add_leaves(layout, &(tarn_pq_step){.field = &layout->root}, path, 0, err);
}

void tarn_pq_layout_dispose(tarn_pq_layout *layout)
{
    tarn_field_dispose(&layout->root);
    tarn_arena_dispose(&layout->arena);
}

static void put_logical_type(tarn_thrift_writer *out, int16_t id, const tarn_pq_annotation *annotation)
{
    tarn_thrift_begin(out, id);
    tarn_thrift_begin(out, (int16_t)annotation->logical);
    if (annotation->logical == TARN_PQ_DECIMAL) {
        tarn_thrift_put_i32(out, 1, annotation->scale);
        tarn_thrift_put_i32(out, 2, annotation->precision);
    } else if (annotation->unit) {
        tarn_thrift_put_bool(out, 1, annotation->utc);
        tarn_thrift_begin(out, 2);
        tarn_thrift_begin(out, (int16_t)annotation->unit);
        tarn_thrift_end(out);
        tarn_thrift_end(out);
    }
    tarn_thrift_end(out);
    tarn_thrift_end(out);
}

static void put_element(tarn_thrift_writer *out, const tarn_pq_layout *layout, const tarn_field *field,
                        bool optional)
{
    tarn_pq_form form = form_of(layout, field->type);
    int32_t converted = 0;
    tarn_thrift_begin(out, TARN_THRIFT_ITEM);
    if (form.physical != TARN_PQ_GROUP)
        tarn_thrift_put_i32(out, 1, form.physical);
    if (form.physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY)
        tarn_thrift_put_i32(out, 2, (int32_t)form.width);
    tarn_thrift_put_i32(out, 3, optional ? TARN_PQ_OPTIONAL : TARN_PQ_REQUIRED);
    tarn_thrift_put_bytes(out, 4, tarn_bytes_of(field->name));
    if (form.physical == TARN_PQ_GROUP)
        tarn_thrift_put_i32(out, 5, repeated_group(field) ? 1 : (int32_t)field->child_count);
    if (tarn_pq_to_converted(&form.annotation, &converted))
        tarn_thrift_put_i32(out, 6, converted);
    if (form.annotation.logical == TARN_PQ_DECIMAL) {
        tarn_thrift_put_i32(out, 7, form.annotation.scale);
        tarn_thrift_put_i32(out, 8, form.annotation.precision);
    }
    tarn_thrift_put_i32(out, 9, field->id);
    if (form.annotation.logical != TARN_PQ_UNANNOTATED)
        put_logical_type(out, 10, &form.annotation);
    tarn_thrift_end(out);
}

/* An element that is no field: the root, or a repeated group. */
static void put_group(tarn_thrift_writer *out, const char *name, bool repeated, size_t child_count)
{
    tarn_thrift_begin(out, TARN_THRIFT_ITEM);
    if (repeated)
        tarn_thrift_put_i32(out, 3, TARN_PQ_REPEATED);
    tarn_thrift_put_bytes(out, 4, tarn_bytes_of(name));
    tarn_thrift_put_i32(out, 5, (int32_t)child_count);
    tarn_thrift_end(out);
}

static void put_children(tarn_thrift_writer *out, const tarn_pq_layout *layout, const tarn_field *parent)
{
    if (repeated_group(parent))
        put_group(out, repeated_group(parent), true, parent->child_count);
    for (size_t i = 0; i < parent->child_count; i++) {
        put_element(out, layout, &parent->children[i], is_optional(parent, i));
        put_children(out, layout, &parent->children[i]);
    }
}

static size_t count_elements(const tarn_field *field)
{
    size_t count = repeated_group(field) ? 2 : 1;
    for (size_t i = 0; i < field->child_count; i++)
        count += count_elements(&field->children[i]);
    return count;
}

void tarn_pq_put_schema(tarn_thrift_writer *out, int16_t id, const tarn_pq_layout *layout)
{
    tarn_thrift_put_list(out, id, TARN_THRIFT_STRUCT, count_elements(&layout->root));
    put_group(out, "table", false, layout->root.child_count);
    put_children(out, layout, &layout->root);
}

void tarn_pq_put_path(tarn_thrift_writer *out, int16_t id, const tarn_pq_leaf *leaf)
{
    tarn_thrift_put_list(out, id, TARN_THRIFT_BINARY, leaf->depth + leaf->self->repetition);
    for (size_t i = 0; i < leaf->depth; i++) {
        const tarn_field *field = leaf->path[i].field;
        tarn_thrift_put_bytes(out, TARN_THRIFT_ITEM, tarn_bytes_of(field->name));
        if (repeated_group(field))
            tarn_thrift_put_bytes(out, TARN_THRIFT_ITEM, tarn_bytes_of(repeated_group(field)));
    }
}
