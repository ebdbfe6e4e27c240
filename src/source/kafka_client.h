/* A librdkafka handle, the questions that tarn asks its cluster, and why they go unanswered.
 *
 * librdkafka's calls fail with a bare timeout, and the real cause comes separately, as an event. The client
 * keeps the latest, for errors and warnings to name. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "source/open.h"

enum {
    TARN_KAFKA_PATIENCE_MS = 10000 /* For an answer that a run cannot go on without. */
};

/* It may not move once it is open. */
typedef struct tarn_kafka_client {
    rd_kafka_t *handle;
    const char *brokers;
    tarn_warnings warnings;
    char cause[512];   /* Of the latest failure to reach a broker; may be empty. */
    bool refused;      /* By TLS or SASL, which trying again does not mend. */
    bool all_down;     /* Since the cluster last answered. */
    bool outage_shown; /* Likewise. */
} tarn_kafka_client;

/* A consumer. Does not wait for a connection. `brokers` is borrowed. Dispose of it after a failure too.
 * `sharers` is as in tarn_kafka_configure. */
TARN_NODISCARD tarn_status tarn_kafka_client_open(tarn_kafka_client *client, const char *brokers,
                                                  const tarn_source_options *options, size_t sharers,
                                                  tarn_error *err);
/* Either kind, in a client that has only `brokers` and `warnings` set. It takes over `conf`, and does not
 * start if `configured`, the outcome of filling that in, is a failure. */
TARN_NODISCARD tarn_status tarn_kafka_client_start(tarn_kafka_client *client, rd_kafka_type_t type,
                                                   rd_kafka_conf_t *conf, tarn_status configured,
                                                   tarn_error *err);
/* All messages and queues of the client must be gone. */
void tarn_kafka_client_dispose(tarn_kafka_client *client);

/* Takes librdkafka's waiting events. */
void tarn_kafka_client_serve(tarn_kafka_client *client);
/* Warns that reading is held up, unless it has done so since the last recovery. */
void tarn_kafka_client_outage(tarn_kafka_client *client, const char *cause);
void tarn_kafka_client_recovered(tarn_kafka_client *client);
/* Fills `err` with TARN_IO, and the best cause that is known for `code`. */
void tarn_kafka_client_explain(tarn_kafka_client *client, rd_kafka_resp_err_t code, tarn_error *err);

/* Describes one topic, or all if `topic` is NULL. It gives up early once the failure is definite. */
TARN_NODISCARD tarn_status tarn_kafka_client_describe(tarn_kafka_client *client, const char *topic,
                                                      int64_t timeout_ms, const rd_kafka_metadata_t **out,
                                                      tarn_error *err);
/* Sets each offset of the list to its partition's RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END. The end
 * is the last stable offset: it stops before an open transaction. */
TARN_NODISCARD tarn_status tarn_kafka_client_find(tarn_kafka_client *client, int64_t which,
                                                  int64_t timeout_ms,
                                                  rd_kafka_topic_partition_list_t *partitions,
                                                  tarn_error *err);
