/* Numbers to and from text and big-endian bytes, exactly. */
#pragma once

#include "base/buf.h"

/* 10 to a power from 0 to 38. */
tarn_int128 tarn_power_of_ten(int32_t exponent);

/* Digits with an optional sign. */
bool tarn_parse_integer(tarn_bytes text, int64_t *out);
/* A decimal number, NaN or an infinity, rounded to a double, or to a float if `single`.
 * False if a finite number overflows, or one that is not zero rounds to zero. */
bool tarn_parse_real(tarn_bytes text, bool single, double *out);
void tarn_format_real(double value, bool single, tarn_buf *out);
/* The digits of a number, less the zeros at either end. */
size_t tarn_significant_digits(tarn_bytes text);

/* A number with an optional fraction and exponent, as the unscaled value of a decimal(precision, scale).
 * False if it needs more digits on either side of the point. */
bool tarn_decimal_parse(tarn_bytes text, int32_t precision, int32_t scale, tarn_int128 *out);
void tarn_decimal_format(tarn_int128 unscaled, int32_t scale, tarn_buf *out);
/* Changes the scale. False if that drops a digit, or the result has more than `precision`. */
bool tarn_decimal_rescale(tarn_int128 *unscaled, int32_t from_scale, int32_t precision, int32_t scale);

/* Big-endian two's complement of any length above 0. False if it needs more than 128 bits. */
bool tarn_decimal_from_bytes(tarn_bytes bytes, tarn_int128 *out);
/* Fills `out` with 16 bytes of big-endian two's complement, and returns its shortest tail that keeps the
 * sign. */
tarn_bytes tarn_decimal_to_bytes(tarn_int128 unscaled, uint8_t out[16]);
/* The fewest bytes that hold every decimal of that precision. */
size_t tarn_decimal_width(int32_t precision);
