#include "model/words.h"

#include <stdlib.h>

#define SPACES " \t\r\n"

static const char *skip_spaces(const char *at)
{
    return at + strspn(at, SPACES);
}

bool tarn_take_mark(const char **at, char mark)
{
    const char *next = skip_spaces(*at);
    if (*next == mark)
        *at = next + 1;
    return *next == mark;
}

bool tarn_take_name(const char **at, const char *stops, tarn_bytes *out)
{
    const char *start = skip_spaces(*at);
    bool quoted = *start == '`' || *start == '"';
    const char *end =
        quoted ? strchr(start + 1, *start) : start + TARN_MIN(strcspn(start, SPACES), strcspn(start, stops));
    if (!end || end == start + quoted)
        return false;
    *out = tarn_bytes_over(start + quoted, (size_t)(end - start - quoted));
    *at = end + quoted;
    return true;
}

bool tarn_take_number(const char **at, int32_t *out)
{
    const char *start = skip_spaces(*at);
    size_t digits = strspn(start, "0123456789");
    if (digits == 0 || digits > 9)
        return false;
    *out = (int32_t)strtol(start, NULL, 10);
    *at = start + digits;
    return true;
}

bool tarn_at_end(const char *at)
{
    return *skip_spaces(at) == '\0';
}
