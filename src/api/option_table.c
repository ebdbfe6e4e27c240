#include "api/option_table.h"
#include "api/hive_sync.h"

#include "api/nearest.h"
#include "api/option_value.h"
#include "base/runtime.h"
#include "ingest/spark_checkpoint.h"
#include "model/calendar.h"
#include "model/declaration.h"
#include "model/number.h"
#include "storage/uri.h"

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MAX_THREADS = 1024,
    LEAST_MEMORY_MIB = 64,
};

static tarn_status either(const char *value, const char *no, const char *yes, bool *out, tarn_error *err)
{
    int choice = 0;
    tarn_status rc = tarn_option_choice(value, CHOICES(no, yes), &choice, err);
    *out = choice == 1;
    return rc;
}

/* The message leaves the value out, since it may be a password. */
static tarn_status add_pair(tarn_strings *list, const char *value, tarn_error *err)
{
    if (value[0] == '=' || !strchr(value, '='))
        return tarn_fail(err, TARN_MISUSE, "a setting is written as key=value");
    return tarn_allocated(tarn_strings_add(list, tarn_bytes_of(value)), err);
}

static tarn_status apply_warehouse(tarn_request *request, const char *value, tarn_error *err)
{
    request->location = value;
    return tarn_uri_check(value, err);
}

static tarn_status apply_catalog(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_catalog_choose(&request->backend.choice, value, err);
}

static tarn_status apply_catalog_property(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_catalog_choice_set(&request->backend.choice, value, err);
}

static tarn_status apply_format(tarn_request *request, const char *value, tarn_error *err)
{
    request->format = value;
    if (request->command & TARN_INGEST)
        return tarn_option_choice(value, CHOICES("iceberg", "hudi", "both"), &(int){0}, err);
    return tarn_option_choice(value, CHOICES("iceberg", "hudi"), &(int){0}, err);
}

static tarn_status apply_from(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_allocated(tarn_strings_add(&request->ingest.from, tarn_bytes_of(value)), err);
}

static tarn_status apply_backfill_for(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_dialect dialects[] = {TARN_CANAL, TARN_DEBEZIUM, TARN_MAXWELL};
    int choice = 0;
    tarn_status rc = tarn_option_choice(value, CHOICES("canal", "debezium", "maxwell"), &choice, err);
    request->ingest.backfill_dialect = dialects[choice];
    return rc;
}

static tarn_status apply_decode(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_dialect dialects[] = {TARN_PLAIN_JSON, TARN_CANAL, TARN_DEBEZIUM, TARN_FLAT_DEBEZIUM,
                                            TARN_MAXWELL};
    int choice = 0;
    tarn_status rc = tarn_option_choice(
        value, CHOICES("json", "canal", "debezium", "debezium-flat", "maxwell"), &choice, err);
    request->ingest.dialect = dialects[choice];
    return rc;
}

static tarn_status apply_mode(tarn_request *request, const char *value, tarn_error *err)
{
    bool copy;
    tarn_status rc = either(value, "mor", "cow", &copy, err);
    request->rule->mode = copy ? TARN_COPY_ON_WRITE : TARN_MERGE_ON_READ;
    return rc;
}

static tarn_status apply_table(tarn_request *request, const char *value, tarn_error *err)
{
    request->ingest.table = &request->table;
    return tarn_table_name_parse(value, &request->table, err);
}

static tarn_status apply_include(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->ingest.include, err);
}

static tarn_status apply_exclude(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->ingest.exclude, err);
}

static tarn_status apply_key(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->rule->key, err);
}

static tarn_status apply_order_by(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->rule->order_by = value;
    return TARN_OK;
}

static tarn_status apply_partition_by(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_partition_spec more = {0};
    tarn_status rc = tarn_partition_spec_parse(value, &more, err);
    for (size_t i = 0; rc == TARN_OK && i < more.count; i++) {
        tarn_bytes name = tarn_bytes_of(more.fields[i].name);
        rc = tarn_allocated(tarn_partition_spec_add(&request->rule->partitioning, more.fields[i], name), err);
    }
    request->rule->has_partitioning = true;
    tarn_partition_spec_dispose(&more);
    return rc;
}

static tarn_status apply_column(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_declaration_parse(value, &request->rule->columns, err);
}

