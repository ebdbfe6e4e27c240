/* librdkafka's configuration: what exactly-once needs, defaults that fit the memory, and the user's own. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "source/member.h"
#include "source/open.h"

/* TARN_MISUSE for a setting that is unknown, malformed, or not the user's to change. No message shows a
 * secret. Each fetch is divided among `sharers` partitions, 1 or more. */
TARN_NODISCARD tarn_status tarn_kafka_configure(rd_kafka_conf_t *conf, const char *brokers,
                                                const tarn_source_options *options, size_t sharers,
                                                tarn_error *err);
TARN_NODISCARD tarn_status tarn_kafka_configure_member(rd_kafka_conf_t *conf, const char *brokers,
                                                       const tarn_member_options *options, tarn_error *err);
/* The same for a producer, which keeps each partition's order and reports every failed delivery. */
TARN_NODISCARD tarn_status tarn_kafka_configure_producer(rd_kafka_conf_t *conf, const char *brokers,
                                                         const tarn_strings *settings,
                                                         const tarn_warnings *warnings, tarn_error *err);
/* The value of a setting that is a number. */
int64_t tarn_kafka_setting(const rd_kafka_conf_t *conf, const char *key);
/* Before 2.2, a fetcher that finds the queue full sleeps for a second, unless a request wakes it. */
bool tarn_kafka_fetchers_oversleep(void);
