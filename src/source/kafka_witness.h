/* Tells a topic from an earlier one of the same name, which librdkafka 2.0 has no id for. A position names
 * the last message before it, by offset and hash, and that message must be the same when it is read again. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/buf.h"
#include "source/source.h"

/* The messages of one partition that are still to be checked. A zeroed one has none. */
typedef struct tarn_witnesses {
    tarn_buf pending;    /* Of tarn_uint128. */
    int64_t next_offset; /* No message below it needs a look. */
} tarn_witnesses;

/* A position's hash. It is never 0, which stands for no message. */
tarn_uint128 tarn_witness_of(const rd_kafka_message_t *message);

/* -1 for none. */
static inline int64_t tarn_witness_offset(tarn_uint128 witness)
{
    return (int64_t)(uint64_t)(witness >> 64) - 1;
}

TARN_NODISCARD bool tarn_witnesses_add(tarn_witnesses *list, tarn_uint128 witness);
/* Call with the stream's messages in order. One that has been deleted or compacted away proves nothing. */
TARN_NODISCARD tarn_status tarn_witnesses_hear(tarn_witnesses *list, const tarn_stream *stream,
                                               const rd_kafka_message_t *message, tarn_error *err);
