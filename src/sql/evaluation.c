#include "sql/evaluation.h"

#include <stdarg.h>
#include <stdio.h>

void tarn_evaluation_run_out(tarn_evaluation *e)
{
    if (!e->failed)
        tarn_nomem(e->err);
    e->failed = true;
}

tarn_value tarn_evaluation_fail(tarn_evaluation *e, const char *format, ...)
{
    char cause[sizeof e->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    if (!e->failed)
        tarn_error_set(e->err, TARN_INVALID, "%s", cause);
    e->failed = true;
    tarn_buf_clear(&e->text);
    return TARN_NULL;
}

tarn_value *tarn_evaluation_values(tarn_evaluation *e, size_t count)
{
    tarn_value *values = tarn_arena_alloc(e->arena, count, sizeof *values);
    if (!values)
        tarn_evaluation_run_out(e);
    return values;
}

tarn_value tarn_evaluation_keep(tarn_evaluation *e)
{
    tarn_bytes text = tarn_buf_bytes(&e->text);
    const char *copy = e->text.failed ? NULL : tarn_arena_copy(e->arena, text);
    tarn_buf_clear(&e->text);
    if (!copy)
        tarn_evaluation_run_out(e);
    return copy ? tarn_value_bytes(TARN_STRING, tarn_bytes_over(copy, text.size)) : TARN_NULL;
}
