/* Asks a cluster who is in a consumer group, without waiting for the answer.
 *
 * It has a client of its own, which it replaces to get around faults of librdkafka's:
 * - A client never forgets a coordinator that is still up, though the group has moved to another.
 * - Version 2.0 uses freed memory if the question times out before a coordinator is found, or if the broker
 *   does not know it. So no question gets to time out, and a harmless one of its kind comes first. */
#pragma once

#include "source/kafka_client.h"
#include "source/member.h"

/* Its owner sets the first two members, which are borrowed, and zeroes the rest. It may not move. */
typedef struct tarn_lookout {
    const char *brokers;
    const tarn_member_options *options;

    tarn_kafka_client client;
    rd_kafka_queue_t *answers;
    rd_kafka_event_t *answer;
    bool knows_groups; /* The cluster does. */
    bool is_waiting, is_misled;
    int64_t connected_ms, asked_ms;
} tarn_lookout;

/* Unless it is waiting. */
TARN_NODISCARD tarn_status tarn_lookout_ask(tarn_lookout *lookout, tarn_error *err);
/* False if there is no answer yet. Otherwise it sets `*code`, and if that is no error `*group`, which is
 * valid until the next call. */
bool tarn_lookout_hear(tarn_lookout *lookout, rd_kafka_resp_err_t *code,
                       const rd_kafka_ConsumerGroupDescription_t **group);
void tarn_lookout_dispose(tarn_lookout *lookout);