static tarn_status apply_sample(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_buf file = {0};
    tarn_status rc = tarn_option_file(value, &file, err);
    if (rc == TARN_OK && file.size == 0)
        rc = tarn_fail(err, TARN_MISUSE, "%s is empty", value);
    if (rc == TARN_OK) {
        const char *copy = tarn_arena_copy(&request->arena, tarn_buf_bytes(&file));
        request->rule->sample = tarn_bytes_over(copy, file.size);
        rc = tarn_allocated(copy != NULL, err);
    }
    tarn_buf_dispose(&file);
    return rc;
}

static tarn_status apply_set(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_status rc = add_pair(&request->rule->properties, value, err);
    if (rc != TARN_OK)
        return rc;
    size_t key_size = strcspn(value, "=");
    const char *key = tarn_arena_copy(&request->arena, tarn_bytes_over(value, key_size));
    if (!key)
        return tarn_nomem(err);
    return tarn_format_check_property(request->backend.format, key, value + key_size + 1, err);
}

static tarn_status resolve_folder(tarn_request *request, const char *value, const char **out, tarn_error *err)
{
    char *uri = NULL;
    tarn_status rc = tarn_uri_resolve(value, &uri, err);
    if (rc == TARN_OK)
        rc = tarn_allocated((*out = tarn_arena_copy(&request->arena, tarn_bytes_of(uri))) != NULL, err);
    tarn_free(uri);
    return rc;
}

static tarn_status apply_location(tarn_request *request, const char *value, tarn_error *err)
{
    const tarn_backend *backend = &request->backend;
    if (strcmp(backend->format->name, "hudi") != 0 &&
        (backend->format != backend->iceberg || !tarn_catalog_keeps_pointers(backend->catalog)))
        return tarn_fail(err, TARN_MISUSE,
                         "only a table of --format hudi can be outside the warehouse, or one of --format "
                         "iceberg with another --catalog");
    return resolve_folder(request, value, &request->rule->location, err);
}

static tarn_status apply_schema(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_schema_policy policies[] = {TARN_SCHEMA_FOLLOWS, TARN_SCHEMA_TEXT, TARN_SCHEMA_FIXED};
    int choice = 0;
    tarn_status rc = tarn_option_choice(value, CHOICES("follow", "text", "fixed"), &choice, err);
    request->rule->schema_policy = policies[choice];
    request->rule->has_schema_policy = true;
    return rc;
}

static tarn_status apply_changes(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_change_policy policies[] = {TARN_CHANGES_MIRROR, TARN_CHANGES_UPSERT,
                                                  TARN_CHANGES_APPEND, TARN_CHANGES_MIRROR,
                                                  TARN_CHANGES_APPEND};
    static const tarn_delete_policy deletes[] = {[3] = TARN_DELETES_MARK, TARN_DELETES_APPEND};
    int choice = 0;
    tarn_status rc = tarn_option_choice(
        value, CHOICES("mirror", "upsert", "append", "soft-delete", "history"), &choice, err);
    request->rule->change_policy = policies[choice];
    request->rule->tailoring.deletes = deletes[choice];
    request->rule->has_change_policy = true;
    return rc;
}

static tarn_status apply_into(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_table_name *into = &request->rule->into;
    if (!strchr(value, '.'))
        return tarn_fail(err, TARN_MISUSE, "it must be DATABASE.TABLE, where * keeps the source's");
    tarn_status rc = tarn_table_name_parse(value, into, err);
    if (rc == TARN_OK &&
        ((strchr(into->database, '*') && into->database[1]) || (strchr(into->table, '*') && into->table[1])))
        return tarn_fail(err, TARN_MISUSE, "* stands only for a whole name, as in lake.*");
    return rc;
}

static tarn_status apply_omit_column(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->rule->tailoring.omitted, err);
}

static tarn_status apply_hash_column(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->rule->tailoring.hashed, err);
}

static tarn_status apply_hash_secret(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->rule->tailoring.hash_secret = value;
    return TARN_OK;
}

