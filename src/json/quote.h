/* Writing text as a JSON string. */
#pragma once

#include "base/buf.h"

/* Appends it with its quotes. Bytes that are not UTF-8 pass as they are. */
void tarn_quote_json(tarn_bytes text, tarn_buf *out);
