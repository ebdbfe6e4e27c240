/* The archived timeline of version 8 and later. tarn reads from it only when instants completed. */
#pragma once

#include "base/map.h"
#include "hudi/timeline.h"

/* A zeroed one is empty. */
typedef struct tarn_hudi_history {
    tarn_map indexes; /* From an instant's time, into `completions`. */
    tarn_hudi_time *completions;
    size_t count, capacity;
} tarn_hudi_history;

/* A table without one has an empty history. Dispose `history` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_history_load(tarn_hudi_history *history,
                                                  const tarn_hudi_timeline *timeline,
                                                  const tarn_hudi_config *config, tarn_error *err);
/* `time` itself, if the history does not have it. */
tarn_hudi_time tarn_hudi_history_completion(const tarn_hudi_history *history, const tarn_hudi_time *time);
void tarn_hudi_history_dispose(tarn_hudi_history *history);

/* Takes the oldest `count` instants off the timeline. From version 8 it adds them to the history first, since
 * readers need it to place logs. Before that nobody needs an archive, and none is written. */
TARN_NODISCARD tarn_status tarn_hudi_archive(const tarn_hudi_timeline *timeline,
                                             const tarn_hudi_config *config, size_t count, tarn_error *err);
