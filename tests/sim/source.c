/* Takes the place of the Kafka source. A delivery is any mix of the partitions' next messages. */
#include <inttypes.h>
#include <stdio.h>

#include "base/runtime.h"
#include "broker.h"
#include "faults.h"
#include "source/open.h"
#include "world.h"
#include "wrap.h"

enum {
    MOST_DELIVERED = 16
};

typedef struct source {
    tarn_source base;
    tarn_stream streams[SIM_MOST_PARTITIONS];
    tarn_message messages[MOST_DELIVERED];
} source;

static tarn_status ask_broker(const char *request, tarn_error *err)
{
    return sim_call(request, "", false) == SIM_NO_FAULT
               ? TARN_OK
               : tarn_fail(err, TARN_IO, "the broker does not answer");
}

static int64_t waiting_in(const source *self, size_t partition)
{
    const tarn_stream *stream = &self->streams[partition];
    return stream->is_idle ? 0 : sim_partition_at(partition)->end - stream->next_offset;
}

static int64_t lag(tarn_source *base)
{
    int64_t sum = 0;
    for (size_t i = 0; i < sim_partition_count(); i++)
        sum += waiting_in((source *)base, i);
    return sum;
}

static tarn_message take_any(source *self)
{
    size_t at = (size_t)sim_between(0, (int64_t)sim_partition_count() - 1);
    while (waiting_in(self, at) == 0)
        at = (at + 1) % sim_partition_count();
    tarn_stream *stream = &self->streams[at];
    int64_t offset = stream->next_offset++;
    return (tarn_message){sim_partition_at(at)->messages[offset], .offset = offset, .stream = stream->number};
}

static tarn_status poll(tarn_source *base, const tarn_poll *wish, tarn_delivery *out, tarn_error *err)
{
    source *self = (source *)base;
    if (lag(base) == 0)
        sim_sleep(wish->timeout_ms * SIM_MS);
    if (lag(base) == 0 && !sim_self()->is_dead)
        return TARN_OK;
    tarn_status rc = ask_broker("fetch", err);
    size_t most = (size_t)sim_between(1, MOST_DELIVERED);
    out->messages = self->messages;
    while (rc == TARN_OK && out->count < TARN_MIN(most, wish->max_messages) && lag(base) > 0)
        self->messages[out->count++] = take_any(self);
    return rc;
}

static tarn_status contains(tarn_source *base, const tarn_stream *stream, const tarn_position *position,
                            bool *out, tarn_error *err)
{
    *out = position->offset <= sim_partition_at((size_t)(stream - ((source *)base)->streams))->end;
    return *out ? TARN_OK : tarn_fail(err, TARN_INVALID, "a position is past the end of %s", stream->name);
}

static void locate(tarn_source *base, const tarn_message *message, char *out, size_t size)
{
    const tarn_stream *stream = &((source *)base)->streams[message->stream];
    snprintf(out, size, "%s[%" PRId32 "] offset %" PRId64, stream->name, stream->partition, message->offset);
}

static void acknowledge(tarn_source *base)
{
    for (size_t i = 0; !sim_self()->is_dead && i < sim_partition_count(); i++) {
        sim_partition *partition = sim_partition_at(i);
        partition->stored = TARN_MAX(partition->stored, ((source *)base)->streams[i].next_offset);
    }
}

static void destroy(tarn_source *base)
{
    tarn_free(base);
}

static int64_t start_of(const sim_partition *partition, const tarn_source_options *options)
{
    for (const tarn_position *at = options->mark; at && at < options->mark + options->mark_count; at++)
        if (at->partition == partition->number && strcmp(at->source_id, partition->id) == 0)
            return at->offset;
    return 0;
}

SIM_WRAP(tarn_status, tarn_source_open, const char *from, const tarn_source_options *options,
         tarn_source **out, tarn_error *err)
{
    static const tarn_source_ops ops = {.poll = poll,
                                        .contains = contains,
                                        .locate = locate,
                                        .acknowledge = acknowledge,
                                        .lag = lag,
                                        .destroy = destroy};
    source *self = tarn_alloc(1, sizeof *self);
    tarn_status rc = self ? ask_broker(from, err) : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < sim_partition_count(); i++) {
        const sim_partition *partition = sim_partition_at(i);
        int64_t start = start_of(partition, options);
        self->streams[i] = (tarn_stream){.source = &self->base,
                                         .kind = TARN_STREAM_PARTITION,
                                         .name = partition->topic,
                                         .id = partition->id,
                                         .partition = partition->number,
                                         .partition_count = (int32_t)sim.scenario->partitions_each,
                                         .next_offset = start,
                                         .first_offset = start,
                                         .first_end = partition->end,
                                         .is_idle = options->member != NULL};
        rc = tarn_allocated(tarn_streams_add(options->streams, &self->streams[i]), err);
    }
    if (rc != TARN_OK) {
        tarn_free(self);
        return rc;
    }
    self->base = (tarn_source){&ops, .endless = true};
    acknowledge(*out = &self->base);
    return TARN_OK;
}
