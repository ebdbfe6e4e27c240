/* kafka://host[:port][,host[:port]]/topic[,topic]
 *
 * A topic that starts with ^ is a POSIX extended regular expression, and one with * or ? is a glob. */
#pragma once

#include <regex.h>

#include "base/buf.h"

#define TARN_KAFKA_SCHEME "kafka://"

typedef enum tarn_topic_syntax {
    TARN_TOPIC_NAME,
    TARN_TOPIC_GLOB,
    TARN_TOPIC_REGEX,
} tarn_topic_syntax;

typedef struct tarn_topic_pattern {
    char *text;
    tarn_topic_syntax syntax;
    regex_t regex;
} tarn_topic_pattern;

typedef struct tarn_kafka_url {
    char *brokers; /* As bootstrap.servers takes them, each with its port. */
    tarn_topic_pattern *topics;
    size_t topic_count;
} tarn_kafka_url;

static inline bool tarn_is_kafka_url(const char *text)
{
    return tarn_bytes_starts(tarn_bytes_of(text), tarn_bytes_of(TARN_KAFKA_SCHEME));
}

/* `text` starts with the scheme. TARN_MISUSE if the rest is malformed. Dispose of `out` after a failure too.
 */
TARN_NODISCARD tarn_status tarn_kafka_url_parse(const char *text, tarn_kafka_url *out, tarn_error *err);
void tarn_kafka_url_dispose(tarn_kafka_url *url);

/* Kafka's internal topics, whose names start with two underscores, match only by name. */
bool tarn_topic_pattern_matches(const tarn_topic_pattern *pattern, const char *topic);
bool tarn_kafka_url_takes(const tarn_kafka_url *url, const char *topic);
/* Of its topics, in any order. */
uint64_t tarn_kafka_url_hash(const tarn_kafka_url *url);
