/* A lake holds only settings. Each call makes the options of its command from them. */
#pragma once

#include "api/options.h"
#include "tarn/lake.h"

/* The lake's settings that the command takes, and then `settings`. Free `*out` after a failure too. */
TARN_NODISCARD tarn_status tarn_lake_options(const tarn_lake *lake, const char *command,
                                             const char *const *settings, tarn_options **out,
                                             tarn_error *err);
/* TARN_MISUSE if the options give one of `names`, which ends with NULL. */
TARN_NODISCARD tarn_status tarn_lake_refuse(const tarn_options *options, const char *const *names,
                                            tarn_error *err);
