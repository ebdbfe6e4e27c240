/* The room in which values are computed. */
#pragma once

#include "base/arena.h"
#include "model/column.h"

/* A failure is sticky: the first is kept in `err`, and what is computed after it means nothing. */
typedef struct tarn_evaluation {
    tarn_arena *arena; /* Holds the bytes of results. */
    tarn_buf text;     /* For a function to build its result in. Empty between uses. */
    tarn_error *err;
    bool failed;
} tarn_evaluation;

#define TARN_NULL ((tarn_value){.null = true})

/* TARN_INVALID. Returns a null. */
TARN_COLD tarn_value tarn_evaluation_fail(tarn_evaluation *e, const char *format, ...) TARN_PRINTF(2, 3);
/* Fails it with TARN_NOMEM. */
void tarn_evaluation_run_out(tarn_evaluation *e);
/* Zeroed values, or NULL. */
tarn_value *tarn_evaluation_values(tarn_evaluation *e, size_t count);
/* Moves what `e->text` holds into a value. */
tarn_value tarn_evaluation_keep(tarn_evaluation *e);
