#include "hudi/settings.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/utf8.h"
#include "hudi/keys.h"
#include "model/number.h"

#define CODEC "hoodie.parquet.compression.codec"
#define SMALL_FILE "hoodie.parquet.small.file.limit"
#define FILE_SIZE "hoodie.parquet.max.file.size"
#define RETAINED "hoodie.cleaner.commits.retained"
#define RETAINED_ALIAS "hoodie.clean.commits.retained"
#define LEAST_KEPT "hoodie.keep.min.commits"
#define MOST_KEPT "hoodie.keep.max.commits"
#define CLEANS "hoodie.clean.automatic"
#define ARCHIVES "hoodie.archive.automatic"

static const char *const codecs[] = {"zstd", "snappy", "gzip", "uncompressed",
                                     NULL}; /* As tarn_codec has them. */
static const char *const booleans[] = {"false", "true", NULL};

/* A rule with no words takes a whole number from `least` up. */
static const struct rule {
    const char *glob;
    const char *const *words;
    int64_t least;
} rules[] = {
    {CODEC, codecs, 0},
    {SMALL_FILE, NULL, 0},
    {FILE_SIZE, NULL, 1},
    {RETAINED, NULL, 1},
    {RETAINED_ALIAS, NULL, 1},
    {LEAST_KEPT, NULL, 2},
    {MOST_KEPT, NULL, 2},
    {CLEANS, booleans, 0},
    {ARCHIVES, booleans, 0},
    {TARN_HUDI_HIVE_STYLE, booleans, 0},
    {TARN_HUDI_URL_ENCODE, booleans, 0},
    /* These say how Spark does its work, and change no result. */
    {"hoodie.*.parallelism", NULL, 0},
    {"hoodie.clean.async", booleans, 0},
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

tarn_status tarn_hudi_check_property(const char *key, const char *value, tarn_error *err)
{
    if (!tarn_utf8_valid(tarn_bytes_of(key)) || !tarn_utf8_valid(tarn_bytes_of(value)))
        return tarn_fail(err, TARN_MISUSE, "a table property must be UTF-8");
    for (const struct rule *rule = rules; rule < rules + TARN_COUNT(rules); rule++) {
        if (fnmatch(rule->glob, key, 0) != 0)
            continue;
        if (rule->words ? word_index(rule->words, value, -1) >= 0 : number_or(value, -1) >= rule->least)
            return TARN_OK;
        return tarn_fail(err, TARN_MISUSE, "%s cannot be \"%.80s\"; it takes %s", key, value,
                         rule->words == codecs     ? "zstd, snappy, gzip or uncompressed"
                         : rule->words == booleans ? "true or false"
                         : rule->least == 0        ? "a whole number"
                         : rule->least == 1        ? "a whole number above 0"
                                                   : "a whole number above 1");
    }
    if (strncmp(key, "tarn.", strlen("tarn.")) == 0)
        return TARN_OK;
    return tarn_fail(err, TARN_UNSUPPORTED, "%.200s is not supported for Hudi tables", key);
}

bool tarn_hudi_describes_table(const char *key)
{
    return strcmp(key, TARN_HUDI_HIVE_STYLE) == 0 || strcmp(key, TARN_HUDI_URL_ENCODE) == 0;
}

tarn_hudi_settings tarn_hudi_settings_of(const json_t *properties)
{
    tarn_hudi_settings settings = {
        .parquet = {.codec =
                        (tarn_codec)word_index(codecs, tarn_json_member_text(properties, CODEC), TARN_ZSTD),
                    /* Spark reads other decimals too, but multiplies those that it copies by their scale. */
                    .fixed_decimals = true},
        .small_file_bytes = number_or(tarn_json_member_text(properties, SMALL_FILE), 100 << 20),
        .file_bytes = number_or(tarn_json_member_text(properties, FILE_SIZE), 120 << 20),
        .retained_commits = number_or(tarn_json_member_text(properties, RETAINED_ALIAS),
                                      number_or(tarn_json_member_text(properties, RETAINED), 10)),
        .least_commits = number_or(tarn_json_member_text(properties, LEAST_KEPT), 20),
        .most_commits = number_or(tarn_json_member_text(properties, MOST_KEPT), 30),
        .cleans = word_index(booleans, tarn_json_member_text(properties, CLEANS), true),
        .archives = word_index(booleans, tarn_json_member_text(properties, ARCHIVES), true),
    };
    settings.retained_commits = TARN_MIN(TARN_MAX(settings.retained_commits, 1), INT32_MAX);
    /* A commit whose files are retained must stay on the timeline. */
    settings.least_commits = TARN_MAX(settings.least_commits, settings.retained_commits + 1);
    settings.most_commits = TARN_MAX(settings.most_commits, settings.least_commits);
    return settings;
}
