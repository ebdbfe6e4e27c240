/* The buffers of each type are those of Arrow's columnar format, "Physical Memory Layout". */
#include "arrow/inlet.h"

#include "base/utf8.h"

enum {
    BATCH_BYTES = 1 << 20,
    BATCH_ROWS = 8192,
    ROWS_BETWEEN_CHECKS = 64,
    INLINE_VIEW_BYTES = 12,
};

/* One value of an array. `index` counts from the start of its buffers. */
typedef struct cell {
    const tarn_arrow_layout *layout;
    const struct ArrowArray *array;
    int64_t index;
} cell;

static cell cell_of(const tarn_arrow_layout *layout, const struct ArrowArray *array, int64_t row)
{
    return (cell){layout, array, array->offset + row};
}

static bool bit_at(const uint8_t *bits, int64_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

static bool is_null(cell at)
{
    return at.array->null_count != 0 && at.array->buffers[0] && !bit_at(at.array->buffers[0], at.index);
}

static const uint8_t *slot_of(cell at)
{
    return (const uint8_t *)at.array->buffers[1] + at.index * at.layout->width;
}

/* Also reads an offset. */
static tarn_int128 integer_of(cell at)
{
    const uint8_t *bytes = slot_of(at);
    tarn_int128 integer = at.layout->form != TARN_ARROW_UNSIGNED && bytes[at.layout->width - 1] >> 7 ? -1 : 0;
    memcpy(&integer, bytes, (size_t)at.layout->width);
    return integer;
}

static int64_t end_offset_of(cell at)
{
    at.index++;
    return (int64_t)integer_of(at);
}

static tarn_bytes bytes_of(cell at)
{
    int32_t view[4]; /* Its size, and then either its bytes, or their first four, buffer and offset. */
    if (at.layout->form == TARN_ARROW_FIXED)
        return at.layout->width ? tarn_bytes_over(slot_of(at), (size_t)at.layout->width) : (tarn_bytes){0};
    if (at.layout->form == TARN_ARROW_BYTES)
        return tarn_bytes_after(tarn_bytes_over(at.array->buffers[2], (size_t)end_offset_of(at)),
                                (size_t)integer_of(at));
    memcpy(view, slot_of(at), sizeof view);
    return tarn_bytes_over(view[0] <= INLINE_VIEW_BYTES
                               ? slot_of(at) + sizeof *view
                               : (const uint8_t *)at.array->buffers[2 + view[2]] + view[3],
                           (size_t)view[0]);
}

static double real_of(cell at)
{
    union {
        float single;
        double real;
    } as = {0};
    memcpy(&as, slot_of(at), (size_t)at.layout->width);
    return at.layout->width == sizeof as.single ? as.single : as.real;
}

static tarn_status refuse(cell at, const char *why, tarn_error *err)
{
    return tarn_fail(err, TARN_INVALID, "field %.80s: %s", at.layout->name, why);
}

static tarn_status read_count(cell at, tarn_value *out, tarn_error *err)
{
    int64_t count = (int64_t)integer_of(at);
    if (count % at.layout->per != 0)
        return refuse(at,
                      out->type.kind == TARN_DATE
                          ? "a date has a time of day"
                          : "a time has nanoseconds, and tables keep microseconds; round it",
                      err);
    if (__builtin_mul_overflow(count / at.layout->per, at.layout->times, &out->integer) ||
        (out->type.kind == TARN_DATE && out->integer != (int32_t)out->integer))
        return refuse(at, "a time is out of range", err);
    return TARN_OK;
}

static tarn_status add_primitive(cell at, tarn_column *column, tarn_error *err)
{
    tarn_value value = {.type = column->type};
    if (at.layout->form == TARN_ARROW_BITS)
        value.integer = bit_at(at.array->buffers[1], at.index);
    else if (at.layout->form == TARN_ARROW_REAL)
        value.real = real_of(at);
    else if (value.type.kind == TARN_DECIMAL)
        value.decimal = integer_of(at);
    else if (value.type.kind >= TARN_STRING)
        value.bytes = bytes_of(at);
    else if (read_count(at, &value, err) != TARN_OK)
        return tarn_error_status(err);
    if (value.type.kind == TARN_STRING && !tarn_utf8_valid(value.bytes))
        return refuse(at, "a string is not UTF-8", err);
    return tarn_allocated(tarn_column_add_value(column, &value), err);
}

static tarn_status add_cell(cell at, tarn_column *column, tarn_error *err);

/* Of one row of `parent`, to each of the column's children. */
static tarn_status add_children(const tarn_arrow_layout *layout, const struct ArrowArray *parent, int64_t row,
                                tarn_column *column, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < column->child_count; i++) {
        const tarn_arrow_layout *child = &layout->children[i];
        rc = add_cell(cell_of(child, parent->children[child->position], row), &column->children[i], err);
    }
    return rc;
}

