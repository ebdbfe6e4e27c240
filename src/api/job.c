#include "api/job.h"

#include "base/runtime.h"

enum {
    CDC = TARN_CANAL_JOB | TARN_DEBEZIUM_JOB,
    ALL = TARN_LOG_JOB | CDC,
};

/* The formatter would give each member a line of its own. */
/* clang-format off */
static const struct {
    tarn_option_info info;
    unsigned jobs;
} flags[TARN_JOB_FLAG_COUNT] = {
    [TARN_JOB_ENV] = {{"env", "ENV", .letter = 'e', .required = true,
        .help = "prod or dev, which are alike here."}, ALL},
    [TARN_JOB_BROKERS] = {{"brokerList", "BROKERS", .letter = 'b', .required = true,
        .help = "host:port[,host:port]."}, ALL},
    [TARN_JOB_TOPICS] = {{"sourceTopic", "TOPICS", .letter = 't', .required = true,
        .help = "topic[,topic]."}, ALL},
    [TARN_JOB_GROUP] = {{"consumeGroup", "NAME", .letter = 'p', .required = true,
        .help = "The pipeline's name, and the group that shows its lag."}, ALL},
    [TARN_JOB_SYNC_HIVE] = {{"syncHive", "BOOL", "false", .letter = 's',
        .help = "Whether the tables are kept registered in Hive."}, ALL},
    [TARN_JOB_START] = {{"startPos", "PLACE", "latest", .letter = 'o',
        .help = "With an empty checkpoint: earliest, latest, or offsets as JSON."}, ALL},
    [TARN_JOB_HUDI_CONF] = {{"hudiConf", "SETTINGS", .letter = 'x',
        .help = "Hudi's settings, as key=value,key=value. Log2Hudi ignores them, as it did in Spark."}, ALL},
    [TARN_JOB_MAX_OFFSET] = {{"maxOffset", "N", "100000000", .letter = 'k',
        .help = "The most messages in a commit."}, ALL},
    [TARN_JOB_TABLE_INFO] = {{"tableInfoJson", "JSON", .letter = 'm',
        .help = "The tables: {\"tableInfo\":[{...}]}, each with database, table, recordKey, precombineKey, "
                "partitionTimeColumn and hudiPartitionField."}, CDC},
    [TARN_JOB_SAMPLE] = {{"jsonMetaSample", "JSON", .letter = 'j', .required = true,
        .help = "A message, which gives the columns and their types."}, TARN_LOG_JOB},
    [TARN_JOB_TRIGGER] = {{"trigger", "SECONDS", "300", .letter = 'i',
        .help = "The time between commits."}, ALL},
    [TARN_JOB_CHECKPOINT] = {{"checkpointDir", "PATH", .letter = 'c', .required = true,
        .help = "Spark's checkpoint, if there is one. tarn's own and the dead letters go in PATH/tarn."}, ALL},
    [TARN_JOB_BASE_PATH] = {{"hudiEventBasePath", "PATH", .letter = 'g', .required = true,
        .help = "Log2Hudi's table. The other jobs add database/table, with no slash before it."}, ALL},
    [TARN_JOB_DATABASE] = {{"syncDB", "NAME", .letter = 's', .help = "The table's database."}, TARN_LOG_JOB},
    [TARN_JOB_TABLE] = {{"syncTableName", "NAME", .letter = 'u', .help = "The table's name."}, TARN_LOG_JOB},
    [TARN_JOB_TABLE_TYPE] = {{"tableType", "TYPE", "COW", .letter = 'y', .help = "COW or MOR."}, ALL},
    [TARN_JOB_COMPACTS] = {{"morCompact", "BOOL", "true", .letter = 't',
        .help = "Whether a MOR table is compacted."}, ALL},
    [TARN_JOB_INLINE_MAX] = {{"inlineMax", "N", "20", .letter = 'm',
        .help = "The delta commits between compactions."}, ALL},
    [TARN_JOB_JDBC_URL] = {{"syncJDBCUrl", "URL", .letter = 'r',
        .help = "For the mode jdbc: jdbc:hive2://host:port."}, ALL},
    [TARN_JOB_JDBC_USER] = {{"syncJDBCUsername", "NAME", "hive", .letter = 'n',
        .help = "Who signs in there."}, ALL},
    [TARN_JOB_PARALLELISM] = {{"partitionNum", "N", "16", .letter = 'p',
        .help = "Spark's parallelism, and so unused."}, ALL},
    [TARN_JOB_OPERATION] = {{"hudiWriteOperation", "OP", "insert", .letter = 'w',
        .help = "insert and bulk_insert append every row; upsert replaces the row of its key."}, ALL},
    [TARN_JOB_KEY_FIELDS] = {{"hudiKeyField", "KEY,ORDER", .letter = 'z', .required = true,
        .help = "The record key's columns, and last the precombine column."}, TARN_LOG_JOB},
    [TARN_JOB_PARTITIONS] = {{"hudiPartition", "COLUMNS", .letter = 'q', .required = true,
        .help = "The partition columns, such as logday,hm."}, TARN_LOG_JOB},
    [TARN_JOB_CONCURRENT] = {{"concurrent", "BOOL", "false", .letter = 'u',
        .help = "Whether Spark ran so, which makes its checkpoint unreliable."}, CDC},
    [TARN_JOB_SYNC_MODE] = {{"syncMode", "MODE", "jdbc", .letter = 's',
        .help = "hms, jdbc or glue. Log2Hudi with -r always takes jdbc."}, ALL},
    [TARN_JOB_METASTORE] = {{"syncMetastore", "URI", "thrift://localhost:9083", .letter = 'z',
        .help = "For the mode hms: the metastore."}, ALL},
    [TARN_JOB_APPLIES_DELETES] = {{"applyDeletes", "BOOL", "false",
        .help = "Whether deletes remove rows, and updates move them. It needs -w upsert."}, CDC},
    [TARN_JOB_UNTIL_END] = {{"untilEnd", "BOOL", "false",
        .help = "Whether to stop where the topics ended when the run began."}, ALL},
};
/* clang-format on */

