#include "iceberg/properties.h"

#include <strings.h>

#include "base/utf8.h"
#include "catalog/metadata_file.h"
#include "catalog/updates.h"
#include "iceberg/metadata.h"
#include "model/number.h"
#include "model/words.h"

#define LEVEL "write.parquet.compression-level"
#define ROW_GROUP_ROWS "write.parquet.row-group-limit"
#define FILE_BYTES "write.target-file-size-bytes"
#define MANIFEST_BYTES "commit.manifest.target-size-bytes"
#define MANIFESTS_TO_MERGE "commit.manifest.min-count-to-merge"
#define MERGE_MANIFESTS "commit.manifest-merge.enabled"
#define MEASURED_COLUMNS "write.metadata.metrics.max-inferred-column-defaults"
#define DATA_FOLDER "write.data.path"
#define CODECS "zstd, snappy, gzip, uncompressed, lz4, lz4_raw" /* As tarn_codec; the last two are one. */
#define MODES "merge-on-read, copy-on-write"

enum {
    MAX_LEVEL = 22
};

const char *const tarn_iceberg_mode_properties[] = {"write.delete.mode", "write.update.mode",
                                                    "write.merge.mode"};

typedef enum rule_kind {
    CHOICE,   /* One of the words in `detail`. */
    ONLY,     /* Likewise, but Iceberg has other values too. */
    COUNT,    /* A whole number above 0. */
    AGE,      /* A whole number of milliseconds. */
    METRICS,  /* A metrics mode. */
    FOLDER,   /* An absolute path or a URI. */
    RESERVED, /* Not a setting. */
    REFUSED,  /* `detail` is the feature that tarn lacks. */
} rule_kind;

/* The first rule that fits counts. A key that ends in a dot is a prefix. Any other property is only stored.
 */
static const struct rule {
    const char *key;
    rule_kind kind;
    const char *detail;
} rules[] = {
    {TARN_VERSION_PROPERTY, ONLY, "1, 2, 3"},
    {"write.format.default", ONLY, "parquet"},
    {"write.delete.format.default", ONLY, "parquet"},
    {TARN_CODEC_PROPERTY, ONLY, CODECS},
    {TARN_ENCODINGS_PROPERTY, CHOICE, "plain, delta"},
    {TARN_METADATA_CODEC_PROPERTY, CHOICE, "none, gzip"},
    {TARN_DELETE_VERSIONS_PROPERTY, CHOICE, "true, false"},
    {MERGE_MANIFESTS, CHOICE, "true, false"},
    {"write.delete.mode", CHOICE, MODES},
    {"write.update.mode", CHOICE, MODES},
    {"write.merge.mode", CHOICE, MODES},
    {LEVEL, COUNT, NULL},
    {ROW_GROUP_ROWS, COUNT, NULL},
    {FILE_BYTES, COUNT, NULL},
    {MANIFEST_BYTES, COUNT, NULL},
    {MANIFESTS_TO_MERGE, COUNT, NULL},
    {MEASURED_COLUMNS, COUNT, NULL},
    {TARN_PREVIOUS_VERSIONS_PROPERTY, COUNT, NULL},
    {TARN_KEEP_COUNT_PROPERTY, COUNT, NULL},
    {TARN_KEEP_AGE_PROPERTY, AGE, NULL},
    {TARN_REF_AGE_PROPERTY, AGE, NULL},
    {TARN_METRICS_PROPERTY, METRICS, NULL},
    {TARN_COLUMN_METRICS_PREFIX, METRICS, NULL},
    {DATA_FOLDER, FOLDER, NULL},
    {TARN_STATE_PROPERTY, RESERVED, NULL},
    {TARN_MIRROR_PROPERTY, RESERVED, NULL},
    {TARN_RENAME_PROPERTY, RESERVED, NULL},
    {TARN_ROLLBACK_PROPERTY, RESERVED, NULL},
    {"uuid", RESERVED, NULL},
    {"snapshot-count", RESERVED, NULL},
    {"current-schema", RESERVED, NULL},
    {"current-snapshot-id", RESERVED, NULL},
    {"current-snapshot-summary", RESERVED, NULL},
    {"current-snapshot-timestamp-ms", RESERVED, NULL},
    {"default-partition-spec", RESERVED, NULL},
    {"default-sort-order", RESERVED, NULL},
    {"write.metadata.path", REFUSED, "a separate folder for metadata"},
    {"write.location-provider.impl", REFUSED, "a location provider"},
    {"encryption.", REFUSED, "encryption"},
};

/* The place of `word` in a list such as "a, b, c", or -1. */
static int choice_index(const char *list, const char *word)
{
    tarn_bytes choice;
    for (int index = 0; word && tarn_take_name(&list, ",", &choice); index++) {
        if (tarn_utf8_same_name(choice, tarn_bytes_of(word)))
            return index;
        tarn_take_mark(&list, ',');
    }
    return -1;
}

static int64_t count_or(const char *text, int64_t otherwise)
{
    int64_t count;
    return text && tarn_parse_integer(tarn_bytes_of(text), &count) && count > 0 ? count : otherwise;
}

