#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"

void tarn_abort(const char *file, int line, const char *condition)
{
    fprintf(stderr, "tarn: bug: %s:%d: %s does not hold\n", file, line, condition);
    abort();
}

/* Messages quote users' data, yet must be one line of UTF-8: they go to terminals and into string columns. */
static void make_printable(char *text)
{
    for (tarn_bytes rest = tarn_bytes_of(text); rest.size > 0;) {
        uint32_t code = 0;
        size_t size = tarn_utf8_decode(rest, &code);
        if (size == 0 || code < ' ' || code == 0x7F) {
            *text = code == '\n' ? ' ' : '?';
            size = 1;
        }
        text += size;
        rest = tarn_bytes_after(rest, size);
    }
}

void tarn_error_set(tarn_error *err, tarn_status status, const char *format, ...)
{
    tarn_error fresh = {.status = status}; /* The arguments may point into `err`. */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    make_printable(fresh.message);
    *err = fresh;
}

void tarn_error_prefix(tarn_error *err, const char *format, ...)
{
    char context[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    tarn_error_set(err, err->status, "%s: %s", context, err->message);
}

void tarn_warn(const tarn_warnings *sink, const char *format, ...)
{
    char line[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    make_printable(line);
    if (sink->warn)
        sink->warn(sink->context, line);
}
