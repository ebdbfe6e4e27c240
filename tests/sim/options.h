/* The scenario as the flags that a user would give. */
#pragma once

#include "tarn/tarn.h"

/* The caller frees both. */
tarn_options *sim_ingest_options(void);
tarn_options *sim_scan_options(const char *format, const char *columns);
