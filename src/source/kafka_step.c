#include "source/kafka_step.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "source/kafka_queue.h"

enum {
    /* A partition at its end may yet get an earlier message, since a producer sends to each on its own. */
    SETTLE_MS = 500,
    LEAST_HELD_BYTES = 4 << 20,
};

static const tarn_source_time never = {INT64_MAX, UINT64_MAX};

/* A partition has no statement to come before this. */
typedef struct bound {
    tarn_source_time time;
    bool is_statement; /* It has one just there. */
} bound;

typedef struct survey {
    tarn_kafka_queue *laggard; /* The one with the least bound. */
    bound least, second;
    int64_t drained_ms; /* The earliest front among the partitions that may yet get more. */
    int64_t newest_ms;
    size_t bytes;
    bool all_drained;
    bool is_pressed; /* Memory is full, so nothing waits that only might be out of turn. */
} survey;

void tarn_kafka_step_dispose(tarn_kafka_step *step)
{
    for (size_t i = 0; i < step->count; i++)
        tarn_queue_dispose(&step->queues[i]);
    tarn_free(step->queues);
    *step = (tarn_kafka_step){0};
}

bool tarn_kafka_step_grow(tarn_kafka_step *step)
{
    if (!TARN_RESERVE(step->queues, step->capacity, step->partitions->count))
        return false;
    for (; step->count < step->partitions->count; step->count++) {
        tarn_kafka_partition *partition = step->partitions->items[step->count];
        int64_t next = partition->stream.next_offset;
        step->queues[step->count] = (tarn_kafka_queue){.partition = partition,
                                                       .stamper = step->partitions->options->stamper,
                                                       .is_drained = next >= partition->known_end,
                                                       .has_stopped = next >= partition->stop_offset};
    }
    return true;
}

bool tarn_kafka_step_hold(tarn_kafka_step *step, const tarn_kafka_partition *partition,
                          rd_kafka_message_t *message, int64_t now_ms)
{
    return tarn_queue_push(&step->queues[partition->index], message, now_ms);
}

static size_t most_held(const tarn_kafka_step *step)
{
    return TARN_MAX(step->partitions->options->memory_bytes / 2, LEAST_HELD_BYTES);
}

static bool is_full(const tarn_poll *room)
{
    return room->max_messages == 0 || room->max_bytes == 0;
}

static bound bound_of(const tarn_kafka_queue *queue)
{
    if (queue->statement_count > 0 || queue->is_parked_at_statement)
        return (bound){queue->due, true};
    if (queue->is_drained)
        return (bound){never, false};
    return (bound){tarn_is_earlier(queue->front, queue->clear) ? queue->clear : queue->front, false};
}

static bool is_less(bound a, bound b)
{
    return tarn_is_earlier(a.time, b.time) ||
           (a.is_statement && !b.is_statement && !tarn_is_earlier(b.time, a.time));
}

static survey take_survey(tarn_kafka_step *step, bool is_pressed)
{
    survey out = {step->queues, {never, false},      {never, false},
                  INT64_MAX,    .all_drained = true, .is_pressed = is_pressed};
    for (tarn_kafka_queue *queue = step->queues; queue < step->queues + step->count; queue++) {
        (is_pressed ? tarn_queue_settle_all : tarn_queue_settle)(queue);
        bound own = bound_of(queue);
        if (is_less(own, out.least)) {
            out.second = out.least;
            out.least = own;
            out.laggard = queue;
        } else if (is_less(own, out.second)) {
            out.second = own;
        }
        if (queue->is_drained && !queue->has_stopped && step->count > 1)
            out.drained_ms = TARN_MIN(out.drained_ms, queue->front.ms);
        out.newest_ms = TARN_MAX(out.newest_ms, queue->front.ms);
        out.all_drained &= queue->is_drained;
        out.bytes += tarn_queue_weight(queue);
    }
    return out;
}

/* The partition that has the BEGIN of the queue's open transaction, and not yet its END; or NULL. */
static const tarn_kafka_queue *find_begin(const tarn_kafka_step *step, const tarn_kafka_queue *queue)
{
    /* Postgres's two markers have different keys, so they need not be in one partition. */
    for (const tarn_kafka_queue *other = step->queues; other < step->queues + step->count; other++)
        if (tarn_queue_has_ended(other, queue->open.id) ||
            (queue->open.has_begin && other->last_end_ms > queue->front.ms))
            return NULL;
    for (const tarn_kafka_queue *other = step->queues; other < step->queues + step->count; other++)
        if ((other->open.id == queue->open.id && other->open.has_begin) || other->unended == queue->open.id)
            return other;
    return NULL;
}

