/* Kafka Connect's JSON schemas, with Debezium's semantic types. */
#include "event/avro_json.h"
#include "event/wire.h"
#include "model/number.h"
#include "model/schema.h"
#include "json/reader.h"

#define CONNECT "org.apache.kafka.connect.data."
#define DEBEZIUM_DATA "io.debezium.data."
#define DEBEZIUM_TIME "io.debezium.time."

typedef struct known_type {
    const char *name;
    tarn_kind kind;
    tarn_spelling spelling;
} known_type;

static const known_type base_types[] = {
    {"boolean", TARN_BOOLEAN, TARN_SPELT_PLAINLY}, {"int8", TARN_INT, TARN_SPELT_PLAINLY},
    {"int16", TARN_INT, TARN_SPELT_PLAINLY},       {"int32", TARN_INT, TARN_SPELT_PLAINLY},
    {"int64", TARN_LONG, TARN_SPELT_PLAINLY},      {"float", TARN_FLOAT, TARN_SPELT_PLAINLY},
    {"float32", TARN_FLOAT, TARN_SPELT_PLAINLY},   {"double", TARN_DOUBLE, TARN_SPELT_PLAINLY},
    {"float64", TARN_DOUBLE, TARN_SPELT_PLAINLY},  {"string", TARN_STRING, TARN_SPELT_PLAINLY},
    {"bytes", TARN_BINARY, TARN_SPELT_BASE64},     {"struct", TARN_STRUCT, TARN_SPELT_PLAINLY},
    {"array", TARN_LIST, TARN_SPELT_PLAINLY},      {"map", TARN_MAP, TARN_SPELT_PLAINLY},
};

/* A field with any other name has its base type. */
static const known_type named_types[] = {
    {CONNECT "Decimal", TARN_DECIMAL, TARN_SPELT_UNSCALED},
    {CONNECT "Date", TARN_DATE, TARN_SPELT_DAYS},
    {CONNECT "Time", TARN_TIME, TARN_SPELT_MILLISECONDS},
    {CONNECT "Timestamp", TARN_TIMESTAMP, TARN_SPELT_MILLISECONDS},
    {DEBEZIUM_TIME "Date", TARN_DATE, TARN_SPELT_DAYS},
    {DEBEZIUM_TIME "IsoDate", TARN_DATE, TARN_SPELT_ISO_DATE},
    {DEBEZIUM_TIME "Time", TARN_TIME, TARN_SPELT_MILLISECONDS},
    {DEBEZIUM_TIME "MicroTime", TARN_TIME, TARN_SPELT_MICROSECONDS},
    {DEBEZIUM_TIME "NanoTime", TARN_TIME, TARN_SPELT_NANOSECONDS},
    {DEBEZIUM_TIME "IsoTime", TARN_TIME, TARN_SPELT_PLAINLY},
    {DEBEZIUM_TIME "Timestamp", TARN_TIMESTAMP, TARN_SPELT_MILLISECONDS},
    {DEBEZIUM_TIME "MicroTimestamp", TARN_TIMESTAMP, TARN_SPELT_MICROSECONDS},
    {DEBEZIUM_TIME "NanoTimestamp", TARN_TIMESTAMP, TARN_SPELT_NANOSECONDS},
    {DEBEZIUM_TIME "IsoTimestamp", TARN_TIMESTAMP, TARN_SPELT_PLAINLY},
    {DEBEZIUM_TIME "ZonedTimestamp", TARN_TIMESTAMPTZ, TARN_SPELT_PLAINLY},
    {DEBEZIUM_DATA "Uuid", TARN_UUID, TARN_SPELT_PLAINLY},
    {DEBEZIUM_DATA "Bits", TARN_LONG, TARN_SPELT_BITS},
    {DEBEZIUM_DATA "VariableScaleDecimal", TARN_STRING, TARN_SPELT_VARIABLE_DECIMAL},
    {DEBEZIUM_DATA "geometry.Geometry", TARN_BINARY, TARN_SPELT_SPATIAL},
    {DEBEZIUM_DATA "geometry.Geography", TARN_BINARY, TARN_SPELT_SPATIAL},
    {DEBEZIUM_DATA "geometry.Point", TARN_BINARY, TARN_SPELT_SPATIAL},
    /* Avro's logical types. */
    {TARN_AVRO_LOGICAL "decimal", TARN_DECIMAL, TARN_SPELT_UNSCALED},
    {TARN_AVRO_LOGICAL "uuid", TARN_UUID, TARN_SPELT_PLAINLY},
    {TARN_AVRO_LOGICAL "date", TARN_DATE, TARN_SPELT_DAYS},
    {TARN_AVRO_LOGICAL "time-millis", TARN_TIME, TARN_SPELT_MILLISECONDS},
    {TARN_AVRO_LOGICAL "time-micros", TARN_TIME, TARN_SPELT_MICROSECONDS},
    {TARN_AVRO_LOGICAL "timestamp-millis", TARN_TIMESTAMPTZ, TARN_SPELT_MILLISECONDS},
    {TARN_AVRO_LOGICAL "timestamp-micros", TARN_TIMESTAMPTZ, TARN_SPELT_MICROSECONDS},
    {TARN_AVRO_LOGICAL "timestamp-nanos", TARN_TIMESTAMPTZ, TARN_SPELT_NANOSECONDS},
    {TARN_AVRO_LOGICAL "local-timestamp-millis", TARN_TIMESTAMP, TARN_SPELT_MILLISECONDS},
    {TARN_AVRO_LOGICAL "local-timestamp-micros", TARN_TIMESTAMP, TARN_SPELT_MICROSECONDS},
    {TARN_AVRO_LOGICAL "local-timestamp-nanos", TARN_TIMESTAMP, TARN_SPELT_NANOSECONDS},
};

