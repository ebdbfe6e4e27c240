/* What the timeline says of a table at one time: its schema, and whether its files are still there. */
#pragma once

#include "hudi/timeline.h"
#include "table/table.h"

/* The schema of the newest commit up to `as_of`, which may be empty for no limit; before any commit, the one
 * that the table was created with. If `avro` is not NULL it gets the Avro text, which the caller frees.
 * Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_schema_at(const tarn_hudi_timeline *timeline,
                                               const tarn_hudi_properties *properties, tarn_hudi_time as_of,
                                               tarn_schema *out, char **avro, tarn_error *err);
/* Reads an instant that a user gave. TARN_MISUSE unless it has 14 or 17 digits. */
TARN_NODISCARD tarn_status tarn_hudi_instant_parse(const char *text, tarn_hudi_time *out, tarn_error *err);
/* The time of the newest commit at or before `version`. TARN_NOT_FOUND if there is none, or if cleaning may
 * have removed its files. */
TARN_NODISCARD tarn_status tarn_hudi_find_version(const tarn_hudi_timeline *timeline,
                                                  const tarn_hudi_config *config, tarn_version version,
                                                  tarn_hudi_time *out, tarn_error *err);
