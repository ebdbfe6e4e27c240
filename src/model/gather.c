/* Copying rows between columns: a run of neighbours at a time, or scattered ones a column at a time. */
#include "model/column.h"

static tarn_status convert_run(tarn_column *to, const tarn_column *from, size_t first, size_t count,
                               tarn_error *err)
{
    tarn_buf scratch = {0};
    tarn_status rc = TARN_OK;
    bool nested = tarn_type_is_nested(to->type) || tarn_type_is_nested(from->type);
    for (size_t row = first; rc == TARN_OK && row < first + count; row++) {
        tarn_value value = {.null = tarn_column_is_null(from, row)};
        if (!nested)
            value = tarn_column_value(from, row);
        if (value.null || (!nested && tarn_value_cast(&value, to->type, &scratch)))
            rc = tarn_allocated(tarn_column_add_value(to, &value), err);
        else if ((rc = tarn_buf_status(&scratch, err)) == TARN_OK)
            rc = tarn_fail(err, TARN_INVALID, "field %d has a value of type %s that %s cannot hold", to->id,
                           tarn_type_name(from->type).text, tarn_type_name(to->type).text);
    }
    tarn_buf_dispose(&scratch);
    return rc;
}

static bool copy_validity(tarn_column *to, const tarn_column *from, size_t first, size_t count)
{
    size_t end = TARN_MIN(first + count, from->validity.size * 8);
    for (size_t row = first; row < end; row++)
        if (tarn_column_is_null(from, row) && !tarn_column_mark_null(to, to->length + row - first))
            return false;
    return true;
}

static bool copy_offsets(tarn_column *to, const uint32_t *from, size_t count)
{
    uint32_t start = tarn_column_offsets(to)[to->length], shift = start - from[0];
    if ((size_t)start + (from[count] - from[0]) > INT32_MAX)
        return false;
    uint32_t *offsets = (void *)tarn_buf_extend(&to->offsets, count * sizeof *offsets);
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i] = from[i + 1] + shift;
    return offsets != NULL;
}

/* The child of `from` that fills child `index` of `to`. It is nearly always at the same place. */
static const tarn_column *counterpart(const tarn_column *to, const tarn_column *from, size_t index)
{
    int32_t id = to->children[index].id;
    return index < from->child_count && from->children[index].id == id ? &from->children[index]
                                                                       : tarn_column_child(from, id);
}

static bool is_stored_alike(const tarn_column *to, const tarn_column *from)
{
    return to->type.kind == from->type.kind && tarn_type_promotes(from->type, to->type);
}

static tarn_status copy_run(tarn_column *to, const tarn_column *from, size_t first, size_t count,
                            tarn_error *err)
{
    if (!from || count == 0)
        return tarn_allocated(tarn_column_add_nulls(to, count), err);
    if (!is_stored_alike(to, from))
        return convert_run(to, from, first, count, err);

    size_t begin = first, size = count; /* In the values, or in the children. */
    bool ok = copy_validity(to, from, first, count);
    if (to->width == 0 && to->type.kind != TARN_STRUCT) {
        const uint32_t *offsets = tarn_column_offsets(from) + first;
        ok = ok && copy_offsets(to, offsets, count);
        begin = offsets[0];
        size = offsets[count] - begin;
    }
    size_t unit = TARN_MAX(to->width, 1);
    if (!tarn_type_is_nested(to->type) && size > 0)
        ok = ok && tarn_buf_append(&to->values, from->values.data + begin * unit, size * unit);
    tarn_status rc = tarn_allocated(ok, err);
    for (size_t i = 0; rc == TARN_OK && i < to->child_count; i++)
        rc = copy_run(&to->children[i], counterpart(to, from, i), begin, size, err);
    to->length += rc == TARN_OK ? count : 0;
    return rc;
}

static tarn_status copy_runs(tarn_column *column, tarn_slice from, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t start = 0, end = 1; rc == TARN_OK && start < from.count; start = end++) {
        while (end < from.count && from.rows[end] == from.rows[end - 1] + 1)
            end++;
        rc = copy_run(column, from.batch, from.rows[start], end - start, err);
    }
    return rc;
}

TARN_INLINE bool pick_fixed(tarn_column *to, tarn_slice from, size_t width)
{
    const uint8_t *values = from.batch->values.data;
    uint8_t *room = tarn_buf_extend(&to->values, from.count * width);
    for (size_t i = 0; room && i < from.count; i++)
        memcpy(room + i * width, values + from.rows[i] * width, width);
    return room != NULL;
}

static bool pick_strings(tarn_column *to, tarn_slice from)
{
    const uint32_t *offsets = tarn_column_offsets(from.batch);
    const tarn_bytes values = tarn_buf_bytes(&from.batch->values);
    size_t end = to->values.size, total = 0;
    for (size_t i = 0; i < from.count; i++)
        total += offsets[from.rows[i] + 1] - offsets[from.rows[i]];
    if (end + total > INT32_MAX || !tarn_buf_reserve(&to->values, total + TARN_SHORT_BYTES))
        return false;
    uint8_t *bytes = to->values.data;
    uint32_t *ends = (void *)tarn_buf_extend(&to->offsets, from.count * sizeof *ends);
    for (size_t i = 0; ends && i < from.count; i++) {
        size_t start = offsets[from.rows[i]], size = offsets[from.rows[i] + 1] - start;
        tarn_copy_short(bytes + end, values, start, size);
        ends[i] = (uint32_t)(end += size);
    }
    to->values.size = end;
    return ends != NULL;
}

static bool pick_values(tarn_column *to, tarn_slice from)
{
    switch (to->width) {
    case 0:
        return to->type.kind == TARN_STRUCT || pick_strings(to, from);
    case 4:
        return pick_fixed(to, from, 4);
    case 8:
        return pick_fixed(to, from, 8);
    case 16:
        return pick_fixed(to, from, 16);
    default:
        return pick_fixed(to, from, to->width);
    }
}

tarn_status tarn_column_gather(tarn_column *column, tarn_slice from, tarn_error *err)
{
    if (!from.rows || !from.batch || from.count == 0)
        return copy_run(column, from.batch, from.first, from.count, err);
    if (!is_stored_alike(column, from.batch) || column->type.kind == TARN_LIST ||
        column->type.kind == TARN_MAP)
        return copy_runs(column, from, err);

    bool ok = pick_values(column, from);
    for (size_t i = 0; ok && from.batch->validity.size > 0 && i < from.count; i++)
        ok = !tarn_column_is_null(from.batch, from.rows[i]) ||
             tarn_column_mark_null(column, column->length + i);
    tarn_status rc = tarn_allocated(ok, err);
    for (size_t i = 0; rc == TARN_OK && i < column->child_count; i++)
        rc = tarn_column_gather(&column->children[i],
                                (tarn_slice){counterpart(column, from.batch, i), from.rows, 0, from.count},
                                err);
    column->length += rc == TARN_OK ? from.count : 0;
    return rc;
}
