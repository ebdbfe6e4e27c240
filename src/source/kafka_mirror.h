/* Copies stored positions to the consumer group, for lag monitors. tarn never reads them back, so a failure
 * is only a warning, and nothing but closing waits for the broker. */
#pragma once

#include "source/kafka_partitions.h"

/* Its owner sets `client` and `group`, and zeroes the rest. It may not move, and must outlive the client. */
typedef struct tarn_kafka_mirror {
    tarn_kafka_client *client;
    const char *group;
    rd_kafka_topic_partition_list_t *offsets; /* The latest. */
    bool unsent, in_flight, failure_shown;
} tarn_kafka_mirror;

/* Notes where each partition stands. */
void tarn_kafka_mirror_update(tarn_kafka_mirror *mirror, const tarn_kafka_partitions *partitions);
/* Starts to send the latest offsets, unless they were sent or must wait for earlier ones. */
void tarn_kafka_mirror_send(tarn_kafka_mirror *mirror);
static inline bool tarn_kafka_mirror_is_busy(const tarn_kafka_mirror *mirror)
{
    return mirror->unsent || mirror->in_flight;
}
/* Warns, if any offsets have not landed. */
void tarn_kafka_mirror_give_up(tarn_kafka_mirror *mirror, rd_kafka_resp_err_t cause);
/* Waits a few seconds at most for the latest offsets to land, and frees them. */
void tarn_kafka_mirror_close(tarn_kafka_mirror *mirror);
