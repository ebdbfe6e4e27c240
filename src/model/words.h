/* Reading the small expressions of flags: column declarations and partitionings. Each function skips
 * leading white space, and moves `*at` only if it succeeds. */
#pragma once

#include "base/core.h"

/* Takes one punctuation mark. */
bool tarn_take_mark(const char **at, char mark);
/* Takes a name in backticks or double quotes, or a run of anything but spaces and `stops`. */
bool tarn_take_name(const char **at, const char *stops, tarn_bytes *out);
/* Takes up to nine digits. */
bool tarn_take_number(const char **at, int32_t *out);
bool tarn_at_end(const char *at);
