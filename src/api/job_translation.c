/* tarn_job_translate: what each flag of the Spark jobs means, in options of ingest. */
#include <inttypes.h>
#include <strings.h>

#include "api/job_sample.h"
#include "api/job_sync.h"
#include "api/nearest.h"
#include "api/option_value.h"
#include "catalog/json.h"
#include "storage/uri.h"
#include "table/key_rules.h"

#define WRITE "hoodie.datasource.write."
#define PAYLOADS "org.apache.hudi.common.model."
#define RECORD_KEY WRITE "recordkey.field"
#define PRECOMBINE WRITE "precombine.field"
#define PARTITION_PATH WRITE "partitionpath.field"

/* Of a table, or with a member that is not NULL, what -x makes of every table's. */
typedef struct table_keys {
    const char *key, *order, *partitions;
} table_keys;

/* The settings of -x that are not merely table properties. */
typedef struct overrides {
    table_keys keys;
    const char *operation, *table_type;
    tarn_job_sync sync;
} overrides;

static void split(tarn_job_draft *draft, const char *list, tarn_strings *out)
{
    tarn_error why;
    tarn_draft_check(draft, tarn_option_list(list, out, &why), &why);
}

static const char *join(tarn_job_draft *draft, const tarn_strings *items, size_t count)
{
    const char *list = "";
    for (size_t i = 0; i < count; i++)
        list = tarn_draft_text(draft, "%s%s%s", list, i > 0 ? "," : "", items->items[i]);
    return list;
}

/* The list without the spaces around its items. */
static const char *tidy(tarn_job_draft *draft, const char *list)
{
    tarn_strings items = {0};
    split(draft, list, &items);
    list = join(draft, &items, items.count);
    tarn_strings_dispose(&items);
    return list;
}

static int64_t take_count(tarn_job_draft *draft, tarn_job_flag flag, int64_t least, int64_t most)
{
    tarn_error why;
    int64_t count = 0;
    tarn_draft_check(draft, tarn_option_count(tarn_draft_take(draft, flag), least, most, &count, &why), &why);
    return count;
}

static const char *take_folder(tarn_job_draft *draft, tarn_job_flag flag)
{
    tarn_error why;
    const char *path = tarn_draft_take(draft, flag);
    if (!path[0])
        tarn_draft_refuse(draft, "it needs a value");
    tarn_draft_check(draft, tarn_uri_check(path, &why), &why);
    return path;
}

static void check_flags(tarn_job_draft *draft)
{
    const tarn_option_info *info;
    for (size_t i = 0; !draft->failed && (info = tarn_job_describe(draft->job, i)); i++)
        if ((draft->failed = info->required && !tarn_job_get(draft->job, info->name)))
            tarn_error_set(draft->err, TARN_MISUSE, "--%s is missing", info->name);
    const char *env = tarn_draft_take(draft, TARN_JOB_ENV);
    if (strcasecmp(env, "prod") != 0 && strcasecmp(env, "dev") != 0)
        tarn_draft_refuse(draft, "\"%.80s\" is neither prod nor dev", env);
}

/* Java's client ignores a listener's name before an address, as in PLAINTEXT://host:9092. */
static const char *take_brokers(tarn_job_draft *draft)
{
    tarn_strings items = {0};
    const char *list = "";
    split(draft, tarn_draft_take(draft, TARN_JOB_BROKERS), &items);
    for (size_t i = 0; i < items.count; i++) {
        const char *mark = strstr(items.items[i], "://");
        list = tarn_draft_text(draft, "%s%s%s", list, i > 0 ? "," : "",
                               mark ? mark + strlen("://") : items.items[i]);
    }
    tarn_strings_dispose(&items);
    return list;
}

