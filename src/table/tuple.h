/* A partition's values: one for each field of its spec. */
#pragma once

#include "model/value.h"

/* A copy in one block, bytes included, for tarn_free. NULL if memory ran out. */
TARN_NODISCARD tarn_value *tarn_tuple_copy(const tarn_value *values, size_t count);
/* Orders tuples of one spec, with nulls first. */
int tarn_tuple_compare(const tarn_value *a, const tarn_value *b, size_t count);
/* Appends bytes that tell tuples of one spec apart, and that promoting a type leaves unchanged. */
void tarn_tuple_encode(const tarn_value *values, size_t count, tarn_buf *out);
