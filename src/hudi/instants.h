/* Writing to the timeline: new times, and the files of instants. */
#pragma once

#include "hudi/timeline.h"

/* Now, or just after the newest time that the timeline has, which an inherited table may have hours ahead. */
tarn_hudi_time tarn_hudi_next_time(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config);
/* The time of the newest commit; empty if there is none. */
tarn_hudi_time tarn_hudi_newest_commit(const tarn_hudi_timeline *timeline);

/* Creates the instant's file of that state, in JSON or Avro as the version wants. `contents` has the fields
 * of the commit's or clean's metadata, or of a clean's plan; NULL gives an empty file. */
TARN_NODISCARD tarn_status tarn_hudi_instant_put(const tarn_hudi_timeline *timeline,
                                                 const tarn_hudi_config *config,
                                                 const tarn_hudi_instant *instant, tarn_hudi_state state,
                                                 const json_t *contents, tarn_error *err);
/* Removes its files, so that a crash midway leaves it no further than it was: completed, or pending. */
TARN_NODISCARD tarn_status tarn_hudi_instant_remove(const tarn_hudi_timeline *timeline,
                                                    const tarn_hudi_instant *instant, tarn_error *err);
/* Removes a file within `folder`, with the checksum that Hadoop may have left beside it. */
TARN_NODISCARD tarn_status tarn_hudi_remove_file(tarn_storage *storage, const char *folder, const char *path,
                                                 tarn_error *err);