static void translate_source(tarn_job_draft *draft)
{
    const char *brokers = take_brokers(draft);
    const char *topics = tidy(draft, tarn_draft_take(draft, TARN_JOB_TOPICS));
    tarn_draft_add(draft, "from", tarn_draft_text(draft, "kafka://%s/%s", brokers, topics));
    tarn_draft_add(draft, "on-gap", "skip");
    tarn_draft_add(draft, "group", tarn_draft_take(draft, TARN_JOB_GROUP));

    const char *start = tarn_draft_take(draft, TARN_JOB_START);
    tarn_draft_add(draft, "start",
                   strcasecmp(start, "earliest") == 0 ? "earliest"
                   : strcasecmp(start, "latest") == 0 ? "latest"
                                                      : start);
    /* With 0, Spark starts a batch as soon as the last has ended. */
    int64_t seconds = take_count(draft, TARN_JOB_TRIGGER, 0, INT32_MAX);
    tarn_draft_add(draft, "commit-interval",
                   seconds > 0 ? tarn_draft_text(draft, "%" PRId64 "s", seconds) : "200ms");
    tarn_draft_add(draft, "commit-messages", tarn_draft_take(draft, TARN_JOB_MAX_OFFSET));
    if (tarn_draft_take_boolean(draft, TARN_JOB_UNTIL_END))
        tarn_draft_add(draft, "until-end", "true");

    const char *checkpoint = take_folder(draft, TARN_JOB_CHECKPOINT);
    bool has_slash = checkpoint[0] && checkpoint[strlen(checkpoint) - 1] == '/';
    tarn_draft_add(draft, "warehouse", tarn_draft_text(draft, "%s%starn", checkpoint, has_slash ? "" : "/"));
    tarn_draft_add(draft, "spark-checkpoint", checkpoint);
    if (tarn_draft_take_boolean(draft, TARN_JOB_CONCURRENT))
        tarn_draft_add(draft, "spark-replay", "true");
}

static void set_built_in_properties(tarn_job_draft *draft, bool is_log)
{
    draft->flag = TARN_JOB_BASE_PATH;
    tarn_draft_add(draft, "format", "hudi");
    tarn_draft_set(draft, TARN_ENCODINGS_PROPERTY, "plain"); /* The jobs' Spark may be older than 3.3. */
    tarn_draft_set(draft, WRITE "keygenerator.class", "org.apache.hudi.keygen.ComplexKeyGenerator");
    tarn_draft_set(draft, WRITE "hive_style_partitioning", "false");
    tarn_draft_set(draft, WRITE "partitionpath.urlencode", "false");
    tarn_draft_set(draft, TARN_PAYLOAD_PROPERTY,
                   is_log ? PAYLOADS "OverwriteWithLatestAvroPayload"
                          : PAYLOADS "DefaultHoodieRecordPayload");
    tarn_draft_set(draft, TARN_INDEX_PROPERTY, is_log ? "GLOBAL_BLOOM" : "SIMPLE");
    tarn_draft_set(draft, "hoodie.cleaner.commits.retained", "2");
    tarn_draft_set(draft, "hoodie.keep.min.commits", is_log ? "3" : "5");
    tarn_draft_set(draft, "hoodie.keep.max.commits", is_log ? "4" : "6");
    if (strcasecmp(tarn_draft_take(draft, TARN_JOB_TABLE_TYPE), "MOR") != 0)
        return;
    bool compacts = tarn_draft_take_boolean(draft, TARN_JOB_COMPACTS);
    tarn_draft_set(draft, "hoodie.compact.inline", compacts ? "true" : "false");
    tarn_draft_set(draft, "hoodie.compact.inline.max.delta.commits",
                   tarn_draft_take(draft, TARN_JOB_INLINE_MAX));
}

static void take_hudi_setting(tarn_job_draft *draft, const char *key, const char *value, overrides *out)
{
    const struct {
        const char *key, **place;
    } special[] = {
        {RECORD_KEY, &out->keys.key},
        {PRECOMBINE, &out->keys.order},
        {PARTITION_PATH, &out->keys.partitions},
        {WRITE "operation", &out->operation},
        {WRITE "table.type", &out->table_type},
    };
    for (size_t i = 0; i < TARN_COUNT(special); i++) {
        if (strcmp(key, special[i].key) == 0) {
            *special[i].place = value;
            return;
        }
    }
    if (!tarn_job_sync_take(&out->sync, key, value))
        tarn_draft_set(draft, key, value);
}

/* As in the Spark jobs, a value ends at a comma or a second "=", and a comma may end the list. */
static void take_hudi_settings(tarn_job_draft *draft, overrides *out)
{
    for (const char *at = tarn_draft_take(draft, TARN_JOB_HUDI_CONF); *(at += strspn(at, ", \t\r\n"));
         at += strcspn(at, ",")) {
        size_t key_size = strcspn(at, "=,");
        if (key_size == 0 || at[key_size] != '=') {
            tarn_draft_refuse(draft,
                              "settings are written as key=value,key=value, and a value cannot hold a comma");
            return;
        }
        const char *value = at + key_size + 1;
        take_hudi_setting(draft, tarn_draft_text(draft, "%.*s", (int)key_size, at),
                          tarn_draft_text(draft, "%.*s", (int)strcspn(value, "=,"), value), out);
    }
}

