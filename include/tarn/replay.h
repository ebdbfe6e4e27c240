/* Ingests dead letters again, once their cause is mended. */
#ifndef TARN_REPLAY_H
#define TARN_REPLAY_H

#include "tarn/tarn.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What became of the dead letters of the pipeline's tables. */
typedef struct tarn_replay_totals {
    int64_t stored;     /* Applied to their tables, and removed. */
    int64_t superseded; /* Removed, since a later change has taken their place. */
    int64_t left;       /* Still dead letters. */
} tarn_replay_totals;

/* Takes options made for "replay". The observer's `warn` hears why letters are left, with the step that mends
 * each cause; its `progress` is not called. It may be NULL. `totals` is filled after a failure too, and the
 * next run takes no letter twice. The "threads", "memory" and "cache-dir" options are set for the whole
 * process. */
TARN_API TARN_NODISCARD tarn_status tarn_run_replay(const tarn_options *options,
                                                    const tarn_observer *observer, tarn_replay_totals *totals,
                                                    tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
