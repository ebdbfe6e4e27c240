#include "event/wide_number.h"

#include <openssl/bn.h>
#include <openssl/crypto.h>

#include "model/number.h"

enum {
    MOST_DIGITS = 131072 + 16383,
    MOST_BYTES = 64 << 10,
};

/* Writes `digits` times ten to the power of minus `scale`, padded to `least_scale`. */
static bool place_point(bool negative, tarn_bytes digits, int64_t scale, int64_t least_scale, tarn_buf *out)
{
    if (TARN_MAX(scale, least_scale) > MOST_DIGITS || scale < -MOST_DIGITS)
        return false;
    while (digits.size > 0 && digits.data[0] == '0')
        digits = tarn_bytes_after(digits, 1);
    size_t after = (size_t)TARN_MAX(scale, 0), whole = digits.size - TARN_MIN(digits.size, after);
    size_t padding = (size_t)TARN_MAX(least_scale - (int64_t)after, 0);

    tarn_buf_clear(out);
    if (negative && digits.size > 0)
        tarn_buf_byte(out, '-');
    tarn_buf_append(out, digits.data, whole);
    tarn_buf_fill(out, '0', whole == 0 ? 1 : (size_t)TARN_MAX(-scale, 0));
    if (after + padding > 0)
        tarn_buf_byte(out, '.');
    tarn_buf_fill(out, '0', after - (digits.size - whole));
    tarn_buf_add(out, tarn_bytes_after(digits, whole));
    return tarn_buf_fill(out, '0', padding) && !out->failed;
}

static void append_magnitude(tarn_bytes unscaled, bool negative, tarn_buf *out)
{
    /* A negative number's magnitude is its complement plus one. */
    for (size_t i = 0; i < unscaled.size; i++)
        tarn_buf_byte(out, (uint8_t)(negative ? ~unscaled.data[i] : unscaled.data[i]));
    BIGNUM *number = BN_bin2bn(out->data, (int)out->size, NULL);
    char *digits = number && BN_add_word(number, negative) ? BN_bn2dec(number) : NULL;
    out->size = 0;
    out->failed |= !digits || !tarn_buf_text(out, digits);
    OPENSSL_free(digits);
    BN_free(number);
}

bool tarn_wide_from_bytes(tarn_bytes unscaled, int64_t scale, tarn_buf *scratch, tarn_buf *out)
{
    if (unscaled.size == 0 || unscaled.size > MOST_BYTES)
        return false;
    bool negative = unscaled.data[0] >= 0x80;
    tarn_int128 small;
    tarn_buf_clear(scratch);
    if (unscaled.size < sizeof small && tarn_decimal_from_bytes(unscaled, &small))
        tarn_decimal_format(negative ? -small : small, 0, scratch);
    else
        append_magnitude(unscaled, negative, scratch);
    return !scratch->failed && place_point(negative, tarn_buf_bytes(scratch), scale, 0, out);
}

bool tarn_wide_from_text(tarn_bytes text, int64_t scale, tarn_buf *scratch, tarn_buf *out)
{
    bool negative = text.size > 0 && text.data[0] == '-', past_point = false;
    int64_t fraction = 0, exponent = 0;
    size_t at = negative;

    tarn_buf_clear(scratch);
    for (; at < text.size && (text.data[at] | 0x20) != 'e'; at++) {
        bool is_digit = text.data[at] >= '0' && text.data[at] <= '9';
        if (is_digit ? !tarn_buf_byte(scratch, text.data[at]) : text.data[at] != '.' || past_point)
            return false;
        fraction += past_point;
        past_point |= !is_digit;
    }
    if (at < text.size && !tarn_parse_integer(tarn_bytes_after(text, at + 1), &exponent))
        return false;
    return scratch->size > 0 && exponent >= -MOST_DIGITS && exponent <= MOST_DIGITS &&
           place_point(negative, tarn_buf_bytes(scratch), fraction - exponent, scale, out);
}
