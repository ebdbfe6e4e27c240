/* Widths of physical types, and converted types (LogicalTypes.md, "Compatibility"). */
#include "parquet/format.h"

/* By ConvertedType. Those left out, BSON and the signed integers, add nothing to their physical types. */
static const tarn_pq_annotation converted_types[] = {
    [0] = {.logical = TARN_PQ_STRING},
    [1] = {.logical = TARN_PQ_MAP},
    [2] = {.logical = TARN_PQ_MAP}, /* MAP_KEY_VALUE, which some writers put in MAP's place. */
    [3] = {.logical = TARN_PQ_LIST},
    [4] = {.logical = TARN_PQ_ENUM},
    [5] = {.logical = TARN_PQ_DECIMAL},
    [6] = {.logical = TARN_PQ_DATE},
    [7] = {.logical = TARN_PQ_TIME, .unit = TARN_PQ_MILLIS, .utc = true},
    [8] = {.logical = TARN_PQ_TIME, .unit = TARN_PQ_MICROS, .utc = true},
    [9] = {.logical = TARN_PQ_TIMESTAMP, .unit = TARN_PQ_MILLIS, .utc = true},
    [10] = {.logical = TARN_PQ_TIMESTAMP, .unit = TARN_PQ_MICROS, .utc = true},
    [11] = {.logical = TARN_PQ_INTEGER, .is_unsigned = true, .precision = 8},
    [12] = {.logical = TARN_PQ_INTEGER, .is_unsigned = true, .precision = 16},
    [13] = {.logical = TARN_PQ_INTEGER, .is_unsigned = true, .precision = 32},
    [14] = {.logical = TARN_PQ_INTEGER, .is_unsigned = true, .precision = 64},
    [19] = {.logical = TARN_PQ_JSON},
    [21] = {.logical = TARN_PQ_INTERVAL},
};

size_t tarn_pq_width(tarn_pq_physical physical, size_t type_length)
{
    switch (physical) {
    case TARN_PQ_BOOLEAN:
        return 1;
    case TARN_PQ_INT32:
    case TARN_PQ_FLOAT:
        return 4;
    case TARN_PQ_INT64:
    case TARN_PQ_DOUBLE:
        return 8;
    case TARN_PQ_INT96:
        return 12;
    case TARN_PQ_FIXED_LEN_BYTE_ARRAY:
        return type_length;
    default:
        return 0;
    }
}

tarn_pq_annotation tarn_pq_from_converted(int32_t converted)
{
    bool known = converted >= 0 && (size_t)converted < TARN_COUNT(converted_types);
    return known ? converted_types[converted] : (tarn_pq_annotation){0};
}

/* `utc` does not count: the specification asks for the same converted type on local times. */
bool tarn_pq_to_converted(const tarn_pq_annotation *annotation, int32_t *out)
{
    for (size_t i = 0; annotation->logical != TARN_PQ_UNANNOTATED && i < TARN_COUNT(converted_types); i++) {
        if (converted_types[i].logical == annotation->logical &&
            converted_types[i].unit == annotation->unit) {
            *out = (int32_t)i;
            return true;
        }
    }
    return false;
}
