#include "ingest/gaps.h"

#include "ingest/image.h"

const tarn_gap *tarn_gaps_get(tarn_bytes gaps, int32_t id)
{
    const tarn_gap *list = (const void *)gaps.data;
    for (size_t i = 0; i < gaps.size / sizeof *list; i++)
        if (list[i].id == id)
            return &list[i];
    return NULL;
}

static bool is_in_key(const tarn_shape *shape, int32_t id)
{
    for (size_t i = 0; i < shape->identity.key_count; i++)
        if (shape->identity.key_ids[i] == id)
            return true;
    return false;
}

bool tarn_gaps_are_possible(const tarn_shape *shape)
{
    const tarn_field *root = &shape->schema.root;
    for (const tarn_field *column = root->children; column < root->children + root->child_count; column++)
        if ((column->type.kind == TARN_STRING || column->type.kind == TARN_BINARY ||
             tarn_type_is_nested(column->type)) &&
            !is_in_key(shape, column->id))
            return true;
    return false;
}

static bool is_derived(const tarn_shape *shape, int32_t id)
{
    for (size_t i = 0; i < shape->derived_count; i++)
        if (shape->derived[i].id == id)
            return true;
    return false;
}

static bool is_unchanged(const tarn_field *root, const tarn_field *column, tarn_bytes names)
{
    for (size_t at = 0; at < names.size; at += strlen((const char *)names.data + at) + 1)
        if (tarn_field_child(root, tarn_bytes_of((const char *)names.data + at)) == column)
            return true;
    return false;
}

static bool is_in_image(const tarn_field *column, tarn_bytes image)
{
    tarn_json_token token;
    return image.size > 0 && tarn_image_find(image, column, &token);
}

/* False if the column is null. */
static bool judge(const tarn_shape *shape, const tarn_event *event, const tarn_event_row *row,
                  const tarn_field *column, tarn_gap_kind *out)
{
    *out = TARN_GAP_TOLD;
    if (is_unchanged(&shape->schema.root, column, row->unchanged))
        return true;
    if (event->kind != TARN_EVENT_UPDATE || is_derived(shape, column->id))
        return false;
    if (event->omissions == TARN_OMITS_UNCHANGED_OR_NULL) {
        *out = TARN_GAP_OR_NULL;
        return !is_in_image(column, row->old); /* There it says that the column has changed. */
    }
    if ((event->layout && tarn_wire_for(&event->layout->row, column)) || is_in_image(column, row->old))
        return true;
    *out = TARN_GAP_OR_DROPPED;
    return event->omissions == TARN_OMITS_UNCHANGED;
}

tarn_status tarn_gaps_find(const tarn_shape *shape, const tarn_event *event, const tarn_event_row *row,
                           tarn_bytes absent, tarn_buf *gaps, tarn_error *err)
{
    const uint32_t *indexes = (const void *)absent.data;
    size_t start = gaps->size;

    for (size_t i = 0; i < absent.size / sizeof *indexes; i++) {
        const tarn_field *column = &shape->schema.root.children[indexes[i]];
        tarn_gap gap = {.id = column->id};
        bool is_gap = judge(shape, event, row, column, &gap.kind);
        if (!is_gap && column->required)
            return tarn_fail(err, TARN_INVALID, "column %s: it is required, and the row has no value for it",
                             column->name);
        if (column->required)
            gap.kind = TARN_GAP_TOLD;
        if (is_gap)
            tarn_buf_append(gaps, &gap, sizeof gap);
    }
    for (const tarn_derived_column *bound = shape->derived; bound < shape->derived + shape->derived_count;
         bound++)
        if (tarn_gaps_get(tarn_bytes_after(tarn_buf_bytes(gaps), start), bound->source_id))
            tarn_buf_append(gaps, &(tarn_gap){bound->id, TARN_GAP_TOLD}, sizeof(tarn_gap));
    for (size_t i = 0; i < shape->scope.count; i++) {
        int32_t id = shape->scope.source_ids[i];
        const tarn_gap *gap = tarn_gaps_get(tarn_bytes_after(tarn_buf_bytes(gaps), start), id);
        if (gap && gap->kind != TARN_GAP_OR_NULL)
            return tarn_fail(err, TARN_INVALID,
                             "the change does not tell its row's %s, and keys are unique only within a "
                             "partition; have the source log whole rows",
                             tarn_field_find(&shape->schema.root, id)->name);
    }
    return tarn_buf_status(gaps, err);
}
