#include "model/declaration.h"

#include "base/utf8.h"
#include "model/words.h"

#define STOPS "<>()[],:"

static const struct {
    const char *name;
    tarn_kind kind;
} names[] = {
    {"boolean", TARN_BOOLEAN},
    {"bool", TARN_BOOLEAN},
    {"int", TARN_INT},
    {"integer", TARN_INT},
    {"smallint", TARN_INT},
    {"tinyint", TARN_INT},
    {"long", TARN_LONG},
    {"bigint", TARN_LONG},
    {"float", TARN_FLOAT},
    {"real", TARN_FLOAT},
    {"double", TARN_DOUBLE},
    {"decimal", TARN_DECIMAL},
    {"numeric", TARN_DECIMAL},
    {"date", TARN_DATE},
    {"time", TARN_TIME},
    {"timestamp", TARN_TIMESTAMP},
    {"timestamp_ntz", TARN_TIMESTAMP},
    {"datetime", TARN_TIMESTAMP},
    {"timestamptz", TARN_TIMESTAMPTZ},
    {"timestamp_ltz", TARN_TIMESTAMPTZ},
    {"string", TARN_STRING},
    {"varchar", TARN_STRING},
    {"char", TARN_STRING},
    {"text", TARN_STRING},
    {"uuid", TARN_UUID},
    {"fixed", TARN_FIXED},
    {"binary", TARN_BINARY},
    {"struct", TARN_STRUCT},
    {"list", TARN_LIST},
    {"array", TARN_LIST},
    {"map", TARN_MAP},
};

static tarn_status parse_type(const char **at, tarn_field *parent, tarn_bytes name, int depth,
                              tarn_error *err);

static tarn_status expect(const char **at, char mark, tarn_error *err)
{
    return tarn_take_mark(at, mark) ? TARN_OK
                                    : tarn_fail(err, TARN_MISUSE, "expected '%c' at \"%s\"", mark, *at);
}

static tarn_status parse_field(const char **at, tarn_field *parent, int depth, tarn_error *err)
{
    tarn_bytes name;
    if (!tarn_take_name(at, STOPS, &name) || !tarn_utf8_valid(name))
        return tarn_fail(err, TARN_MISUSE, "expected a name at \"%s\"", *at);
    if (depth > 0 && tarn_field_child(parent, name))
        return tarn_fail(err, TARN_MISUSE, "the struct has %.*s twice", TARN_SHOW(name));
    tarn_take_mark(at, ':');
    return parse_type(at, parent, name, depth, err);
}

static tarn_status parse_children(const char **at, tarn_field *field, int depth, tarn_error *err)
{
    tarn_status rc = expect(at, '<', err);
    if (rc != TARN_OK)
        return rc;
    if (field->type.kind == TARN_STRUCT) {
        do
            rc = parse_field(at, field, depth, err);
        while (rc == TARN_OK && tarn_take_mark(at, ','));
    } else if (field->type.kind == TARN_LIST) {
        rc = parse_type(at, field, tarn_bytes_of("element"), depth, err);
    } else if ((rc = parse_type(at, field, tarn_bytes_of("key"), depth, err)) == TARN_OK) {
        field->children[0].required = true;
        if (tarn_type_is_nested(field->children[0].type))
            return tarn_fail(err, TARN_MISUSE, "a map's key must be of a primitive type");
        if ((rc = expect(at, ',', err)) == TARN_OK)
            rc = parse_type(at, field, tarn_bytes_of("value"), depth, err);
    }
    return rc == TARN_OK ? expect(at, '>', err) : rc;
}

/* Reads "(12, 2)" or "[16]". Other types may have a size too, as in varchar(8), which means nothing here. */
static tarn_status parse_size(const char **at, tarn_type *type, tarn_error *err)
{
    int32_t precision = 0, scale = 0;
    int closing = tarn_take_mark(at, '(') ? ')' : tarn_take_mark(at, '[') ? ']' : 0;
    if (closing &&
        !(tarn_take_number(at, &precision) && (!tarn_take_mark(at, ',') || tarn_take_number(at, &scale)) &&
          tarn_take_mark(at, (char)closing)))
        return tarn_fail(err, TARN_MISUSE, "cannot read the type's size at \"%s\"", *at);
    if (type->kind != TARN_DECIMAL && type->kind != TARN_FIXED)
        return TARN_OK;
    if (tarn_type_parse(tarn_type_name((tarn_type){type->kind, precision, scale}).text, type))
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "%s",
                     type->kind == TARN_FIXED
                         ? "fixed needs a length, as in fixed(16)"
                         : "decimal needs a precision from 1 to 38 and a scale no greater, "
                           "as in decimal(12,2)");
}

static tarn_status parse_type(const char **at, tarn_field *parent, tarn_bytes name, int depth,
                              tarn_error *err)
{
    tarn_bytes word;
    if (depth >= TARN_MAX_DEPTH)
        return tarn_fail(err, TARN_MISUSE, "the type is nested more than %d deep", TARN_MAX_DEPTH);
    if (!tarn_take_name(at, STOPS, &word))
        return tarn_fail(err, TARN_MISUSE, "%.*s needs a type, as in 'price decimal(12,2)'", TARN_SHOW(name));
    for (size_t i = 0; i < TARN_COUNT(names); i++) {
        if (!tarn_utf8_same_name(word, tarn_bytes_of(names[i].name)))
            continue;
        tarn_field *field = tarn_field_add(parent, 0, name, tarn_type_of(names[i].kind));
        if (!field)
            return tarn_nomem(err);
        field->typing = TARN_DECLARED;
        return tarn_type_is_nested(field->type) ? parse_children(at, field, depth + 1, err)
                                                : parse_size(at, &field->type, err);
    }
    return tarn_fail(err, TARN_MISUSE,
                     "%.*s is not a type; use boolean, int, long, float, double, decimal(P,S), date, time, "
                     "timestamp, timestamptz, string, uuid, binary, struct<...>, list<...> or map<...>",
                     TARN_SHOW(word));
}

tarn_status tarn_declaration_parse(const char *text, tarn_field *parent, tarn_error *err)
{
    tarn_status rc;
    do
        rc = parse_field(&text, parent, 0, err);
    while (rc == TARN_OK && tarn_take_mark(&text, ','));
    if (rc == TARN_OK && !tarn_at_end(text))
        return tarn_fail(err, TARN_MISUSE, "unexpected \"%s\" after the type", text);
    return rc;
}
