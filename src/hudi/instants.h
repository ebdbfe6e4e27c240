/* Writing to the timeline: new times, and the files of instants. */
#pragma once

#include "hudi/timeline.h"

#define TARN_HUDI_MARKERS ".hoodie/.temp"
/* The kinds of marker: for a new group or a log of its own name, for a new slice, and for a log of a slice.
 */
#define TARN_HUDI_CREATE "CREATE"
#define TARN_HUDI_MERGE "MERGE"
#define TARN_HUDI_APPEND "APPEND"

/* Now, or just after the newest time that the timeline has, which an inherited table may have hours ahead. */
tarn_hudi_time tarn_hudi_next_time(const tarn_hudi_timeline *timeline, const tarn_hudi_config *config);
/* The latest at which any instant began or completed. Empty if there is none. */
tarn_hudi_time tarn_hudi_latest_time(const tarn_hudi_timeline *timeline);
/* The time of the newest commit; empty if there is none. */
tarn_hudi_time tarn_hudi_newest_commit(const tarn_hudi_timeline *timeline);
/* Makes `out` an array of the times of the commits. False if memory ran out. */
TARN_NODISCARD bool tarn_hudi_list_commits(const tarn_hudi_timeline *timeline, tarn_buf *out);
/* Whether two such arrays differ by more than archival. The newest do not tell, since a commit may complete
 * after a later one. */
bool tarn_hudi_commits_differ(const tarn_buf *before, const tarn_buf *now);

/* Completes it, unless `lock` has been lost: see tarn_lock_publish. */
TARN_NODISCARD tarn_status tarn_hudi_instant_complete(const tarn_hudi_timeline *timeline,
                                                      const tarn_hudi_config *config,
                                                      const tarn_hudi_instant *instant,
                                                      const json_t *contents, tarn_lock *lock,
                                                      tarn_error *err);
/* Creates the instant's file of that state, in JSON or Avro as the version wants. `contents` has the fields
 * of the commit's or clean's metadata, or of a clean's plan; NULL gives an empty file. */
TARN_NODISCARD tarn_status tarn_hudi_instant_put(const tarn_hudi_timeline *timeline,
                                                 const tarn_hudi_config *config,
                                                 const tarn_hudi_instant *instant, tarn_hudi_state state,
                                                 const json_t *contents, tarn_error *err);
/* Removes its files, so that a crash midway leaves it no further than it was: completed, or pending. */
TARN_NODISCARD tarn_status tarn_hudi_instant_remove(const tarn_hudi_timeline *timeline,
                                                    const tarn_hudi_instant *instant, tarn_error *err);
/* The array under that key of an instant's contents, which this adds if it is missing. NULL if memory ran
 * out. */
json_t *tarn_hudi_partition_list(json_t *by_partition, const char *partition);

static inline const char *tarn_hudi_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A file that is no commit has simply failed if it is unsure whether it was written. */
static inline tarn_status tarn_hudi_not_a_commit(tarn_status rc, tarn_error *err)
{
    return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
}

/* Removes a file within `folder`, with the checksum that Hadoop may have left beside it. */
TARN_NODISCARD tarn_status tarn_hudi_remove_file(tarn_storage *storage, const char *folder, const char *path,
                                                 tarn_error *err);
/* Replaces a file, and removes that checksum: Hadoop would refuse the file if the two differed. */
TARN_NODISCARD tarn_status tarn_hudi_replace_file(tarn_storage *storage, const char *uri, tarn_bytes contents,
                                                  tarn_error *err);
