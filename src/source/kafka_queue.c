#include "source/kafka_queue.h"

#include <inttypes.h>

#include "base/runtime.h"

enum {
    OVERHEAD_BYTES = 320 + 2 * sizeof(tarn_held), /* librdkafka's, and ours. */
    KEPT_CAPACITY = 256,
};

static tarn_bytes value_of(const rd_kafka_message_t *message)
{
    return tarn_bytes_over(message->payload, message->len);
}

static size_t bytes_of(const rd_kafka_message_t *message)
{
    return message->len + message->key_len + OVERHEAD_BYTES;
}

static void drop_from(tarn_kafka_queue *queue, size_t index)
{
    for (; queue->end > index; queue->end--) {
        const tarn_held *held = &queue->items[queue->end - 1];
        queue->bytes -= bytes_of(held->message);
        queue->statement_count -= held->role == TARN_ROLE_STATEMENT;
        rd_kafka_message_destroy(held->message);
    }
}

void tarn_queue_dispose(tarn_kafka_queue *queue)
{
    drop_from(queue, queue->first);
    tarn_free(queue->items);
    queue->items = NULL;
    queue->first = queue->end = queue->capacity = queue->open_start = queue->popped_bytes = 0;
}

static bool make_room(tarn_kafka_queue *queue)
{
    size_t first = queue->first;
    if (first > queue->end / 2) {
        memmove(queue->items, queue->items + first, (queue->end - first) * sizeof *queue->items);
        queue->open_start -= TARN_MIN(queue->open_start, first);
        queue->end -= first;
        queue->first = 0;
    }
    return TARN_RESERVE(queue->items, queue->capacity, queue->end + 1);
}

static bool leads(const tarn_kafka_queue *queue, const tarn_held *held)
{
    return held->time_ms == queue->front.ms &&
           (held->role == TARN_ROLE_ROW || held->role == TARN_ROLE_STATEMENT);
}

void tarn_queue_settle(tarn_kafka_queue *queue)
{
    uint64_t rank = queue->leader ? queue->stamper->rank(value_of(queue->leader)) : 0;
    queue->front.rank = TARN_MAX(queue->front.rank, rank);
    queue->leader = NULL;
}

void tarn_queue_settle_all(tarn_kafka_queue *queue)
{
    for (size_t i = queue->end; i > queue->first && !queue->items[i - 1].is_ranked; i--) {
        tarn_held *held = &queue->items[i - 1];
        held->is_ranked = true;
        if (leads(queue, held))
            queue->front.rank = TARN_MAX(queue->front.rank, queue->stamper->rank(value_of(held->message)));
    }
    queue->leader = NULL;
}

static void note_time(tarn_kafka_queue *queue, tarn_held *held)
{
    if (held->time_ms > queue->front.ms) {
        queue->front = (tarn_source_time){held->time_ms, 0};
        queue->leader = NULL;
    }
    if (leads(queue, held))
        queue->leader = held->message;
    if (held->role != TARN_ROLE_STATEMENT)
        return;
    tarn_queue_settle_all(queue);
    held->due = queue->front;
    if (queue->statement_count++ == 0)
        queue->due = held->due;
}

bool tarn_queue_push(tarn_kafka_queue *queue, rd_kafka_message_t *message, int64_t now_ms)
{
    const tarn_kafka_partition *partition = queue->partition;
    bool is_wanted = !queue->has_stopped && !queue->is_parked;
    if (!is_wanted || (queue->end == queue->capacity && !make_room(queue))) {
        rd_kafka_message_destroy(message);
        return !is_wanted;
    }
    bool is_new = !message->err && message->offset >= partition->resumed_offset;
    bool is_taken = is_new && message->offset < partition->stop_offset;
    tarn_stamp stamp = is_taken ? queue->stamper->stamp(value_of(message)) : (tarn_stamp){0};
    tarn_held *held = &queue->items[queue->end];

    *held = (tarn_held){message,
                        stamp.time_ms,
                        now_ms,
                        .before = queue->open,
                        .size = (uint32_t)message->len,
                        .role = stamp.role,
                        .is_backlog = message->offset < partition->known_end};
    held->joins = tarn_transaction_pass(&queue->open, stamp);
    if (!held->joins)
        queue->open_start = queue->end;
    queue->end++;
    queue->bytes += bytes_of(message);
    if (stamp.role != TARN_ROLE_NONE) {
        queue->arrived_ms = now_ms;
        note_time(queue, held);
    }
    if (stamp.role == TARN_ROLE_END) {
        queue->ended[queue->ended_count++ % TARN_KEPT_ENDS] = stamp.transaction;
        queue->last_end_ms = stamp.time_ms;
    }
    queue->has_stopped = message->offset + !message->err >= partition->stop_offset;
    if (is_new || message->err)
        queue->is_drained = message->err || queue->has_stopped;
    return true;
}

