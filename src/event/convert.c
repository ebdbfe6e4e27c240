#include "event/convert.h"

#include <float.h>
#include <openssl/evp.h>

#include "base/utf8.h"
#include "event/wide_number.h"
#include "model/calendar.h"
#include "model/number.h"

/* From these on, Debezium means Postgres's infinities. */
#define INFINITE_PAST INT64_C(-9223372036832400000)
#define INFINITE_FUTURE INT64_C(9223372036825200000)
/* The years 1 to 9999. A count beyond them was not meant in the unit that we assume for it. */
#define FIRST_DAY INT64_C(-719162)
#define LAST_DAY INT64_C(2932896)

enum {
    SRID_BYTES = 4
};

void tarn_converter_dispose(tarn_converter *converter)
{
    tarn_buf_dispose(&converter->text);
    tarn_buf_dispose(&converter->bytes);
    tarn_buf_dispose(&converter->digits);
    tarn_buf_dispose(&converter->spelt);
    tarn_buf_dispose(&converter->cast);
}

bool tarn_converter_starved(const tarn_converter *converter)
{
    return converter->text.failed || converter->bytes.failed || converter->digits.failed ||
           converter->spelt.failed || converter->cast.failed;
}

static bool from_base64(tarn_converter *converter, const tarn_json_token *token, tarn_bytes *out)
{
    tarn_bytes text = tarn_json_text(token, &converter->text);
    tarn_buf_clear(&converter->bytes);
    uint8_t *room = tarn_buf_extend(&converter->bytes, text.size);
    if (!room || token->kind != TARN_JSON_STRING || converter->text.failed)
        return false;
    /* OpenSSL gives a zero byte for each "=", and takes one anywhere. */
    const uint8_t *first_pad = text.size ? memchr(text.data, '=', text.size) : NULL;
    size_t padding = first_pad ? (size_t)(text.data + text.size - first_pad) : 0;
    int size = EVP_DecodeBlock(room, text.data, (int)text.size);
    *out = tarn_bytes_over(room, text.size / 4 * 3 - padding);
    return (size_t)size * 4 == text.size * 3 && padding <= 2 && (!padding || text.data[text.size - 1] == '=');
}

static bool from_latin1(tarn_bytes text, tarn_buf *bytes, tarn_bytes *out)
{
    tarn_buf_clear(bytes);
    for (uint32_t code = 0; text.size > 0;) {
        size_t size = tarn_utf8_decode(text, &code);
        if (size == 0 || code > UINT8_MAX || !tarn_buf_byte(bytes, (uint8_t)code))
            return false;
        text = tarn_bytes_after(text, size);
    }
    *out = tarn_buf_bytes(bytes);
    return true;
}

static bool is_zero_date(tarn_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr("0-:. ", text.data[i]))
            return false;
    return tarn_bytes_starts(text, tarn_bytes_of("0000-00-00"));
}

/* Ten digits are the years 2001 to 2286 in seconds, but only some weeks of 1970 in milliseconds. */
static bool looks_like_seconds(tarn_bytes text, tarn_type type)
{
    int64_t count;
    return (type.kind == TARN_TIMESTAMP || type.kind == TARN_TIMESTAMPTZ) && text.size == 10 &&
           tarn_parse_integer(text, &count) && count > 0;
}

static bool plain_moment(tarn_converter *converter, tarn_json_kind kind, tarn_bytes text, tarn_value *out)
{
    tarn_moment moment;
    if (kind == TARN_JSON_INTEGER) {
        int64_t per_day = out->type.kind == TARN_DATE ? 1 : TARN_DAY_US / 1000, count;
        if (!tarn_parse_integer(text, &count) || count < FIRST_DAY * per_day || count / per_day > LAST_DAY ||
            looks_like_seconds(text, out->type))
            return false;
        out->integer = out->type.kind == TARN_DATE ? count : count * 1000;
        return true;
    }
    if (out->type.kind == TARN_TIMESTAMPTZ && tarn_parse_moment(text, &moment)) {
        out->integer = moment.has_offset ? moment.wall_us - moment.offset_us
                                         : tarn_zone_instant(converter->zone, moment.wall_us);
        return true;
    }
    if (tarn_value_parse(text, out->type, &converter->cast, out))
        return true;
    return out->null = converter->from_database && is_zero_date(text);
}

