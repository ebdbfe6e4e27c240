/* Asks a cluster who is in a consumer group, without waiting for the answer.
 *
 * librdkafka 2.0 uses freed memory if that question cannot be sent: when the broker does not know it, or when
 * it times out before a coordinator is found. So a harmless question of its kind comes first, and the real
 * one gets a time limit that its owner must not reach. */
#pragma once

#include "source/kafka_roster.h"

enum {
    /* A client whose question is this old must be destroyed. */
    TARN_LOOKOUT_LIMIT_MS = 30 * 60 * 1000
};

/* Its owner sets the first two members, and zeroes the rest. */
typedef struct tarn_lookout {
    rd_kafka_t *handle;
    const char *group;
    rd_kafka_queue_t *answers;
    rd_kafka_event_t *answer;
    bool knows_groups; /* The cluster does. */
    bool is_waiting;
    int64_t asked_ms;
} tarn_lookout;

/* Unless it is waiting. */
void tarn_lookout_ask(tarn_lookout *lookout);
/* False if there is no answer yet. Otherwise it sets `*code`, and if that is no error `*group`, which is
 * valid until the next call. */
bool tarn_lookout_hear(tarn_lookout *lookout, rd_kafka_resp_err_t *code,
                       const rd_kafka_ConsumerGroupDescription_t **group);
/* Before its client. */
void tarn_lookout_dispose(tarn_lookout *lookout);