tarn_held tarn_queue_pop(tarn_kafka_queue *queue)
{
    tarn_held held = queue->items[queue->first++];
    queue->bytes -= bytes_of(held.message);
    queue->popped_bytes = queue->first < queue->end ? queue->popped_bytes + held.message->len : 0;
    if (held.role == TARN_ROLE_STATEMENT && --queue->statement_count > 0) {
        const tarn_held *next = &queue->items[queue->first];
        while (next->role != TARN_ROLE_STATEMENT)
            next++;
        queue->due = next->due;
    }
    return held;
}

void tarn_queue_mark_cut(tarn_kafka_queue *queue)
{
    bool is_empty = queue->first == queue->end;
    queue->partition->stream.is_within_transaction =
        is_empty ? queue->open.id != 0
                 : queue->items[queue->first].joins && queue->items[queue->first].before.id;
    if (is_empty && queue->capacity > KEPT_CAPACITY)
        tarn_queue_dispose(queue);
}

int tarn_queue_compare(const tarn_kafka_queue *queue, const tarn_held *held, tarn_source_time time)
{
    if (held->role == TARN_ROLE_STATEMENT)
        return tarn_is_earlier(time, held->due) - tarn_is_earlier(held->due, time);
    if (held->role != TARN_ROLE_ROW || held->time_ms == 0 || held->time_ms < time.ms)
        return -1;
    if (held->time_ms > time.ms)
        return 1;
    uint64_t rank = queue->stamper->rank(value_of(held->message));
    return (rank > time.rank) - (rank < time.rank);
}

void tarn_queue_leave_open(tarn_kafka_queue *queue)
{
    /* Its first message stays, to tell the source that the partition has reached its stop. */
    tarn_held *start = &queue->items[queue->open_start];
    drop_from(queue, queue->open_start + 1);
    queue->statement_count -= start->role == TARN_ROLE_STATEMENT;
    start->role = TARN_ROLE_NONE;
    queue->partition->stop_offset = start->message->offset;
    queue->unended = queue->open.id;
    queue->open = (tarn_transaction){0};
}

static rd_kafka_topic_partition_list_t *list_of(const tarn_kafka_queue *queue)
{
    const tarn_stream *stream = &queue->partition->stream;
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, stream->name, stream->partition)->offset = queue->parked_offset;
    return list;
}

static tarn_status conclude(rd_kafka_topic_partition_list_t *list, rd_kafka_resp_err_t code,
                            const char *action, tarn_error *err)
{
    const rd_kafka_topic_partition_t *only = list->elems;
    code = code ? code : only->err;
    tarn_status rc = code ? tarn_fail(err, TARN_IO, "%s %s[%" PRId32 "]: %s", action, only->topic,
                                      only->partition, rd_kafka_err2str(code))
                          : TARN_OK;
    rd_kafka_topic_partition_list_destroy(list);
    return rc;
}

tarn_status tarn_queue_park(tarn_kafka_queue *queue, rd_kafka_t *handle, tarn_error *err)
{
    const tarn_held *head = &queue->items[queue->first];
    if (queue->statement_count > 0 || tarn_is_earlier(queue->clear, queue->front))
        queue->clear = queue->statement_count > 0 ? queue->due : queue->front;
    queue->is_parked_at_statement = head->role == TARN_ROLE_STATEMENT;
    queue->front = queue->is_parked_at_statement ? head->due
                   : head->role == TARN_ROLE_ROW
                       ? (tarn_source_time){head->time_ms, queue->stamper->rank(value_of(head->message))}
                       : (tarn_source_time){head->time_ms, 0};
    queue->parked_offset = head->message->offset;
    queue->open = head->joins ? head->before : (tarn_transaction){0};
    queue->is_parked = true;
    queue->is_drained = queue->has_stopped = false;
    tarn_queue_dispose(queue);
    rd_kafka_topic_partition_list_t *list = list_of(queue);
    return conclude(list, rd_kafka_pause_partitions(handle, list), "pause", err);
}

tarn_status tarn_queue_resume(tarn_kafka_queue *queue, rd_kafka_t *handle, tarn_error *err)
{
    rd_kafka_topic_partition_list_t *list = list_of(queue);
    /* It asks no broker, so it needs no timeout, which librdkafka 2.0 would cut far too short. */
    rd_kafka_error_t *error = rd_kafka_seek_partitions(handle, list, -1);
    rd_kafka_resp_err_t code = error ? rd_kafka_error_code(error) : list->elems[0].err;
    if (error)
        rd_kafka_error_destroy(error);
    queue->is_parked = queue->is_parked_at_statement = false;
    return conclude(list, code ? code : rd_kafka_resume_partitions(handle, list), "resume", err);
}
