/* The options of Hudi's writers that --set takes. */
#pragma once

#include "catalog/json.h"
#include "parquet/writer.h"
#include "table/key_rules.h"

#define TARN_HUDI_SET_KEY "hoodie.datasource.write.recordkey.field"
#define TARN_HUDI_SET_PARTITIONS "hoodie.datasource.write.partitionpath.field"
#define TARN_HUDI_SET_PRECOMBINE "hoodie.datasource.write.precombine.field"
#define TARN_HUDI_SET_GENERATOR "hoodie.datasource.write.keygenerator.class"
#define TARN_HUDI_BUCKETS "hoodie.bucket.index.num.buckets"
#define TARN_HUDI_HASH_FIELDS "hoodie.bucket.index.hash.field"

typedef struct tarn_hudi_settings {
    tarn_parquet_options parquet;
    int64_t small_file_bytes, file_bytes;
    int64_t packed_file_bytes; /* A commit writes a smaller group again just to add new rows to it. */
    int64_t retained_commits, retained_ms;
    /* Up to so many also stay for the grace period. 0 if the table has its own rule. */
    int64_t graced_commits;
    int64_t least_commits, most_commits;
    int64_t most_deltas;  /* Commits between two compactions within a commit; 0 for none. */
    bool compacts_beside; /* Whether an ingest compacts a merge-on-read table in the background. */
    int64_t bucket_count; /* 0 without the bucket index. */
    bool cleans, archives;
} tarn_hudi_settings;

/* TARN_UNSUPPORTED for an option of Hudi's that tarn does not honour, and TARN_MISUSE for a wrong value. */
TARN_NODISCARD tarn_status tarn_hudi_check_property(const char *key, const char *value, tarn_error *err);
/* `properties` is an object of checked values. */
tarn_hudi_settings tarn_hudi_settings_of(const json_t *properties);
/* A checked value as Java spells it. */
const char *tarn_hudi_spell_setting(const char *key, const char *value);
