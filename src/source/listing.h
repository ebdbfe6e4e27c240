/* Finds the files that a folder or a pattern in `--from` stands for. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

/* Appends their paths to `out`, in order of name, or else `from` itself. It fails if there are none, or if
 * the folder `warehouse` is among them. */
TARN_NODISCARD tarn_status tarn_source_list(const char *from, const char *warehouse, tarn_strings *out,
                                            tarn_error *err);