typedef struct schema_reader {
    tarn_arena *arena;
    bool from_mysql;
    size_t field_count;
    tarn_buf scratch;
} schema_reader;

/* A member's text as written, or nothing. */
static tarn_bytes member(tarn_bytes object, const char *name)
{
    tarn_json_token token = {0};
    return tarn_json_find(object, name, &token) && token.kind != TARN_JSON_NULL ? token.text
                                                                                : (tarn_bytes){0};
}

static int32_t parameter(tarn_bytes field, const char *name, int32_t otherwise)
{
    int64_t number;
    bool given = tarn_parse_integer(member(member(field, "parameters"), name), &number);
    return given ? (int32_t)TARN_MAX(-INT32_MAX, TARN_MIN(number, INT32_MAX)) : otherwise;
}

static const known_type *find_type(const known_type *types, size_t count, tarn_bytes name)
{
    for (size_t i = 0; i < count; i++)
        if (tarn_bytes_is(name, types[i].name))
            return &types[i];
    return NULL;
}

static bool copy_member(schema_reader *reader, tarn_bytes field, const char *name, bool as_json,
                        tarn_bytes *out)
{
    tarn_json_token token;
    if (!tarn_json_find(field, name, &token))
        return true;
    tarn_bytes text = as_json ? tarn_json_source(&token) : tarn_json_text(&token, &reader->scratch);
    *out = tarn_bytes_over(tarn_arena_copy(reader->arena, text), text.size);
    return out->data && !reader->scratch.failed;
}

static tarn_status read_field(schema_reader *reader, tarn_bytes field, int depth, tarn_wire *out,
                              tarn_error *err);

static tarn_status read_struct(schema_reader *reader, tarn_bytes fields, int depth, tarn_wire *out,
                               tarn_error *err)
{
    tarn_json in = tarn_json_over(fields);
    tarn_json_token field;
    size_t count = 0;

    while (tarn_json_element(&in, &count) && tarn_json_value(&in, &field))
        if (++reader->field_count > TARN_MAX_FIELDS)
            return tarn_fail(err, TARN_INVALID, "the schema has more than %d fields", TARN_MAX_FIELDS);
    out->children = tarn_arena_alloc(reader->arena, count, sizeof *out);
    tarn_status rc = tarn_allocated(out->children != NULL, err);
    in = tarn_json_over(fields);
    for (count = 0; rc == TARN_OK && tarn_json_element(&in, &count) && tarn_json_value(&in, &field);) {
        tarn_wire *child = &out->children[out->child_count++];
        bool ok = copy_member(reader, field.text, "field", false, &child->name) &&
                  copy_member(reader, field.text, "default", true, &child->default_json);
        rc = ok ? read_field(reader, field.text, depth + 1, child, err) : tarn_nomem(err);
    }
    if (out->child_count == 0) /* No table holds an empty struct, so it is kept as JSON text. */
        out->type = tarn_type_of(TARN_STRING);
    return rc;
}

