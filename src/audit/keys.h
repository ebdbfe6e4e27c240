/* Reads back the keys and ordering values that lanes encode. */
#pragma once

#include "model/value.h"

/* Takes one value of `type` from the front of `encoded`. It borrows from `scratch`. */
tarn_value tarn_key_take(tarn_bytes *encoded, tarn_type type, tarn_buf *scratch);
/* Moves one value from `encoded` to `out`, encoded as it would be in a column of the type `to`. */
void tarn_key_recode(tarn_bytes *encoded, tarn_type from, tarn_type to, tarn_buf *out);
