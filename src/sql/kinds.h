/* The families of types that Spark's rules speak of. */
#pragma once

#include "model/type.h"

static inline bool tarn_kind_is_integer(tarn_kind kind)
{
    return kind == TARN_INT || kind == TARN_LONG;
}

static inline bool tarn_kind_is_real(tarn_kind kind)
{
    return kind == TARN_FLOAT || kind == TARN_DOUBLE;
}

static inline bool tarn_kind_is_number(tarn_kind kind)
{
    return kind >= TARN_INT && kind <= TARN_DECIMAL;
}

static inline bool tarn_kind_is_moment(tarn_kind kind)
{
    return kind == TARN_DATE || kind == TARN_TIMESTAMP || kind == TARN_TIMESTAMPTZ;
}

static inline bool tarn_kind_is_binary(tarn_kind kind)
{
    return kind == TARN_BINARY || kind == TARN_FIXED;
}
