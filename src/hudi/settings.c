#include "hudi/settings.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/utf8.h"
#include "hudi/description.h"
#include "hudi/keys.h"
#include "model/number.h"
#include "table/cleaning.h"
#include "table/table.h"

#define CODEC "hoodie.parquet.compression.codec"
#define SMALL_FILE "hoodie.parquet.small.file.limit"
#define FILE_SIZE "hoodie.parquet.max.file.size"
#define RETAINED "hoodie.cleaner.commits.retained"
#define RETAINED_ALIAS "hoodie.clean.commits.retained"
#define HOURS "hoodie.cleaner.hours.retained"
#define HOURS_ALIAS "hoodie.clean.hours.retained"
#define POLICY "hoodie.cleaner.policy"
#define POLICY_ALIAS "hoodie.clean.policy"
#define LEAST_KEPT "hoodie.keep.min.commits"
#define MOST_KEPT "hoodie.keep.max.commits"
#define CLEANS "hoodie.clean.automatic"
#define ARCHIVES "hoodie.archive.automatic"
#define COMPACTS "hoodie.compact.inline"
#define MOST_DELTAS "hoodie.compact.inline.max.delta.commits"
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MOST_BUCKETS = 65536,
    /* Each of these is on the timeline, and in a copy-on-write table may hold a copy of every file. */
    MOST_GRACED_COMMITS = 200,
    TINY_FILE_BYTES = 128 << 10, /* To write one again costs about as much as to start another. */
};

/* As tarn_codec has them. */
static const char *const codecs[] = {"zstd", "snappy", "gzip", "uncompressed", NULL};
static const char *const encodings[] = {"plain", "delta", NULL};
static const char *const booleans[] = {"false", "true", NULL};
static const char *const policies[] = {"KEEP_LATEST_COMMITS", "KEEP_LATEST_BY_HOURS", NULL};
static const char *const payloads[] = {TARN_HUDI_EVENT_PAYLOAD, TARN_HUDI_COMMIT_PAYLOAD, NULL};

/* A rule takes one of its words, or a whole number in its range, or else any text. */
static const struct rule {
    const char *glob;
    const char *const *words;
    int64_t least, most;
} rules[] = {
    {CODEC, .words = codecs},
    {TARN_ENCODINGS_PROPERTY, .words = encodings},
    {SMALL_FILE, NULL, 0, INT64_MAX},
    {FILE_SIZE, NULL, 1, INT64_MAX},
    {RETAINED, NULL, 1, INT64_MAX},
    {RETAINED_ALIAS, NULL, 1, INT64_MAX},
    {HOURS, NULL, 0, INT32_MAX},
    {HOURS_ALIAS, NULL, 0, INT32_MAX},
    {POLICY, .words = policies},
    {POLICY_ALIAS, .words = policies},
    {LEAST_KEPT, NULL, 2, INT64_MAX},
    {MOST_KEPT, NULL, 2, INT64_MAX},
    {CLEANS, .words = booleans},
    {ARCHIVES, .words = booleans},
    {COMPACTS, .words = booleans},
    {MOST_DELTAS, NULL, 1, INT64_MAX},
    {TARN_HUDI_HIVE_STYLE, .words = booleans},
    {TARN_HUDI_URL_ENCODE, .words = booleans},
    {.glob = TARN_HUDI_SET_KEY},
    {.glob = TARN_HUDI_SET_PARTITIONS},
    {.glob = TARN_HUDI_SET_PRECOMBINE},
    {TARN_HUDI_SET_GENERATOR,
     .words = WORDS(TARN_HUDI_SIMPLE_GENERATOR, TARN_HUDI_COMPLEX_GENERATOR, TARN_HUDI_FLAT_GENERATOR)},
    {TARN_PAYLOAD_PROPERTY, .words = payloads},
    {TARN_INDEX_PROPERTY, .words = WORDS("GLOBAL_BLOOM", "GLOBAL_SIMPLE", "BLOOM", "SIMPLE", "BUCKET")},
    {TARN_HUDI_BUCKETS, NULL, 1, MOST_BUCKETS},
    {.glob = TARN_HUDI_HASH_FIELDS},
    /* These have only the value that tarn works by. */
    {"hoodie.index.bucket.engine", .words = WORDS("SIMPLE")},
    {"hoodie.*.index.update.partition.path", .words = WORDS("true")},
    {"hoodie.clean*.policy", .words = WORDS("KEEP_LATEST_COMMITS")},
    {"hoodie.compact.inline.trigger.strategy", .words = WORDS("NUM_COMMITS")},
    {"hoodie.metadata.enable", .words = WORDS("false")},
    /* These say how Spark does its work, and change no result. */
    {"hoodie.*.parallelism", NULL, 0, INT64_MAX},
    {"hoodie.clean.async", .words = booleans},
    {"hoodie.embed.timeline.server", .words = booleans},
    {"hoodie.storage.layout.type", .words = WORDS("DEFAULT", "BUCKET")},
    {.glob = "hoodie.storage.layout.partitioner.class"},
    {"hoodie.compaction.payload.class", .words = payloads},
};

