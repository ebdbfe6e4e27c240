/* Holds fetched messages until their turn, so that partitions are read in step, and transactions whole.
 *
 * Rows need no order among themselves, only against statements (DDL and truncates). So a row goes once every
 * other partition is known to have no earlier statement, and a statement once none has an earlier row.
 *
 * A partition that runs too far ahead is *parked*: it is paused, and its messages are dropped and fetched
 * again later. How far it has no statement stays known, so the others go on meanwhile. */
#pragma once

#include "source/kafka_partitions.h"

/* Takes over a message or an end of a partition. `time_ms` is as in tarn_message. */
typedef tarn_status (*tarn_turn_fn)(void *context, rd_kafka_message_t *message, int64_t time_ms,
                                    tarn_error *err);

/* Its owner sets the first three members, and zeroes the rest. */
typedef struct tarn_kafka_step {
    const tarn_kafka_partitions *partitions;
    tarn_turn_fn give;
    void *context;

    struct tarn_kafka_queue *queues; /* One for each partition. */
    size_t count, capacity;
    int64_t heard_ms;  /* The owner sets it whenever librdkafka has nothing more. */
    bool has_resumed;  /* A partition is to be fetched again. The owner clears it. */
    bool has_deferred; /* As in tarn_delivery, of the last release. */
} tarn_kafka_step;

void tarn_kafka_step_dispose(tarn_kafka_step *step);
/* Call it before any message of a new partition. */
TARN_NODISCARD bool tarn_kafka_step_grow(tarn_kafka_step *step);
/* Takes over a message or the end of the partition, after a failure too. */
TARN_NODISCARD bool tarn_kafka_step_hold(tarn_kafka_step *step, const tarn_kafka_partition *partition,
                                         rd_kafka_message_t *message, int64_t now_ms);
/* Gives the messages whose turn has come, and takes them off `room`, which only a transaction may overrun. */
TARN_NODISCARD tarn_status tarn_kafka_step_release(tarn_kafka_step *step, tarn_poll *room, tarn_error *err);
