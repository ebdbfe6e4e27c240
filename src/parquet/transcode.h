/* The encodings that are read by rewriting a page's values as PLAIN (Encodings.md:
 * DELTA_BINARY_PACKED, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY and BYTE_STREAM_SPLIT). */
#pragma once

#include "base/buf.h"
#include "parquet/format.h"

/* Replaces the contents of `out`. `values` may hold up to `most` of them. */
TARN_NODISCARD tarn_status tarn_pq_transcode(const tarn_pq_form *form, tarn_pq_encoding encoding,
                                             tarn_bytes values, size_t most, tarn_buf *out, tarn_error *err);
