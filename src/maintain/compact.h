/* Compaction as a whole: from the choice of files to the commit. */
#pragma once

#include "maintain/policy.h"

/* A job of the first groups that are due. `*out` is NULL if none is. The table's files are added to `seen`.
 */
TARN_NODISCARD tarn_status tarn_compact_plan(tarn_table *table, tarn_zeal zeal, tarn_health *seen,
                                             tarn_compaction **out, tarn_error *err);

/* A zeroed one compacts, and tells nobody. */
typedef struct tarn_compact_request {
    bool dry_run;
    /* Hears of each file before it is rewritten, or instead. May be NULL. */
    void (*chosen)(void *context, const tarn_file_facts *file);
    void *context;
} tarn_compact_request;

/* Compacts the table fully, on the caller's thread, in one commit or more. The handle has nothing staged, and
 * is refreshed when other writers come first. `report` sums what landed, even after a failure; a dry run
 * counts only groups and what would be removed. */
TARN_NODISCARD tarn_status tarn_compact_table(tarn_table *table, const tarn_compact_request *request,
                                              tarn_compaction_report *report, tarn_error *err);