static tarn_status apply_metadata(tarn_request *request, const char *value, tarn_error *err)
{
    const char *choices[TARN_METADATA_DELETED + 1] = {0};
    tarn_strings words = {0};
    for (size_t i = 0; i < TARN_METADATA_DELETED; i++)
        choices[i] = tarn_metadata_columns[i].name + 1;
    tarn_status rc = tarn_option_list(value, &words, err);
    for (size_t i = 0; rc == TARN_OK && i < words.count; i++) {
        int choice = 0;
        rc = tarn_option_choice(words.items[i], choices, &choice, err);
        request->rule->tailoring.metadata |= 1U << choice;
    }
    tarn_strings_dispose(&words);
    return rc;
}

static tarn_status apply_derive(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_table_rule *rule = request->rule;
    if (rule->derivation_count == TARN_MAX_DERIVATIONS)
        return tarn_fail(err, TARN_MISUSE, "a table may have at most %d derived columns",
                         TARN_MAX_DERIVATIONS);
    return tarn_derivation_parse(value, &request->arena, &rule->derivations[rule->derivation_count++], err);
}

static tarn_status apply_name_by(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "schema", "database", &request->ingest.names_by_database, err);
}

static tarn_status apply_registry(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_registry_free(request->ingest.registry);
    return tarn_registry_new(value, request->registry_login, &request->ingest.registry, err);
}

static tarn_status apply_registry_login(tarn_request *request, const char *value, tarn_error *err)
{
    request->registry_login = value;
    return strchr(value, ':') ? TARN_OK : tarn_fail(err, TARN_MISUSE, "it must be USER:PASSWORD");
}

static tarn_status apply_source_timezone(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->ingest.source_timezone = value;
    return TARN_OK;
}

static tarn_status apply_commit_interval(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_duration(value, &request->ingest.commit_interval_ms, err);
}

static tarn_status apply_commit_messages(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 1, INT64_MAX, &request->ingest.commit_messages, err);
}

static tarn_status apply_on_error(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "dead-letter", "stop", &request->ingest.stop_on_error, err);
}

static tarn_status apply_on_truncate(tarn_request *request, const char *value, tarn_error *err)
{
    bool skip;
    tarn_status rc = either(value, "apply", "skip", &skip, err);
    request->ingest.on_truncate = skip ? TARN_TRUNCATE_SKIP : TARN_TRUNCATE_APPLY;
    return rc;
}

static tarn_status apply_group(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->ingest.group = value;
    return TARN_OK;
}

static tarn_status apply_start(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_positions_dispose(&request->ingest.start_offsets);
    request->ingest.start_latest = false;
    if (value[strspn(value, " \t\r\n")] == '{')
        return tarn_spark_offsets_parse(tarn_bytes_of(value), &request->ingest.start_offsets, err);
    return either(value, "earliest", "latest", &request->ingest.start_latest, err);
}

static tarn_status apply_spark_checkpoint(tarn_request *request, const char *value, tarn_error *err)
{
    return resolve_folder(request, value, &request->ingest.spark_checkpoint, err);
}

static tarn_status apply_spark_replay(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->ingest.spark_replay, err);
}

static tarn_status apply_on_gap(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "stop", "skip", &request->ingest.skips_gaps, err);
}

static tarn_status apply_listen(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_address_parse(value, &request->listen, err);
}

/* The library does not log: its caller reads this option. */
static tarn_status check_log_format(tarn_request *request, const char *value, tarn_error *err)
{
    bool is_json;
    (void)request;
    return either(value, "text", "json", &is_json, err);
}

static tarn_status apply_until_end(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->ingest.until_end, err);
}

static tarn_status apply_kafka(tarn_request *request, const char *value, tarn_error *err)
{
    return add_pair(&request->ingest.kafka_settings, value, err);
}

static tarn_status apply_hive_sync(tarn_request *request, const char *value, tarn_error *err)
{
    request->hive_sync.uri = value;
    return tarn_hive_sync_check(request, err);
}

static tarn_status apply_hive_user(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->hive_sync.user = value;
    return TARN_OK;
}

static tarn_status apply_hive_password(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->hive_sync.password = value;
    return TARN_OK;
}

static tarn_status apply_hive_database(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->hive_sync.database = value;
    return TARN_OK;
}

static tarn_status apply_hive_timestamps(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->hive_sync.has_timestamps, err);
}

static tarn_status apply_threads(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 1, MAX_THREADS, &request->threads, err);
}

