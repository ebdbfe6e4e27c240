/* What a pipeline is told to do. Everything is borrowed, and a zeroed member is its default. */
#pragma once

#include "base/strings.h"
#include "event/dialect.h"
#include "table/table.h"

/* Settings for the tables that a glob matches. Of each setting, the last rule that gives it counts; columns
 * and properties add up, and the last of one name counts. */
typedef struct tarn_table_rule {
    const char *glob; /* Against "database.table". */
    tarn_strings key;
    const char *order_by;
    bool has_partitioning;
    tarn_partition_spec partitioning; /* Unbound. */
    tarn_field columns;               /* Its children are the declared columns. */
    tarn_bytes sample;                /* The contents of a file whose first JSON value is a sample message. */
    tarn_strings properties;          /* Each "key=value". */
    tarn_write_mode mode;
} tarn_table_rule;

typedef enum tarn_truncate_policy {
    TARN_TRUNCATE_IF_ORDERED, /* Stop at one that may race with rows in other partitions. */
    TARN_TRUNCATE_APPLY,
    TARN_TRUNCATE_SKIP,
} tarn_truncate_policy;

typedef struct tarn_ingest_settings {
    tarn_strings from;
    tarn_dialect dialect;
    const tarn_table_name *table; /* For messages that name none. May be NULL. */
    tarn_strings include, exclude;
    const tarn_table_rule *rules;
    size_t rule_count;
    const char *source_timezone;
    int64_t commit_interval_ms; /* Above 0. */
    int64_t commit_messages;
    const char *group;
    bool start_latest, until_end, stop_on_error;
    tarn_truncate_policy on_truncate;
    tarn_strings kafka_settings;
} tarn_ingest_settings;
