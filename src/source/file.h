/* A regular file as a source. Its last delivery is empty, and releases its descriptor and buffers. */
#pragma once

#include "source/open.h"

TARN_NODISCARD tarn_status tarn_file_source_new(const char *path, const tarn_source_options *options,
                                                tarn_source **out, tarn_error *err);
