#include "generate/call.h"

#include "generate/dice.h"

#define SPACES " \t\r\n"

static size_t name_size(const char *text)
{
    return strspn(text, TARN_LETTERS) ? strspn(text, TARN_LETTERS "0123456789_") : 0;
}

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && strchr(SPACES, end[-1]))
        end--;
    return end;
}

bool tarn_is_call(const char *text)
{
    size_t size = name_size(text);
    return size > 0 && text[size] == '(' && trim_end(text, text + strlen(text))[-1] == ')';
}

/* Leaves `cursor` at the comma or the end that follows the argument. */
static tarn_status take_argument(const char **cursor, tarn_arena *arena, tarn_argument *out, tarn_error *err)
{
    const char *start = *cursor + strspn(*cursor, SPACES), *end;
    out->quoted = *start == '\'' || *start == '"';
    if (out->quoted) {
        /* A quote that is never closed ends at a comma: json-data-generator's own examples have one. */
        const char *quote = strchr(start + 1, *start);
        end = quote ? quote : start + strcspn(start, ",");
        start++;
        *cursor = quote ? quote + 1 + strspn(quote + 1, SPACES) : end;
        if (**cursor && **cursor != ',')
            return tarn_fail(err, TARN_INVALID, "a comma must follow a quoted argument");
    } else {
        *cursor = start + strcspn(start, ",");
        end = trim_end(start, *cursor);
        if (start[name_size(start)] == '(' && name_size(start) > 0)
            return tarn_fail(err, TARN_INVALID,
                             "a call cannot be an argument; give it a field, and refer to that with this.");
    }
    out->text = tarn_arena_copy(arena, tarn_bytes_over(start, (size_t)(end - start)));
    return tarn_allocated(out->text != NULL, err);
}

tarn_status tarn_call_parse(const char *text, tarn_arena *arena, tarn_call *out, tarn_error *err)
{
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    size_t most = 1;
    for (const char *at = open; at < close; at++)
        most += *at == ',';
    *out = (tarn_call){.name = tarn_arena_copy(arena, tarn_bytes_over(text, (size_t)(open - text)))};
    out->arguments = tarn_arena_alloc(arena, most, sizeof *out->arguments);
    const char *cursor = tarn_arena_copy(arena, tarn_bytes_over(open + 1, (size_t)(close - open - 1)));
    if (!out->name || !out->arguments || !cursor)
        return tarn_nomem(err);
    if (!cursor[strspn(cursor, SPACES)])
        return TARN_OK;
    for (;; cursor++) {
        tarn_status rc = take_argument(&cursor, arena, &out->arguments[out->count++], err);
        if (rc != TARN_OK || !*cursor)
            return rc;
    }
}
