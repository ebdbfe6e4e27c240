/* All that decoding needs to know of a table: its schema, and which columns tell rows and versions apart. */
#pragma once

#include "table/table.h"

typedef struct tarn_shape {
    tarn_schema schema;
    tarn_identity identity;
} tarn_shape;

/* Finds the columns. Each of `key_names` has a NUL after it; `order_by` may be NULL. TARN_INVALID if one is
 * missing or nested. */
TARN_NODISCARD tarn_status tarn_shape_bind(tarn_shape *shape, tarn_bytes key_names, const char *order_by,
                                           tarn_error *err);
/* Appends text that is the same for two shapes exactly if they encode keys and ordering values alike. */
void tarn_shape_signature(const tarn_shape *shape, tarn_buf *out);

/* The bytes that a null takes in a column of the field. */
size_t tarn_field_null_bytes(const tarn_field *field);
/* A copy of `root` with only the fields of those ids and their parents, all of them optional. */
TARN_NODISCARD bool tarn_field_project(const tarn_field *root, const int32_t *ids, size_t count,
                                       tarn_field *out);
