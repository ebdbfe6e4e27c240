/* Storage on a POSIX file system. It takes "/x", "file:/x" and "file:///x", none of them percent-encoded,
 * and refuses other schemes by name. */
#pragma once

#include "storage/storage.h"

TARN_NODISCARD tarn_status tarn_local_storage_new(tarn_storage **out, tarn_error *err);
/* The absolute path, with no scheme, "." or "..", that metadata should use for `uri`, which need not exist.
 * The caller frees it. */
TARN_NODISCARD tarn_status tarn_local_resolve(const char *uri, char **out, tarn_error *err);
