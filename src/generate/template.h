/* A template of events: JSON in which calls and references are replaced, and all else is copied.
 *
 * It is compiled once, so that its mistakes show before any message is sent. Each path that holds a scalar
 * gets a slot for its latest value, and a reference is the number of an earlier slot. */
#pragma once

#include "generate/function.h"

typedef enum tarn_template_kind {
    TARN_TEMPLATE_LITERAL,
    TARN_TEMPLATE_REFERENCE,
    TARN_TEMPLATE_CALL,
    TARN_TEMPLATE_OBJECT,
    TARN_TEMPLATE_ARRAY,  /* Its children, some number of times. */
    TARN_TEMPLATE_CHOICE, /* An array with one of its children. */
} tarn_template_kind;

#define TARN_NO_SLOT SIZE_MAX

typedef struct tarn_template_node {
    tarn_template_kind kind;
    const char *key;  /* In its parent, if that is an object. */
    const char *path; /* As a reference spells it. */
    json_t *source;
    size_t slot;     /* Where a scalar's value is kept. */
    size_t referred; /* The slot that a reference reads. */
    tarn_call call;  /* With `function`, and for each argument the slot it reads, or TARN_NO_SLOT. */
    size_t *argument_slots;
    const tarn_function *function;
    struct tarn_template_node *children;
    size_t child_count;
    int64_t least_times, most_times;
} tarn_template_node;

typedef struct tarn_template {
    tarn_template_node root;
    size_t slot_count;
} tarn_template;

/* The result lives in `arena`, and borrows from `source`. The error gives the path within the template. */
TARN_NODISCARD tarn_status tarn_template_compile(json_t *source, tarn_arena *arena, tarn_template *out,
                                                 tarn_error *err);
/* The caller owns `out`. It can fail where an argument is a reference, or the event grows too large. */
TARN_NODISCARD tarn_status tarn_template_render(const tarn_template *template, tarn_function_state *state,
                                                json_t **out, tarn_error *err);
/* Adds the path and the text of a string to `err`. */
tarn_status tarn_template_blame(const char *path, const json_t *string, tarn_error *err);
