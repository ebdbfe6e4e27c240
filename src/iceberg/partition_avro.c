#include "iceberg/partition_avro.h"

#include "base/utf8.h"
#include "model/number.h"

/* Avro's names are letters, digits and underscores. One that needs escapes also ends in its field's id, so
 * that it cannot turn into the name of another field. */
static void put_avro_name(const tarn_partition_field *field, tarn_buf *out)
{
    tarn_bytes name = tarn_bytes_of(field->name);
    bool escaped = name.size == 0 || (name.data[0] >= '0' && name.data[0] <= '9');
    tarn_buf_text(out, escaped ? "_" : "");
    while (name.size > 0) {
        uint32_t code = name.data[0];
        size_t size = tarn_utf8_decode(name, &code);
        bool plain =
            code == '_' || (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
        tarn_buf_printf(out, plain ? "%c" : "_x%X", code);
        escaped |= !plain;
        name = tarn_bytes_after(name, TARN_MAX(size, 1));
    }
    if (escaped)
        tarn_buf_printf(out, "_%d", field->id);
}

static const struct {
    tarn_avro_kind kind;
    const char *text; /* NULL for a fixed. */
} avro_types[] = {
    [TARN_BOOLEAN] = {TARN_AVRO_BOOLEAN, "\"boolean\""},
    [TARN_INT] = {TARN_AVRO_INT, "\"int\""},
    [TARN_LONG] = {TARN_AVRO_LONG, "\"long\""},
    [TARN_FLOAT] = {TARN_AVRO_FLOAT, "\"float\""},
    [TARN_DOUBLE] = {TARN_AVRO_DOUBLE, "\"double\""},
    [TARN_DECIMAL] = {TARN_AVRO_FIXED, NULL},
    [TARN_DATE] = {TARN_AVRO_INT, "{\"type\":\"int\",\"logicalType\":\"date\"}"},
    [TARN_TIME] = {TARN_AVRO_LONG, "{\"type\":\"long\",\"logicalType\":\"time-micros\"}"},
    [TARN_TIMESTAMP] = {TARN_AVRO_LONG,
                        "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\",\"adjust-to-utc\":false}"},
    [TARN_TIMESTAMPTZ] = {TARN_AVRO_LONG,
                          "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\",\"adjust-to-utc\":true}"},
    [TARN_STRING] = {TARN_AVRO_STRING, "\"string\""},
    [TARN_UUID] = {TARN_AVRO_FIXED, NULL},
    [TARN_FIXED] = {TARN_AVRO_FIXED, NULL},
    [TARN_BINARY] = {TARN_AVRO_BYTES, "\"bytes\""},
};

static size_t fixed_size(tarn_type type)
{
    return type.kind == TARN_DECIMAL ? tarn_decimal_width(type.precision) : tarn_type_width(type);
}

static void put_avro_type(tarn_type type, int32_t id, tarn_buf *out)
{
    if (avro_types[type.kind].text) {
        tarn_buf_text(out, avro_types[type.kind].text);
        return;
    }
    tarn_buf_printf(out, "{\"type\":\"fixed\",\"name\":\"fixed_%d\",\"size\":%zu", id, fixed_size(type));
    if (type.kind == TARN_DECIMAL)
        tarn_buf_printf(out, ",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d", type.precision,
                        type.scale);
    tarn_buf_text(out, type.kind == TARN_UUID ? ",\"logicalType\":\"uuid\"}" : "}");
}

void tarn_partitioning_avro_fields(const tarn_partitioning *partitioning, tarn_buf *out)
{
    for (size_t i = 0; i < partitioning->spec.count; i++) {
        const tarn_partition_field *field = &partitioning->spec.fields[i];
        tarn_buf_text(out, i ? ",{\"name\":\"" : "{\"name\":\"");
        put_avro_name(field, out);
        tarn_buf_text(out, "\",\"type\":[\"null\",");
        put_avro_type(partitioning->types[i], field->id, out);
        tarn_buf_printf(out, "],\"default\":null,\"field-id\":%d}", field->id);
    }
}

static void encode_value(tarn_type type, const tarn_value *value, tarn_buf *out)
{
    uint8_t bytes[16];
    switch (avro_types[type.kind].kind) {
    case TARN_AVRO_BOOLEAN:
        tarn_buf_byte(out, value->integer != 0);
        break;
    case TARN_AVRO_FLOAT:
        tarn_buf_append(out, &(float){(float)value->real}, sizeof(float));
        break;
    case TARN_AVRO_DOUBLE:
        tarn_buf_append(out, &value->real, sizeof value->real);
        break;
    case TARN_AVRO_STRING:
    case TARN_AVRO_BYTES:
        tarn_avro_put_bytes(out, value->bytes);
        break;
    case TARN_AVRO_FIXED:
        if (type.kind == TARN_DECIMAL) {
            tarn_decimal_to_bytes(value->decimal, bytes);
            tarn_buf_append(out, bytes + sizeof bytes - fixed_size(type), fixed_size(type));
        } else {
            tarn_buf_add(out, value->bytes);
        }
        break;
    default:
        tarn_buf_zigzag(out, value->integer);
    }
}

void tarn_partitioning_encode(const tarn_partitioning *partitioning, const tarn_value *tuple, tarn_buf *out)
{
    for (size_t i = 0; i < partitioning->spec.count; i++)
        if (tarn_avro_put_optional(out, !tuple[i].null))
            encode_value(partitioning->types[i], &tuple[i], out);
}

static bool decode_value(const tarn_avro_datum *datum, tarn_value *value)
{
    tarn_kind kind = value->type.kind;
    if (kind == TARN_DECIMAL)
        return tarn_decimal_from_bytes(datum->bytes, &value->decimal);
    if (kind == TARN_FLOAT || kind == TARN_DOUBLE)
        value->real = datum->real;
    else if (kind >= TARN_STRING)
        value->bytes = datum->bytes;
    else
        value->integer = datum->integer;
    if (kind == TARN_STRING)
        return tarn_utf8_valid(datum->bytes);
    return (kind != TARN_UUID && kind != TARN_FIXED) || datum->bytes.size == fixed_size(value->type);
}

tarn_status tarn_partitioning_decode(const tarn_partitioning *partitioning, const tarn_avro_datum *record,
                                     tarn_value *tuple, tarn_error *err)
{
    for (size_t i = 0; i < partitioning->spec.count; i++) {
        const tarn_partition_field *field = &partitioning->spec.fields[i];
        tarn_type type = partitioning->types[i];
        tarn_avro_wanted wanted = {field->id, field->name, avro_types[type.kind].kind, false};
        tarn_avro_datum datum = {0};
        if (field->transform.kind != TARN_VOID && tarn_avro_pick(record, &wanted, 1, &datum, err) != TARN_OK)
            return tarn_error_status(err);
        tuple[i] = (tarn_value){.type = type, .null = datum.kind == TARN_AVRO_NULL};
        if (!tuple[i].null && !decode_value(&datum, &tuple[i]))
            return tarn_fail(err, TARN_CORRUPT, "a value of the partition field %s is no %s", field->name,
                             tarn_type_name(type).text);
    }
    return TARN_OK;
}