static tarn_status apply_memory(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_status rc = tarn_option_size(value, &request->memory_bytes, err);
    if (rc == TARN_OK && request->memory_bytes >> 20 < LEAST_MEMORY_MIB)
        return tarn_fail(err, TARN_MISUSE, "%s is too little; the least is %dM", value, LEAST_MEMORY_MIB);
    return rc;
}

static tarn_status apply_cache_dir(tarn_request *request, const char *value, tarn_error *err)
{
    if (!value[0] || strstr(value, "://"))
        return tarn_fail(err, TARN_MISUSE, "give the path of a local folder");
    request->cache_folder = value;
    return TARN_OK;
}

static tarn_status apply_columns(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_list(value, &request->scan.columns, err);
}

static tarn_status apply_where(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_allocated(tarn_strings_add(&request->scan.conditions, tarn_bytes_of(value)), err);
}

static tarn_status apply_as_of(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_moment moment;
    request->scan.travels = true;
    request->scan.version = (tarn_version){0};
    if (tarn_parse_integer(tarn_bytes_of(value), &request->scan.version.id_or_ms))
        return TARN_OK;
    /* What starts as a date does is meant for one. */
    if (value[0] && (strspn(value, "0123456789") != 4 || value[4] != '-'))
        return tarn_allocated(
            (request->scan.version.ref = tarn_arena_copy(&request->arena, tarn_bytes_of(value))), err);
    request->scan.version.by_time = true;
    if (!tarn_parse_moment(tarn_bytes_of(value), &moment))
        return tarn_fail(err, TARN_MISUSE,
                         "\"%.80s\" is neither a snapshot id nor a time such as 2024-05-06T07:08:09Z", value);
    request->scan.version.id_or_ms = tarn_floor_div(moment.wall_us - moment.offset_us, 1000);
    return TARN_OK;
}

static tarn_status apply_since(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->scan.narrowing.since = value;
    return TARN_OK;
}

static tarn_status apply_read_optimized(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->scan.narrowing.read_optimized, err);
}

static tarn_status apply_explain(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->scan.explains, err);
}

static tarn_status apply_explain_files(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->scan.lists_files, err);
}

static tarn_status apply_no_pruning(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->scan.reads_all, err);
}

static tarn_status apply_limit(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 0, INT64_MAX, &request->scan.limit, err);
}

static tarn_status apply_output(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_printer_new_fn printers[] = {tarn_table_printer_new, tarn_jsonl_printer_new,
                                                   tarn_csv_printer_new};
    int choice = 0;
    tarn_status rc = tarn_option_choice(value, CHOICES("table", "jsonl", "csv"), &choice, err);
    request->scan.new_printer = printers[choice];
    return rc;
}

/* Reading it is left to whoever runs the statements. */
static tarn_status apply_file(tarn_request *request, const char *value, tarn_error *err)
{
    (void)request;
    (void)value;
    (void)err;
    return TARN_OK;
}

static tarn_status apply_json(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->as_json, err);
}

static tarn_status apply_dry_run(tarn_request *request, const char *value, tarn_error *err)
{
    return either(value, "false", "true", &request->cleaning.is_dry_run, err);
}

static tarn_status apply_only(tarn_request *request, const char *value, tarn_error *err)
{
    bool *const steps[] = {&request->compacts, &request->cleaning.expires,
                           &request->cleaning.removes_orphans};
    tarn_strings names = {0};
    tarn_status rc = tarn_option_list(value, &names, err);
    for (size_t i = 0; i < TARN_COUNT(steps); i++)
        *steps[i] = false;
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        int choice = 0;
        rc = tarn_option_choice(names.items[i], CHOICES("compact", "expire", "orphans"), &choice, err);
        *steps[choice] = true;
    }
    tarn_strings_dispose(&names);
    return rc;
}

static tarn_status apply_keep_snapshots(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 1, INT32_MAX, &request->cleaning.keep_versions, err);
}

static tarn_status apply_keep_age(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_age(value, &request->cleaning.keep_age_ms, err);
}

static tarn_status apply_grace(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_age(value, &request->cleaning.grace_ms, err);
}

static tarn_status apply_orphan_age(tarn_request *request, const char *value, tarn_error *err)
{
    tarn_status rc = tarn_option_age(value, &request->cleaning.orphan_age_ms, err);
    if (rc == TARN_OK && request->cleaning.orphan_age_ms < TARN_DAY_MS)
        return tarn_fail(
            err, TARN_MISUSE,
            "%s is too short, since a writer may be about to commit such a file; the least is 1d", value);
    return rc;
}

