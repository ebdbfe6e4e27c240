/* What a monitor hears of a pipeline beyond tarn_observer, which is public and cannot grow. Its owner embeds
 * it first. One thread at a time calls it, never for a message that is stored, and it cannot fail. */
#pragma once

#include "ingest/rejects.h"
#include "ingest/router.h"

typedef enum tarn_stage {
    TARN_STAGE_STARTING,  /* Told only when the fence makes the pipeline start again. */
    TARN_STAGE_RESHARING, /* It starts again with another share of the partitions. */
    TARN_STAGE_READING,
    TARN_STAGE_CUT_OFF, /* Reading, but a source cannot reach its servers. */
    TARN_STAGE_COMMITTING,
    TARN_STAGE_COMMITTED,
    TARN_STAGE_STOPPING,
} tarn_stage;

typedef struct tarn_pulse {
    tarn_stage stage;
    const tarn_router *router;
    const tarn_progress *totals;
    int64_t waiting_messages; /* Read, and not yet committed. */
    int64_t due_ms;           /* When their commit is due, by the monotonic clock. */
} tarn_pulse;

typedef struct tarn_watcher tarn_watcher;

struct tarn_watcher {
    /* At each change of stage, and after each poll. */
    void (*pulse)(tarn_watcher *self, const tarn_pulse *pulse);
    void (*rejected)(tarn_watcher *self, const tarn_stream *stream, const tarn_reject *reject);
    /* Upkeep has listed the files of the table. Only their counts and their size are set. */
    void (*surveyed)(tarn_watcher *self, const char *table, const tarn_health *files);
    /* Compaction or cleaning has failed, and is not tried again for that long. */
    void (*upkeep_failed)(tarn_watcher *self, const char *table, int64_t rest_ms);
};
