#include "source/kafka_mirror.h"

#include "base/runtime.h"

enum {
    CLOSE_PATIENCE_MS = 5000,
    RETRY_MS = 100,
};

static void warn_once(tarn_kafka_mirror *mirror, rd_kafka_resp_err_t code)
{
    if (!mirror->failure_shown)
        tarn_warn(&mirror->client->warnings,
                  "cannot commit offsets to group %s: %s; no data is lost, but lag monitors will be behind",
                  mirror->group, rd_kafka_err2str(code));
    mirror->failure_shown = true;
}

static void committed(rd_kafka_t *handle, rd_kafka_resp_err_t code, rd_kafka_topic_partition_list_t *offsets,
                      void *context)
{
    tarn_kafka_mirror *mirror = context;
    (void)handle;
    for (int i = 0; code == RD_KAFKA_RESP_ERR_NO_ERROR && offsets && i < offsets->cnt; i++)
        code = offsets->elems[i].err;
    mirror->in_flight = false;
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        mirror->failure_shown = false;
        break;
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION:
    case RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST:
        mirror->unsent = true;
        break;
    default:
        warn_once(mirror, code);
    }
}

void tarn_kafka_mirror_send(tarn_kafka_mirror *mirror)
{
    if (!mirror->unsent || mirror->in_flight)
        return;
    rd_kafka_t *handle = mirror->client->handle;
    rd_kafka_queue_t *events = rd_kafka_queue_get_main(handle);
    rd_kafka_resp_err_t code = rd_kafka_commit_queue(handle, mirror->offsets, events, committed, mirror);
    rd_kafka_queue_destroy(events);
    mirror->unsent = false;
    mirror->in_flight = code == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (!mirror->in_flight)
        warn_once(mirror, code);
}

void tarn_kafka_mirror_update(tarn_kafka_mirror *mirror, const tarn_kafka_partitions *partitions)
{
    if (partitions->count == 0)
        return;
    if (mirror->offsets)
        rd_kafka_topic_partition_list_destroy(mirror->offsets);
    mirror->offsets = rd_kafka_topic_partition_list_new((int)partitions->count);
    for (size_t i = 0; i < partitions->count; i++) {
        const tarn_stream *stream = &partitions->items[i]->stream;
        rd_kafka_topic_partition_list_add(mirror->offsets, stream->name, stream->partition)->offset =
            stream->next_offset;
    }
    mirror->unsent = true;
}

void tarn_kafka_mirror_give_up(tarn_kafka_mirror *mirror, rd_kafka_resp_err_t cause)
{
    if (tarn_kafka_mirror_is_busy(mirror))
        warn_once(mirror, cause);
    mirror->unsent = mirror->in_flight = false;
}

void tarn_kafka_mirror_close(tarn_kafka_mirror *mirror)
{
    int64_t deadline_ms = tarn_monotonic_ms() + CLOSE_PATIENCE_MS;
    while (tarn_kafka_mirror_is_busy(mirror)) {
        if (mirror->client->all_down || tarn_monotonic_ms() >= deadline_ms) {
            warn_once(mirror, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE);
            break;
        }
        tarn_kafka_mirror_send(mirror);
        rd_kafka_poll(mirror->client->handle, RETRY_MS);
    }
    if (mirror->offsets)
        rd_kafka_topic_partition_list_destroy(mirror->offsets);
    mirror->offsets = NULL;
}
