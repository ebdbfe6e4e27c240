/* The kinds of text that options take. Wrong text is TARN_MISUSE; the caller adds the option's name. */
#pragma once

#include "base/buf.h"
#include "base/strings.h"

/* The place of `text` among `choices`, which ends with NULL. */
TARN_NODISCARD tarn_status tarn_option_choice(const char *text, const char *const *choices, int *out,
                                              tarn_error *err);
TARN_NODISCARD tarn_status tarn_option_count(const char *text, int64_t least, int64_t most, int64_t *out,
                                             tarn_error *err);
/* "500ms", "60s", "5m", "1h", "1d". Above 0. */
TARN_NODISCARD tarn_status tarn_option_duration(const char *text, int64_t *out_ms, tarn_error *err);
/* The same, or none: "0" or "0s". */
TARN_NODISCARD tarn_status tarn_option_age(const char *text, int64_t *out_ms, tarn_error *err);
/* "512M", "512MB" and "512MiB" alike count in powers of 1024. Above 0. */
TARN_NODISCARD tarn_status tarn_option_size(const char *text, int64_t *out_bytes, tarn_error *err);
/* Appends the items of "a, b". */
TARN_NODISCARD tarn_status tarn_option_list(const char *text, tarn_strings *list, tarn_error *err);
/* Appends a small local file, which may be a pipe. */
TARN_NODISCARD tarn_status tarn_option_file(const char *path, tarn_buf *out, tarn_error *err);