bool tarn_metrics_mode_parse(const char *text, tarn_metrics_mode *out)
{
    static const tarn_metrics_mode modes[] = {{false, 0}, {true, 0}, {true, SIZE_MAX}};
    static const char truncate[] = "truncate(";
    int index = choice_index("none, counts, full", text);
    int32_t length;
    if (index >= 0) {
        *out = modes[index];
        return true;
    }
    if (!text || strncasecmp(text, truncate, strlen(truncate)) != 0)
        return false;
    text += strlen(truncate);
    if (!tarn_take_number(&text, &length) || length == 0 || strcmp(text, ")") != 0)
        return false;
    *out = (tarn_metrics_mode){true, (size_t)length};
    return true;
}

static tarn_status check_rule(const struct rule *rule, const char *key, const char *value, tarn_error *err)
{
    const char *expected = rule->detail;
    bool ok = false;
    switch (rule->kind) {
    case CHOICE:
        ok = choice_index(rule->detail, value) >= 0;
        break;
    case ONLY:
        if (choice_index(rule->detail, value) >= 0)
            return TARN_OK;
        return tarn_fail(err, TARN_UNSUPPORTED, "%s=%.80s is not supported; tarn writes %s", key, value,
                         rule->detail);
    case COUNT:
        ok = count_or(value, 0) > 0 && (strcmp(key, LEVEL) != 0 || count_or(value, 0) <= MAX_LEVEL);
        expected = strcmp(key, LEVEL) == 0 ? "a level from 1 to 22" : "a whole number above 0";
        break;
    case AGE:
        ok = count_or(value, 0) > 0 || strcmp(value, "0") == 0;
        expected = "a whole number of milliseconds";
        break;
    case METRICS:
        ok = tarn_metrics_mode_parse(value, &(tarn_metrics_mode){0});
        expected = "none, counts, truncate(N), full";
        break;
    case FOLDER:
        ok = value[0] == '/' || strstr(value, ":/");
        expected = "an absolute path";
        break;
    case RESERVED:
        return tarn_fail(err, TARN_MISUSE, "the table property %s is reserved", key);
    case REFUSED:
        return tarn_fail(err, TARN_UNSUPPORTED, "%.200s: %s is not supported", key, rule->detail);
    }
    return ok ? TARN_OK
              : tarn_fail(err, TARN_MISUSE, "%.200s cannot be \"%.80s\"; it takes %s", key, value, expected);
}

tarn_status tarn_iceberg_check_property(const char *key, const char *value, tarn_error *err)
{
    if (!key[0] || !tarn_utf8_valid(tarn_bytes_of(key)) || !tarn_utf8_valid(tarn_bytes_of(value)))
        return tarn_fail(err, TARN_MISUSE, "a table property needs a name, and must be UTF-8");
    for (const struct rule *rule = rules; rule < rules + TARN_COUNT(rules); rule++) {
        size_t size = strlen(rule->key);
        if (strncmp(key, rule->key, size) == 0 && (!key[size] || rule->key[size - 1] == '.'))
            return check_rule(rule, key, value, err);
    }
    return TARN_OK;
}

bool tarn_iceberg_shares_files(const json_t *metadata)
{
    const char *setting = tarn_metadata_property(metadata, TARN_GC_PROPERTY);
    return setting && strcasecmp(setting, "true") != 0;
}

const char *tarn_iceberg_mode_name(tarn_write_mode mode)
{
    return mode == TARN_COPY_ON_WRITE ? "copy-on-write" : "merge-on-read";
}

static tarn_parquet_options parquet_options(const json_t *properties)
{
    int codec = choice_index(CODECS, tarn_json_member_text(properties, TARN_CODEC_PROPERTY));
    int64_t level = count_or(tarn_json_member_text(properties, LEVEL), 0);
    int64_t most = codec == TARN_GZIP ? 9 : MAX_LEVEL;
    return (tarn_parquet_options){
        .codec = codec < 0 ? TARN_ZSTD : (tarn_codec)TARN_MIN(codec, TARN_LZ4),
        .level = (int)TARN_MIN(level, most),
        .row_group_rows = (size_t)count_or(tarn_json_member_text(properties, ROW_GROUP_ROWS), 0),
        .uses_deltas = choice_index("delta", tarn_json_member_text(properties, TARN_ENCODINGS_PROPERTY)) == 0,
    };
}

tarn_iceberg_settings tarn_iceberg_settings_of(const json_t *properties)
{
    tarn_iceberg_settings settings = {
        .parquet = parquet_options(properties),
        .data_folder = tarn_json_member_text(properties, DATA_FOLDER),
        .file_bytes = count_or(tarn_json_member_text(properties, FILE_BYTES), 512 << 20),
        .manifest_bytes = count_or(tarn_json_member_text(properties, MANIFEST_BYTES), 8 << 20),
        .manifests_to_merge = count_or(tarn_json_member_text(properties, MANIFESTS_TO_MERGE), 16),
        .measured_columns = count_or(tarn_json_member_text(properties, MEASURED_COLUMNS), 100),
    };
    if (choice_index("false", tarn_json_member_text(properties, MERGE_MANIFESTS)) == 0)
        settings.manifests_to_merge = INT64_MAX;
    for (size_t i = 0; i < TARN_MODE_PROPERTY_COUNT; i++)
        settings.copy_on_write |=
            choice_index("copy-on-write",
                         tarn_json_member_text(properties, tarn_iceberg_mode_properties[i])) == 0;
    return settings;
}
