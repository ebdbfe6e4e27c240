/* The syntax of a call in a template: name(a, 'b', "c"). */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct tarn_argument {
    const char *text; /* Without its quotes. */
    bool quoted;
} tarn_argument;

typedef struct tarn_call {
    const char *name;
    tarn_argument *arguments;
    size_t count;
} tarn_call;

/* Whether the whole of `text` is a name and parentheses. Other text, such as "Opera (Linux)", is no call. */
bool tarn_is_call(const char *text);
/* `text` has a name and parentheses, and what follows them is dropped. The result lives in `arena`. */
TARN_NODISCARD tarn_status tarn_call_parse(const char *text, tarn_arena *arena, tarn_call *out,
                                           tarn_error *err);
