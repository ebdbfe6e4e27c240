#include "audit/keys.h"

static tarn_bytes take_bytes(tarn_bytes *encoded, tarn_buf *scratch)
{
    const uint8_t *at = encoded->data + 1;
    for (scratch->size = 0; at[0] != 0 || at[1] != 0; at += at[0] == 0 ? 2 : 1)
        tarn_buf_byte(scratch, *at);
    *encoded = tarn_bytes_after(*encoded, (size_t)(at + 2 - encoded->data));
    return tarn_buf_bytes(scratch);
}

static tarn_int128 take_number(tarn_bytes *encoded)
{
    bool is_negative = encoded->data[0] < 0x80;
    size_t size = is_negative ? 0x7FU - encoded->data[0] : encoded->data[0] - 0x80U;
    tarn_uint128 bits = is_negative ? ~(tarn_uint128)0 : 0;
    for (size_t i = 1; i <= size; i++)
        bits = bits << 8 | encoded->data[i];
    *encoded = tarn_bytes_after(*encoded, size + 1);
    return (tarn_int128)bits;
}

tarn_value tarn_key_take(tarn_bytes *encoded, tarn_type type, tarn_buf *scratch)
{
    tarn_value value = {.type = type, .null = encoded->data[0] == 0};
    if (value.null) {
        *encoded = tarn_bytes_after(*encoded, 1);
    } else if (type.kind >= TARN_STRING) {
        value.bytes = take_bytes(encoded, scratch);
    } else if (type.kind == TARN_DECIMAL) {
        value.decimal = take_number(encoded);
    } else {
        value.integer = (int64_t)take_number(encoded);
        /* This leaves a real number's own bits in the union. */
        if ((type.kind == TARN_FLOAT || type.kind == TARN_DOUBLE) && value.integer < 0)
            value.integer ^= INT64_MAX;
    }
    return value;
}

void tarn_key_recode(tarn_bytes *encoded, tarn_type from, tarn_type to, tarn_buf *out)
{
    tarn_buf bytes = {0}, cast = {0};
    tarn_value value = tarn_key_take(encoded, from, &bytes);
    value.null = !tarn_value_cast(&value, to, &cast) || value.null;
    tarn_value_encode(&value, out);
    out->failed |= bytes.failed || cast.failed;
    tarn_buf_dispose(&bytes);
    tarn_buf_dispose(&cast);
}
