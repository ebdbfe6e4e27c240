/* A table's files as partitions, file groups and slices, found by listing and judged by the timeline. */
#pragma once

#include "base/arena.h"
#include "hudi/timeline.h"

/* Bytes of a log that a commit says it wrote. */
typedef struct tarn_hudi_span {
    uint64_t begin, end;
    const struct tarn_hudi_span *next;
} tarn_hudi_span;

typedef struct tarn_hudi_file {
    const char *path; /* Within the table. */
    const char *name; /* The end of `path`. */
    const char *partition, *file_id;
    uint64_t size;
    bool is_log;
    int64_t log_version;
    tarn_hudi_time time;         /* The one in its name. */
    tarn_hudi_time slice_time;   /* Empty for a log that is older than every base file, from version 8. */
    const tarn_hudi_span *spans; /* Set by tarn_hudi_view_audit. */
} tarn_hudi_file;

typedef struct tarn_hudi_slice {
    tarn_hudi_time time;
    const tarn_hudi_file *base; /* NULL in a group of only logs, or while a compaction is pending. */
    const tarn_hudi_file *logs; /* In the order in which they apply. */
    size_t log_count;
} tarn_hudi_slice;

typedef struct tarn_hudi_group {
    const char *partition, *file_id;
    tarn_hudi_time replaced; /* By the replacecommit of that time. Empty if the group is live. */
    tarn_hudi_slice *slices; /* Oldest first; at least one. */
    size_t slice_count;
    tarn_hudi_file *files; /* Those of its slices, and base files that a retried task left beside them. */
    size_t file_count;
    /* What holds its rows now: the newest base file and all logs since, which a pending compaction has put
     * into two slices. */
    tarn_hudi_slice current;
    /* Set by tarn_hudi_view_audit: a base file that was made from the current one, but under an earlier time,
     * so that readers miss it. Hudi 0.x takes a write's time before it looks at the table. */
    const tarn_hudi_file *hidden;
} tarn_hudi_group;

/* Owns all that it points to. A zeroed one may be disposed. */
typedef struct tarn_hudi_view {
    tarn_hudi_time as_of;
    tarn_strings partitions; /* In no order. "" is the table's own folder. */
    tarn_hudi_group *groups; /* By partition, then by file id. */
    size_t group_count;
    /* Files whose name has an instant that is not committed. Before version 8 no log is among them. */
    tarn_hudi_file *strays;
    size_t stray_count, stray_capacity;
    tarn_hudi_file *files;
    size_t file_count, file_capacity;
    tarn_arena arena;
} tarn_hudi_view;

/* Leaves out what is later than `as_of`, unless that is empty. Load the timeline first, so that files which
 * appear meanwhile do not count. Dispose `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_hudi_view_load(const char *location, const tarn_hudi_config *config,
                                               const tarn_hudi_timeline *timeline, tarn_hudi_time as_of,
                                               tarn_hudi_view *out, tarn_error *err);
/* NULL if there is no such group. */
tarn_hudi_group *tarn_hudi_view_find(const tarn_hudi_view *view, const char *partition, tarn_bytes file_id);
void tarn_hudi_view_dispose(tarn_hudi_view *view);