/* `wire` may be NULL. */
static bool plain_value(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                        tarn_value *out)
{
    tarn_type type = out->type;
    tarn_bytes text = tarn_json_text(token, &converter->text);
    /* Canal puts numbers in quotes, and any source may write a real number as a whole one. */
    tarn_json_kind kind = token->kind;
    if (wire && wire->type.kind >= TARN_INT && wire->type.kind <= TARN_DOUBLE && kind != TARN_JSON_BOOLEAN)
        kind = wire->type.kind <= TARN_LONG ? TARN_JSON_INTEGER : TARN_JSON_REAL;

    switch (type.kind) {
    case TARN_STRING:
        out->bytes = text;
        return !converter->text.failed;
    case TARN_DATE:
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        return plain_moment(converter, kind, text, out);
    case TARN_FIXED:
    case TARN_BINARY:
        *out = tarn_value_bytes(TARN_BINARY, text);
        return (wire || from_base64(converter, token, &out->bytes)) && !converter->text.failed &&
               tarn_value_cast(out, type, &converter->cast);
    case TARN_FLOAT:
    case TARN_DOUBLE:
        if (kind != TARN_JSON_INTEGER)
            break;
        *out = tarn_value_integer(TARN_LONG, 0);
        return tarn_parse_integer(text, &out->integer) && tarn_value_cast(out, type, &converter->cast);
    default:
        break;
    }
    if (kind == TARN_JSON_BOOLEAN) {
        *out = tarn_value_integer(TARN_BOOLEAN, text.data[0] == 't');
        return tarn_value_cast(out, type, &converter->cast);
    }
    return tarn_value_parse(text, type, &converter->cast, out);
}

static bool labels_of(tarn_converter *converter, tarn_bytes text, const tarn_wire *wire, tarn_bytes *out)
{
    tarn_int128 number;
    *out = text;
    if (!tarn_decimal_parse(text, 20, 0, &number)) /* Some producers send the label itself. */
        return tarn_significant_digits(text) == 0;
    if (number < INT64_MIN || number > UINT64_MAX)
        return false;
    if (wire->spelling == TARN_SPELT_ENUM) {
        bool exists = number >= 0 && number <= (tarn_int128)wire->label_count;
        *out = exists && number > 0 ? wire->labels[(size_t)number - 1] : tarn_bytes_of("");
        return exists;
    }
    uint64_t mask = (uint64_t)number; /* The 64th label may come as the sign. */
    tarn_buf_clear(&converter->spelt);
    for (size_t i = 0; mask && i < wire->label_count; i++, mask >>= 1) {
        if (mask & 1)
            tarn_buf_add(&converter->spelt, wire->labels[i]);
        if (mask & 1 && mask > 1)
            tarn_buf_byte(&converter->spelt, ',');
    }
    *out = tarn_buf_bytes(&converter->spelt);
    return mask == 0 && !converter->spelt.failed;
}

static bool canal_value(tarn_converter *converter, tarn_bytes text, const tarn_wire *wire, tarn_value *out)
{
    switch (wire->spelling) {
    case TARN_SPELT_LATIN1:
        return from_latin1(text, &converter->bytes, &out->bytes);
    case TARN_SPELT_MYSQL_SPATIAL:
        if (!from_latin1(text, &converter->bytes, &out->bytes) || out->bytes.size < SRID_BYTES)
            return false;
        out->bytes = tarn_bytes_after(out->bytes, SRID_BYTES);
        return true;
    case TARN_SPELT_SERIAL:
        if (!tarn_decimal_parse(text, wire->type.precision, 0, &out->decimal) || out->decimal < INT64_MIN)
            return false;
        out->decimal += out->decimal < 0 ? (tarn_int128)1 << 64 : 0;
        return true;
    case TARN_SPELT_DIGITS:
        if (!tarn_wide_from_text(text, wire->scale, &converter->digits, &converter->spelt))
            return false;
        out->bytes = tarn_buf_bytes(&converter->spelt);
        return true;
    default:
        return labels_of(converter, text, wire, &out->bytes);
    }
}

