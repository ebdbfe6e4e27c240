/* Lets a run that is not an ingest read the sources just as one does, and decide what becomes of the result.
 * Its owner embeds it first. Only `skips` is called on the decoding threads. */
#pragma once

#include "ingest/worker.h"

typedef struct tarn_tap tarn_tap;

struct tarn_tap {
    /* Whether to pass over a row. `sink` is NULL if the message has no table. */
    bool (*skips)(const tarn_tap *self, const tarn_sink *sink, const tarn_message *message, size_t row);
    /* In place of tarn_barrier_lift. */
    tarn_status (*lift)(tarn_tap *self, const tarn_barrier *barrier, tarn_chunk *chunk, tarn_error *err);
    /* In place of tarn_sink_apply. Threads may be decoding meanwhile. */
    tarn_status (*apply)(tarn_tap *self, tarn_chunk_output *output, tarn_error *err);
    /* In place of tarn_rejects_add. */
    tarn_status (*reject)(tarn_tap *self, const tarn_reject *reject, tarn_error *err);
    /* Hears of each new sink. */
    tarn_status (*open)(tarn_tap *self, tarn_sink *sink, tarn_error *err);
    /* The rest may be NULL. Hears of each stream that is new to a sink. */
    tarn_status (*meet)(tarn_tap *self, tarn_sink *sink, uint32_t stream, tarn_error *err);
    /* Whether the sink follows the DDL that is being lifted. */
    bool (*follows)(tarn_tap *self, const tarn_sink *sink, const tarn_message *message);
};
