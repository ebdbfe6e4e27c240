#include "hudi/config.h"

#include <strings.h>

#include "model/number.h"

#define MODEL "org.apache.hudi.common.model."
#define BY_EVENT_STRATEGY "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
#define BY_COMMIT_STRATEGY "ce9acb64-bde0-424c-9b91-f6ebba25356d"

/* An empty value counts as none. */
static const char *value_or(const tarn_hudi_properties *properties, const char *key, const char *otherwise)
{
    const char *value = tarn_hudi_properties_text(properties, key);
    return value[0] ? value : otherwise;
}

static bool is(const char *value, const char *expected)
{
    return value && strcasecmp(value, expected) == 0;
}

static tarn_status check_features(const tarn_hudi_properties *properties, tarn_error *err)
{
    static const struct {
        const char *key, *readable, *feature;
    } features[] = {
        {"hoodie.table.base.file.format", "PARQUET", "base files other than Parquet"},
        {"hoodie.table.format", "native", "pluggable table formats"},
        {"hoodie.bootstrap.base.path", "", "bootstrapped tables"},
        {"hoodie.datasource.write.drop.partition.columns", "false", "files without their partition columns"},
    };
    for (size_t i = 0; i < TARN_COUNT(features); i++) {
        const char *value = value_or(properties, features[i].key, features[i].readable);
        if (!is(value, features[i].readable))
            return tarn_fail(err, TARN_UNSUPPORTED, "%s are not supported (%s=%.80s)", features[i].feature,
                             features[i].key, value);
    }
    return TARN_OK;
}

/* A merge mode overrules the payload class, which is all that older tables have. */
static void choose_merging(tarn_hudi_config *config, const tarn_hudi_properties *properties)
{
    static const char mode_key[] = "hoodie.record.merge.mode",
                      payload_key[] = "hoodie.compaction.payload.class",
                      strategy_key[] = "hoodie.compaction.record.merger.strategy";
    static const struct {
        const char *key, *usual;
    } variations[] = {
        {"hoodie.populate.meta.fields", "true"},
        {"hoodie.table.partial.update.mode", "NONE"},
        {"hoodie.record.merge.property.hoodie.payload.delete.field", ""},
    };
    const char *mode = value_or(properties, mode_key, NULL);
    const char *payload = value_or(properties, payload_key, MODEL "OverwriteWithLatestAvroPayload");
    bool by_event =
        mode ? is(mode, "EVENT_TIME_ORDERING")
             : is(payload, MODEL "DefaultHoodieRecordPayload") || is(payload, MODEL "EventTimeAvroPayload");
    if (by_event)
        config->ordering = value_or(properties, "hoodie.table.ordering.fields",
                                    value_or(properties, "hoodie.table.precombine.field", NULL));
    else if (mode ? !is(mode, "COMMIT_TIME_ORDERING") : !is(payload, MODEL "OverwriteWithLatestAvroPayload"))
        config->unmergeable = mode ? mode_key : payload_key;
    for (size_t i = 0; i < TARN_COUNT(variations); i++)
        if (!is(value_or(properties, variations[i].key, variations[i].usual), variations[i].usual))
            config->unmergeable = variations[i].key;
    const char *strategy = value_or(properties, strategy_key, BY_EVENT_STRATEGY);
    if (!is(strategy, BY_EVENT_STRATEGY) && !is(strategy, BY_COMMIT_STRATEGY))
        config->unmergeable = strategy_key;
}

tarn_status tarn_hudi_config_init(tarn_hudi_config *out, const tarn_hudi_properties *properties,
                                  tarn_error *err)
{
    const char *version = value_or(properties, "hoodie.table.version", ""),
               *type = value_or(properties, "hoodie.table.type", "");
    int64_t number = 0;
    if (!tarn_parse_integer(tarn_bytes_of(version), &number) || number < 1 || number == 7 || number > 9)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "hoodie.table.version=%.80s is not supported; 1 to 6, 8 and 9 are", version);
    if (!is(type, "COPY_ON_WRITE") && !is(type, "MERGE_ON_READ"))
        return tarn_fail(err, TARN_UNSUPPORTED, "hoodie.table.type=%.80s is not supported", type);
    *out = (tarn_hudi_config){
        .version = (int)number,
        .merge_on_read = is(type, "MERGE_ON_READ"),
        .utc = is(value_or(properties, "hoodie.table.timeline.timezone", NULL), "UTC"),
        .has_meta_fields = is(value_or(properties, "hoodie.populate.meta.fields", "true"), "true"),
        .timeline_folder = value_or(properties, "hoodie.timeline.path", "timeline"),
        .history_folder = value_or(properties, "hoodie.timeline.history.path", "history"),
    };
    choose_merging(out, properties);
    return check_features(properties, err);
}
