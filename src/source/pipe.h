/* A source that can be read only once: standard input, a FIFO, a terminal. */
#pragma once

#include "source/open.h"

/* `path` is NULL for standard input. */
TARN_NODISCARD tarn_status tarn_pipe_source_new(const char *path, const tarn_source_options *options,
                                                tarn_source **out, tarn_error *err);