static tarn_status apply_kind(tarn_request *request, const char *value, tarn_error *err)
{
    static const tarn_generated_kind kinds[] = {TARN_LOG_STREAM, TARN_CANAL_STREAM, TARN_DEBEZIUM_STREAM};
    int choice = 0;
    tarn_status rc = tarn_option_choice(value, CHOICES("log", "canal", "debezium"), &choice, err);
    request->generate.kind = kinds[choice];
    return rc;
}

static tarn_status apply_to(tarn_request *request, const char *value, tarn_error *err)
{
    (void)err;
    request->generate.to = value;
    return TARN_OK;
}

static tarn_status apply_count(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 0, INT64_MAX, &request->generate.count, err);
}

static tarn_status apply_seed(tarn_request *request, const char *value, tarn_error *err)
{
    request->generate.has_seed = true;
    return tarn_option_count(value, INT64_MIN, INT64_MAX, &request->generate.seed, err);
}

static tarn_status apply_rate(tarn_request *request, const char *value, tarn_error *err)
{
    return tarn_option_count(value, 1, INT64_MAX, &request->generate.rate, err);
}

/* The formatter would give each member a line of its own. */
/* clang-format off */
const tarn_option tarn_option_table[] = {
    {{"kind", "KIND", .help = "A built-in stream, in place of a simulation: log, canal or debezium."},
     TARN_GENERATE, .apply = apply_kind},
    {{"to", "TARGET",
      .help = "A new file, - for standard output, or kafka://host:port/topic. Without it a built-in stream "
              "goes to standard output, and a simulation to its producers."},
     TARN_GENERATE, .apply = apply_to},
    {{"count", "N", .help = "Stop after N messages. Without it a built-in stream does not end."},
     TARN_GENERATE, .apply = apply_count},
    {{"seed", "N", .help = "The same seed gives the same messages, but for what they take from the clock."},
     TARN_GENERATE, .apply = apply_seed},
    {{"rate", "N", .help = "At most N messages a second, on average."},
     TARN_GENERATE, .apply = apply_rate},

    {{"from", "SOURCE", .repeatable = true,
      .help = "A file (also gzip, zstd or Parquet), a folder or a pattern of files, - for standard input, or "
              "kafka://host:port[,host:port]/topic[,topic]. A topic with "
              "* or ? is a glob, and one that starts with ^ a POSIX regular expression. Status takes only Kafka."},
     TARN_INGEST | TARN_STATUS, .apply = apply_from},
    {{"decode", "KIND", "json", .help = "What the messages are: json, canal, debezium, debezium-flat or maxwell."},
     TARN_INGEST, .apply = apply_decode},
    {{"backfill-for", "KIND",
      .help = "Load a table's existing rows, before a stream of canal, debezium or maxwell. --sample is then one of "
              "that stream's messages, and gives the types."},
     TARN_INGEST, .apply = apply_backfill_for},
    {{"schema-registry", "URL", .help = "A Confluent-style registry, for messages in Avro. --decode says what they hold."},
     TARN_INGEST, .apply = apply_registry},
    {{"schema-registry-login", "USER:PASSWORD", .help = "For its basic authentication. Others can see a flag, so give it in the YAML."},
     TARN_INGEST, .early = true, .apply = apply_registry_login},
    {{"warehouse", "PATH", "./warehouse", .help = "The folder that holds the tables."},
     TARN_INGEST | TARN_SCAN | TARN_SQL | TARN_MAINTAIN | TARN_STATUS, .early = true, .apply = apply_warehouse},
    {{"catalog", "URI", "hadoop",
      .help = "How Iceberg tables are found: hadoop is the layout WAREHOUSE/db/table. The others are "
              "sqlite:PATH, a REST catalog's http(s):// address, thrift://HOST:PORT for Hive, and glue:."},
     TARN_INGEST | TARN_SCAN | TARN_SQL | TARN_MAINTAIN | TARN_STATUS, .early = true, .apply = apply_catalog},
    {{"catalog-property", "KEY=VALUE", .repeatable = true,
      .help = "A setting of the catalog, under Iceberg's name for it. Give a secret in the environment "
              "instead, as TARN_CATALOG_TOKEN for token."},
     TARN_INGEST | TARN_SCAN | TARN_SQL | TARN_MAINTAIN | TARN_STATUS, .early = true, .merges = true,
     .pairs = true, .apply = apply_catalog_property},
    {{"format", "FORMAT",
      .help = "The table format: iceberg, hudi, or to ingest, both. Without it iceberg, but a table that is "
              "only Hudi is read as that."},
     TARN_INGEST | TARN_SCAN | TARN_SQL, .early = true, .apply = apply_format},
    {{"table", "DB.TABLE", .help = "The table for messages that name none."},
     TARN_INGEST, .apply = apply_table},
    {{"name-by", "PART", "schema",
      .help = "What comes before the dot in the name of a Postgres table: its schema or its database."},
     TARN_INGEST, .apply = apply_name_by},
    {{"include", "GLOBS", .repeatable = true, .help = "Take only the source tables whose db.table matches."},
     TARN_INGEST, .apply = apply_include},
    {{"exclude", "GLOBS", .repeatable = true, .help = "Leave out the source tables whose db.table matches."},
     TARN_INGEST, .apply = apply_exclude},
    {{"location", "PATH", .per_table = true,
      .help = "The folder of a Hudi table, or of a new Iceberg table in a catalog other than hadoop."},
     TARN_INGEST, .apply = apply_location},
    {{"changes", "POLICY", "mirror", .per_table = true,
      .help = "What changes do: mirror applies all, upsert drops deletes, and append also keeps every "
              "version of a row. soft-delete marks deleted rows, and history appends every change."},
     TARN_INGEST, .apply = apply_changes},
    {{"into", "DB.TABLE", .per_table = true,
      .help = "The table that source tables go into. * for either part keeps the source's."},
     TARN_INGEST, .apply = apply_into},
    {{"omit-column", "COLUMNS", .repeatable = true, .per_table = true, .help = "Columns to leave out."},
     TARN_INGEST, .merges = true, .apply = apply_omit_column},
    {{"hash-column", "COLUMNS", .repeatable = true, .per_table = true, .help = "Columns to store as their SHA-256."},
     TARN_INGEST, .merges = true, .apply = apply_hash_column},
    {{"hash-secret", "TEXT", .per_table = true,
      .help = "Makes those hashes HMACs, which cannot be guessed. Others can see a flag, so give it in the YAML."},
     TARN_INGEST, .apply = apply_hash_secret},
    {{"metadata", "NAMES", .repeatable = true, .per_table = true,
      .help = "Columns to add, each with _ before its name: op, database, table, topic, partition, offset, row "
              "or timestamp."},
     TARN_INGEST, .merges = true, .apply = apply_metadata},
    {{"key", "COLUMNS", .repeatable = true, .per_table = true,
      .help = "The upsert key. Without it changes use the source's primary key, and plain JSON is appended."},
     TARN_INGEST, .apply = apply_key},
    {{"order-by", "COLUMN", .per_table = true,
      .help = "Of two versions of a row, the one with the greater value wins. Without it the later one does."},
     TARN_INGEST, .apply = apply_order_by},
    {{"partition-by", "FIELDS", .repeatable = true, .per_table = true,
      .help = "How new tables are partitioned: by a column, or its year(c), month(c), day(c), hour(c), "
              "bucket(N,c) or truncate(N,c)."},
     TARN_INGEST, .may_be_empty = true, .apply = apply_partition_by},
    {{"column", "DECLARATION", .repeatable = true, .per_table = true,
      .help = "A column's name and type, such as 'price decimal(12,2)'."},
     TARN_INGEST, .merges = true, .apply = apply_column},
    {{"sample", "FILE", .per_table = true, .help = "Take the schema from the first message in this file."},
     TARN_INGEST, .apply = apply_sample},
    {{"schema", "POLICY", "follow", .per_table = true,
      .help = "How columns come about: follow takes the source's, text makes a string of every field, and "
              "fixed drops fields that are not in the table, declared or in the sample."},
     TARN_INGEST, .apply = apply_schema},
    {{"derive", "DEFINITION", .repeatable = true, .per_table = true,
      .help = "A text column made from a time: 'month = date_format(created, yyyyMM)', or from the clock in "
              "steps: 'hm = date_format(now(), HHmm, 10m)'."},
     TARN_INGEST, .merges = true, .apply = apply_derive},
    {{"mode", "MODE", .per_table = true,
      .help = "How changes are stored: mor lists deleted rows, and cow rewrites their files. Without it a "
              "table keeps its mode, and a new one is mor in Iceberg and cow in Hudi."},
     TARN_INGEST, .apply = apply_mode},
    {{"set", "KEY=VALUE", .repeatable = true, .per_table = true, .help = "A table property."},
     TARN_INGEST, .merges = true, .pairs = true, .apply = apply_set},
    {{"source-timezone", "ZONE",
      .help = "The zone of TIMESTAMP text that names none, such as Asia/Shanghai. Without it, UTC."},
     TARN_INGEST, .apply = apply_source_timezone},
    {{"commit-interval", "DURATION", "60s", .help = "Commit at least this often, in ms, s, m, h or d."},
     TARN_INGEST, .apply = apply_commit_interval},
    {{"commit-messages", "N", .help = "Also commit after every N messages."},
     TARN_INGEST, .apply = apply_commit_messages},
    {{"on-error", "ACTION", "dead-letter",
      .help = "For a row that cannot be stored: dead-letter puts it in tarn.rejected, and stop ends the run."},
     TARN_INGEST, .apply = apply_on_error},
    {{"on-truncate", "ACTION",
      .help = "Whether to apply or skip truncates. Without it they apply, but one that cannot be ordered "
              "against other partitions stops the run."},
     TARN_INGEST, .apply = apply_on_truncate},
    {{"on-gap", "ACTION", "stop",
      .help = "If Kafka has deleted messages that a run should start with: stop, or skip them with a warning."},
     TARN_INGEST, .apply = apply_on_gap},
    {{"group", "NAME",
      .help = "The pipeline's name and consumer group, in which copies share the work. Without it, one is "
              "derived from the warehouse, catalog, format, decoder and table selection."},
     TARN_INGEST | TARN_STATUS, .apply = apply_group},
    {{"start", "PLACE", "earliest",
      .help = "Where a new pipeline starts in a topic: earliest, latest, or at offsets such as "
              "{\"topic\":{\"0\":400}}."},
     TARN_INGEST, .apply = apply_start},
    {{"spark-checkpoint", "PATH",
      .help = "Leave out what the Spark streaming query with this checkpoint folder has finished."},
     TARN_INGEST, .apply = apply_spark_checkpoint},
    {{"spark-replay", .help = "Distrust that query's commits, and start where it first started."},
     TARN_INGEST, .apply = apply_spark_replay},
    {{"until-end", .help = "Stop where the topics ended when the run began."},
     TARN_INGEST, .apply = apply_until_end},
    {{"kafka", "KEY=VALUE", .letter = 'X', .repeatable = true,
      .help = "A librdkafka setting, such as security.protocol=SASL_SSL."},
     TARN_INGEST | TARN_GENERATE | TARN_STATUS, .merges = true, .pairs = true, .apply = apply_kafka},
    {{"hive-sync", "URI",
      .help = "Hudi only: keep the tables registered in Hive, through thrift://host:9083, "
              "jdbc:hive2://host:10000 or glue:."},
     TARN_INGEST, .apply = apply_hive_sync},
    {{"hive-user", "NAME", .help = "Who signs in to HiveServer2. Without it, hive."},
     TARN_INGEST, .apply = apply_hive_user},
    {{"hive-password", "TEXT", .help = "That user's password. Others can see a flag, so give it in the YAML."},
     TARN_INGEST, .secret = "${HIVE_PASSWORD}", .apply = apply_hive_password},
    {{"hive-database", "NAME", .help = "The database in Hive for all tables, in place of each one's own."},
     TARN_INGEST, .apply = apply_hive_database},
    {{"hive-timestamps", .help = "Declare timestamps to Hive as such. Without it they are bigint, as with Hudi."},
     TARN_INGEST, .apply = apply_hive_timestamps},
    {{"threads", "N", .help = "How many threads work, up to 1024. Without it, one for each core. Each needs 16M of --memory, as the program does."},
     TARN_INGEST | TARN_MAINTAIN, .apply = apply_threads},
    {{"memory", "SIZE", "512M", .help = "The most memory that the process may take, in M or G: 64M at least."},
     TARN_INGEST | TARN_MAINTAIN, .apply = apply_memory},
    {{"cache-dir", "FOLDER",
      .help = "A local folder for what does not fit the memory. Without it, $XDG_CACHE_HOME/tarn or "
              "~/.cache/tarn."},
     TARN_INGEST | TARN_MAINTAIN, .apply = apply_cache_dir},
    {{"listen", "HOST:PORT",
      .help = "While ingesting, serve /metrics, /healthz, /readyz and a status page there. A port alone is on "
              "loopback."},
     TARN_INGEST, .apply = apply_listen},
    {{"log-format", "FORMAT", "text", .help = "Of the lines on standard error: text or json."},
     TARN_INGEST, .apply = check_log_format},
    {{"config", "FILE", .letter = 'c',
      .help = "These options as YAML, with per-table sections and ${ENV}. Flags override its top level."},
     TARN_INGEST, .apply = NULL},

    {{"columns", "COLUMNS", .repeatable = true, .help = "Print only these; a.b is a field of a struct."},
     TARN_SCAN, .apply = apply_columns},
    {{"where", "CONDITION", .repeatable = true,
      .help = "Print only the rows for which this SQL condition is true. It may use =, !=, <>, <, <=, >, >=, "
              "IS NULL, IN, BETWEEN, LIKE 'prefix%', AND, OR and NOT."},
     TARN_SCAN, .apply = apply_where},
    {{"as-of", "VERSION",
      .help = "Read the snapshot with this id, tag or branch, or the Hudi instant, or the newest at this time, which is UTC unless it has an offset."},
     TARN_SCAN, .apply = apply_as_of},
    {{"since", "INSTANT", .help = "Hudi only: print the rows whose last change came after this instant."},
     TARN_SCAN, .apply = apply_since},
    {{"read-optimized", .help = "Hudi only: read the base files, without the changes that wait in logs."},
     TARN_SCAN, .apply = apply_read_optimized},
    {{"limit", "N", .help = "Stop after N rows."},
     TARN_SCAN, .apply = apply_limit},
    {{"explain", .help = "Instead of the rows, print how much each step of planning dropped. With --limit 0 it reads "
                         "no data."},
     TARN_SCAN, .apply = apply_explain},
    {{"explain-files", .help = "As --explain, and then list the data files that were kept."},
     TARN_SCAN, .apply = apply_explain_files},
    {{"no-pruning", .help = "Read every row, even where partitions or statistics rule out a match."},
     TARN_SCAN | TARN_SQL, .apply = apply_no_pruning},
    {{"output", "KIND", "table", .help = "How rows are printed: table, jsonl or csv."},
     TARN_SCAN | TARN_SQL, .apply = apply_output},
    {{"file", "FILE", .letter = 'f', .help = "Run the statements in this file; - is standard input."},
     TARN_SQL, .apply = apply_file},
    {{"dry-run", .help = "Change nothing. Ingest shows the tables that it would make of a sample, and maintain "
                         "lists what it would rewrite, expire and remove."},
     TARN_INGEST | TARN_MAINTAIN, .is_not_lent = true, .apply = apply_dry_run},
    {{"only", "STEPS", .help = "Take only these steps, with commas between: compact, expire or orphans."},
     TARN_MAINTAIN, .apply = apply_only},
    {{"keep-snapshots", "N",
      .help = "Keep the newest N snapshots of each branch, and those that --keep-age or a tag keeps. Without "
              "either flag the table's settings count."},
     TARN_MAINTAIN, .apply = apply_keep_snapshots},
    {{"keep-age", "DURATION", .help = "Keep the snapshots that are younger than this, in ms, s, m, h or d."},
     TARN_MAINTAIN, .apply = apply_keep_age},
    {{"grace", "DURATION", "1h",
      .help = "How long a data file outlives the last snapshot that names it, so that queries can finish."},
     TARN_MAINTAIN, .apply = apply_grace},
    {{"orphan-age", "DURATION", "3d",
      .help = "How old a file that nothing names must be to go. At least 1d, since a writer may be about to "
              "commit it."},
     TARN_MAINTAIN, .apply = apply_orphan_age},
    {{"json", .help = "Print one JSON object, for programs."},
     TARN_MAINTAIN | TARN_STATUS, .apply = apply_json},
    {.info.name = NULL},
};
/* clang-format on */