static bool decimal_value(tarn_converter *converter, const tarn_json_token *token, int64_t scale,
                          tarn_value *out)
{
    bool is_number = token->kind != TARN_JSON_STRING;
    tarn_bytes bytes = {0};
    if (!is_number && !from_base64(converter, token, &bytes))
        return false;
    if (out->type.kind == TARN_DECIMAL && is_number)
        return tarn_decimal_parse(token->text, out->type.precision, out->type.scale, &out->decimal);
    if (out->type.kind == TARN_DECIMAL)
        return bytes.size > 0 && tarn_decimal_from_bytes(bytes, &out->decimal) &&
               tarn_decimal_rescale(&out->decimal, (int32_t)scale, out->type.precision, out->type.scale);
    bool ok = is_number ? tarn_wide_from_text(token->text, scale, &converter->digits, &converter->spelt)
                        : tarn_wide_from_bytes(bytes, scale, &converter->digits, &converter->spelt);
    out->bytes = tarn_buf_bytes(&converter->spelt);
    return ok;
}

static bool variable_decimal(tarn_converter *converter, const tarn_json_token *token, tarn_value *out)
{
    tarn_json_token scale, value;
    int64_t digits = 0;
    if (token->kind != TARN_JSON_OBJECT)
        return token->kind != TARN_JSON_STRING && decimal_value(converter, token, 0, out);
    return tarn_json_find(token->text, "scale", &scale) && tarn_parse_integer(scale.text, &digits) &&
           tarn_json_find(token->text, "value", &value) && decimal_value(converter, &value, digits, out);
}

static bool bits_value(tarn_converter *converter, const tarn_json_token *token, tarn_value *out)
{
    tarn_bytes bytes;
    uint64_t bits = 0;
    if (!from_base64(converter, token, &bytes) || bytes.size > sizeof bits)
        return false;
    memcpy(&bits, bytes.data, bytes.size);
    *out = (tarn_value){.type = {TARN_DECIMAL, 20, 0}, .decimal = bits};
    return true;
}

static bool counted_value(const tarn_json_token *token, tarn_spelling unit, tarn_value *out)
{
    int64_t count;
    if (!tarn_parse_integer(token->text, &count) || count <= INFINITE_PAST || count >= INFINITE_FUTURE)
        return false;
    out->integer = unit == TARN_SPELT_NANOSECONDS ? count / 1000 : count;
    if (unit == TARN_SPELT_DAYS) /* A day that no timestamp reaches stands for an infinity. */
        return count > INT64_MIN / TARN_DAY_US && count < INT64_MAX / TARN_DAY_US;
    if (unit == TARN_SPELT_NANOSECONDS && count % 1000 != 0)
        return false;
    if (unit == TARN_SPELT_MILLISECONDS && __builtin_mul_overflow(count, 1000, &out->integer))
        return false;
    return out->type.kind != TARN_TIME || (out->integer >= 0 && out->integer < TARN_DAY_US);
}

static bool debezium_value(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                           tarn_value *out)
{
    tarn_json_token part = *token;
    switch (wire->spelling) {
    case TARN_SPELT_BASE64:
        return from_base64(converter, token, &out->bytes);
    case TARN_SPELT_UNSCALED:
        return decimal_value(converter, token, wire->scale, out);
    case TARN_SPELT_VARIABLE_DECIMAL:
        return variable_decimal(converter, token, out);
    case TARN_SPELT_BITS:
        return bits_value(converter, token, out);
    case TARN_SPELT_SPATIAL:
        return tarn_json_find(token->text, "wkb", &part) && from_base64(converter, &part, &out->bytes);
    case TARN_SPELT_ISO_DATE:
        part.text.size -= part.text.size > 0 && part.text.data[part.text.size - 1] == 'Z';
        return plain_value(converter, &part, wire, out);
    default: /* Flink writes text where its schema claims a count. */
        return token->kind == TARN_JSON_STRING ? plain_value(converter, token, wire, out)
                                               : counted_value(token, wire->spelling, out);
    }
}

