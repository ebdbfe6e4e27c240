#include "model/column.h"

#include "base/runtime.h"

static bool has_offsets(const tarn_column *column)
{
    return column->width == 0 && column->type.kind != TARN_STRUCT;
}

bool tarn_column_init(tarn_column *column, const tarn_field *field)
{
    *column =
        (tarn_column){.id = field->id, .type = field->type, .width = (uint32_t)tarn_type_width(field->type)};
    bool ok = (!has_offsets(column) || tarn_buf_fill(&column->offsets, 0, sizeof(uint32_t))) &&
              (!field->child_count || (column->children = tarn_alloc(field->child_count, sizeof *column)));
    for (size_t i = 0; ok && i < field->child_count; i++)
        ok = tarn_column_init(&column->children[column->child_count++], &field->children[i]);
    if (!ok)
        tarn_column_dispose(column);
    return ok;
}

void tarn_column_dispose(tarn_column *column)
{
    for (size_t i = 0; column->children && i < column->child_count; i++)
        tarn_column_dispose(&column->children[i]);
    tarn_free(column->children);
    tarn_buf_dispose(&column->validity);
    tarn_buf_dispose(&column->values);
    tarn_buf_dispose(&column->offsets);
    *column = (tarn_column){0};
}

void tarn_column_truncate(tarn_column *column, size_t length)
{
    TARN_ASSERT(length <= column->length);
    size_t end = has_offsets(column) ? tarn_column_offsets(column)[length] : length;
    column->length = length;
    column->validity.failed = column->values.failed = column->offsets.failed = false;
    column->offsets.size = has_offsets(column) ? (length + 1) * sizeof(uint32_t) : 0;
    column->values.size = tarn_type_is_nested(column->type) ? 0
                          : column->width                   ? length * column->width
                                                            : end;
    column->validity.size = TARN_MIN(column->validity.size, (length + 7) / 8);
    if (length / 8 < column->validity.size)
        column->validity.data[length / 8] |= (uint8_t)(0xFF << length % 8);
    for (size_t i = 0; i < column->child_count; i++)
        tarn_column_truncate(&column->children[i], end);
}

size_t tarn_column_memory(const tarn_column *column)
{
    size_t size =
        sizeof *column + column->validity.capacity + column->values.capacity + column->offsets.capacity;
    for (size_t i = 0; i < column->child_count; i++)
        size += tarn_column_memory(&column->children[i]);
    return size;
}

const tarn_column *tarn_column_child(const tarn_column *parent, int32_t id)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].id == id)
            return &parent->children[i];
    return NULL;
}

const tarn_column *tarn_column_find(const tarn_column *batch, int32_t id)
{
    const tarn_column *found = tarn_column_child(batch, id);
    for (size_t i = 0; !found && i < batch->child_count; i++)
        if (batch->children[i].type.kind == TARN_STRUCT)
            found = tarn_column_find(&batch->children[i], id);
    return found;
}

tarn_value tarn_column_value(const tarn_column *column, size_t row)
{
    tarn_value value = {.type = column->type, .null = tarn_column_is_null(column, row)};
    const void *values = column->values.data;
    if (value.null)
        return value;
    switch (column->type.kind) {
    case TARN_BOOLEAN:
        value.integer = ((const uint8_t *)values)[row];
        break;
    case TARN_INT:
    case TARN_DATE:
        value.integer = ((const int32_t *)values)[row];
        break;
    case TARN_FLOAT:
        value.real = ((const float *)values)[row];
        break;
    case TARN_DECIMAL:
        value.decimal = ((const tarn_int128 *)values)[row];
        break;
    case TARN_UUID:
    case TARN_FIXED:
        value.bytes = tarn_bytes_over(column->values.data + row * column->width, column->width);
        break;
    case TARN_STRING:
    case TARN_BINARY: {
        const uint32_t *offsets = tarn_column_offsets(column) + row;
        value.bytes = tarn_bytes_after(tarn_bytes_over(values, offsets[1]), offsets[0]);
        break;
    }
    default:
        TARN_ASSERT(column->width == sizeof value.integer);
        memcpy(&value.integer, column->values.data + row * sizeof value.integer, sizeof value.integer);
    }
    return value;
}

bool tarn_column_mark_null(tarn_column *column, size_t row)
{
    tarn_buf *validity = &column->validity;
    if (row / 8 >= validity->size && !tarn_buf_fill(validity, 0xFF, row / 8 + 1 - validity->size))
        return false;
    validity->data[row / 8] &= (uint8_t) ~(1U << row % 8);
    return true;
}

/* Of the rows from `first` up to `end`, of which there is at least one. */
static bool mark_nulls(tarn_column *column, size_t first, size_t end)
{
    if (!tarn_column_mark_null(column, end - 1))
        return false;
    uint8_t *bits = column->validity.data;
    for (size_t row = first, step; row < end - 1; row += step) {
        step = row % 8 == 0 && end - row >= 8 ? 8 : 1;
        bits[row / 8] &= step == 8 ? 0 : (uint8_t) ~(1U << row % 8);
    }
    return true;
}

static bool repeat_offset(tarn_column *column, size_t count)
{
    uint32_t end = tarn_column_offsets(column)[column->length];
    uint32_t *offsets = (void *)tarn_buf_extend(&column->offsets, count * sizeof end);
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i] = end;
    return offsets != NULL;
}

bool tarn_column_add_nulls(tarn_column *column, size_t count)
{
    size_t first = column->length;
    bool ok = true;
    if (count == 0)
        return true;
    if (has_offsets(column))
        ok = repeat_offset(column, count);
    else if (column->width > 0)
        ok = tarn_buf_fill(&column->values, 0, count * column->width);
    for (size_t i = 0; ok && column->type.kind == TARN_STRUCT && i < column->child_count; i++)
        ok = tarn_column_add_nulls(&column->children[i], count);
    column->length += ok ? count : 0;
    return ok && mark_nulls(column, first, first + count);
}

bool tarn_column_add_value(tarn_column *column, const tarn_value *value)
{
    if (value->null)
        return tarn_column_add_nulls(column, 1);
    switch (column->type.kind) {
    case TARN_BOOLEAN:
        return tarn_column_add_fixed(column, &value->integer, 1);
    case TARN_INT:
    case TARN_DATE:
        return tarn_column_add_fixed(column, &value->integer, sizeof(int32_t));
    case TARN_FLOAT:
        return tarn_column_add_fixed(column, &(float){(float)value->real}, sizeof(float));
    case TARN_DECIMAL:
        return tarn_column_add_fixed(column, &value->decimal, sizeof value->decimal);
    case TARN_UUID:
    case TARN_FIXED:
        TARN_ASSERT(value->bytes.size == column->width);
        return tarn_column_add_fixed(column, value->bytes.data, value->bytes.size);
    case TARN_STRING:
    case TARN_BINARY:
        return tarn_column_add_bytes(column, value->bytes);
    default:
        TARN_ASSERT(column->width == sizeof value->integer);
        return tarn_column_add_fixed(column, &value->integer, sizeof value->integer);
    }
}
