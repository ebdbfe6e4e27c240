/* Stored values as JSON (RFC 8259). What a JSON number cannot hold exactly is a string: decimals, times,
 * NaN and the infinities, and binary in hex. A map is an object, and a float is the double that equals it. */
#pragma once

#include "base/buf.h"
#include "model/column.h"
#include "json/quote.h"

/* `column` has the shape of `field`. */
void tarn_cell_json(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out);
/* JSON only if the value is nested; else its bare text. It must not be null. */
void tarn_cell_text(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out);
/* As tarn_cell_json, but with binary values in base64, as a message would have them. */
void tarn_cell_message(const tarn_field *field, const tarn_column *column, size_t row, tarn_buf *out);
