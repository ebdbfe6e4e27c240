/* A function that can hand control back to its caller, and go on later. It has a thread of its own for its
 * stack, but only one of the two ever runs, so they share data freely and the order of events is fixed. */
#pragma once

#include "base/error.h"

typedef struct tarn_coroutine tarn_coroutine;

/* `fn` starts at the first resume. */
TARN_NODISCARD tarn_status tarn_coroutine_new(void (*fn)(void *context), void *context, tarn_coroutine **out,
                                              tarn_error *err);
/* Runs it up to its next yield. False once it has returned. */
bool tarn_coroutine_resume(tarn_coroutine *coroutine);
/* From within `fn`. */
void tarn_coroutine_yield(tarn_coroutine *coroutine);
/* Resumes it until it returns. */
void tarn_coroutine_free(tarn_coroutine *coroutine);