static tarn_status read_collection(schema_reader *reader, tarn_bytes field, int depth, tarn_wire *out,
                                   tarn_error *err)
{
    static const struct {
        const char *member, *name;
    } parts[] = {{"items", "element"}, {"keys", "key"}, {"values", "value"}};
    size_t first = out->type.kind == TARN_MAP, count = first + 1;

    out->children = tarn_arena_alloc(reader->arena, count, sizeof *out);
    if (!out->children)
        return tarn_nomem(err);
    tarn_status rc = TARN_OK;
    for (size_t i = first; rc == TARN_OK && i < first + count; i++) {
        tarn_wire *child = &out->children[out->child_count++];
        child->name = tarn_bytes_of(parts[i].name);
        rc = read_field(reader, member(field, parts[i].member), depth + 1, child, err);
    }
    return rc;
}

static tarn_status read_field(schema_reader *reader, tarn_bytes field, int depth, tarn_wire *out,
                              tarn_error *err)
{
    const known_type *known = find_type(named_types, TARN_COUNT(named_types), member(field, "name"));
    if (!known && !(known = find_type(base_types, TARN_COUNT(base_types), member(field, "type"))))
        return tarn_fail(err, TARN_INVALID, "the schema gives %.*s the unknown type \"%.*s\"",
                         TARN_SHOW(out->name), TARN_SHOW(member(field, "type")));
    if (depth >= TARN_MAX_DEPTH)
        return tarn_fail(err, TARN_INVALID, "the schema is nested more than %d deep", TARN_MAX_DEPTH);
    out->type = tarn_type_of(known->kind);
    out->spelling = known->spelling;

    if (known->spelling == TARN_SPELT_UNSCALED) {
        tarn_wire_set_decimal(out, parameter(field, "connect.decimal.precision", TARN_MAX_PRECISION),
                              parameter(field, "scale", 0));
    } else if (known->spelling == TARN_SPELT_BITS && reader->from_mysql) {
        tarn_wire_set_bits(out, parameter(field, "length", 64));
    } else if (known->spelling == TARN_SPELT_BITS) {
        out->type = tarn_type_of(TARN_BINARY);
        out->spelling = TARN_SPELT_BASE64;
    } else if (known->kind == TARN_STRUCT) {
        return read_struct(reader, member(field, "fields"), depth, out, err);
    } else if (tarn_type_is_nested(out->type)) {
        return read_collection(reader, field, depth, out, err);
    }
    return TARN_OK;
}

static tarn_status read_row(schema_reader *reader, tarn_bytes row, tarn_wire *out, tarn_error *err)
{
    *out = (tarn_wire){0};
    tarn_status rc = read_struct(reader, member(row, "fields"), 0, out, err);
    out->type = tarn_type_of(TARN_STRUCT);
    tarn_buf_dispose(&reader->scratch);
    return rc;
}

tarn_status tarn_wire_from_connect_row(tarn_bytes json, tarn_arena *arena, tarn_wire *out, tarn_error *err)
{
    return read_row(&(schema_reader){.arena = arena}, json, out, err);
}

tarn_status tarn_wire_from_connect(tarn_bytes json, tarn_arena *arena, tarn_wire *out, tarn_error *err)
{
    schema_reader reader = {.arena = arena};
    tarn_json in = tarn_json_over(member(json, "fields"));
    tarn_json_token field;
    tarn_bytes row = {0};

    for (size_t count = 0; tarn_json_element(&in, &count) && tarn_json_value(&in, &field);) {
        tarn_bytes name = member(field.text, "field"), type = member(field.text, "name");
        if (tarn_bytes_is(name, "after") || (!row.data && tarn_bytes_is(name, "before")))
            row = field.text;
        reader.from_mysql |= tarn_bytes_is(type, "io.debezium.connector.mysql.Source") ||
                             tarn_bytes_is(type, "io.debezium.connector.mariadb.Source");
    }
    return read_row(&reader, row, out, err);
}
