/* Partition transforms (Iceberg spec, "Partition Transforms" and Appendix B). */
#include <stdio.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "model/calendar.h"
#include "model/number.h"
#include "model/partition.h"
#include "model/words.h"

static const char *const names[] = {"identity", "bucket", "truncate", "year", "month", "day", "hour", "void"};

static bool has_argument(tarn_transform_kind kind)
{
    return kind == TARN_BUCKET || kind == TARN_TRUNCATE;
}

tarn_type_text tarn_transform_name(tarn_transform transform)
{
    tarn_type_text name;
    if (has_argument(transform.kind))
        snprintf(name.text, sizeof name.text, "%s[%d]", names[transform.kind], transform.argument);
    else
        snprintf(name.text, sizeof name.text, "%s", names[transform.kind]);
    return name;
}

bool tarn_transform_parse(const char *text, tarn_transform *out)
{
    tarn_bytes word;
    if (!tarn_take_name(&text, "[", &word))
        return false;
    for (tarn_transform_kind kind = TARN_IDENTITY; kind <= TARN_VOID; kind++) {
        if (!tarn_utf8_same_name(word, tarn_bytes_of(names[kind])))
            continue;
        *out = (tarn_transform){kind, 0};
        if (has_argument(kind) && !(tarn_take_mark(&text, '[') && tarn_take_number(&text, &out->argument) &&
                                    out->argument > 0 && tarn_take_mark(&text, ']')))
            return false;
        return tarn_at_end(text);
    }
    return false;
}

bool tarn_transform_accepts(tarn_transform transform, tarn_type source)
{
    tarn_kind kind = source.kind;
    bool timestamp = kind == TARN_TIMESTAMP || kind == TARN_TIMESTAMPTZ;
    switch (transform.kind) {
    case TARN_IDENTITY:
    case TARN_VOID:
        return !tarn_type_is_nested(source);
    case TARN_BUCKET:
        return !tarn_type_is_nested(source) && kind != TARN_BOOLEAN && kind != TARN_FLOAT &&
               kind != TARN_DOUBLE;
    case TARN_TRUNCATE:
        return kind == TARN_INT || kind == TARN_LONG || kind == TARN_DECIMAL || kind == TARN_STRING ||
               kind == TARN_BINARY;
    case TARN_HOUR:
        return timestamp;
    default:
        return timestamp || kind == TARN_DATE;
    }
}

tarn_type tarn_transform_result(tarn_transform transform, tarn_type source)
{
    if (transform.kind == TARN_BUCKET || tarn_transform_is_temporal(transform))
        return tarn_type_of(transform.kind == TARN_DAY ? TARN_DATE : TARN_INT);
    return source;
}

static uint32_t bucket_hash(const tarn_value *value)
{
    uint8_t bytes[16];
    if (value->type.kind == TARN_DECIMAL)
        return tarn_murmur3(tarn_decimal_to_bytes(value->decimal, bytes));
    return tarn_murmur3(value->type.kind >= TARN_STRING
                            ? value->bytes
                            : tarn_bytes_over(&value->integer, sizeof value->integer));
}

/* At the very bottom of a type's range this wraps around, as Iceberg's Java library does. */
static void truncate_value(tarn_value *value, int32_t width)
{
    if (value->type.kind == TARN_STRING) {
        value->bytes = tarn_utf8_prefix(value->bytes, (size_t)width);
    } else if (value->type.kind == TARN_BINARY) {
        value->bytes.size = TARN_MIN(value->bytes.size, (size_t)width);
    } else if (value->type.kind == TARN_DECIMAL) {
        value->decimal -= (value->decimal % width + width) % width;
    } else {
        uint64_t floor = (uint64_t)value->integer - (uint64_t)((value->integer % width + width) % width);
        value->integer = value->type.kind == TARN_INT ? (int32_t)floor : (int64_t)floor;
    }
}

static int32_t count_periods(tarn_transform_kind period, const tarn_value *value)
{
    if (period == TARN_HOUR)
        return (int32_t)tarn_floor_div(value->integer, TARN_HOUR_US);
    int64_t days =
        value->type.kind == TARN_DATE ? value->integer : tarn_floor_div(value->integer, TARN_DAY_US);
    if (period == TARN_DAY)
        return (int32_t)days;
    tarn_date date = tarn_date_from_days(days);
    return period == TARN_YEAR ? date.year - 1970 : (date.year - 1970) * 12 + date.month - 1;
}

tarn_value tarn_transform_apply(tarn_transform transform, const tarn_value *value)
{
    tarn_value result = *value;
    result.type = tarn_transform_result(transform, value->type);
    result.null = value->null || transform.kind == TARN_VOID;
    if (result.null || transform.kind == TARN_IDENTITY)
        return result;
    if (transform.kind == TARN_BUCKET)
        result.integer = (int32_t)(bucket_hash(value) & INT32_MAX) % transform.argument;
    else if (transform.kind == TARN_TRUNCATE)
        truncate_value(&result, transform.argument);
    else
        result.integer = count_periods(transform.kind, value);
    return result;
}
