/* One of json-data-generator's workflow files. */
#pragma once

#include "generate/settings.h"
#include "generate/template.h"

typedef struct tarn_step {
    tarn_template *templates;
    size_t template_count;
    int64_t duration_ms; /* 0 for none, or TARN_ENDLESS. */
    int64_t iterations;  /* Events; or TARN_ENDLESS, which with no duration means each template once. */
} tarn_step;

typedef enum tarn_step_mode {
    TARN_STEPS_IN_ORDER,
    TARN_STEPS_SHUFFLED,
    TARN_ONE_STEP,
} tarn_step_mode;

typedef struct tarn_pause {
    int64_t ms;
    bool varies; /* Between half of it and all. */
} tarn_pause;

typedef struct tarn_workflow {
    const char *path;
    json_t *document;
    tarn_step *steps; /* At least one of them makes events. */
    size_t step_count;
    tarn_step_mode mode;
    int64_t rounds; /* Above 0, or TARN_ENDLESS. */
    tarn_pause after_event, after_round;
} tarn_workflow;

/* Borrows `path`, and keeps the steps in `arena`. Dispose of `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_workflow_load(const char *path, tarn_arena *arena, tarn_workflow *out,
                                              tarn_error *err);
void tarn_workflow_dispose(tarn_workflow *workflow);
