/* What a tarn_job holds: the text of each flag. job_translation.c gives it meaning. */
#pragma once

#include "base/core.h"
#include "tarn/job.h"

typedef enum tarn_job_kind {
    TARN_LOG_JOB = 1 << 0,
    TARN_CANAL_JOB = 1 << 1,
    TARN_DEBEZIUM_JOB = 1 << 2,
} tarn_job_kind;

/* Those that share a letter are in the order in which the Spark jobs declare them. */
typedef enum tarn_job_flag {
    TARN_JOB_ENV,
    TARN_JOB_BROKERS,
    TARN_JOB_TOPICS,
    TARN_JOB_GROUP,
    TARN_JOB_SYNC_HIVE,
    TARN_JOB_START,
    TARN_JOB_HUDI_CONF,
    TARN_JOB_MAX_OFFSET,
    TARN_JOB_TABLE_INFO,
    TARN_JOB_SAMPLE,
    TARN_JOB_TRIGGER,
    TARN_JOB_CHECKPOINT,
    TARN_JOB_BASE_PATH,
    TARN_JOB_DATABASE,
    TARN_JOB_TABLE,
    TARN_JOB_TABLE_TYPE,
    TARN_JOB_COMPACTS,
    TARN_JOB_INLINE_MAX,
    TARN_JOB_JDBC_URL,
    TARN_JOB_JDBC_USER,
    TARN_JOB_PARALLELISM,
    TARN_JOB_OPERATION,
    TARN_JOB_KEY_FIELDS,
    TARN_JOB_PARTITIONS,
    TARN_JOB_CONCURRENT,
    TARN_JOB_SYNC_MODE,
    TARN_JOB_METASTORE,
    TARN_JOB_APPLIES_DELETES,
    TARN_JOB_UNTIL_END,
    TARN_JOB_FLAG_COUNT
} tarn_job_flag;

struct tarn_job {
    tarn_job_kind kind;
    char *values[TARN_JOB_FLAG_COUNT]; /* NULL until set. */
};

const tarn_option_info *tarn_job_flag_info(tarn_job_flag flag);
/* What was set, else the default, else "". */
const char *tarn_job_value(const tarn_job *job, tarn_job_flag flag);
