/* A lock on a local file, which the kernel gives up when the process ends. */
#pragma once

#include "storage/storage.h"

/* Makes the file if need be, in a folder that exists. TARN_EXISTS if it is locked. */
TARN_NODISCARD tarn_status tarn_local_lock(const char *path, tarn_lock **out, tarn_error *err);
