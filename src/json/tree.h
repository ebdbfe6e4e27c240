/* Builds jansson's trees with our reader. Opening a table is mostly this, and jansson's own is far slower. */
#pragma once

#include <jansson.h>

#include "base/core.h"

/* As json_loadb with JSON_ALLOW_NUL and `flags`, which is 0 or JSON_DECODE_ANY. */
json_t *tarn_json_tree(tarn_bytes text, size_t flags, json_error_t *why);
