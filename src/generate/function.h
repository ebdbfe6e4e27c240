/* The functions that a template may call, as json-data-generator defines them. */
#pragma once

#include <jansson.h>

#include "generate/call.h"
#include "generate/dice.h"

/* What one instance of a workflow keeps between calls. It starts zeroed, but for the seed. */
typedef struct tarn_function_state {
    tarn_dice dice;
    json_t *counters, *increments; /* The latest value, by name. */
    int64_t now_ms;                /* Set for each event, so that its fields agree on the time. */
} tarn_function_state;

void tarn_function_state_dispose(tarn_function_state *state);

typedef struct tarn_function tarn_function;

/* Whether `text` starts with a call of a known function, which json-data-generator takes for the whole. */
bool tarn_function_leads(const char *text);
/* TARN_INVALID for an unknown name or the wrong number of arguments. */
TARN_NODISCARD tarn_status tarn_function_find(const tarn_call *call, const tarn_function **out,
                                              tarn_error *err);
/* The arguments are values by now, not references. The caller owns `out`. */
TARN_NODISCARD tarn_status tarn_function_run(const tarn_function *function, const tarn_call *call,
                                             tarn_function_state *state, json_t **out, tarn_error *err);
