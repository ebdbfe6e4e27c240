/* cmocka with the headers it needs, and assertions on tarn's statuses. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/buf.h"
#include "base/error.h"

/* Like assert_true, but the static analyser knows that nothing runs after a failure. */
#define require(condition)                                                                                   \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fail_msg("%s", #condition);                                                                      \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

/* Runs a call that takes `&err`, and fails with its message unless it succeeds. */
#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        tarn_error err = {0};                                                                                \
        if ((call) != TARN_OK) {                                                                             \
            fail_msg("%s: %s", #call, err.message);                                                          \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

/* Runs a call that takes `&err`, which must fail with `status` and a message that holds `text`. */
#define assert_fails(call, status, text)                                                                     \
    do {                                                                                                     \
        tarn_error err = {0};                                                                                \
        assert_int_equal((call), (status));                                                                  \
        if (!strstr(err.message, (text)))                                                                    \
            fail_msg("\"%s\" lacks \"%s\"", err.message, (text));                                            \
    } while (0)

/* Compares the text that a named case gave with what it should. */
static inline void assert_text(const char *name, const char *got, const char *want)
{
    if (strcmp(got, want) != 0)
        fail_msg("%s: got \"%s\", not \"%s\"", name, got, want);
}

/* A string literal as a tarn_bytes in a table, NUL bytes and all. */
#define LITERAL(text)                                                                                        \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1                                                            \
    }
