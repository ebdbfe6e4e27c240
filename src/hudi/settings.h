/* The options of Hudi's writers that --set takes. */
#pragma once

#include "catalog/json.h"
#include "parquet/writer.h"

typedef struct tarn_hudi_settings {
    tarn_parquet_options parquet;
    int64_t small_file_bytes, file_bytes;
    int64_t retained_commits, least_commits, most_commits;
    bool cleans, archives;
} tarn_hudi_settings;

/* TARN_UNSUPPORTED for an option of Hudi's that tarn does not honour, and TARN_MISUSE for a wrong value. */
TARN_NODISCARD tarn_status tarn_hudi_check_property(const char *key, const char *value, tarn_error *err);
/* Whether it belongs in hoodie.properties, and so is fixed when the table is made. */
bool tarn_hudi_describes_table(const char *key);
/* `properties` is an object of checked values. */
tarn_hudi_settings tarn_hudi_settings_of(const json_t *properties);
