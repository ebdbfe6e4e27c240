/* Values in Arrow's columnar layout. A batch of rows is a struct column, whose children are the columns.
 *
 * A column describes itself by field id and type, so it outlives the schema that it was made from.
 * Two things differ from Arrow: a boolean takes a byte, and the validity bitmap may end after the last null.
 *
 * Appends return false if memory ran out, or the column would pass 2 GiB; then dispose or truncate it. */
#pragma once

#include "model/schema.h"
#include "model/value.h"

typedef struct tarn_column {
    int32_t id;
    tarn_type type;
    uint32_t width; /* tarn_type_width(type) */
    size_t length;
    tarn_buf validity; /* A set bit, or none, means that the row is not null. Empty if none is. */
    tarn_buf values;   /* Fixed width: one slot a row, zeroed for a null. Else all rows' bytes. */
    tarn_buf offsets;  /* string, binary, list, map: length + 1 uint32_t, into `values` or the children. */
    struct tarn_column *children; /* A struct's have its length, and are null where it is. */
    size_t child_count;
} tarn_column;

/* Some rows of a batch: `rows[0..count)` in that order, or if `rows` is NULL, `count` rows from `first`. */
typedef struct tarn_slice {
    const tarn_column *batch;
    const uint32_t *rows;
    size_t first, count;
} tarn_slice;

static inline size_t tarn_slice_row(const tarn_slice *slice, size_t index)
{
    return slice->rows ? slice->rows[index] : slice->first + index;
}

static inline tarn_slice tarn_slice_all(const tarn_column *batch)
{
    return (tarn_slice){batch, NULL, 0, batch->length};
}

/* An empty column of the field's shape. After a failure `column` is zeroed. */
TARN_NODISCARD bool tarn_column_init(tarn_column *column, const tarn_field *field);
void tarn_column_dispose(tarn_column *column);
/* Keeps the first `length` rows and the memory, and drops a row that was left half built. */
void tarn_column_truncate(tarn_column *column, size_t length);
/* The memory that it holds, children included. */
size_t tarn_column_memory(const tarn_column *column);
/* The child with that id, or NULL. */
const tarn_column *tarn_column_child(const tarn_column *parent, int32_t id);
/* The column with that id, looking through structs but not lists or maps, or NULL. */
const tarn_column *tarn_column_find(const tarn_column *batch, int32_t id);

static inline bool tarn_column_is_null(const tarn_column *column, size_t row)
{
    return row / 8 < column->validity.size && !(column->validity.data[row / 8] >> (row % 8) & 1);
}

static inline const uint32_t *tarn_column_offsets(const tarn_column *column)
{
    return (const uint32_t *)(const void *)column->offsets.data;
}

/* The value in a row of a primitive column. Its bytes are borrowed. */
tarn_value tarn_column_value(const tarn_column *column, size_t row);

TARN_NODISCARD bool tarn_column_add_nulls(tarn_column *column, size_t count);
/* Only clears the row's validity bit. */
TARN_NODISCARD bool tarn_column_mark_null(tarn_column *column, size_t row);
/* `value` is null, or of the column's kind. */
TARN_NODISCARD bool tarn_column_add_value(tarn_column *column, const tarn_value *value);

/* `size` is the column's width; as a constant it makes the copy one move. */
TARN_NODISCARD TARN_INLINE bool tarn_column_add_fixed(tarn_column *column, const void *value, size_t size)
{
    if (!tarn_buf_append(&column->values, value, size))
        return false;
    column->length++;
    return true;
}

/* Ends a row of a string, binary, list or map column, whose bytes or children now reach `end`. */
TARN_NODISCARD TARN_INLINE bool tarn_column_end_row(tarn_column *column, size_t end)
{
    uint32_t offset = (uint32_t)end;
    if (end > INT32_MAX || !tarn_buf_append(&column->offsets, &offset, sizeof offset))
        return false;
    column->length++;
    return true;
}

TARN_NODISCARD TARN_INLINE bool tarn_column_add_bytes(tarn_column *column, tarn_bytes bytes)
{
    return tarn_buf_append(&column->values, bytes.data, bytes.size) &&
           tarn_column_end_row(column, column->values.size);
}

/* The same, but faster for short values. `readable` bytes may be read from where `bytes` start. */
TARN_NODISCARD TARN_INLINE bool tarn_column_add_short(tarn_column *column, tarn_bytes bytes, size_t readable)
{
    tarn_buf *values = &column->values;
    if (TARN_UNLIKELY(bytes.size > TARN_SHORT_BYTES || readable < TARN_SHORT_BYTES))
        return tarn_column_add_bytes(column, bytes);
    if (!tarn_buf_reserve(values, TARN_SHORT_BYTES))
        return false;
    memcpy(values->data + values->size, bytes.data, TARN_SHORT_BYTES);
    values->size += bytes.size;
    return tarn_column_end_row(column, values->size);
}

/* Appends the rows of `from`, whose `batch` may be a column of any type, or NULL for nulls. Children are
 * matched by id, and are null where `from` lacks them. Values of another type go through tarn_value_cast;
 * TARN_INVALID if one does not fit. */
TARN_NODISCARD tarn_status tarn_column_gather(tarn_column *column, tarn_slice from, tarn_error *err);
