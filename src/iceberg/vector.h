/* The bytes of one deletion vector (Puffin spec, "deletion-vector-v1 blob type"). */
#pragma once

#include "base/buf.h"
#include "table/bitset.h"

/* Adds the vector's positions to `out`, and gives their number. TARN_CORRUPT unless the blob is whole, and
 * they rise and stay below `row_count`. */
TARN_NODISCARD tarn_status tarn_vector_decode(tarn_bytes blob, uint64_t row_count, tarn_bitset *out,
                                              int64_t *cardinality, tarn_error *err);
/* Appends the blob. A failed allocation sets `out->failed`. */
void tarn_vector_encode(const tarn_bitset *positions, tarn_buf *out);