/* Decides on a transaction after which its partition has nothing. */
static void judge_open(const tarn_kafka_step *step, const survey *all, tarn_kafka_queue *queue)
{
    const tarn_stream *stream = &queue->partition->stream;
    bool is_past = queue->front.ms < all->newest_ms;
    bool is_quiet = queue->has_stopped || queue->arrived_ms <= step->heard_ms - TARN_QUIET_MS;
    if (!(is_past ? is_quiet || all->is_pressed : is_quiet && (all->all_drained || all->least.is_statement)))
        return;
    const tarn_kafka_queue *markers = find_begin(step, queue);
    bool has_no_end = markers && markers->has_stopped && queue->has_stopped;
    if (!markers) {
        queue->open = (tarn_transaction){0};
    } else if (has_no_end && queue->open_start >= queue->first && queue->open_start < queue->end &&
               !queue->items[queue->open_start].joins) {
        tarn_queue_leave_open(queue);
        tarn_warn(&step->partitions->options->warnings,
                  "%s[%" PRId32 "] offset %" PRId64
                  ": the transaction has no END yet, and is left for the next run",
                  stream->name, stream->partition, queue->partition->stop_offset);
    } else if (has_no_end) {
        queue->open = (tarn_transaction){0};
        tarn_warn(&step->partitions->options->warnings, "%s[%" PRId32 "] " TARN_SPLIT_WARNING, stream->name,
                  stream->partition);
    }
    if (queue->first == queue->end)
        tarn_queue_mark_cut(queue);
}

static bool has_settled(const tarn_kafka_step *step, const survey *all, const tarn_held *held)
{
    return held->is_backlog || held->time_ms < all->drained_ms || held->time_ms == 0 ||
           held->arrived_ms <= step->heard_ms - SETTLE_MS || all->is_pressed;
}

/* Whether no other partition has, or is still to fetch, a row from before the laggard's statement. */
static bool others_have_reached(const tarn_kafka_step *step, const survey *all)
{
    for (const tarn_kafka_queue *queue = step->queues; queue < step->queues + step->count; queue++) {
        if (queue == all->laggard)
            continue;
        const tarn_held *head = queue->items + queue->first, *end = queue->items + queue->end;
        while (head < end && (head->role == TARN_ROLE_NONE || head->role >= TARN_ROLE_BEGIN))
            head++;
        if (head < end ? tarn_queue_compare(queue, head, all->least.time) < 0
                       : !queue->is_drained && tarn_is_earlier(queue->front, all->least.time))
            return false;
    }
    return true;
}

static bound limit_for(const survey *all, const tarn_kafka_queue *queue)
{
    return queue == all->laggard ? all->second : all->least;
}

static bool is_in_turn(const survey *all, const tarn_kafka_queue *queue, const tarn_held *held)
{
    if (held->role == TARN_ROLE_STATEMENT)
        return false;
    if (queue == all->laggard && (all->least.is_statement || all->is_pressed))
        return true;
    bound limit = limit_for(all, queue);
    return tarn_queue_compare(queue, held, limit.time) < (all->is_pressed && !limit.is_statement);
}

static bool is_in_open(const tarn_kafka_queue *queue, size_t index)
{
    return queue->open.id != 0 && index >= queue->open_start;
}

static bool is_too_large(const tarn_kafka_step *step, const survey *all, const tarn_kafka_queue *queue)
{
    return all->is_pressed && is_in_open(queue, queue->first) && queue->bytes > most_held(step) / 4;
}

/* If such an END were committed alone, the next run would wait for it in vain. */
static bool ends_anothers(const tarn_kafka_step *step, const tarn_kafka_queue *queue, const tarn_held *held)
{
    if (held->role != TARN_ROLE_END || held->time_ms != queue->last_end_ms)
        return false;
    for (const tarn_kafka_queue *other = step->queues; other < step->queues + step->count; other++)
        if (other != queue && other->open.has_begin && tarn_queue_has_ended(queue, other->open.id))
            return true;
    return false;
}

/* How far the queue's rows may go. That is within a transaction only if it is too large to hold, or has
 * begun to go already, or if a statement falls within it. */
static size_t find_cut(const tarn_kafka_step *step, const survey *all, const tarn_kafka_queue *queue,
                       const tarn_poll *room)
{
    size_t cut = queue->first, at = queue->first, bytes = 0;
    bool may_split = queue->partition->stream.is_within_transaction ||
                     (!room->defers_large && is_too_large(step, all, queue));

    for (; at < queue->end; at++) {
        const tarn_held *held = &queue->items[at];
        may_split &= at == queue->first || held->joins;
        if (!held->joins || may_split) {
            cut = at;
            if (at - queue->first >= room->max_messages || bytes >= room->max_bytes)
                return cut;
        }
        if (!has_settled(step, all, held))
            return cut;
        if (!all->is_pressed && ends_anothers(step, queue, held))
            return cut;
        if (!is_in_turn(all, queue, held))
            return all->least.is_statement && !is_in_open(queue, at) ? at : cut;
        bytes += held->size;
    }
    return queue->open.id == 0 || may_split ? at : cut;
}

