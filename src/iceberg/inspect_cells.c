/* Fills the rows of a metadata table. */
#include "base/utf8.h"
#include "iceberg/inspect.h"

static tarn_column *take(tarn_cells *cells)
{
    return &cells->parent->children[cells->next++ % cells->parent->child_count];
}

void tarn_cells_value(tarn_cells *cells, tarn_value value)
{
    tarn_column *column = take(cells);
    /* A bound may have been truncated. */
    value.null |= column->type.kind == TARN_FIXED && value.bytes.size != column->width;
    cells->inspection->failed |=
        !(value.null ? tarn_column_add_nulls(column, 1) : tarn_column_add_value(column, &value));
}

void tarn_cells_integer(tarn_cells *cells, bool is_known, int64_t integer)
{
    tarn_type type = cells->parent->children[cells->next % cells->parent->child_count].type;
    tarn_cells_value(cells, (tarn_value){type, !is_known, .integer = integer});
}

void tarn_cells_text(tarn_cells *cells, const char *text)
{
    tarn_value value = tarn_value_bytes(TARN_STRING, tarn_bytes_of(text ? text : ""));
    value.null = !text || !tarn_utf8_valid(value.bytes);
    tarn_cells_value(cells, value);
}

void tarn_cells_time(tarn_cells *cells, const json_t *object)
{
    int64_t time_us;
    bool is_known =
        !__builtin_mul_overflow(tarn_json_integer(object, "timestamp-ms", INT64_MAX), 1000, &time_us);
    tarn_cells_integer(cells, is_known, time_us);
}

tarn_cells tarn_cells_enter(tarn_cells *cells)
{
    return (tarn_cells){cells->inspection, take(cells), 0};
}

void tarn_cells_leave(tarn_cells *inner)
{
    tarn_column *column = inner->parent;
    if (column->type.kind == TARN_STRUCT)
        column->length++;
    else
        inner->inspection->failed |= !tarn_column_end_row(column, column->children[0].length);
}
