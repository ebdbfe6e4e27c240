/* Compaction, for any format, in three steps: the table lists its files, a job rewrites some groups of them
 * while the handle goes on committing, and the handle lands the job as a version of its own. */
#pragma once

#include <stdatomic.h>

#include "table/table.h"

typedef enum tarn_file_kind {
    TARN_FILE_OF_ROWS,        /* With the logs that only it has, if the format keeps any. */
    TARN_FILE_OF_DELETES,     /* Of rows in its partition, by their places. It can be merged with others. */
    TARN_FILE_OF_OLD_DELETES, /* Of a kind that tarn does not write. Only compaction on demand takes it. */
} tarn_file_kind;

/* A committed file that the format is able to rewrite. */
typedef struct tarn_file_facts {
    tarn_file_kind kind;
    size_t id;          /* Its meaning belongs to the format. */
    size_t partition;   /* Files may be merged only if this is the same. */
    const char *path;   /* For reports. */
    int64_t size_bytes; /* Without its logs. */
    int64_t rows;       /* Deleted ones too. Of a delete file, 0 if it applies to nothing. */
    int64_t deleted_rows;
    int64_t log_files, log_bytes; /* Changes that only a rewrite of this file takes in. */
    int64_t age;                  /* The versions since it was written. */
} tarn_file_facts;

/* Valid until the handle next changes. A zeroed one is empty. */
typedef struct tarn_survey {
    tarn_file_facts *files; /* Oldest first within a partition. */
    size_t count, capacity;
    int64_t target_bytes; /* Of a data file. */
    bool only_on_demand;  /* The table's settings keep an ingest from compacting it. */
} tarn_survey;

/* Files of one partition that are rewritten together: all of rows, or all of deletes of either kind. Live
 * rows go to as few files as the target size allows. */
typedef struct tarn_file_group {
    const tarn_file_facts *files;
    size_t count;
} tarn_file_group;

typedef struct tarn_compaction_report {
    int64_t version;          /* That it landed as. */
    int64_t groups;           /* That landed. With none there is no new version. */
    int64_t discarded_groups; /* Another commit had replaced one of their files. */
    int64_t data_files_removed, data_files_added;
    int64_t change_files_removed, change_files_added; /* Delete files, deletion vectors or logs. */
    int64_t bytes_removed, bytes_added;
} tarn_compaction_report;

typedef struct tarn_compaction_ops {
    /* Writes the new files, once, on any thread, within TARN_SHARE_UPKEEP. It looks at `cancelled` every few
     * milliseconds, and fails if that is set. It must give tarn_parallel no long task, since a thread of the
     * ingest may take it. Afterwards the job holds little memory: hundreds may be waiting to land. */
    tarn_status (*run)(tarn_compaction *self, const atomic_bool *cancelled, tarn_error *err);
    /* Removes the files that surely did not land. */
    void (*destroy)(tarn_compaction *self);
} tarn_compaction_ops;

/* Each format embeds this first. A job owns copies of all that it needs: it may outlive the handle, though
 * not the format. */
struct tarn_compaction {
    const tarn_compaction_ops *ops;
};

/* NULL if memory ran out. */
tarn_file_facts *tarn_survey_add(tarn_survey *survey);
void tarn_survey_dispose(tarn_survey *survey);

/* Unlike other operations, these three leave the handle usable after any failure but TARN_NOMEM. */

/* Lists the version that the handle is on, whatever is staged. A table that cannot be compacted, such as a
 * mirror, lists nothing. `out` starts zeroed, and is disposed even after a failure. */
TARN_NODISCARD tarn_status tarn_table_survey(tarn_table *table, tarn_survey *out, tarn_error *err);
/* Makes a job of groups from a survey that is still valid. It does no long work. */
TARN_NODISCARD tarn_status tarn_table_plan_compaction(tarn_table *table, const tarn_file_group *groups,
                                                      size_t count, tarn_compaction **out, tarn_error *err);
/* Publishes a job that has run, through a handle with no rows or removals staged. Rows that were deleted
 * meanwhile stay deleted, and the table keeps its state file. If `report->data_files_removed` is above 0,
 * locators into those files are void, as after a refresh that changed the rows.
 *
 * TARN_CONFLICT  Another writer came first: refresh, then land it again. After other failures, free it. */
TARN_NODISCARD tarn_status tarn_table_land(tarn_table *table, tarn_compaction *job,
                                           tarn_compaction_report *report, tarn_error *err);

TARN_NODISCARD tarn_status tarn_compaction_run(tarn_compaction *job, const atomic_bool *cancelled,
                                               tarn_error *err);
void tarn_compaction_free(tarn_compaction *job);

TARN_NODISCARD static inline tarn_status tarn_check_cancelled(const atomic_bool *cancelled, tarn_error *err)
{
    return *cancelled ? tarn_fail(err, TARN_INVALID, "cancelled") : TARN_OK;
}
