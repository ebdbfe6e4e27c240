#include "iceberg/default_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/runtime.h"
#include "model/column.h"

static const char *const keys[TARN_DEFAULT_KIND_COUNT] = {
    [TARN_INITIAL_DEFAULT] = "initial-default", [TARN_WRITE_DEFAULT] = "write-default"};

/* A struct's members go by their ids. */
typedef struct id_text {
    char text[16];
} id_text;

static id_text key_of(const tarn_column *column)
{
    id_text key;
    snprintf(key.text, sizeof key.text, "%d", column->id);
    return key;
}

/* The member that holds the items of a map's keys or values. */
static const char *side_of(size_t child)
{
    return child == 0 ? "keys" : "values";
}

/* Here and below, TARN_INVALID without a message if the JSON is no value of the column's type. */
static tarn_status add_primitive(tarn_column *column, const json_t *json)
{
    tarn_buf text = {0}, scratch = {0};
    tarn_value value;
    if (json_is_string(json))
        tarn_buf_append(&text, json_string_value(json), json_string_length(json));
    else if (json_is_integer(json))
        tarn_buf_printf(&text, "%" PRId64, (int64_t)json_integer_value(json));
    else if (json_is_real(json))
        tarn_value_format(&(tarn_value){.type = {.kind = TARN_DOUBLE}, .real = json_real_value(json)}, &text);
    else if (json_is_boolean(json))
        tarn_buf_text(&text, json_is_true(json) ? "true" : "false");
    else
        return TARN_INVALID;
    tarn_status rc = TARN_INVALID;
    if (!text.failed && tarn_value_parse(tarn_buf_bytes(&text), column->type, &scratch, &value))
        rc = tarn_column_add_value(column, &value) ? TARN_OK : TARN_NOMEM;
    else if (text.failed || scratch.failed)
        rc = TARN_NOMEM;
    tarn_buf_dispose(&text);
    tarn_buf_dispose(&scratch);
    return rc;
}

static tarn_status add_value(tarn_column *column, const json_t *json);

static tarn_status add_struct(tarn_column *column, const json_t *json)
{
    tarn_status rc = json_is_object(json) ? TARN_OK : TARN_INVALID;
    for (size_t i = 0; rc == TARN_OK && i < column->child_count; i++)
        rc = add_value(&column->children[i], json_object_get(json, key_of(&column->children[i]).text));
    column->length++;
    return rc;
}

static tarn_status add_items(tarn_column *column, const json_t *json)
{
    tarn_status rc = TARN_OK;
    for (size_t c = 0; rc == TARN_OK && c < column->child_count; c++) {
        const json_t *items = column->type.kind == TARN_LIST ? json : json_object_get(json, side_of(c));
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(items); i++)
            rc = add_value(&column->children[c], json_array_get(items, i));
        if (rc == TARN_OK &&
            (!json_is_array(items) || column->children[c].length != column->children->length))
            rc = TARN_INVALID;
    }
    return rc != TARN_OK || tarn_column_end_row(column, column->children->length) ? rc : TARN_NOMEM;
}

static tarn_status add_value(tarn_column *column, const json_t *json)
{
    if (!json || json_is_null(json))
        return tarn_column_add_nulls(column, 1) ? TARN_OK : TARN_NOMEM;
    if (!tarn_type_is_nested(column->type))
        return add_primitive(column, json);
    return column->type.kind == TARN_STRUCT ? add_struct(column, json) : add_items(column, json);
}

tarn_status tarn_iceberg_defaults_parse(const json_t *item, tarn_field *field, tarn_error *err)
{
    for (size_t kind = 0; kind < TARN_DEFAULT_KIND_COUNT; kind++) {
        const json_t *json = json_object_get(item, keys[kind]);
        if (!json || json_is_null(json))
            continue;
        tarn_column *column = field->defaults[kind] = tarn_alloc(1, sizeof *column);
        tarn_status rc = column && tarn_column_init(column, field) ? add_value(column, json) : TARN_NOMEM;
        if (rc == TARN_INVALID)
            return tarn_fail(err, TARN_CORRUPT, "the %s of the column %.80s is no %s", keys[kind],
                             field->name, tarn_type_name(field->type).text);
        if (rc != TARN_OK)
            return tarn_nomem(err);
    }
    return TARN_OK;
}

static json_t *primitive_json(tarn_value value)
{
    tarn_kind kind = value.type.kind;
    if (kind == TARN_BOOLEAN)
        return json_boolean(value.integer);
    if (kind == TARN_INT || kind == TARN_LONG)
        return json_integer(value.integer);
    if ((kind == TARN_FLOAT || kind == TARN_DOUBLE) && isfinite(value.real))
        return json_real(value.real);
    tarn_buf text = {0};
    tarn_value_format(&value, &text);
    const char *start = tarn_buf_string(&text);
    json_t *json = text.failed ? NULL : json_stringn(start, text.size);
    tarn_buf_dispose(&text);
    return json;
}

static json_t *value_json(const tarn_column *column, size_t row);

static json_t *items_json(const tarn_column *parent, size_t child, size_t row)
{
    const uint32_t *offsets = tarn_column_offsets(parent);
    json_t *items = json_array();
    for (size_t i = offsets[row]; i < offsets[row + 1]; i++)
        if (!tarn_json_push(items, value_json(&parent->children[child], i))) {
            json_decref(items);
            return NULL;
        }
    return items;
}

static json_t *struct_json(const tarn_column *column, size_t row)
{
    json_t *object = json_object();
    for (const tarn_column *child = column->children; child < column->children + column->child_count; child++)
        if (!tarn_column_is_null(child, row) &&
            json_object_set_new(object, key_of(child).text, value_json(child, row)) != 0) {
            json_decref(object);
            return NULL;
        }
    return object;
}

static json_t *value_json(const tarn_column *column, size_t row)
{
    if (tarn_column_is_null(column, row))
        return json_null();
    switch (column->type.kind) {
    case TARN_STRUCT:
        return struct_json(column, row);
    case TARN_LIST:
        return items_json(column, 0, row);
    case TARN_MAP:
        return json_pack("{so so}", side_of(0), items_json(column, 0, row), side_of(1),
                         items_json(column, 1, row));
    default:
        return primitive_json(tarn_column_value(column, row));
    }
}

bool tarn_iceberg_defaults_json(const tarn_field *field, json_t *item)
{
    bool ok = true;
    for (size_t kind = 0; ok && kind < TARN_DEFAULT_KIND_COUNT; kind++) {
        tarn_column now;
        if (!field->defaults[kind])
            continue;
        ok = tarn_column_init(&now, field) &&
             tarn_column_gather(&now, tarn_slice_all(field->defaults[kind]), &(tarn_error){0}) == TARN_OK &&
             json_object_set_new(item, keys[kind], value_json(&now, 0)) == 0;
        tarn_column_dispose(&now);
    }
    return ok;
}
