#include "sql/types.h"

/* The first name of a kind is the one that Spark prints. */
static const struct {
    const char *name;
    tarn_kind kind;
} names[] = {
    {"boolean", TARN_BOOLEAN},
    {"int", TARN_INT},
    {"integer", TARN_INT},
    {"smallint", TARN_INT},
    {"short", TARN_INT},
    {"tinyint", TARN_INT},
    {"byte", TARN_INT},
    {"bigint", TARN_LONG},
    {"long", TARN_LONG},
    {"float", TARN_FLOAT},
    {"real", TARN_FLOAT},
    {"double", TARN_DOUBLE},
    {"decimal", TARN_DECIMAL},
    {"dec", TARN_DECIMAL},
    {"numeric", TARN_DECIMAL},
    {"date", TARN_DATE},
    {"time", TARN_TIME},
    {"timestamp", TARN_TIMESTAMPTZ},
    {"timestamp_ltz", TARN_TIMESTAMPTZ},
    {"timestamptz", TARN_TIMESTAMPTZ},
    {"timestamp_ntz", TARN_TIMESTAMP},
    {"string", TARN_STRING},
    {"varchar", TARN_STRING},
    {"char", TARN_STRING},
    {"uuid", TARN_UUID},
    {"binary", TARN_BINARY},
    {"binary", TARN_FIXED},
    {"struct", TARN_STRUCT},
    {"array", TARN_LIST},
    {"map", TARN_MAP},
};

static void parse_type(tarn_parser *p, tarn_field *out, int depth);

static void parse_size(tarn_parser *p, tarn_type *type)
{
    type->precision = type->kind == TARN_DECIMAL ? 10 : 0;
    if ((type->kind != TARN_DECIMAL && type->kind != TARN_STRING) || !tarn_parser_take(p, "("))
        return;
    if (type->kind == TARN_STRING) {
        tarn_parser_integer(p, 0, INT32_MAX, "a length");
    } else {
        type->precision = (int32_t)tarn_parser_integer(p, 1, TARN_MAX_PRECISION, "a decimal's precision");
        if (tarn_parser_take(p, ","))
            type->scale = (int32_t)tarn_parser_integer(p, 0, type->precision, "this decimal's scale");
    }
    tarn_parser_expect(p, ")");
}

static void parse_constraints(tarn_parser *p, tarn_field *field)
{
    for (;;) {
        if (tarn_parser_take(p, "NOT NULL"))
            field->required = true;
        else if (tarn_parser_take(p, "COMMENT"))
            field->doc = (char *)tarn_parser_text(p, "a comment");
        else
            return;
    }
}

static void parse_child(tarn_parser *p, tarn_field *parent, const char *name, int depth)
{
    tarn_field *child = TARN_PARSER_PUSH(p, parent->children, parent->child_count);
    if (!child)
        return;
    child->name = (char *)name;
    child->required = parent->type.kind == TARN_MAP && parent->child_count == 1;
    parse_type(p, child, depth + 1);
    if (parent->type.kind == TARN_STRUCT)
        parse_constraints(p, child);
}

static void parse_members(tarn_parser *p, tarn_field *out, int depth)
{
    do {
        const uint8_t *place = tarn_parser_place(p);
        const char *name = tarn_parser_identifier(p, "a field's name");
        if (tarn_field_child(out, tarn_bytes_of(name)))
            tarn_parser_fail(p, place, "the struct has %.80s twice", name);
        if (out->child_count == TARN_MAX_FIELDS)
            tarn_parser_fail(p, place, "a struct may have at most %d fields", TARN_MAX_FIELDS);
        tarn_parser_take(p, ":");
        parse_child(p, out, name, depth);
    } while (tarn_parser_take(p, ","));
}

static void parse_children(tarn_parser *p, tarn_field *out, int depth)
{
    tarn_parser_expect(p, "<");
    if (out->type.kind == TARN_STRUCT) {
        parse_members(p, out, depth);
    } else if (out->type.kind == TARN_LIST) {
        parse_child(p, out, "element", depth);
    } else {
        parse_child(p, out, "key", depth);
        tarn_parser_expect(p, ",");
        parse_child(p, out, "value", depth);
    }
    tarn_parser_expect(p, ">");
}

static void parse_type(tarn_parser *p, tarn_field *out, int depth)
{
    if (depth >= TARN_MAX_DEPTH)
        tarn_parser_fail(p, tarn_parser_place(p), "the type is nested more than %d deep", TARN_MAX_DEPTH);
    if (tarn_parser_sees(p, "variant") || tarn_parser_sees(p, "interval"))
        tarn_parser_refuse(p, tarn_parser_place(p),
                           tarn_parser_sees(p, "variant") ? "the type variant" : "the type interval");
    for (size_t i = 0; i < TARN_COUNT(names); i++) {
        if (!tarn_parser_take(p, names[i].name))
            continue;
        out->type = tarn_type_of(names[i].kind);
        if (tarn_type_is_nested(out->type))
            parse_children(p, out, depth);
        else
            parse_size(p, &out->type);
        return;
    }
    tarn_parser_expected(p, "a type (boolean, int, bigint, float, double, decimal(P,S), date, timestamp, "
                            "timestamp_ntz, string, binary, struct<...>, array<...> or map<...>)");
}

void tarn_sql_parse_type(tarn_parser *p, tarn_field *out)
{
    parse_type(p, out, 0);
}

void tarn_sql_parse_column_type(tarn_parser *p, tarn_field *out)
{
    parse_type(p, out, 0);
    parse_constraints(p, out);
}

void tarn_sql_spell_type(const tarn_field *field, tarn_buf *out)
{
    size_t row = 0;
    while (row + 1 < TARN_COUNT(names) && names[row].kind != field->type.kind)
        row++;
    tarn_buf_text(out, names[row].name);
    if (field->type.kind == TARN_DECIMAL)
        tarn_buf_printf(out, "(%d,%d)", field->type.precision, field->type.scale);
    if (!tarn_type_is_nested(field->type))
        return;
    tarn_buf_byte(out, '<');
    for (size_t i = 0; i < field->child_count; i++) {
        tarn_buf_text(out, i > 0 ? "," : "");
        if (field->type.kind == TARN_STRUCT)
            tarn_buf_printf(out, "%s:", field->children[i].name);
        tarn_sql_spell_type(&field->children[i], out);
    }
    tarn_buf_byte(out, '>');
}
