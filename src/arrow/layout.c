/* The format strings of Arrow's C data interface. */
#include "arrow/layout.h"

#include "arrow/export.h"
#include "base/utf8.h"
#include "model/calendar.h"
#include "model/words.h"

/* One that ends in a colon has parameters. */
static const struct format {
    const char *text;
    tarn_kind kind;
    tarn_arrow_form form;
    int64_t width, times, per;
} formats[] = {
    {"b", TARN_BOOLEAN, TARN_ARROW_BITS, 0, 1, 1},
    {"c", TARN_INT, TARN_ARROW_SIGNED, 1, 1, 1},
    {"C", TARN_INT, TARN_ARROW_UNSIGNED, 1, 1, 1},
    {"s", TARN_INT, TARN_ARROW_SIGNED, 2, 1, 1},
    {"S", TARN_INT, TARN_ARROW_UNSIGNED, 2, 1, 1},
    {"i", TARN_INT, TARN_ARROW_SIGNED, 4, 1, 1},
    {"I", TARN_LONG, TARN_ARROW_UNSIGNED, 4, 1, 1},
    {"l", TARN_LONG, TARN_ARROW_SIGNED, 8, 1, 1},
    {"L", TARN_DECIMAL, TARN_ARROW_UNSIGNED, 8, 1, 1},
    {"f", TARN_FLOAT, TARN_ARROW_REAL, 4, 1, 1},
    {"g", TARN_DOUBLE, TARN_ARROW_REAL, 8, 1, 1},
    {"d:", TARN_DECIMAL, TARN_ARROW_SIGNED, 16, 1, 1},
    {"tdD", TARN_DATE, TARN_ARROW_SIGNED, 4, 1, 1},
    {"tdm", TARN_DATE, TARN_ARROW_SIGNED, 8, 1, TARN_DAY_US / 1000},
    {"tts", TARN_TIME, TARN_ARROW_SIGNED, 4, TARN_SECOND_US, 1},
    {"ttm", TARN_TIME, TARN_ARROW_SIGNED, 4, 1000, 1},
    {"ttu", TARN_TIME, TARN_ARROW_SIGNED, 8, 1, 1},
    {"ttn", TARN_TIME, TARN_ARROW_SIGNED, 8, 1, 1000},
    {"tss:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, TARN_SECOND_US, 1},
    {"tsm:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, 1000, 1},
    {"tsu:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, 1, 1},
    {"tsn:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, 1, 1000},
    {"u", TARN_STRING, TARN_ARROW_BYTES, 4, 1, 1},
    {"U", TARN_STRING, TARN_ARROW_BYTES, 8, 1, 1},
    {"vu", TARN_STRING, TARN_ARROW_VIEW, 16, 1, 1},
    {"z", TARN_BINARY, TARN_ARROW_BYTES, 4, 1, 1},
    {"Z", TARN_BINARY, TARN_ARROW_BYTES, 8, 1, 1},
    {"vz", TARN_BINARY, TARN_ARROW_VIEW, 16, 1, 1},
    {"w:", TARN_BINARY, TARN_ARROW_FIXED, 0, 1, 1},
    {"+s", TARN_STRUCT, TARN_ARROW_STRUCT, 0, 1, 1},
    {"+l", TARN_LIST, TARN_ARROW_LIST, 4, 1, 1},
    {"+L", TARN_LIST, TARN_ARROW_LIST, 8, 1, 1},
    {"+w:", TARN_LIST, TARN_ARROW_FIXED_LIST, 0, 1, 1},
    {"+m", TARN_MAP, TARN_ARROW_LIST, 4, 1, 1},
};

static const struct format *find_format(const char *text)
{
    for (const struct format *format = formats; format < formats + TARN_COUNT(formats); format++) {
        size_t size = strlen(format->text);
        if (strncmp(text, format->text, size) == 0 && (!text[size] || text[size - 1] == ':'))
            return format;
    }
    return NULL;
}

static tarn_bytes take_sized(const char **at)
{
    int32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size + (size_t)size;
    return tarn_bytes_over(*at - size, (size_t)size);
}

static bool holds_uuids(const char *metadata)
{
    int32_t count = 0;
    if (!metadata)
        return false;
    memcpy(&count, metadata, sizeof count);
    for (metadata += sizeof count; count > 0; count--) {
        tarn_bytes key = take_sized(&metadata), value = take_sized(&metadata);
        if (tarn_bytes_is(key, TARN_ARROW_EXTENSION_KEY))
            return tarn_bytes_is(value, TARN_ARROW_UUID);
    }
    return false;
}

/* "PRECISION,SCALE", and perhaps ",BITS". */
static bool read_decimal(const char *text, tarn_arrow_layout *out, tarn_type *type)
{
    int32_t bits = 128;
    bool ok = tarn_take_number(&text, &type->precision) && tarn_take_mark(&text, ',') &&
              tarn_take_number(&text, &type->scale) &&
              (!tarn_take_mark(&text, ',') || tarn_take_number(&text, &bits));
    out->width = bits / 8;
    return ok && bits <= 128 && type->precision <= TARN_MAX_PRECISION && type->scale <= type->precision;
}

static bool read_format(const struct ArrowSchema *schema, tarn_arrow_layout *out, tarn_type *type)
{
    const struct format *format = find_format(schema->format);
    int32_t width = 0;
    if (!format)
        return false;
    const char *parameters = schema->format + strlen(format->text);
    *out = (tarn_arrow_layout){out->name,     format->form, format->width,
                               format->times, format->per,  .position = out->position};
    *type = tarn_type_of(format->kind == TARN_TIMESTAMP && parameters[0] ? TARN_TIMESTAMPTZ : format->kind);
    if (format->kind == TARN_DECIMAL && format->form == TARN_ARROW_UNSIGNED)
        type->precision = 20;
    else if (format->kind == TARN_DECIMAL)
        return read_decimal(parameters, out, type);
    if (format->form != TARN_ARROW_FIXED && format->form != TARN_ARROW_FIXED_LIST)
        return true;
    bool ok = tarn_take_number(&parameters, &width);
    out->width = width;
    if (format->form == TARN_ARROW_FIXED && width == 16 && holds_uuids(schema->metadata))
        type->kind = TARN_UUID;
    return ok;
}

typedef struct reading {
    tarn_arena *arena;
    int32_t last_id;
    tarn_error *err;
} reading;

static tarn_status read_node(reading *self, const struct ArrowSchema *schema, int depth,
                             tarn_arrow_layout *out, tarn_field *field);

static tarn_status check_children(const tarn_field *field, tarn_error *err)
{
    if (field->child_count == 0)
        return tarn_fail(err, TARN_INVALID, "there is no field of another type than null; cast one");
    tarn_type key = field->children[0].type;
    if (field->type.kind == TARN_MAP && (key.kind == TARN_BINARY || tarn_type_is_nested(key)))
        return tarn_fail(err, TARN_UNSUPPORTED, "a map with keys of the type %s cannot be written",
                         tarn_type_name(key).text);
    return TARN_OK;
}

static const char *child_name(tarn_kind kind, const struct ArrowSchema *child, size_t position)
{
    if (kind == TARN_STRUCT)
        return child->name ? child->name : "";
    return kind == TARN_LIST ? "element" : position == 0 ? "key" : "value";
}

static tarn_status read_children(reading *self, const struct ArrowSchema *schema, int depth,
                                 tarn_arrow_layout *out, tarn_field *field)
{
    tarn_kind kind = field->type.kind;
    if (!(out->children = tarn_arena_alloc(self->arena, (size_t)schema->n_children, sizeof *out)))
        return tarn_nomem(self->err);
    for (size_t i = 0; i < (size_t)schema->n_children; i++) {
        tarn_bytes name = tarn_bytes_of(child_name(kind, schema->children[i], i));
        if (kind == TARN_STRUCT && strcmp(schema->children[i]->format, "n") == 0)
            continue;
        if (name.size == 0 || !tarn_utf8_valid(name))
            return tarn_fail(self->err, TARN_INVALID, "field %zu needs a name, in UTF-8", i + 1);
        if (tarn_field_child(field, name))
            return tarn_fail(self->err, TARN_INVALID,
                             "%.*s is given twice (names that differ in case are one)", TARN_SHOW(name));
        if (self->last_id == TARN_MAX_FIELDS)
            return tarn_fail(self->err, TARN_INVALID, "there are more than %d fields", TARN_MAX_FIELDS);
        tarn_arrow_layout *layout = &out->children[field->child_count];
        tarn_field *child = tarn_field_add(field, ++self->last_id, name, (tarn_type){0});
        if (!child)
            return tarn_nomem(self->err);
        *layout = (tarn_arrow_layout){child->name, .position = i};
        if (read_node(self, schema->children[i], depth + 1, layout, child) != TARN_OK)
            return depth > 0 ? tarn_error_status(self->err)
                             : tarn_wrap(self->err, "column %.80s", child->name);
    }
    return TARN_OK;
}

static tarn_status read_node(reading *self, const struct ArrowSchema *schema, int depth,
                             tarn_arrow_layout *out, tarn_field *field)
{
    if (depth > TARN_MAX_DEPTH)
        return tarn_fail(self->err, TARN_INVALID, "it is nested more than %d deep", TARN_MAX_DEPTH);
    if (strcmp(schema->format, "n") == 0)
        return tarn_fail(self->err, TARN_INVALID,
                         "its items are of the type null; cast it to the column's type");
    if (!read_format(schema, out, &field->type))
        return tarn_fail(self->err, TARN_UNSUPPORTED,
                         "no column type holds the Arrow type of format \"%.40s\"; cast it to another",
                         schema->format);
    if (schema->dictionary) {
        if (!(out->dictionary = tarn_arena_alloc(self->arena, 1, sizeof *out)))
            return tarn_nomem(self->err);
        out->dictionary->name = out->name;
        return read_node(self, schema->dictionary, depth + 1, out->dictionary, field);
    }
    if (!tarn_type_is_nested(field->type))
        return TARN_OK;
    const struct ArrowSchema *parent = field->type.kind == TARN_MAP ? schema->children[0] : schema;
    tarn_status rc = read_children(self, parent, depth, out, field);
    return rc == TARN_OK ? check_children(field, self->err) : rc;
}

tarn_status tarn_arrow_read_schema(const struct ArrowSchema *schema, tarn_arena *arena,
                                   tarn_arrow_layout *out, tarn_field *field, tarn_error *err)
{
    *out = (tarn_arrow_layout){.name = ""};
    if (strcmp(schema->format, "+s") != 0)
        return tarn_fail(err, TARN_MISUSE,
                         "the stream must have record batches, not arrays of format \"%.40s\"",
                         schema->format);
    return read_node(&(reading){arena, 0, err}, schema, 0, out, field);
}
