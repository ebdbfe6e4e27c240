/* A delivery points into librdkafka's own messages, which are kept until the next poll. */
#include "source/kafka.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/runtime.h"
#include "source/kafka_member.h"
#include "source/kafka_settings.h"
#include "source/kafka_step.h"

enum {
    MAX_BATCH = 1024,
    MIN_REFRESH_MS = 100,
    PREFETCH_AHEAD = 6,
    PREFETCH_BYTES = 640,
};

typedef struct kafka_source {
    tarn_source base;
    tarn_source_options options;
    tarn_kafka_url url;
    tarn_kafka_client client;
    tarn_kafka_partitions partitions;
    tarn_kafka_mirror mirror;
    tarn_kafka_step step;
    bool is_in_step; /* Messages go through `step`. */
    rd_kafka_queue_t *queue;
    size_t queue_limit, queue_limit_bytes; /* At either, librdkafka stops fetching. */
    int64_t refresh_interval_ms, refreshed_ms;
    int64_t stall_limit_ms, progressed_ms;
    size_t unfinished; /* Partitions that are short of their stop offset. */

    tarn_message *messages;
    size_t count, capacity, bytes;
    size_t held_count, held_bytes; /* What this poll has given to `step`. */
    /* Messages come in runs from one partition. */
    const rd_kafka_topic_t *last_topic;
    tarn_kafka_partition *last_partition;
} kafka_source;

static void release_delivery(kafka_source *kafka)
{
    for (size_t i = 0; i < kafka->count; i++)
        rd_kafka_message_destroy(kafka->messages[i].handle);
    kafka->count = kafka->bytes = kafka->held_count = kafka->held_bytes = 0;
}

static tarn_kafka_partition *partition_of(kafka_source *kafka, const rd_kafka_message_t *message)
{
    if (!message->rkt)
        return NULL;
    if (message->rkt != kafka->last_topic || !kafka->last_partition ||
        message->partition != kafka->last_partition->stream.partition) {
        kafka->last_topic = message->rkt;
        kafka->last_partition = tarn_kafka_partitions_get(
            &kafka->partitions, rd_kafka_topic_name(message->rkt), message->partition);
    }
    return kafka->last_partition;
}

/* The partition is short of its stop offset. */
static void advance(kafka_source *kafka, tarn_kafka_partition *partition, int64_t offset)
{
    partition->stream.next_offset = TARN_MIN(offset, partition->stop_offset);
    kafka->unfinished -= offset >= partition->stop_offset;
}

static tarn_status take_event(kafka_source *kafka, tarn_kafka_partition *partition,
                              const rd_kafka_message_t *event, tarn_error *err)
{
    const tarn_stream *stream = &partition->stream;
    switch (event->err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
        /* Offsets with no message, such as the markers of transactions, may lie before the end. */
        advance(kafka, partition, TARN_MAX(event->offset, stream->next_offset));
        return TARN_OK;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
        return tarn_fail(err, TARN_INVALID,
                         "%s[%" PRId32 "] no longer has offset %" PRId64
                         ": it was deleted before it was read, or the topic was made again; "
                         "%s starts again from what is left",
                         stream->name, stream->partition, stream->next_offset,
                         kafka->options.skips_gaps ? "the next run" : "a new --group");
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        return tarn_kafka_partition_deleted(partition, err);
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
        tarn_kafka_client_outage(&kafka->client, rd_kafka_message_errstr(event));
        return TARN_OK;
    default: /* librdkafka passes over a batch that it cannot decode, so going on could leave a gap. */
        return tarn_fail(err, TARN_IO, "%s[%" PRId32 "] offset %" PRId64 ": %s", stream->name,
                         stream->partition, stream->next_offset, rd_kafka_message_errstr(event));
    }
}