tarn_status tarn_job_new(const char *name, tarn_job **out, tarn_error *err)
{
    tarn_job_kind kind = strcmp(name, "Log2Hudi") == 0     ? TARN_LOG_JOB
                         : strcmp(name, "Canal2Hudi") == 0 ? TARN_CANAL_JOB
                                                           : TARN_DEBEZIUM_JOB;
    *out = NULL;
    if (kind == TARN_DEBEZIUM_JOB && strcmp(name, "Debezium2Hudi") != 0)
        return tarn_fail(err, TARN_MISUSE,
                         "unknown job \"%.80s\"; the jobs are Log2Hudi, Canal2Hudi and Debezium2Hudi", name);
    if (!(*out = tarn_alloc(1, sizeof **out)))
        return tarn_nomem(err);
    (*out)->kind = kind;
    return TARN_OK;
}

void tarn_job_free(tarn_job *job)
{
    for (size_t i = 0; job && i < TARN_JOB_FLAG_COUNT; i++)
        tarn_free(job->values[i]);
    tarn_free(job);
}

const tarn_option_info *tarn_job_describe(const tarn_job *job, size_t index)
{
    for (size_t i = 0; i < TARN_JOB_FLAG_COUNT; i++)
        if ((flags[i].jobs & job->kind) && index-- == 0)
            return &flags[i].info;
    return NULL;
}

static tarn_job_flag named(const tarn_job *job, const char *name)
{
    tarn_job_flag flag = 0;
    while (flag < TARN_JOB_FLAG_COUNT &&
           (!(flags[flag].jobs & job->kind) || strcmp(name, flags[flag].info.name) != 0))
        flag++;
    return flag;
}

tarn_status tarn_job_set(tarn_job *job, const char *name, const char *value, tarn_error *err)
{
    tarn_job_flag flag = named(job, name);
    if (flag == TARN_JOB_FLAG_COUNT)
        return tarn_fail(err, TARN_MISUSE, "unknown flag --%.80s", name);
    tarn_free(job->values[flag]);
    return tarn_allocated((job->values[flag] = tarn_strdup(value)) != NULL, err);
}

const char *tarn_job_get(const tarn_job *job, const char *name)
{
    tarn_job_flag flag = named(job, name);
    return flag == TARN_JOB_FLAG_COUNT ? NULL : job->values[flag];
}

const tarn_option_info *tarn_job_flag_info(tarn_job_flag flag)
{
    return &flags[flag].info;
}

const char *tarn_job_value(const tarn_job *job, tarn_job_flag flag)
{
    const char *value = job->values[flag] ? job->values[flag] : flags[flag].info.default_value;
    return value ? value : "";
}
