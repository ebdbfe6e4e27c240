#include "source/kafka_settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/runtime.h"

enum {
    MESSAGE_OVERHEAD_BYTES = 320, /* What librdkafka allocates for each message. */
    /* A fetch is limited before it is decompressed, may grow thirtyfold, and comes on top of a full queue. */
    FETCHES_PER_BUDGET = 128,
    /* Of a fetch. A smaller share than a producer's batch would get nothing. */
    MOST_SHARES = 4,
    MIN_BUDGET_BYTES = 8 << 20,
    MAX_BUDGET_BYTES = 512 << 20,
};

static const char own_positions[] = "tarn keeps its positions in the tables";
static const char in_url[] = "the brokers are given in --from";

static const char in_address[] = "the brokers are given with the topic";
static const char no_log[] = "tarn does not print librdkafka's log";

/* A setting that is not the user's, with our value where it is constant. Lists end with a zeroed one. */
typedef struct reservation {
    const char *key, *value, *why;
} reservation;

static const reservation for_consumers[] = {
    {"allow.auto.create.topics", "false", "tarn never creates topics"},
    {"auto.commit.enable", NULL, own_positions},
    {"auto.offset.reset", "error", "it would hide lost messages; --start says where a new pipeline starts"},
    {"bootstrap.servers", NULL, in_url},
    {"debug", NULL, no_log},
    {"enable.auto.commit", "false", own_positions},
    {"enable.auto.offset.store", "false", own_positions},
    {"enable.partition.eof", "true", "tarn needs it to find the end of a partition"},
    {"group.id", NULL, "give --group"},
    {"isolation.level", "read_committed", "aborted messages would reach the tables"},
    {"metadata.broker.list", NULL, in_url},
    {"offset.store.method", NULL, own_positions},
    {0},
};

static const reservation for_producers[] = {
    {"bootstrap.servers", NULL, in_address},
    {"debug", NULL, no_log},
    {"metadata.broker.list", NULL, in_address},
    {"transactional.id", NULL, "tarn does not send in transactions"},
    {0},
};

bool tarn_kafka_fetchers_oversleep(void)
{
    return rd_kafka_version() < 0x02020000;
}

int64_t tarn_kafka_setting(const rd_kafka_conf_t *conf, const char *key)
{
    char text[32];
    size_t size = sizeof text;
    TARN_ASSERT(rd_kafka_conf_get(conf, key, text, &size) == RD_KAFKA_CONF_OK);
    return strtoll(text, NULL, 10);
}

/* librdkafka quotes a value only if it is not one of a setting's few choices, so never a secret. */
static tarn_status set(rd_kafka_conf_t *conf, const char *key, const char *value, tarn_error *err)
{
    char cause[512];
    if (rd_kafka_conf_set(conf, key, value, cause, sizeof cause) == RD_KAFKA_CONF_OK)
        return TARN_OK;
    return tarn_fail(err, TARN_MISUSE, "-X %s: %s", key, cause);
}

static tarn_status set_defaults(rd_kafka_conf_t *conf, size_t memory_bytes, size_t sharers, tarn_error *err)
{
    size_t budget = TARN_MIN(TARN_MAX(memory_bytes, MIN_BUDGET_BYTES), MAX_BUDGET_BYTES);
    size_t fetch_bytes = budget / FETCHES_PER_BUDGET;
    const struct {
        const char *key;
        size_t value;
    } numbers[] = {
        {"queued.max.messages.kbytes", budget / 4 / 1024},
        {"queued.min.messages", budget / 4 / MESSAGE_OVERHEAD_BYTES},
        {"fetch.max.bytes", fetch_bytes},   /* A larger batch still comes, on its own. */
        {"message.max.bytes", fetch_bytes}, /* For producers, but may not exceed that. */
        {"fetch.wait.max.ms", 100},         /* Other requests queue behind an idle fetch. */
        {"fetch.error.backoff.ms", 100},
        {"heartbeat.interval.ms", 500}, /* That is how a member hears of a rebalance. */
        {"max.partition.fetch.bytes", TARN_MIN(fetch_bytes / TARN_MIN(sharers, MOST_SHARES), 1 << 20)},
        {"reconnect.backoff.max.ms", 2000},
        {"session.timeout.ms", 10000},
        {"socket.timeout.ms", 30000},
        {"topic.metadata.refresh.interval.ms", 10000},
    };
    tarn_status rc = set(conf, "client.id", "tarn", err);
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(numbers); i++) {
        char text[32];
        snprintf(text, sizeof text, "%zu", numbers[i].value);
        rc = set(conf, numbers[i].key, text, err);
    }
    if (rc == TARN_OK && !tarn_kafka_fetchers_oversleep())
        rc = set(conf, "fetch.queue.backoff.ms", "5", err);
    for (const reservation *reserved = for_consumers; rc == TARN_OK && reserved->key; reserved++)
        if (reserved->value)
            rc = set(conf, reserved->key, reserved->value, err);
    return rc;
}

