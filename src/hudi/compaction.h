/* Compaction beside commits: see table/compaction.h.
 *
 * A job merges groups, as they were when it was planned, into files that lie outside the partitions. It puts
 * nothing on the timeline, so it holds up no writer, and a crash leaves nothing to roll back. Landing gives
 * each file a new group under a replacecommit, with a log of what has changed since. */
#pragma once

#include "hudi/groups.h"
#include "table/compaction.h"

/* Groups that become one. */
typedef struct tarn_hudi_merge {
    tarn_hudi_live_group *sources; /* Copies, with segments of their own. */
    size_t count;
    char *file_id;
    char *path; /* Within the table, once it has been begun. */
    int64_t size_bytes, row_count;
} tarn_hudi_merge;

typedef struct tarn_hudi_job {
    tarn_compaction base;
    tarn_hudi_writer table; /* Only what reading and writing files needs: the place, schemas and `found`. */
    tarn_parquet_options parquet;
    tarn_hudi_merge *merges;
    size_t count;
    int64_t reclaim_count; /* The handle's, when it was planned. */
    int64_t lost_at;       /* One more than the handle's count of commits when a landing last lost. */
} tarn_hudi_job;

TARN_NODISCARD tarn_status tarn_hudi_survey(tarn_table *table, tarn_survey *out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_plan_compaction(tarn_table *table, const tarn_file_group *groups,
                                                     size_t count, tarn_compaction **out, tarn_error *err);
TARN_NODISCARD tarn_status tarn_hudi_land(tarn_table *table, tarn_compaction *compaction,
                                          tarn_compaction_report *report, tarn_error *err);
