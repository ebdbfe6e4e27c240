/* What tarn status has found, as tables for people. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* `tables` is the array that --json prints. If memory runs out it sets `out->failed`. */
void tarn_status_text(const json_t *tables, tarn_buf *out);
