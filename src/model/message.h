/* What sources deliver and decoders read. */
#pragma once

#include "base/core.h"

enum {
    TARN_MAX_MESSAGE_BYTES = 64 << 20
};

typedef struct tarn_message {
    tarn_bytes value; /* `data` is NULL in a tombstone. */
    tarn_bytes key;   /* `data` is NULL if it has none. */
    int64_t offset;   /* Rises within its stream: Kafka's offset, or where it starts in its file. */
    uint32_t stream;  /* The number of its partition or file within the run. */
    void *handle;     /* The source's own. */
} tarn_message;
