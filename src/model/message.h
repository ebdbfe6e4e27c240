/* What sources deliver and decoders read. */
#pragma once

#include "base/core.h"

enum {
    TARN_MAX_MESSAGE_BYTES = 64 << 20,
    /* Nobody can take a message out of a topic, so one that is too large becomes a dead letter, up to this
     * size. It is more than a broker takes in one request by default. */
    TARN_MAX_LETTER_BYTES = 128 << 20,
};

/* Later than any time, so that it is never taken for an early one. */
#define TARN_NO_TIME INT64_MAX

typedef struct tarn_message {
    tarn_bytes value; /* `data` is NULL in a tombstone. */
    tarn_bytes key;   /* `data` is NULL if it has none. */
    int64_t offset;   /* Rises within its stream: Kafka's offset, or where it starts in its file. */
    uint32_t stream;  /* The number of its partition or file within the run. */
    void *handle;     /* The source's own. */
    /* When it happened at the source, or TARN_NO_TIME. It is 0 unless partitions are read in step. */
    int64_t time_ms;
} tarn_message;
