/* A pipeline from one start to the next: it opens the mark, the sources and the tables, and reads and
 * commits. */
#pragma once

#include "ingest/copy.h"

typedef struct tarn_attempt_end {
    bool has_opened;
    bool is_unreachable; /* The feed has failed for want of its servers. */
    bool is_stopping;    /* The observer has said so. */
    bool must_reopen;    /* The copy's share has changed. */
    tarn_progress at_last_commit;
    int64_t waiting_messages, due_ms; /* Of the commit that was not made. */
} tarn_attempt_end;

/* Adds to `totals`. It fills `out` after a failure too, and drops what is not committed. */
TARN_NODISCARD tarn_status tarn_attempt_run(tarn_copy *copy, const tarn_observer *observer,
                                            tarn_progress *totals, tarn_attempt_end *out, tarn_error *err);
