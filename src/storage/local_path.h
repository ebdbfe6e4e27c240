/* What the files of the local backend share: paths, and the system's errors. */
#pragma once

#include "base/error.h"

/* The path within `uri`. TARN_UNSUPPORTED if it names another kind of storage. */
TARN_NODISCARD tarn_status tarn_local_path(const char *uri, const char **out, tarn_error *err);
/* The folder that holds `path`, or NULL if memory ran out. "/" and "." are their own. The caller frees it. */
TARN_NODISCARD char *tarn_local_parent(const char *path);

/* Fails with "cannot VERB PATH: " and what errno says. */
TARN_COLD void tarn_local_error_set(tarn_error *err, tarn_status status, const char *verb, const char *path);

static inline tarn_status tarn_local_fail(tarn_error *err, tarn_status status, const char *verb,
                                          const char *path)
{
    tarn_local_error_set(err, status, verb, path);
    return status;
}