static tarn_status set_allowed(rd_kafka_conf_t *conf, const reservation *reserved, const char *key,
                               const char *value, tarn_error *err)
{
    const char *bare = strncmp(key, "topic.", 6) == 0 ? key + 6 : key; /* librdkafka takes both. */
    for (size_t i = 0; reserved[i].key; i++)
        if (strcmp(bare, reserved[i].key) == 0 &&
            !(reserved[i].value && strcmp(value, reserved[i].value) == 0))
            return tarn_fail(err, TARN_MISUSE, "-X %s cannot be set: %s", key, reserved[i].why);
    return set(conf, key, value, err);
}

static tarn_status set_from_user(rd_kafka_conf_t *conf, const reservation *reserved, const char *setting,
                                 tarn_error *err)
{
    size_t size = strspn(setting, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (size == 0 || setting[size] != '=') /* Not shown: it may be a password that lost its key. */
        return tarn_fail(err, TARN_MISUSE, "-X takes key=value");
    char *key = tarn_copy_text(tarn_bytes_over(setting, size));
    tarn_status rc = key ? set_allowed(conf, reserved, key, setting + size + 1, err) : tarn_nomem(err);
    tarn_free(key);
    return rc;
}

static void warn_about_scram(const rd_kafka_conf_t *conf, const tarn_warnings *warnings)
{
    char mechanism[32] = "";
    size_t size = sizeof mechanism;
    rd_kafka_conf_get(conf, "sasl.mechanisms", mechanism, &size);
    if (strncmp(mechanism, "SCRAM", 5) == 0 && rd_kafka_version() < 0x02060100)
        tarn_warn(warnings,
                  "SCRAM in librdkafka %s fails against Kafka 4; if it does, build with 2.6.1 or later",
                  rd_kafka_version_str());
}

static tarn_status set_consumer(rd_kafka_conf_t *conf, const char *brokers, const char *group,
                                const tarn_strings *settings, tarn_error *err)
{
    tarn_status rc = set(conf, "bootstrap.servers", brokers, err);
    if (rc == TARN_OK)
        rc = set(conf, "group.id", group, err);
    for (size_t i = 0; rc == TARN_OK && settings && i < settings->count; i++)
        rc = set_from_user(conf, for_consumers, settings->items[i], err);
    return rc;
}

tarn_status tarn_kafka_configure(rd_kafka_conf_t *conf, const char *brokers,
                                 const tarn_source_options *options, size_t sharers, tarn_error *err)
{
    tarn_status rc = set_defaults(conf, options->memory_bytes, sharers, err);
    if (rc == TARN_OK)
        rc = set_consumer(conf, brokers, options->group, options->kafka_settings, err);
    if (rc == TARN_OK && sharers == 1) /* Otherwise a connection has been made before. */
        warn_about_scram(conf, &options->warnings);
    return rc;
}

tarn_status tarn_kafka_configure_member(rd_kafka_conf_t *conf, const char *brokers,
                                        const tarn_member_options *options, tarn_error *err)
{
    tarn_status rc = set_defaults(conf, 0, 1, err);
    if (rc == TARN_OK)
        rc = set_consumer(conf, brokers, options->group, options->kafka_settings, err);
    return rc == TARN_OK ? set(conf, "partition.assignment.strategy", "cooperative-sticky", err) : rc;
}

tarn_status tarn_kafka_configure_producer(rd_kafka_conf_t *conf, const char *brokers,
                                          const tarn_strings *settings, const tarn_warnings *warnings,
                                          tarn_error *err)
{
    static const struct {
        const char *key, *value;
    } defaults[] = {
        {"client.id", "tarn"},
        {"enable.idempotence", "true"},    /* Retries neither double nor reorder messages. */
        {"partitioner", "murmur2_random"}, /* A key goes where Java's clients send it. */
        {"queue.buffering.max.kbytes", "32768"},
        {"message.timeout.ms", "30000"},
        {"reconnect.backoff.max.ms", "2000"},
        {"topic.metadata.propagation.max.ms", "10000"},
    };
    tarn_status rc = set(conf, "bootstrap.servers", brokers, err);
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(defaults); i++)
        rc = set(conf, defaults[i].key, defaults[i].value, err);
    for (size_t i = 0; rc == TARN_OK && i < settings->count; i++)
        rc = set_from_user(conf, for_producers, settings->items[i], err);
    if (rc == TARN_OK)
        warn_about_scram(conf, warnings);
    return rc;
}
