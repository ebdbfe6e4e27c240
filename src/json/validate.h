/* Finding the end of a JSON value (RFC 8259) while checking all of it. */
#pragma once

#include "base/core.h"

typedef enum tarn_json_extent {
    TARN_JSON_WHOLE,
    TARN_JSON_CUT_SHORT, /* Valid so far, but the text ends inside the value. */
    TARN_JSON_BROKEN,
} tarn_json_extent;

/* Measures the first value in `text`, with the white space before it. `*size` is where it ends or breaks. */
tarn_json_extent tarn_json_measure(tarn_bytes text, size_t *size);