/* Returns whether rows are upserted. */
static bool translate_writing(tarn_job_draft *draft, const overrides *given)
{
    const char *type = given->table_type;
    draft->flag = TARN_JOB_HUDI_CONF;
    if (type && strcmp(type, "MERGE_ON_READ") != 0 && strcmp(type, "COPY_ON_WRITE") != 0)
        tarn_draft_refuse(draft, "\"%.80s\" is neither COPY_ON_WRITE nor MERGE_ON_READ", type);
    bool merges = type ? type[0] == 'M' : strcasecmp(tarn_draft_take(draft, TARN_JOB_TABLE_TYPE), "MOR") == 0;
    tarn_draft_add(draft, "mode", merges ? "mor" : "cow");

    draft->flag = TARN_JOB_HUDI_CONF;
    const char *operation = given->operation ? given->operation : tarn_draft_take(draft, TARN_JOB_OPERATION);
    bool upserts = strcasecmp(operation, "upsert") == 0;
    if (!upserts && strcasecmp(operation, "insert") != 0 && strcasecmp(operation, "bulk_insert") != 0)
        tarn_draft_refuse(draft, "the operation \"%.80s\" is not insert, bulk_insert or upsert", operation);
    bool deletes = tarn_draft_take_boolean(draft, TARN_JOB_APPLIES_DELETES);
    if (deletes && !upserts)
        tarn_draft_refuse(draft, "deletes need -w upsert, since an insert does not look for its key's rows");
    tarn_draft_add(draft, "changes", deletes ? "mirror" : upserts ? "upsert" : "append");
    return upserts;
}

static void translate_key(tarn_job_draft *draft, const char *key, const char *order, bool upserts)
{
    key = tidy(draft, key);
    tarn_draft_add(draft, "key", key);
    tarn_draft_set(draft, RECORD_KEY, key);
    tarn_draft_set(draft, PRECOMBINE, order);
    if (upserts)
        tarn_draft_add(draft, "order-by", order);
}

static void translate_partitions(tarn_job_draft *draft, const char *list)
{
    tarn_strings names = {0};
    if (!list[0])
        return;
    split(draft, list, &names);
    for (size_t i = 0; i < names.count; i++)
        tarn_draft_add(draft, "partition-by", tarn_draft_quote(draft, names.items[i]));
    tarn_draft_set(draft, PARTITION_PATH, join(draft, &names, names.count));
    tarn_strings_dispose(&names);
}

/* Otherwise every message would be rejected. */
static void require_columns(tarn_job_draft *draft, const tarn_field *sample, const char *list)
{
    tarn_strings names = {0};
    if (list[0])
        split(draft, list, &names);
    for (size_t i = 0; i < names.count; i++)
        if (!tarn_field_resolve(sample, tarn_bytes_of(names.items[i])) &&
            strcasecmp(names.items[i], "logday") != 0 && strcasecmp(names.items[i], "hm") != 0)
            tarn_draft_refuse(draft, "the sample has no field %.80s", names.items[i]);
    tarn_strings_dispose(&names);
}

static void translate_log_table(tarn_job_draft *draft, bool upserts)
{
    tarn_strings fields = {0};
    tarn_field sample = {0};
    const char *database = tarn_draft_take(draft, TARN_JOB_DATABASE),
               *table = tarn_draft_take(draft, TARN_JOB_TABLE);
    tarn_draft_add(
        draft, "table",
        tarn_draft_text(draft, "%s.%s", database[0] ? database : "default", table[0] ? table : "log"));
    tarn_draft_add(draft, "location", take_folder(draft, TARN_JOB_BASE_PATH));
    tarn_draft_add(draft, "schema", "fixed");
    tarn_draft_declare_sample(draft, tarn_draft_take(draft, TARN_JOB_SAMPLE), &sample);
    require_columns(draft, &sample, tarn_draft_take(draft, TARN_JOB_KEY_FIELDS));
    require_columns(draft, &sample, tarn_draft_take(draft, TARN_JOB_PARTITIONS));
    tarn_draft_add(draft, "derive", "logday = date_format(now(), yyyyMMdd)");
    tarn_draft_add(draft, "derive", "hm = date_format(now(), HHmm, 10m)");
    translate_partitions(draft, tarn_draft_take(draft, TARN_JOB_PARTITIONS));

    split(draft, tarn_draft_take(draft, TARN_JOB_KEY_FIELDS), &fields);
    if (fields.count < 2)
        tarn_draft_refuse(draft, "give the record key and then the precombine column, as in id,timestamp");
    else
        translate_key(draft, join(draft, &fields, fields.count - 1), fields.items[fields.count - 1], upserts);
    tarn_strings_dispose(&fields);
    tarn_field_dispose(&sample);
}