/* As if the decimal had come as a JSON number. */
static bool round_decimal(tarn_converter *converter, tarn_type type, tarn_value *value)
{
    return value->type.kind == TARN_DECIMAL && (type.kind == TARN_FLOAT || type.kind == TARN_DOUBLE) &&
           tarn_value_cast(value, tarn_type_of(TARN_STRING), &converter->spelt) &&
           tarn_value_cast(value, type, &converter->cast);
}

/* A long column takes a count of days or fractions of a second as it is, even one that no time can hold. */
static bool keep_count(const tarn_json_token *token, const tarn_wire *wire, tarn_type type, tarn_value *out)
{
    *out = (tarn_value){.type = type};
    return type.kind == TARN_LONG && wire->spelling >= TARN_SPELT_DAYS &&
           tarn_parse_integer(token->text, &out->integer);
}

bool tarn_convert(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                  tarn_type type, tarn_value *out)
{
    if (!wire || wire->spelling == TARN_SPELT_PLAINLY) {
        *out = (tarn_value){.type = type};
        return plain_value(converter, token, wire, out);
    }
    *out = (tarn_value){.type = wire->type};
    bool ok = wire->spelling >= TARN_SPELT_BASE64
                  ? debezium_value(converter, token, wire, out)
                  : canal_value(converter, tarn_json_text(token, &converter->text), wire, out) &&
                        !converter->text.failed;
    return (ok && (tarn_value_cast(out, type, &converter->cast) || round_decimal(converter, type, out))) ||
           keep_count(token, wire, type, out);
}

static bool is_numeric(tarn_kind kind)
{
    return kind <= TARN_DECIMAL;
}

static bool is_temporal(tarn_kind kind)
{
    return kind >= TARN_DATE && kind <= TARN_TIMESTAMPTZ;
}

bool tarn_convert_may_alter(const tarn_wire *wire, tarn_type type)
{
    tarn_kind from = wire->type.kind, to = type.kind;
    if (from == TARN_DECIMAL && (to == TARN_FLOAT || to == TARN_DOUBLE))
        return true;
    return is_numeric(from) ? is_temporal(to) : is_numeric(to);
}

bool tarn_convert_is_faithful(tarn_converter *converter, const tarn_json_token *token, const tarn_wire *wire,
                              const tarn_value *value)
{
    tarn_value sent;
    if (is_temporal(wire->type.kind) || is_temporal(value->type.kind) ||
        !tarn_convert(converter, token, wire, tarn_type_of(TARN_STRING), &sent))
        return false;
    if (wire->type.kind == TARN_DECIMAL)
        return tarn_significant_digits(sent.bytes) <= (value->type.kind == TARN_FLOAT ? FLT_DIG : DBL_DIG);
    tarn_buf_clear(&converter->digits);
    tarn_value_format(value, &converter->digits);
    return !converter->digits.failed && tarn_bytes_equal(sent.bytes, tarn_buf_bytes(&converter->digits));
}

const char *tarn_convert_hint(const tarn_json_token *token, const tarn_wire *wire, tarn_type type)
{
    if (looks_like_seconds(token->text, type))
        return ", which takes milliseconds, and this looks like seconds; keep it a long";
    if (!wire)
        return "";
    if (wire->type.kind == TARN_TIME && type.kind == TARN_TIME)
        return wire->spelling == TARN_SPELT_PLAINLY
                   ? ", which is a time of day; declare it a string with --column"
                   : ", which is a time of day in microseconds; declare it a long with --column";
    if (wire->spelling == TARN_SPELT_ENUM || wire->spelling == TARN_SPELT_SET)
        return type.kind == TARN_STRING ? ": mysqlType has no label for it" : "";
    return wire->spelling == TARN_SPELT_LATIN1 ? ": Canal must send one ISO-8859-1 character for each byte"
                                               : "";
}