/* Adds the message to the delivery, which has room, or destroys it. */
static tarn_status take(kafka_source *kafka, rd_kafka_message_t *message, int64_t time_ms, tarn_error *err)
{
    tarn_kafka_partition *partition = partition_of(kafka, message);
    tarn_status rc = TARN_OK;

    /* Events without a partition concern the group, and the mirror reports what matters of that. */
    if (partition && partition->stream.next_offset < partition->stop_offset) {
        tarn_stream *stream = &partition->stream;
        if (TARN_UNLIKELY(message->err)) {
            rc = take_event(kafka, partition, message, err);
        } else if ((rc = tarn_witnesses_hear(&partition->witnesses, stream, message, err)) != TARN_OK ||
                   message->offset < partition->resumed_offset) {
            /* It is not for delivery. */
        } else if (TARN_UNLIKELY(message->len > TARN_MAX_LETTER_BYTES)) {
            rc = tarn_fail(err, TARN_INVALID,
                           "%s[%" PRId32 "] offset %" PRId64
                           ": the message is larger than the limit of %d MiB",
                           stream->name, stream->partition, message->offset, TARN_MAX_LETTER_BYTES >> 20);
        } else if (TARN_UNLIKELY(message->offset < stream->next_offset)) {
            /* Newer versions of librdkafka go back when a new leader has lost messages that were read. */
            rc = tarn_fail(err, TARN_INVALID,
                           "%s[%" PRId32 "] went back from offset %" PRId64 " to %" PRId64
                           ": its log was truncated; a new --group, with new tables, starts again",
                           stream->name, stream->partition, stream->next_offset, message->offset);
        } else {
            advance(kafka, partition, message->offset + 1);
            if (message->offset < partition->stop_offset) {
                kafka->messages[kafka->count++] = (tarn_message){{message->payload, message->len},
                                                                 {message->key, message->key_len},
                                                                 message->offset,
                                                                 stream->number,
                                                                 message,
                                                                 time_ms};
                kafka->bytes += message->len + message->key_len;
                return TARN_OK;
            }
        }
    }
    rd_kafka_message_destroy(message);
    return rc;
}

/* How many messages to ask for next. At first one: librdkafka would wait to fill a larger batch. */
static size_t batch_size(const kafka_source *kafka, const tarn_poll *poll)
{
    size_t max_count = TARN_MIN(poll->max_messages, kafka->queue_limit);
    if (kafka->count == 0)
        return 1;
    if (kafka->bytes >= poll->max_bytes)
        return 0;
    size_t fitting = (poll->max_bytes - kafka->bytes) / (kafka->bytes / kafka->count + 1) + 1;
    return TARN_MIN(TARN_MIN(fitting, MAX_BATCH), max_count - kafka->count);
}

static tarn_status take_in_turn(void *context, rd_kafka_message_t *message, int64_t time_ms, tarn_error *err)
{
    kafka_source *kafka = context;
    if (kafka->count < kafka->capacity || TARN_RESERVE(kafka->messages, kafka->capacity, kafka->count + 1))
        return take(kafka, message, time_ms, err);
    rd_kafka_message_destroy(message);
    return tarn_nomem(err);
}

/* Another thread wrote the message, and waiting for its bytes would cost more than stamping it. */
TARN_INLINE void prefetch(const tarn_stamper *stamper, const rd_kafka_message_t *message)
{
    size_t size = TARN_MIN(message->len, PREFETCH_BYTES);
    tarn_bytes value = tarn_bytes_over(message->payload, message->len);
    tarn_prefetch(stamper->reads_tail ? tarn_bytes_after(value, value.size - size)
                                      : tarn_bytes_over(value.data, size));
}

