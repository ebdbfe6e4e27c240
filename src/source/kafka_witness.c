#include "source/kafka_witness.h"

#include <inttypes.h>

#include "base/hash.h"

tarn_uint128 tarn_witness_of(const rd_kafka_message_t *message)
{
    const uint64_t parts[] = {(uint64_t)rd_kafka_message_timestamp(message, NULL),
                              tarn_hash(tarn_bytes_over(message->payload, message->len))};
    return (tarn_uint128)(message->offset + 1) << 64 | tarn_hash(tarn_bytes_over(parts, sizeof parts));
}

bool tarn_witnesses_add(tarn_witnesses *list, tarn_uint128 witness)
{
    list->next_offset = 0;
    return witness == 0 || tarn_buf_append(&list->pending, &witness, sizeof witness);
}

tarn_status tarn_witnesses_hear(tarn_witnesses *list, const tarn_stream *stream,
                                const rd_kafka_message_t *message, tarn_error *err)
{
    if (TARN_LIKELY(message->offset < list->next_offset))
        return TARN_OK;
    tarn_uint128 *pending = (void *)list->pending.data;
    size_t kept = 0;
    list->next_offset = INT64_MAX;
    for (size_t i = 0; i < list->pending.size / sizeof *pending; i++) {
        int64_t offset = tarn_witness_offset(pending[i]);
        if (offset == message->offset && pending[i] != tarn_witness_of(message))
            return tarn_fail(
                err, TARN_INVALID,
                "%s[%" PRId32 "] offset %" PRId64
                " is not the message that an earlier run read there: the topic was made again or "
                "truncated; a new --group, with new tables, starts again",
                stream->name, stream->partition, offset);
        if (offset > message->offset) {
            list->next_offset = TARN_MIN(list->next_offset, offset);
            pending[kept++] = pending[i];
        }
    }
    list->pending.size = kept * sizeof *pending;
    return TARN_OK;
}