static const char *member_of(tarn_job_draft *draft, const json_t *entry, size_t index, const char *name)
{
    const char *text = tarn_json_member_text(entry, name);
    if (!text || !text[0])
        tarn_draft_refuse(draft, "table %zu needs \"%s\", as a string", index + 1, name);
    return text ? text : "";
}

static void translate_cdc_table(tarn_job_draft *draft, const json_t *entry, size_t index, table_keys given,
                                bool upserts)
{
    const char *database = member_of(draft, entry, index, "database"),
               *table = member_of(draft, entry, index, "table");
    const char *key = member_of(draft, entry, index, "recordKey"),
               *order = member_of(draft, entry, index, "precombineKey");
    const char *time = member_of(draft, entry, index, "partitionTimeColumn");
    const char *month = member_of(draft, entry, index, "hudiPartitionField");

    tarn_draft_begin_table(draft, database, table);
    tarn_draft_add(
        draft, "location",
        tarn_draft_text(draft, "%s%s/%s", tarn_job_value(draft->job, TARN_JOB_BASE_PATH), database, table));
    translate_key(draft, given.key ? given.key : key, given.order ? given.order : order, upserts);
    translate_partitions(draft, given.partitions ? given.partitions : month);
    tarn_draft_add(draft, "derive",
                   tarn_draft_text(draft, "%s = date_format(%s, yyyyMM)", tarn_draft_quote(draft, month),
                                   tarn_draft_quote(draft, time)));
}

static void translate_cdc_tables(tarn_job_draft *draft, table_keys given, bool upserts)
{
    bool is_canal = draft->job->kind == TARN_CANAL_JOB;
    json_error_t fault;

    tarn_draft_add(draft, "decode", is_canal ? "canal" : "debezium");
    tarn_draft_add(draft, "schema", "text");
    tarn_draft_add(draft, "on-truncate", "skip");
    tarn_draft_set(draft, "tarn.row-images", "full"); /* To Spark, a missing column is null. */
    if (!is_canal) {
        tarn_draft_add(draft, "name-by", "database");
        tarn_draft_set(draft, "tarn.origin", "any");
    }
    take_folder(draft, TARN_JOB_BASE_PATH);

    tarn_json_use_runtime();
    const char *text = tarn_draft_take(draft, TARN_JOB_TABLE_INFO);
    json_t *info = json_loads(text, JSON_REJECT_DUPLICATES, &fault),
           *entries = json_object_get(info, "tableInfo");
    if (!info && text[0])
        tarn_draft_refuse(draft, "not valid JSON: %s, at byte %d", fault.text, fault.position);
    if (json_array_size(entries) == 0)
        tarn_draft_refuse(draft, "list the tables as {\"tableInfo\":[{\"database\":...}]}");
    for (size_t i = 0; i < json_array_size(entries); i++)
        translate_cdc_table(draft, json_array_get(entries, i), i, given, upserts);
    json_decref(info);
}

tarn_status tarn_job_translate(const tarn_job *job, tarn_options **out, tarn_error *err)
{
    tarn_job_draft draft = {.job = job, .err = err};
    overrides given = {0};
    bool is_log = job->kind == TARN_LOG_JOB;

    *out = NULL;
    tarn_status rc = tarn_options_new("ingest", &draft.options, err);
    if (rc != TARN_OK)
        return rc;
    check_flags(&draft);
    translate_source(&draft);
    set_built_in_properties(&draft, is_log);
    if (!is_log)
        take_hudi_settings(&draft, &given);
    tarn_job_sync_translate(&draft, &given.sync);
    bool upserts = translate_writing(&draft, &given);
    if (is_log)
        translate_log_table(&draft, upserts);
    else
        translate_cdc_tables(&draft, given.keys, upserts);
    if (draft.failed) {
        tarn_options_free(draft.options);
        return tarn_error_status(err);
    }
    *out = draft.options;
    return TARN_OK;
}
