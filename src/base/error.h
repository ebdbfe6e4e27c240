/* Filling a tarn_error: tarn_fail states the cause, and tarn_wrap adds context on the way up. */
#pragma once

#include "base/core.h"

TARN_COLD void tarn_error_set(tarn_error *err, tarn_status status, const char *format, ...) TARN_PRINTF(3, 4);
TARN_COLD void tarn_error_prefix(tarn_error *err, const char *format, ...) TARN_PRINTF(2, 3);

/* Macros, so that compilers and analysers see which status comes back. */
#define tarn_fail(err, status, ...) (tarn_error_set((err), (status), __VA_ARGS__), (status))
#define tarn_wrap(err, ...) (tarn_error_prefix((err), __VA_ARGS__), tarn_error_status(err))

static inline tarn_status tarn_error_status(const tarn_error *err)
{
    TARN_ASSERT(err->status != TARN_OK);
    return err->status;
}

static inline tarn_status tarn_nomem(tarn_error *err)
{
    return tarn_fail(err, TARN_NOMEM, "out of memory");
}

/* The status for a step whose only way to fail is allocation. */
static inline tarn_status tarn_allocated(bool ok, tarn_error *err)
{
    return ok ? TARN_OK : tarn_nomem(err);
}

/* Where the library's warnings go; it never prints. A zeroed sink drops them. */
typedef struct tarn_warnings {
    void (*warn)(void *context, const char *line);
    void *context;
} tarn_warnings;

void tarn_warn(const tarn_warnings *sink, const char *format, ...) TARN_PRINTF(2, 3);
