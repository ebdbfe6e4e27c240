/* Reading settings and secrets from variables, small files and pipes. */
#pragma once

#include "base/buf.h"

/* NULL if it is unset or empty, or if `name` is NULL. */
const char *tarn_aws_variable(const char *name);

/* Appends a small local file. TARN_NOT_FOUND if there is none. */
TARN_NODISCARD tarn_status tarn_aws_read_file(const char *path, tarn_buf *out, tarn_error *err);
/* The same for a file that holds a token, less the spaces and line breaks that end it. */
TARN_NODISCARD tarn_status tarn_aws_read_token(const char *path, tarn_buf *out, tarn_error *err);
/* Appends what is left to read. False, with errno set, if that fails or is too much for settings. */
bool tarn_aws_read_all(int fd, tarn_buf *out);
