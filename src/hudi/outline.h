/* Describes a Hudi table for a metastore. */
#pragma once

#include "table/outline.h"

/* A tarn_outline_fn. */
TARN_NODISCARD tarn_status tarn_hudi_outline(tarn_storage *storage, const char *location, tarn_outline *out,
                                             tarn_error *err);
