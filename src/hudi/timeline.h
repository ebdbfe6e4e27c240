/* A table's active timeline: the instants that have files in .hoodie, or from version 8 in .hoodie/timeline.
 */
#pragma once

#include "base/strings.h"
#include "catalog/json.h"
#include "hudi/config.h"

/* yyyyMMddHHmmssSSS, or in old tables without the milliseconds. Times are ordered as text. Empty is none. */
typedef struct tarn_hudi_time {
    char text[24];
} tarn_hudi_time;

/* The first six write data. One instant may pass through two of them, as a compaction ends as a commit. */
typedef enum tarn_hudi_action {
    TARN_HUDI_COMMIT,
    TARN_HUDI_DELTACOMMIT,
    TARN_HUDI_REPLACECOMMIT,
    TARN_HUDI_COMPACTION,
    TARN_HUDI_LOGCOMPACTION,
    TARN_HUDI_CLUSTERING,
    TARN_HUDI_CLEAN,
    TARN_HUDI_ROLLBACK,
    TARN_HUDI_SAVEPOINT,
    TARN_HUDI_RESTORE,
    TARN_HUDI_INDEXING,
} tarn_hudi_action;

typedef enum tarn_hudi_state {
    TARN_HUDI_REQUESTED,
    TARN_HUDI_INFLIGHT,
    TARN_HUDI_COMPLETED,
} tarn_hudi_state;

typedef struct tarn_hudi_instant {
    tarn_hudi_time time;
    tarn_hudi_time completion; /* Of a completed instant, from version 8. */
    tarn_hudi_state state;     /* The highest that it has reached. */
    tarn_hudi_action action;   /* In that state. */
    tarn_hudi_action planned;  /* In its lowest state. */
    int64_t modified_ms;       /* Of the file of its highest state. */
} tarn_hudi_instant;

/* A write that was rolled back on remote storage can still get files: from a writer that was only paused, or
 * from a request that was held up. Once older than the timeline they would count as data, so a hidden file
 * ".TIME.undone" beside the instants says that they do not. Other engines do not heed it. */
#define TARN_HUDI_UNDONE ".undone"

/* A zeroed one may be disposed. */
typedef struct tarn_hudi_timeline {
    tarn_storage *storage;
    char *folder;
    tarn_hudi_instant *instants; /* Oldest first. A savepoint follows the commit whose time it has. */
    size_t count, capacity;
    tarn_hudi_time start; /* Commits before it may have been archived. Empty if there is no commit. */
    tarn_strings undone;  /* The times that have such a note. */
} tarn_hudi_timeline;

typedef struct tarn_hudi_instant_name {
    char text[80];
} tarn_hudi_instant_name;

/* False unless `text` is digits, and few enough. */
bool tarn_hudi_time_parse(tarn_bytes text, tarn_hudi_time *out);
/* In UTC, or else in this process's zone. Years beyond four digits give the first or last time. */
tarn_hudi_time tarn_hudi_time_at(int64_t since_1970_ms, bool utc);

static inline int tarn_hudi_time_compare(const tarn_hudi_time *a, const tarn_hudi_time *b)
{
    return strcmp(a->text, b->text);
}

/* Whether `time` is past `limit`. Nothing is past an empty one. */
static inline bool tarn_hudi_time_exceeds(const tarn_hudi_time *time, const tarn_hudi_time *limit)
{
    return limit->text[0] && tarn_hudi_time_compare(time, limit) > 0;
}

/* Whether it is a completed commit, deltacommit or replacecommit. */
static inline bool tarn_hudi_is_commit(const tarn_hudi_instant *instant)
{
    return instant->state == TARN_HUDI_COMPLETED && instant->action <= TARN_HUDI_REPLACECOMMIT;
}

const char *tarn_hudi_action_name(tarn_hudi_action action);
/* The name of its file in one of its states. */
tarn_hudi_instant_name tarn_hudi_instant_file(const tarn_hudi_instant *instant, tarn_hudi_state state);

/* Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_timeline_load(tarn_storage *storage, const char *location,
                                                   const tarn_hudi_config *config, tarn_hudi_timeline *out,
                                                   tarn_error *err);
void tarn_hudi_timeline_dispose(tarn_hudi_timeline *timeline);
/* The instant that writes data at that time, in any state, or NULL. */
const tarn_hudi_instant *tarn_hudi_timeline_find(const tarn_hudi_timeline *timeline,
                                                 const tarn_hudi_time *time);
bool tarn_hudi_timeline_has_undone(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time);
/* Whether what was written at that time counts: its instant is a commit, or is older than the timeline and
 * not undone. */
bool tarn_hudi_timeline_committed(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time);
/* The instant's file of that state as an object, whether it is JSON or Avro. An empty file gives an empty
 * object. The caller releases `*out`. */
TARN_NODISCARD tarn_status tarn_hudi_timeline_read(const tarn_hudi_timeline *timeline,
                                                   const tarn_hudi_instant *instant, tarn_hudi_state state,
                                                   json_t **out, tarn_error *err);
