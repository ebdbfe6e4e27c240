/* Decimals that no column can hold, written as plain digits with no exponent.
 * Each function replaces `out`, uses `scratch`, and is false for a number beyond Postgres's own limits. */
#pragma once

#include "base/buf.h"

/* From big-endian two's complement. */
bool tarn_wide_from_bytes(tarn_bytes unscaled, int64_t scale, tarn_buf *scratch, tarn_buf *out);
/* From a number with an optional fraction and exponent. It gets at least `scale` digits after the point. */
bool tarn_wide_from_text(tarn_bytes text, int64_t scale, tarn_buf *scratch, tarn_buf *out);