static tarn_status add_items(cell at, tarn_column *column, tarn_error *err)
{
    bool is_fixed = at.layout->form == TARN_ARROW_FIXED_LIST, is_map = column->type.kind == TARN_MAP;
    int64_t item = is_fixed ? at.index * at.layout->width : (int64_t)integer_of(at);
    int64_t end = is_fixed ? item + at.layout->width : end_offset_of(at);
    const struct ArrowArray *parent = is_map ? at.array->children[0] : at.array;
    tarn_status rc = TARN_OK;
    for (; rc == TARN_OK && item < end; item++)
        rc = add_children(at.layout, parent, is_map ? parent->offset + item : item, column, err);
    return rc == TARN_OK ? tarn_allocated(tarn_column_end_row(column, column->children[0].length), err) : rc;
}

static tarn_status add_cell(cell at, tarn_column *column, tarn_error *err)
{
    if (is_null(at))
        return tarn_allocated(tarn_column_add_nulls(column, 1), err);
    if (at.layout->dictionary)
        return add_cell(cell_of(at.layout->dictionary, at.array->dictionary, (int64_t)integer_of(at)), column,
                        err);
    if (!tarn_type_is_nested(column->type))
        return add_primitive(at, column, err);
    if (column->type.kind != TARN_STRUCT)
        return add_items(at, column, err);
    tarn_status rc = add_children(at.layout, at.array, at.index, column, err);
    column->length += rc == TARN_OK;
    return rc;
}

static tarn_status stream_failure(struct ArrowArrayStream *stream, int code, tarn_error *err)
{
    const char *cause = stream->get_last_error(stream);
    return tarn_fail(err, TARN_IO, "the Arrow stream failed: %s", cause ? cause : strerror(code));
}

static void release_array(tarn_arrow_inlet *self)
{
    if (self->array.release)
        self->array.release(&self->array);
    self->array = (struct ArrowArray){0};
    self->next_row = 0;
}

static bool is_full(const tarn_column *batch, size_t empty_bytes)
{
    return batch->length == BATCH_ROWS || (batch->length % ROWS_BETWEEN_CHECKS == 0 &&
                                           tarn_column_memory(batch) > empty_bytes + BATCH_BYTES);
}

static tarn_status read_rows(tarn_row_feed *feed, tarn_column *batch, tarn_error *err)
{
    tarn_arrow_inlet *self = (tarn_arrow_inlet *)feed;
    while (self->next_row == self->array.length) {
        release_array(self);
        int code = self->stream->get_next(self->stream, &self->array);
        if (code != 0 || !self->array.release) {
            self->array = (struct ArrowArray){0};
            return code != 0 ? stream_failure(self->stream, code, err) : TARN_OK;
        }
    }
    size_t empty_bytes = tarn_column_memory(batch);
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && self->next_row < self->array.length && !is_full(batch, empty_bytes)) {
        cell row = cell_of(&self->layout, &self->array, self->next_row++);
        rc = is_null(row) ? tarn_fail(err, TARN_INVALID, "it is null as a whole") : add_cell(row, batch, err);
    }
    return rc;
}

tarn_status tarn_arrow_inlet_init(tarn_arrow_inlet *inlet, struct ArrowArrayStream *stream, tarn_error *err)
{
    struct ArrowSchema schema;
    *inlet = (tarn_arrow_inlet){.feed.read = read_rows, .stream = stream};
    if (!stream->release)
        return tarn_fail(err, TARN_MISUSE, "the Arrow stream has been released; each can be read once");
    int code = stream->get_schema(stream, &schema);
    if (code != 0)
        return stream_failure(stream, code, err);
    tarn_status rc =
        tarn_arrow_read_schema(&schema, &inlet->arena, &inlet->layout, &inlet->feed.columns, err);
    schema.release(&schema);
    return rc;
}

void tarn_arrow_inlet_dispose(tarn_arrow_inlet *inlet)
{
    release_array(inlet);
    tarn_field_dispose(&inlet->feed.columns);
    tarn_arena_dispose(&inlet->arena);
}
