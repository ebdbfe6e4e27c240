/* The table properties that steer writing (docs/configuration.md in apache/iceberg).
 *
 * Setting one that tarn cannot honour is refused, unless it only tunes how files are laid out: that is stored
 * for other engines. Where another engine has set one, the default applies. */
#pragma once

#include "catalog/json.h"
#include "parquet/writer.h"
#include "table/table.h"

#define TARN_VERSION_PROPERTY "format-version" /* Set like a property, but not stored as one. */
#define TARN_GC_PROPERTY "gc.enabled"
#define TARN_KEEP_COUNT_PROPERTY "history.expire.min-snapshots-to-keep"
#define TARN_KEEP_AGE_PROPERTY "history.expire.max-snapshot-age-ms"
#define TARN_REF_AGE_PROPERTY "history.expire.max-ref-age-ms"
#define TARN_CODEC_PROPERTY "write.parquet.compression-codec"
#define TARN_METRICS_PROPERTY "write.metadata.metrics.default"
#define TARN_COLUMN_METRICS_PREFIX "write.metadata.metrics.column."

typedef struct tarn_iceberg_settings {
    tarn_parquet_options parquet;
    const char *data_folder; /* NULL for the usual one. */
    int64_t file_bytes, manifest_bytes;
    int64_t manifests_to_merge;
    int64_t measured_columns; /* Columns after these have no metrics, unless a property gives them some. */
    bool copy_on_write;
} tarn_iceberg_settings;

/* Borrows from `properties`. */
tarn_iceberg_settings tarn_iceberg_settings_of(const json_t *properties);
/* Whether gc.enabled is off, as when another table uses the data files too. */
bool tarn_iceberg_shares_files(const json_t *metadata);
TARN_NODISCARD tarn_status tarn_iceberg_check_property(const char *key, const char *value, tarn_error *err);

enum {
    TARN_MODE_PROPERTY_COUNT = 3
};
extern const char *const tarn_iceberg_mode_properties[TARN_MODE_PROPERTY_COUNT];
const char *tarn_iceberg_mode_name(tarn_write_mode mode);

typedef struct tarn_metrics_mode {
    bool counts;
    size_t bound_length; /* In characters or bytes. 0 for no bounds. */
} tarn_metrics_mode;

/* Reads "none", "counts", "truncate(16)" or "full". Otherwise, or for NULL, leaves `out` alone. */
bool tarn_metrics_mode_parse(const char *text, tarn_metrics_mode *out);