static int64_t word_index(const char *const *words, const char *word, int64_t otherwise)
{
    for (int64_t i = 0; word && words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return otherwise;
}

static int64_t number_or(const char *text, int64_t otherwise)
{
    int64_t number;
    return text && tarn_parse_integer(tarn_bytes_of(text), &number) && number >= 0 ? number : otherwise;
}

static const struct rule *find_rule(const char *key)
{
    for (const struct rule *rule = rules; rule < rules + TARN_COUNT(rules); rule++)
        if (fnmatch(rule->glob, key, 0) == 0)
            return rule;
    return NULL;
}

static tarn_status refuse_value(const struct rule *rule, const char *key, const char *value, tarn_error *err)
{
    tarn_buf takes = {0};
    for (size_t i = 0; rule->words && rule->words[i]; i++)
        tarn_buf_printf(&takes, "%s%s", i == 0 ? "" : rule->words[i + 1] ? ", " : " or ", rule->words[i]);
    if (!rule->words)
        tarn_buf_text(&takes, "a whole number");
    if (rule->least > 0)
        tarn_buf_printf(&takes, " above %" PRId64, rule->least - 1);
    if (!rule->words && rule->most < INT64_MAX)
        tarn_buf_printf(&takes, " and up to %" PRId64, rule->most);
    tarn_error_set(err, TARN_MISUSE, "%s cannot be \"%.80s\"; it takes %s", key, value,
                   tarn_buf_string(&takes));
    tarn_buf_dispose(&takes);
    return TARN_MISUSE;
}

tarn_status tarn_hudi_check_property(const char *key, const char *value, tarn_error *err)
{
    if (!tarn_utf8_valid(tarn_bytes_of(key)) || !tarn_utf8_valid(tarn_bytes_of(value)))
        return tarn_fail(err, TARN_MISUSE, "a table property must be UTF-8");
    const struct rule *rule = find_rule(key);
    if (!rule && strncmp(key, "tarn.", strlen("tarn.")) == 0)
        return TARN_OK;
    if (!rule)
        return tarn_fail(err, TARN_UNSUPPORTED, "%.200s is not supported for Hudi tables", key);
    int64_t number = number_or(value, -1);
    bool ok = rule->words ? word_index(rule->words, value, -1) >= 0
                          : rule->most == 0 || (number >= rule->least && number <= rule->most);
    return ok ? TARN_OK : refuse_value(rule, key, value, err);
}

const char *tarn_hudi_spell_setting(const char *key, const char *value)
{
    const struct rule *rule = find_rule(key);
    int64_t index = rule && rule->words ? word_index(rule->words, value, -1) : -1;
    return index < 0 ? value : rule->words[index];
}

static int64_t number_of(const json_t *properties, const char *key, int64_t otherwise)
{
    return number_or(tarn_json_member_text(properties, key), otherwise);
}

static bool is_on(const json_t *properties, const char *key)
{
    return word_index(booleans, tarn_json_member_text(properties, key), true);
}

static bool is_set(const json_t *properties, const char *key)
{
    return json_object_get(properties, key) != NULL;
}

static void read_retention(const json_t *properties, tarn_hudi_settings *out)
{
    int64_t commits = number_of(properties, RETAINED_ALIAS, number_of(properties, RETAINED, -1));
    int64_t hours = number_of(properties, HOURS_ALIAS, number_of(properties, HOURS, 24));
    int64_t policy = word_index(policies, tarn_json_member_text(properties, POLICY_ALIAS),
                                word_index(policies, tarn_json_member_text(properties, POLICY), -1));
    bool is_by_hours = policy == 1;
    out->retained_commits = is_by_hours ? 1 : commits < 0 ? 10 : TARN_MIN(TARN_MAX(commits, 1), INT32_MAX);
    out->retained_ms = is_by_hours ? TARN_MIN(hours, INT32_MAX) * TARN_HOUR_MS : 0;
    /* A commit whose files are retained must stay on the timeline. */
    out->least_commits = TARN_MAX(number_of(properties, LEAST_KEPT, 20), out->retained_commits + 1);
    out->most_commits = TARN_MAX(number_of(properties, MOST_KEPT, 30), out->least_commits);
    if (commits < 0 && policy < 0)
        out->graced_commits = is_set(properties, MOST_KEPT) ? out->least_commits - 1 : MOST_GRACED_COMMITS;
}

tarn_hudi_settings tarn_hudi_settings_of(const json_t *properties)
{
    bool has_buckets = tarn_index_hashes_keys(tarn_json_member_text(properties, TARN_INDEX_PROPERTY));
    bool is_inline = is_set(properties, COMPACTS) || is_set(properties, MOST_DELTAS);
    tarn_hudi_settings settings = {
        .parquet = {.codec =
                        (tarn_codec)word_index(codecs, tarn_json_member_text(properties, CODEC), TARN_ZSTD),
                    /* Spark reads other decimals too, but multiplies those that it copies by their scale. */
                    .fixed_decimals = true,
                    .uses_deltas = word_index(
                        encodings, tarn_json_member_text(properties, TARN_ENCODINGS_PROPERTY), false)},
        .small_file_bytes = number_of(properties, SMALL_FILE, 100 << 20),
        .file_bytes = number_of(properties, FILE_SIZE, 120 << 20),
        .packed_file_bytes = number_of(properties, SMALL_FILE, TINY_FILE_BYTES),
        .most_deltas = is_inline && is_on(properties, COMPACTS) ? number_of(properties, MOST_DELTAS, 5) : 0,
        .compacts_beside = !is_inline,
        .bucket_count =
            has_buckets ? TARN_MIN(number_of(properties, TARN_HUDI_BUCKETS, 256), MOST_BUCKETS) : 0,
        .cleans = is_on(properties, CLEANS),
        .archives = is_on(properties, ARCHIVES),
    };
    read_retention(properties, &settings);
    return settings;
}
