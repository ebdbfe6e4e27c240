/* The Spark jobs Log2Hudi, Canal2Hudi and Debezium2Hudi. Each is a way to spell options of "ingest". */
#ifndef TARN_JOB_H
#define TARN_JOB_H

#include "tarn/tarn.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The flags of one job. One thread at a time. */
typedef struct tarn_job tarn_job;

TARN_API TARN_NODISCARD tarn_status tarn_job_new(const char *name, tarn_job **out, tarn_error *err);
TARN_API void tarn_job_free(tarn_job *job);
/* Lists the job's flags: NULL once `index` is past the last. Several may share a letter, and come in the
 * order in which its uses fill them. */
TARN_API const tarn_option_info *tarn_job_describe(const tarn_job *job, size_t index);
/* By the flag's long name, such as "sourceTopic". The value is checked by tarn_job_translate. */
TARN_API TARN_NODISCARD tarn_status tarn_job_set(tarn_job *job, const char *name, const char *value,
                                                 tarn_error *err);
/* The value that was set, or NULL. */
TARN_API const char *tarn_job_get(const tarn_job *job, const char *name);
/* Makes the options with which tarn_run_ingest does the job. The caller frees them. */
TARN_API TARN_NODISCARD tarn_status tarn_job_translate(const tarn_job *job, tarn_options **out,
                                                       tarn_error *err);

#ifdef __cplusplus
}
#endif

#endif
