/* Options from a YAML file: the long flags as keys, and under `tables`, a section for each glob. */
#pragma once

#include "api/options.h"

#define TARN_TABLES_KEY "tables"

/* `path` must live as long as `options`. Messages give it, and the line. */
TARN_NODISCARD tarn_status tarn_config_load(tarn_options *options, const char *path, tarn_error *err);
