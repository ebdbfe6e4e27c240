/* One partition's messages that wait for their turn. Only source/kafka_step.c includes it. */
#pragma once

#include "source/kafka_partitions.h"
#include "source/transaction.h"

enum {
    TARN_KEPT_ENDS = 32 /* More than share one time, unless a later one is sure to follow. */
};

typedef struct tarn_source_time {
    int64_t ms;
    uint64_t rank;
} tarn_source_time;

static inline bool tarn_is_earlier(tarn_source_time a, tarn_source_time b)
{
    return a.ms < b.ms || (a.ms == b.ms && a.rank < b.rank);
}

typedef struct tarn_held {
    rd_kafka_message_t *message;
    int64_t time_ms, arrived_ms;
    /* A statement's turn. Its own time is when it began, and rows may have been logged while it ran. */
    tarn_source_time due;
    tarn_transaction before; /* The one that was open when it came. */
    uint32_t size;           /* Of its value. */
    tarn_role role;
    bool joins;      /* It belongs to that transaction. */
    bool is_ranked;  /* It counts in the queue's `front`, as all before it do. */
    bool is_backlog; /* It was there before the run began. */
} tarn_held;

typedef struct tarn_kafka_queue {
    tarn_kafka_partition *partition;
    const tarn_stamper *stamper;
    tarn_held *items; /* Those from `first` to `end` wait. */
    size_t first, end, capacity, bytes;
    size_t popped_bytes; /* Since it was last empty. */

    tarn_source_time front; /* The latest that was fetched; if it is parked, the first to fetch again. */
    const rd_kafka_message_t *leader; /* The message whose rank `front` still lacks, or NULL. */
    tarn_source_time clear;           /* What parking dropped has no statement before this. */
    size_t statement_count;
    tarn_source_time due; /* Of the first statement. */
    bool is_drained;      /* The broker had nothing more. */
    bool has_stopped;     /* This run takes nothing more of it. */
    bool is_parked, is_parked_at_statement;
    int64_t parked_offset;

    tarn_transaction open; /* At the end of the queue. */
    size_t open_start;
    uint64_t unended; /* A transaction that is left for the next run. */
    /* A ring of the last transactions whose END came here, whichever partition has their rows. */
    uint64_t ended[TARN_KEPT_ENDS];
    size_t ended_count;
    int64_t last_end_ms;
    int64_t arrived_ms;
} tarn_kafka_queue;

/* The memory that it keeps: one message holds on to all of the batch that it came in. */
static inline size_t tarn_queue_weight(const tarn_kafka_queue *queue)
{
    return queue->bytes + TARN_MIN(queue->popped_bytes, (size_t)1 << 20);
}

/* `transaction` is not 0. */
static inline bool tarn_queue_has_ended(const tarn_kafka_queue *queue, uint64_t transaction)
{
    for (size_t i = 0; i < TARN_KEPT_ENDS; i++)
        if (queue->ended[i] == transaction)
            return true;
    return false;
}

void tarn_queue_dispose(tarn_kafka_queue *queue);
/* Takes over the message, after a failure too. */
TARN_NODISCARD bool tarn_queue_push(tarn_kafka_queue *queue, rd_kafka_message_t *message, int64_t now_ms);
/* Completes `front`. Call it between pushing and all else. */
void tarn_queue_settle(tarn_kafka_queue *queue);
/* That goes by the last message, and so falls short if the producer has gone back to repeat some. This ranks
 * all that wait, for when they may go on the strength of `front` alone. */
void tarn_queue_settle_all(tarn_kafka_queue *queue);
/* The caller owns the message. */
tarn_held tarn_queue_pop(tarn_kafka_queue *queue);
/* Tells the stream whether the messages that were popped end within a transaction. */
void tarn_queue_mark_cut(tarn_kafka_queue *queue);
/* Below 0 if the message comes before `time`, and above if after. One without a time comes before. */
int tarn_queue_compare(const tarn_kafka_queue *queue, const tarn_held *held, tarn_source_time time);
/* Makes the run stop reading the partition where its open transaction starts. */
void tarn_queue_leave_open(tarn_kafka_queue *queue);

TARN_NODISCARD tarn_status tarn_queue_park(tarn_kafka_queue *queue, rd_kafka_t *handle, tarn_error *err);
TARN_NODISCARD tarn_status tarn_queue_resume(tarn_kafka_queue *queue, rd_kafka_t *handle, tarn_error *err);
