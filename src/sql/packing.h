/* Decimals and nested values as bytes.
 *
 * A struct, an array or a map is a tarn_value whose bytes pack its members. Equal values pack to equal bytes,
 * in Spark's order, so SQLite can group and sort them as blobs. */
#pragma once

#include "sql/evaluation.h"

enum {
    TARN_PACKED_DECIMAL_SIZE = 16
};
/* Bytes that sort as decimals of one scale do. */
void tarn_decimal_pack(tarn_int128 unscaled, uint8_t out[TARN_PACKED_DECIMAL_SIZE]);
tarn_int128 tarn_decimal_unpack(const uint8_t *bytes);

/* A struct's fields, an array's elements, or a map's keys and values by turns. */
typedef struct tarn_unpacked {
    tarn_value *items;
    size_t count;
} tarn_unpacked;

static inline const tarn_field *tarn_member_type(const tarn_field *type, size_t index)
{
    return &type->children[index % type->child_count];
}

tarn_value tarn_nested_pack(tarn_evaluation *e, const tarn_field *type, tarn_unpacked members);
/* Of a value that is not null. None after a failure. */
tarn_unpacked tarn_nested_unpack(tarn_evaluation *e, const tarn_field *type, const tarn_value *value);

/* The value in a row of a column of that type. */
tarn_value tarn_cell_read(tarn_evaluation *e, const tarn_field *type, const tarn_column *column, size_t row);
/* Appends a row. A null in a required field fails. */
void tarn_cell_append(tarn_evaluation *e, const tarn_field *type, const tarn_value *value,
                      tarn_column *column);
