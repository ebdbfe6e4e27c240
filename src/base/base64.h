/* Binary values as text. */
#pragma once

#include "base/buf.h"

void tarn_buf_base64(tarn_buf *out, tarn_bytes bytes);
/* Appends a JSON string. */
void tarn_quote_base64(tarn_bytes bytes, tarn_buf *out);
