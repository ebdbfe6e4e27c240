/* Turns a job's flags for Hive sync, and Hudi's settings for it, into those of `tarn ingest`. */
#pragma once

#include "api/job_draft.h"

/* What -x gives in place of the flags. NULL where it gives nothing. */
typedef struct tarn_job_sync {
    const char *enable, *mode, *url, *user, *password, *metastore, *database, *timestamps;
    const char *renaming; /* A key that would give a table another name in Hive. */
} tarn_job_sync;

/* False if the key has nothing to do with the sync. */
bool tarn_job_sync_take(tarn_job_sync *sync, const char *key, const char *value);
void tarn_job_sync_translate(tarn_job_draft *draft, const tarn_job_sync *given);
