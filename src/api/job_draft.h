/* The ingest options that a job's flags are being turned into.
 *
 * The first failure is sticky, as a tarn_buf's is: later calls do nothing, and `err` keeps the cause. */
#pragma once

#include "api/job.h"
#include "api/options.h"

typedef struct tarn_job_draft {
    const tarn_job *job;
    tarn_options *options;
    tarn_job_flag flag; /* The one being translated, which errors will name. */
    size_t section;     /* As in tarn_setting. */
    tarn_error *err;
    bool failed;
} tarn_job_draft;

/* Turns to the flag, and returns its value. */
const char *tarn_draft_take(tarn_job_draft *draft, tarn_job_flag flag);
/* The same for one that is true or false, in any case. */
bool tarn_draft_take_boolean(tarn_job_draft *draft, tarn_job_flag flag);
/* Fails with the cause in `why`, unless `rc` is TARN_OK. */
void tarn_draft_check(tarn_job_draft *draft, tarn_status rc, const tarn_error *why);
void tarn_draft_refuse(tarn_job_draft *draft, const char *format, ...) TARN_PRINTF(2, 3);

/* Text that lives as long as the options; "" after a failure. */
const char *tarn_draft_text(tarn_job_draft *draft, const char *format, ...) TARN_PRINTF(2, 3);
/* A column's name as declarations and partitionings take it. */
const char *tarn_draft_quote(tarn_job_draft *draft, const char *name);

void tarn_draft_add(tarn_job_draft *draft, const char *option, const char *value);
/* Sets a table property, in place of any value that the section has for it. */
void tarn_draft_set(tarn_job_draft *draft, const char *key, const char *value);
/* Includes the table, and starts its section. */
void tarn_draft_begin_table(tarn_job_draft *draft, const char *database, const char *table);
