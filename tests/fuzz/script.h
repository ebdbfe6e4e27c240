/* SQL on the Iceberg tables of fuzz/warehouse.h. */
#pragma once

#include "fuzz/fuzz.h"

/* Checks the rows of each result, and cancels a query that takes long. */
TARN_NODISCARD tarn_status fuzz_run_script(tarn_bytes text, tarn_error *err);