static tarn_status give_up_to(tarn_kafka_step *step, tarn_kafka_queue *queue, size_t cut, tarn_poll *room,
                              tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (cut == queue->first)
        return TARN_OK;
    while (rc == TARN_OK && queue->first < cut) {
        tarn_held held = tarn_queue_pop(queue);
        room->max_messages -= room->max_messages > 0 && !held.message->err;
        room->max_bytes -= TARN_MIN(room->max_bytes, held.message->len);
        int64_t time_ms = held.time_ms > 0 ? held.time_ms : TARN_NO_TIME;
        rc = step->give(step->context, held.message, step->count > 1 ? time_ms : 0, err);
    }
    tarn_queue_mark_cut(queue);
    return rc;
}

static bool statement_may_go(const tarn_kafka_step *step, const survey *all)
{
    const tarn_kafka_queue *queue = all->laggard;
    return queue->first < queue->end && queue->items[queue->first].role == TARN_ROLE_STATEMENT &&
           has_settled(step, all, &queue->items[queue->first]) &&
           (!is_in_open(queue, queue->first) || queue->partition->stream.is_within_transaction ||
            all->is_pressed) &&
           others_have_reached(step, all);
}

static tarn_status give_due(tarn_kafka_step *step, bool is_pressed, tarn_poll *room, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK) {
        survey all = take_survey(step, is_pressed);
        for (size_t i = 0; i < step->count; i++)
            if (step->queues[i].open.id != 0 && step->queues[i].is_drained)
                judge_open(step, &all, &step->queues[i]);
        all = take_survey(step, is_pressed);
        for (size_t i = 0; rc == TARN_OK && i < step->count && !is_full(room); i++)
            rc = give_up_to(step, &step->queues[i], find_cut(step, &all, &step->queues[i], room), room, err);
        if (rc != TARN_OK || is_full(room) || !statement_may_go(step, &all))
            break;
        rc = give_up_to(step, all.laggard, all.laggard->first + 1, room, err);
    }
    return rc;
}

static tarn_status park_largest(tarn_kafka_step *step, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (survey all; rc == TARN_OK && (all = take_survey(step, false)).bytes > most_held(step) / 4 * 3;) {
        tarn_kafka_queue *largest = NULL;
        for (tarn_kafka_queue *queue = step->queues; queue < step->queues + step->count; queue++)
            if (tarn_queue_weight(queue) > (largest ? tarn_queue_weight(largest) : 0) && !queue->unended &&
                (queue != all.laggard ||
                 (queue->first < queue->end && queue->items[queue->first].role == TARN_ROLE_STATEMENT)))
                largest = queue;
        if (!largest)
            break;
        rc = tarn_queue_park(largest, step->partitions->client->handle, err);
    }
    return rc;
}

/* Not before half of what was dropped can go, or it would only be dropped again. */
static bool should_resume(const tarn_kafka_step *step, const survey *all, const tarn_kafka_queue *queue)
{
    bound limit = limit_for(all, queue);
    if (queue == all->laggard)
        return !queue->is_parked_at_statement || others_have_reached(step, all);
    if (limit.is_statement)
        return tarn_is_earlier(queue->front, limit.time);
    return limit.time.ms > queue->front.ms + (queue->clear.ms - queue->front.ms) / 2;
}

tarn_status tarn_kafka_step_release(tarn_kafka_step *step, tarn_poll *room, tarn_error *err)
{
    step->has_deferred = false;
    tarn_status rc = give_due(step, false, room, err);
    if (rc == TARN_OK && !is_full(room) && take_survey(step, false).bytes > most_held(step)) {
        rc = give_due(step, true, room, err);
        survey all = take_survey(step, true);
        for (size_t i = 0; room->defers_large && i < step->count; i++)
            step->has_deferred |= is_too_large(step, &all, &step->queues[i]);
        if (rc == TARN_OK && !is_full(room) && !step->has_deferred)
            rc = park_largest(step, err);
    }
    survey all = take_survey(step, false);
    for (size_t i = 0; rc == TARN_OK && i < step->count; i++) {
        if (!step->queues[i].is_parked || !should_resume(step, &all, &step->queues[i]))
            continue;
        step->has_resumed = true;
        rc = tarn_queue_resume(&step->queues[i], step->partitions->client->handle, err);
    }
    return rc;
}
