/* Binary values as messages spell them. */
#pragma once

#include "base/buf.h"

/* Appends a JSON string. */
void tarn_quote_base64(tarn_bytes bytes, tarn_buf *out);
