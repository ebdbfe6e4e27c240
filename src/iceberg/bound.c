#include "iceberg/bound.h"

#include "base/cursor.h"
#include "model/number.h"

/* A bound that was written before a promotion keeps its old width. */
bool tarn_bound_deserialize(tarn_type type, tarn_bytes bytes, tarn_value *out)
{
    tarn_cursor in = tarn_cursor_over(bytes.data, bytes.size);
    int32_t narrow = 0;
    float single = 0;
    *out = (tarn_value){.type = type};
    switch (type.kind) {
    case TARN_BOOLEAN:
        out->integer = bytes.size == 1 && bytes.data[0] != 0;
        return bytes.size == 1;
    case TARN_DECIMAL:
        return bytes.size > 0 && tarn_decimal_from_bytes(bytes, &out->decimal);
    case TARN_STRING:
    case TARN_FIXED:
    case TARN_BINARY:
        out->bytes = bytes;
        return true;
    case TARN_FLOAT:
    case TARN_DOUBLE:
        if (bytes.size != sizeof single)
            return tarn_cursor_read(&in, &out->real, sizeof out->real) && in.left == 0;
        memcpy(&single, bytes.data, sizeof single);
        out->real = single;
        return true;
    case TARN_INT:
    case TARN_LONG:
    case TARN_DATE:
    case TARN_TIME:
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMPTZ:
        if (bytes.size != sizeof narrow)
            return tarn_cursor_read(&in, &out->integer, sizeof out->integer) && in.left == 0;
        memcpy(&narrow, bytes.data, sizeof narrow);
        out->integer = narrow;
        return type.kind <= TARN_DATE;
    default: /* Of UUIDs, Iceberg's Java library has taken the least and the greatest as if they had a sign.
              */
        return false;
    }
}
