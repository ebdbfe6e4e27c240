/* Exact arithmetic on unscaled decimals of up to 38 digits. Halves round away from zero, as in Spark. */
#pragma once

#include "model/value.h"

typedef struct tarn_decimal {
    tarn_int128 unscaled;
    int32_t scale;
} tarn_decimal;

/* Of a decimal, an integer or a boolean. */
static inline tarn_decimal tarn_decimal_of(const tarn_value *value)
{
    return (tarn_decimal){value->type.kind == TARN_DECIMAL ? value->decimal : value->integer,
                          value->type.scale};
}

/* At least 1. */
int32_t tarn_decimal_digits(tarn_int128 unscaled);
/* `operation` is one of + - * / %, and a divisor is not 0. False if the result does not fit `type`, whose
 * scale may be down to -38, or if memory ran out. */
bool tarn_decimal_compute(tarn_decimal a, char operation, tarn_decimal b, tarn_type type, tarn_int128 *out);
bool tarn_decimal_round(tarn_decimal a, tarn_type type, tarn_int128 *out);
/* The type that Spark gives the result, with fewer places if it would have more than 38 digits. */
tarn_type tarn_decimal_result(tarn_type a, char operation, tarn_type b);
