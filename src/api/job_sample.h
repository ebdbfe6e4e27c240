/* The columns that Spark infers from a sample message. */
#pragma once

#include "api/job_draft.h"

/* Declares them in the order of their names. `sample` is a JSON object, or an array of them. `out`, a zeroed
 * field that the caller disposes of, gets them as its children. */
void tarn_draft_declare_sample(tarn_job_draft *draft, const char *sample, tarn_field *out);
