/* The main job: from sources to tables, exactly once. */
#pragma once

#include "ingest/settings.h"
#include "tarn/report.h"

/* What the pipeline writes to. All is borrowed. */
typedef struct tarn_warehouse {
    const char *uri; /* Absolute, with no slash at its end. */
    tarn_storage *storage;
    tarn_format *format;
    const char *catalog; /* What tells it from others that use the warehouse; NULL for the Hadoop catalog. */
    bool folds_names;    /* Names that differ only in case are one table. */
    tarn_format *other_format; /* One whose tables may be in the same folders, or NULL. */
} tarn_warehouse;

/* Runs until the sources end or the observer says stop, and commits what is buffered. Threads and memory are
 * the runtime's. `totals` is filled after a failure too; the tables are then as their last commits left them.
 */
TARN_NODISCARD tarn_status tarn_pipeline_run(const tarn_warehouse *warehouse,
                                             const tarn_ingest_settings *settings,
                                             const tarn_observer *observer, tarn_progress *totals,
                                             tarn_error *err);
