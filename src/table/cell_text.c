#include "table/cell_text.h"

#include <math.h>

#include "base/base64.h"
#include "model/number.h"

static void add_cell(const tarn_field *field, const tarn_column *column, size_t row, bool in_base64,
                     tarn_buf *out);

static void add_primitive(const tarn_value *value, bool in_base64, tarn_buf *out)
{
    tarn_kind kind = value->type.kind;
    if (kind == TARN_STRING) {
        tarn_quote_json(value->bytes, out);
    } else if (in_base64 && (kind == TARN_BINARY || kind == TARN_FIXED)) {
        tarn_quote_base64(value->bytes, out);
    } else if (kind == TARN_BOOLEAN || kind == TARN_INT || kind == TARN_LONG) {
        tarn_value_format(value, out);
    } else if ((kind == TARN_FLOAT || kind == TARN_DOUBLE) && isfinite(value->real)) {
        tarn_format_real(value->real, false, out);
    } else {
        tarn_value_quote(value, out);
    }
}

static void add_struct(const tarn_field *field, const tarn_column *column, size_t row, bool in_base64,
                       tarn_buf *out)
{
    tarn_buf_byte(out, '{');
    for (size_t i = 0; i < field->child_count; i++) {
        if (i > 0)
            tarn_buf_byte(out, ',');
        tarn_quote_json(tarn_bytes_of(field->children[i].name), out);
        tarn_buf_byte(out, ':');
        add_cell(&field->children[i], &column->children[i], row, in_base64, out);
    }
    tarn_buf_byte(out, '}');
}

/* JSON's keys are strings, whatever the map's are. */
static void add_key(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out)
{
    tarn_buf text = {0};
    tarn_cell_text(field, column, row, &text);
    tarn_quote_json(tarn_buf_bytes(&text), out);
    tarn_buf_byte(out, ':');
    out->failed |= text.failed;
    tarn_buf_dispose(&text);
}

static void add_collection(const tarn_field *field, const tarn_column *column, size_t row, bool in_base64,
                           tarn_buf *out)
{
    bool is_map = field->type.kind == TARN_MAP;
    const uint32_t *offsets = tarn_column_offsets(column);
    tarn_buf_byte(out, is_map ? '{' : '[');
    for (size_t item = offsets[row]; item < offsets[row + 1]; item++) {
        if (item > offsets[row])
            tarn_buf_byte(out, ',');
        if (is_map)
            add_key(&field->children[0], &column->children[0], item, out);
        add_cell(&field->children[is_map], &column->children[is_map], item, in_base64, out);
    }
    tarn_buf_byte(out, is_map ? '}' : ']');
}

static void add_cell(const tarn_field *field, const tarn_column *column, size_t row, bool in_base64,
                     tarn_buf *out)
{
    if (tarn_column_is_null(column, row)) {
        tarn_buf_text(out, "null");
    } else if (field->type.kind == TARN_STRUCT) {
        add_struct(field, column, row, in_base64, out);
    } else if (tarn_type_is_nested(field->type)) {
        add_collection(field, column, row, in_base64, out);
    } else {
        tarn_value value = tarn_column_value(column, row);
        add_primitive(&value, in_base64, out);
    }
}

void tarn_cell_json(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out)
{
    add_cell(field, column, row, false, out);
}

void tarn_cell_message(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out)
{
    add_cell(field, column, row, true, out);
}

void tarn_cell_text(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out)
{
    if (tarn_type_is_nested(field->type)) {
        tarn_cell_json(field, column, row, out);
    } else {
        tarn_value value = tarn_column_value(column, row);
        tarn_value_format(&value, out);
    }
}
