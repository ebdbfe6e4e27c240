/* What a pipeline is told to do. Everything is borrowed, and a zeroed member is its default. */
#pragma once

#include "base/strings.h"
#include "event/dialect.h"
#include "event/registry.h"
#include "ingest/derivation.h"
#include "ingest/positions.h"
#include "ingest/tailoring.h"
#include "table/table.h"

typedef enum tarn_schema_policy {
    TARN_SCHEMA_FOLLOWS, /* Columns and types are the source's. */
    TARN_SCHEMA_TEXT,    /* Each field is a column of text, as the message spells it. */
    TARN_SCHEMA_FIXED,   /* Fields that are not in the table, declared or in the sample are dropped. */
} tarn_schema_policy;

typedef enum tarn_change_policy {
    TARN_CHANGES_MIRROR,
    TARN_CHANGES_UPSERT, /* No row goes unless another takes its place. */
    TARN_CHANGES_APPEND, /* No row goes at all. */
} tarn_change_policy;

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
    const char *location;
    tarn_derivation derivations[TARN_MAX_DERIVATIONS]; /* They add up as columns do. */
    size_t derivation_count;
    bool has_schema_policy, has_change_policy;
    tarn_schema_policy schema_policy;
    tarn_change_policy change_policy;
    tarn_table_name into;     /* Zeroed if it gives none. */
    tarn_tailoring tailoring; /* Its lists add up. `deletes` goes with `change_policy`. */
} tarn_table_rule;

typedef enum tarn_truncate_policy {
    TARN_TRUNCATE_IF_ORDERED, /* Stop at one that may race with rows in other partitions. */
    TARN_TRUNCATE_APPLY,
    TARN_TRUNCATE_SKIP,
} tarn_truncate_policy;

typedef struct tarn_ingest_settings {
    tarn_strings from;
    struct tarn_row_feed *rows; /* If not NULL, it is read in place of `from`, which is empty. */
    tarn_dialect dialect;
    tarn_registry *registry;
    const tarn_table_name *table; /* For messages that name none. May be NULL. */
    tarn_strings include, exclude;
    const tarn_table_rule *rules;
    size_t rule_count;
    const char *source_timezone;
    int64_t commit_interval_ms; /* Above 0. */
    int64_t commit_messages;
    const char *group;
    uint64_t identity; /* The same in all pipelines that would give each message to the same table. */
    bool start_latest, until_end, stop_on_error;
    tarn_truncate_policy on_truncate;
    tarn_strings kafka_settings;
    bool names_by_database, skips_gaps;
    tarn_positions start_offsets; /* As tarn_spark_offsets_parse gives them. */
    const char *spark_checkpoint; /* An absolute URI. */
    bool spark_replay;
    /* Unless it is plain: the samples are of the stream that will follow these rows. */
    tarn_dialect backfill_dialect;
    struct tarn_watcher *watcher;
} tarn_ingest_settings;

static inline bool tarn_reads_database(const tarn_ingest_settings *settings)
{
    return settings->dialect != TARN_PLAIN_JSON || settings->backfill_dialect != TARN_PLAIN_JSON;
}

/* Whether any table may have a key, so that its rows depend on the order of its messages. */
static inline bool tarn_has_keys(const tarn_ingest_settings *settings)
{
    bool has_key = settings->dialect != TARN_PLAIN_JSON;
    for (size_t i = 0; i < settings->rule_count; i++)
        has_key |= settings->rules[i].key.count > 0;
    return has_key;
}
