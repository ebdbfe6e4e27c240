/* Values to and from text. */
#include "base/runtime.h"
#include "base/utf8.h"
#include "model/calendar.h"
#include "model/number.h"
#include "model/value.h"

static void format_bytes(const tarn_value *value, tarn_buf *out)
{
    if (value->type.kind == TARN_STRING) {
        tarn_buf_add(out, value->bytes);
    } else if (value->type.kind == TARN_UUID) {
        char text[TARN_UUID_TEXT_SIZE];
        tarn_uuid_text(value->bytes.data, text);
        tarn_buf_text(out, text);
    } else {
        for (size_t i = 0; i < value->bytes.size * 2; i++)
            tarn_buf_byte(out,
                          (uint8_t) "0123456789abcdef"[value->bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
    }
}

/* Hudi's keys and sequence numbers make this hot, too hot for printf. */
static void format_integer(int64_t number, tarn_buf *out)
{
    char text[sizeof "-9223372036854775808"], *end = text + sizeof text, *at = end;
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do
        *--at = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *--at = '-';
    tarn_buf_append(out, at, (size_t)(end - at));
}

void tarn_value_format(const tarn_value *value, tarn_buf *out)
{
    switch (value->type.kind) {
    case TARN_BOOLEAN:
        tarn_buf_text(out, value->integer ? "true" : "false");
        break;
    case TARN_INT:
    case TARN_LONG:
        format_integer(value->integer, out);
        break;
    case TARN_FLOAT:
    case TARN_DOUBLE:
        tarn_format_real(value->real, value->type.kind == TARN_FLOAT, out);
        break;
    case TARN_DECIMAL:
        tarn_decimal_format(value->decimal, value->type.scale, out);
        break;
    case TARN_DATE:
        tarn_format_date(value->integer, out);
        break;
    case TARN_TIME:
        tarn_format_time(value->integer, out);
        break;
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        tarn_format_timestamp(value->integer, out);
        tarn_buf_text(out, value->type.kind == TARN_TIMESTAMPTZ ? "+00:00" : "");
        break;
    default:
        format_bytes(value, out);
    }
}

void tarn_value_quote(const tarn_value *value, tarn_buf *out)
{
    tarn_buf_byte(out, '"');
    tarn_value_format(value, out);
    tarn_buf_byte(out, '"');
}

static bool parse_hex(tarn_bytes text, tarn_type type, tarn_buf *scratch, tarn_bytes *out)
{
    bool dashed = type.kind == TARN_UUID && text.size == TARN_UUID_TEXT_SIZE - 1;
    tarn_buf_clear(scratch);
    for (size_t i = 0; i < text.size; i += 2) {
        if (dashed && (i == 8 || i == 13 || i == 18 || i == 23) && text.data[i++] != '-')
            return false;
        int high = tarn_hex_digit(text.data[i]),
            low = i + 1 < text.size ? tarn_hex_digit(text.data[i + 1]) : -1;
        if (high < 0 || low < 0 || !tarn_buf_byte(scratch, (uint8_t)(high << 4 | low)))
            return false;
    }
    *out = tarn_buf_bytes(scratch);
    return type.kind == TARN_BINARY || out->size == tarn_type_width(type);
}

/* Also takes "5.0" and "1e3". */
static bool parse_whole(tarn_bytes text, int64_t least, int64_t most, int64_t *out)
{
    tarn_int128 number;
    if (tarn_parse_integer(text, out))
        number = *out;
    else if (!tarn_decimal_parse(text, TARN_MAX_PRECISION, 0, &number))
        return false;
    *out = (int64_t)number;
    return number >= least && number <= most;
}

static bool parse_boolean(tarn_bytes text, int64_t *out)
{
    *out = tarn_utf8_same_name(text, tarn_bytes_of("true"));
    return *out || tarn_utf8_same_name(text, tarn_bytes_of("false")) || parse_whole(text, 0, 1, out);
}

static bool parse_moment(tarn_bytes text, tarn_kind kind, int64_t *out)
{
    tarn_moment moment;
    if (!tarn_parse_moment(text, &moment))
        return false;
    *out = kind == TARN_DATE ? moment.wall_us / TARN_DAY_US : moment.wall_us - moment.offset_us;
    /* Without a zone in the type, an offset would be lost. */
    return kind == TARN_TIMESTAMPTZ ||
           (moment.offset_us == 0 && (kind != TARN_DATE || moment.wall_us % TARN_DAY_US == 0));
}

bool tarn_value_parse(tarn_bytes text, tarn_type type, tarn_buf *scratch, tarn_value *out)
{
    *out = (tarn_value){.type = type};
    switch (type.kind) {
    case TARN_BOOLEAN:
        return parse_boolean(text, &out->integer);
    case TARN_INT:
        return parse_whole(text, INT32_MIN, INT32_MAX, &out->integer);
    case TARN_LONG:
        return parse_whole(text, INT64_MIN, INT64_MAX, &out->integer);
    case TARN_FLOAT:
    case TARN_DOUBLE:
        return tarn_parse_real(text, type.kind == TARN_FLOAT, &out->real);
    case TARN_DECIMAL:
        return tarn_decimal_parse(text, type.precision, type.scale, &out->decimal);
    case TARN_TIME:
        return tarn_parse_time(text, &out->integer);
    case TARN_DATE:
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        return parse_moment(text, type.kind, &out->integer);
    case TARN_STRING:
        out->bytes = text;
        return tarn_utf8_valid(text);
    default:
        return !tarn_type_is_nested(type) && parse_hex(text, type, scratch, &out->bytes);
    }
}
