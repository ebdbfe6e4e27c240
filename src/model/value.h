/* One value of a primitive type: its text, its order, and its lossless conversions. */
#pragma once

#include "base/buf.h"
#include "model/type.h"

/* Up to here a double holds every integer. */
#define TARN_MAX_EXACT_REAL (INT64_C(1) << 53)

typedef struct tarn_value {
    tarn_type type;
    bool null;
    union {
        int64_t integer;     /* boolean, int, long, date, time, timestamp, timestamptz */
        double real;         /* float, double */
        tarn_int128 decimal; /* Unscaled. */
        tarn_bytes bytes;    /* string, uuid, fixed, binary; borrowed. */
    };
} tarn_value;

static inline tarn_value tarn_value_integer(tarn_kind kind, int64_t integer)
{
    return (tarn_value){.type = tarn_type_of(kind), .integer = integer};
}

static inline tarn_value tarn_value_bytes(tarn_kind kind, tarn_bytes bytes)
{
    return (tarn_value){.type = tarn_type_of(kind), .bytes = bytes};
}

/* Appends the text of a value that is not null: "12.30", "2021-06-27T14:20:25.000000+00:00", "NaN",
 * lower-case hex for binary. A float takes the fewest digits that read back the same. */
void tarn_value_format(const tarn_value *value, tarn_buf *out);
/* The same as a JSON string. Not for a string value, which may need escapes. */
void tarn_value_quote(const tarn_value *value, tarn_buf *out);

/* Reads what tarn_value_format writes, and the usual variants: a space for the T, fewer digits, any UTC
 * offset. False if the text is no value of `type`, or only after rounding (floats do round). A timestamptz
 * without an offset is UTC. `out` borrows from `text` or from `scratch`, which this clears; if memory ran
 * out, `scratch->failed` is set. */
bool tarn_value_parse(tarn_bytes text, tarn_type type, tarn_buf *scratch, tarn_value *out);

/* Converts in place. False, with `value` unchanged, if `type` cannot hold it exactly. Bytes become a
 * string if they are UTF-8, and all else as tarn_value_format gives it. `scratch` is as above, and `value`
 * must not borrow from it. */
bool tarn_value_cast(tarn_value *value, tarn_type type, tarn_buf *scratch);

/* Orders two values of one type that are not null. -0.0 is below 0.0, and NaN is above all. */
int tarn_value_compare(const tarn_value *a, const tarn_value *b);

/* Appends bytes whose memcmp order is the values' order, with null first. None is a prefix of another, so
 * they can be joined into composite keys. Promoting the type leaves them unchanged. */
void tarn_value_encode(const tarn_value *value, tarn_buf *out);
