/* The report of tarn maintain, for people. */
#pragma once

#include <jansson.h>

#include "base/buf.h"

/* `report` is what --json prints. */
void tarn_maintain_text(const json_t *report, bool has_succeeded, tarn_buf *out);
