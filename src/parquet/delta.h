/* Writes the delta encodings (Encodings.md, "DELTA_BINARY_PACKED = 5" and "DELTA_BYTE_ARRAY = 7"). They take
 * out what PLAIN would leave for the codec to find, at a fraction of its cost. transcode.h reads them. */
#pragma once

#include "parquet/shred.h"

/* The encoding for values of that form: PLAIN if they have no better one. */
tarn_pq_encoding tarn_pq_delta_encoding(const tarn_pq_form *form);

/* Appends the draft's values, of which there is at least one, in that encoding. Check `out->failed`. */
void tarn_pq_delta_encode(const tarn_pq_form *form, const tarn_pq_draft *draft, tarn_buf *scratch,
                          tarn_buf *out);