/* Takes over the messages. Failures wait for no turn. */
static tarn_status hold(kafka_source *kafka, rd_kafka_message_t **batch, ssize_t count, tarn_error *err)
{
    int64_t now_ms = tarn_monotonic_ms();
    tarn_status rc = tarn_allocated(tarn_kafka_step_grow(&kafka->step), err);
    for (ssize_t i = 0; i < count; i++) {
        rd_kafka_message_t *message = batch[i];
        if (i + PREFETCH_AHEAD < count)
            prefetch(kafka->options.stamper, batch[i + PREFETCH_AHEAD]);
        const tarn_kafka_partition *partition = partition_of(kafka, message);
        if (rc != TARN_OK) {
            rd_kafka_message_destroy(message);
        } else if (!partition || (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
            rc = take(kafka, message, 0, err);
        } else {
            kafka->held_count++;
            kafka->held_bytes += message->len;
            rc = tarn_allocated(tarn_kafka_step_hold(&kafka->step, partition, message, now_ms), err);
        }
    }
    return rc;
}

static size_t count_unfinished(const kafka_source *kafka)
{
    size_t count = 0;
    for (size_t i = 0; i < kafka->partitions.count; i++)
        count += kafka->partitions.items[i]->stream.next_offset < kafka->partitions.items[i]->stop_offset;
    return count;
}

static tarn_status consume_in_step(kafka_source *kafka, const tarn_poll *poll, tarn_error *err)
{
    tarn_poll room = {poll->max_messages - kafka->count, poll->max_bytes, 0, poll->defers_large};
    size_t seen_count = 0;
    tarn_status rc = tarn_allocated(tarn_kafka_step_grow(&kafka->step), err);

    for (bool is_last = false; rc == TARN_OK;) {
        rd_kafka_message_t *batch[MAX_BATCH];
        rc = tarn_kafka_step_release(&kafka->step, &room, err);
        kafka->unfinished = count_unfinished(kafka);
        if (rc != TARN_OK || is_last || kafka->step.has_deferred || room.max_messages == 0 ||
            room.max_bytes == 0 || kafka->unfinished == 0)
            break;
        bool waits = kafka->count == 0 && kafka->held_count == 0 && !kafka->step.has_resumed;
        size_t wanted =
            seen_count == 0
                ? 1
                : TARN_MIN(poll->max_bytes / 4 / (kafka->held_bytes / seen_count + 1) + 1, MAX_BATCH);
        ssize_t got = rd_kafka_consume_batch_queue(
            kafka->queue, waits ? (int)TARN_MIN(poll->timeout_ms, INT_MAX) : 0, batch, wanted);
        if (got < (ssize_t)wanted)
            kafka->step.heard_ms = tarn_monotonic_ms();
        rc = hold(kafka, batch, got, err);
        seen_count = kafka->held_count;
        is_last = got < (ssize_t)wanted || kafka->held_count >= kafka->queue_limit;
    }
    return rc;
}

/* One partition needs no step until a batch ends within a transaction, or at the end of one. */
static bool ends_in_transaction(const tarn_stamper *stamper, rd_kafka_message_t **batch, ssize_t count)
{
    tarn_stamp stamp = {0};
    while (stamper && stamper->has_transactions && count-- > 0 && stamp.role == TARN_ROLE_NONE)
        if (!batch[count]->err)
            stamp = stamper->stamp(tarn_bytes_over(batch[count]->payload, batch[count]->len));
    return stamp.transaction != 0;
}

static tarn_status consume(kafka_source *kafka, const tarn_poll *poll, tarn_error *err)
{
    int64_t deadline_ms = tarn_monotonic_ms() + poll->timeout_ms;
    tarn_status rc = TARN_OK;

    for (size_t wanted; rc == TARN_OK && kafka->unfinished > 0 && (wanted = batch_size(kafka, poll)) > 0;) {
        rd_kafka_message_t *batch[MAX_BATCH];
        int64_t wait_ms = kafka->count > 0 ? 0 : deadline_ms - tarn_monotonic_ms();
        if (!TARN_RESERVE(kafka->messages, kafka->capacity, kafka->count + wanted))
            return tarn_nomem(err);
        ssize_t got = rd_kafka_consume_batch_queue(kafka->queue, (int)TARN_MIN(TARN_MAX(wait_ms, 0), INT_MAX),
                                                   batch, wanted);
        kafka->is_in_step = ends_in_transaction(kafka->options.stamper, batch, got);
        if (kafka->is_in_step)
            return hold(kafka, batch, got, err);
        for (ssize_t i = 0; i < got; i++) {
            if (rc == TARN_OK)
                rc = take(kafka, batch[i], 0, err);
            else
                rd_kafka_message_destroy(batch[i]);
        }
        if (got < (ssize_t)wanted)
            break;
    }
    return rc;
}

static tarn_kafka_partition *partition_of_stream(kafka_source *kafka, const tarn_stream *stream)
{
    return tarn_kafka_partitions_get(&kafka->partitions, stream->name, stream->partition);
}

static void note_last_messages(kafka_source *kafka)
{
    for (size_t i = 0; i < kafka->count; i++) {
        const tarn_message *message = &kafka->messages[i];
        if (i + 1 == kafka->count || message[1].stream != message->stream)
            partition_of(kafka, message->handle)->last_read = tarn_witness_of(message->handle);
    }
}

/* If the queue may have been full, or a partition has resumed, sends each leader a small request whose answer
 * nobody waits for. */
static void wake_fetchers(kafka_source *kafka)
{
    size_t count = kafka->is_in_step ? kafka->held_count : kafka->count;
    size_t bytes = kafka->is_in_step ? kafka->held_bytes : kafka->bytes;
    bool has_resumed = kafka->step.has_resumed;
    kafka->step.has_resumed = false;
    if ((count == 0 && !has_resumed) || !tarn_kafka_fetchers_oversleep())
        return;
    size_t queued = count + rd_kafka_queue_length(kafka->queue);
    if (has_resumed || queued >= kafka->queue_limit / 2 ||
        queued * (bytes / count) >= kafka->queue_limit_bytes / 2)
        rd_kafka_offsets_for_times(kafka->client.handle, kafka->partitions.one_per_leader, 0);
}

static tarn_status start_partitions(kafka_source *kafka, tarn_error *err)
{
    size_t known = kafka->partitions.count;
    tarn_status rc = tarn_kafka_partitions_start(&kafka->partitions, err);
    if (kafka->partitions.count > known) {
        kafka->unfinished = count_unfinished(kafka);
        kafka->progressed_ms = tarn_monotonic_ms();
    }
    return rc;
}

static tarn_status look_after(kafka_source *kafka, tarn_error *err)
{
    tarn_kafka_client_serve(&kafka->client);
    if (kafka->client.all_down)
        tarn_kafka_client_outage(&kafka->client, kafka->client.cause);
    tarn_kafka_mirror_send(&kafka->mirror);
    tarn_status rc = TARN_OK;
    if (tarn_monotonic_ms() - kafka->refreshed_ms >= kafka->refresh_interval_ms) {
        rc = tarn_kafka_partitions_refresh(&kafka->partitions, err);
        kafka->refreshed_ms = tarn_monotonic_ms();
    }
    return rc == TARN_OK ? start_partitions(kafka, err) : rc;
}

static tarn_status kafka_poll(tarn_source *self, const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    kafka_source *kafka = (kafka_source *)self;
    size_t unfinished = kafka->unfinished;

    release_delivery(kafka);
    tarn_status rc = look_after(kafka, err);
    kafka->is_in_step |= kafka->options.stamper && kafka->partitions.count > 1;
    if (rc == TARN_OK && !kafka->is_in_step)
        rc = consume(kafka, poll, err);
    if (rc == TARN_OK && kafka->is_in_step)
        rc = consume_in_step(kafka, poll, err);
    if (rc != TARN_OK)
        return rc;
    self->is_cut_off = kafka->client.outage_shown;
    wake_fetchers(kafka);
    note_last_messages(kafka);
    *out = (tarn_delivery){kafka->messages, kafka->count, kafka->unfinished == 0 && !self->endless,
                           kafka->step.has_deferred};
    if (self->endless && kafka->partitions.count == 0)
        tarn_sleep_ms(poll->timeout_ms);

    if (kafka->count + kafka->held_count > 0 || kafka->unfinished < unfinished || out->ended) {
        kafka->progressed_ms = tarn_monotonic_ms();
    } else if (!self->endless && tarn_monotonic_ms() - kafka->progressed_ms > kafka->stall_limit_ms) {
        tarn_kafka_client_explain(&kafka->client, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
        return tarn_wrap(err, "no progress for %" PRId64 " seconds", kafka->stall_limit_ms / 1000);
    }
    return TARN_OK;
}

static tarn_status kafka_position(tarn_source *self, const tarn_stream *stream, tarn_position *out,
                                  tarn_error *err)
{
    (void)err;
    out->hash = partition_of_stream((kafka_source *)self, stream)->last_read;
    return TARN_OK;
}

static tarn_status kafka_contains(tarn_source *self, const tarn_stream *stream, const tarn_position *position,
                                  bool *out, tarn_error *err)
{
    kafka_source *kafka = (kafka_source *)self;
    tarn_kafka_partition *partition = partition_of_stream(kafka, stream);
    tarn_status rc = tarn_kafka_partitions_check(&kafka->partitions, partition, position->offset, err);
    self->is_cut_off |= rc == TARN_IO;
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_witnesses_add(&partition->witnesses, position->hash), err);
    for (size_t i = 0; rc == TARN_OK && position->offset > partition->resumed_offset && i < kafka->count; i++)
        if (kafka->messages[i].stream == stream->number)
            rc = tarn_witnesses_hear(&partition->witnesses, stream, kafka->messages[i].handle, err);
    *out = rc == TARN_OK;
    return rc;
}

static void kafka_locate(tarn_source *self, const tarn_message *message, char *out, size_t size)
{
    const tarn_stream *stream = ((kafka_source *)self)->options.streams->items[message->stream];
    snprintf(out, size, "%s[%" PRId32 "] offset %" PRId64, stream->name, stream->partition, message->offset);
}

static int64_t kafka_time_ms(const tarn_message *message)
{
    return rd_kafka_message_timestamp(message->handle, NULL);
}

static tarn_status kafka_headers(tarn_source *self, const tarn_message *message, tarn_header_fn visit,
                                 void *context, tarn_error *err)
{
    rd_kafka_headers_t *headers = NULL;
    tarn_status rc = TARN_OK;
    (void)self;
    /* It fails when there are none, or when they are malformed, which leaves none to show either. */
    if (rd_kafka_message_headers(message->handle, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < rd_kafka_header_cnt(headers); i++) {
        const char *name = NULL;
        const void *value = NULL;
        size_t size = 0;
        rd_kafka_header_get_all(headers, i, &name, &value, &size);
        rc = visit(context, name, tarn_bytes_over(value, size), err);
    }
    return rc;
}

static void kafka_acknowledge(tarn_source *self)
{
    kafka_source *kafka = (kafka_source *)self;
    tarn_member *member = kafka->options.member;
    tarn_kafka_mirror_update(member ? tarn_kafka_member_mirror(member) : &kafka->mirror, &kafka->partitions);
    tarn_kafka_mirror_send(&kafka->mirror);
}

static int64_t kafka_lag(tarn_source *self)
{
    kafka_source *kafka = (kafka_source *)self;
    int64_t lag = 0;
    for (size_t i = 0; i < kafka->partitions.count; i++) {
        const tarn_kafka_partition *partition = kafka->partitions.items[i];
        const tarn_stream *stream = &partition->stream;
        int64_t first = 0, fetched_end = 0;
        rd_kafka_get_watermark_offsets(kafka->client.handle, stream->name, stream->partition, &first,
                                       &fetched_end);
        int64_t end = TARN_MIN(TARN_MAX(fetched_end, partition->known_end), partition->stop_offset);
        lag += TARN_MAX(end - stream->next_offset, 0);
    }
    return lag;
}

static void kafka_destroy(tarn_source *self)
{
    kafka_source *kafka = (kafka_source *)self;
    release_delivery(kafka);
    tarn_kafka_step_dispose(&kafka->step);
    tarn_kafka_mirror_close(&kafka->mirror);
    tarn_kafka_partitions_dispose(&kafka->partitions);
    if (kafka->queue)
        rd_kafka_queue_destroy(kafka->queue);
    tarn_kafka_client_dispose(&kafka->client);
    tarn_kafka_url_dispose(&kafka->url);
    tarn_free(kafka->messages);
    tarn_free(kafka);
}

/* Partitions that are read in step must share each fetch: if one filled it, more would wait for the others
 * than can be held. librdkafka takes the size of a share only before it connects. */
static tarn_status connect_client(kafka_source *kafka, tarn_error *err)
{
    size_t sharers = 1;
    tarn_status rc = tarn_kafka_client_open(&kafka->client, kafka->url.brokers, &kafka->options, 1, err);
    if (rc == TARN_OK && kafka->options.stamper)
        rc = tarn_kafka_partitions_count(&kafka->partitions, &sharers, err);
    if (rc != TARN_OK || sharers <= 1)
        return rc;
    tarn_kafka_client_dispose(&kafka->client);
    return tarn_kafka_client_open(&kafka->client, kafka->url.brokers, &kafka->options, sharers, err);
}

static tarn_status start(kafka_source *kafka, const char *url, tarn_error *err)
{
    tarn_status rc = tarn_kafka_url_parse(url, &kafka->url, err);
    if (rc == TARN_OK)
        rc = connect_client(kafka, err);
    if (rc == TARN_OK)
        rc = tarn_kafka_partitions_open(&kafka->partitions, err);
    if (rc != TARN_OK)
        return rc;

    const rd_kafka_conf_t *conf = rd_kafka_conf(kafka->client.handle);
    int64_t refresh_ms = tarn_kafka_setting(conf, "topic.metadata.refresh.interval.ms");
    kafka->queue = rd_kafka_queue_get_consumer(kafka->client.handle);
    kafka->queue_limit = (size_t)tarn_kafka_setting(conf, "queued.min.messages");
    kafka->queue_limit_bytes = (size_t)tarn_kafka_setting(conf, "queued.max.messages.kbytes") * 1024;
    kafka->refresh_interval_ms = refresh_ms > 0 ? TARN_MAX(refresh_ms, MIN_REFRESH_MS) : INT64_MAX;
    kafka->stall_limit_ms = tarn_kafka_setting(conf, "socket.timeout.ms");
    kafka->refreshed_ms = kafka->progressed_ms = tarn_monotonic_ms();
    return start_partitions(kafka, err);
}

tarn_status tarn_kafka_source_new(const char *url, const tarn_source_options *options, tarn_source **out,
                                  tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = kafka_poll,
                                        .position = kafka_position,
                                        .contains = kafka_contains,
                                        .locate = kafka_locate,
                                        .headers = kafka_headers,
                                        .time_ms = kafka_time_ms,
                                        .acknowledge = kafka_acknowledge,
                                        .lag = kafka_lag,
                                        .destroy = kafka_destroy};
    if (!options->group || !options->group[0])
        return tarn_fail(err, TARN_MISUSE, "reading Kafka needs the name of a group");
    kafka_source *kafka = tarn_alloc(1, sizeof *kafka);
    if (!kafka)
        return tarn_nomem(err);
    *kafka =
        (kafka_source){.base = {&ops, .endless = !options->until_end},
                       .options = *options,
                       .partitions = {.source = &kafka->base,
                                      .client = &kafka->client,
                                      .url = &kafka->url,
                                      .options = &kafka->options},
                       .step = {.partitions = &kafka->partitions, .give = take_in_turn, .context = kafka},
                       .mirror = {.client = &kafka->client, .group = options->group}};

    tarn_status rc = start(kafka, url, err);
    if (rc == TARN_OK)
        *out = &kafka->base;
    else
        kafka_destroy(&kafka->base);
    return rc;
}
