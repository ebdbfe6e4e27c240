/* Pauses between the tries of a request to a server. */
#pragma once

#include "base/runtime.h"

/* A zeroed one has made no pause. */
typedef struct tarn_backoff {
    int pauses;
    int64_t slept_ms;
} tarn_backoff;

enum {
    /* For a server that has not answered yet, and so may be a mistyped one. */
    TARN_PATIENCE_AT_FIRST_MS = 2000,
    /* For one that has: enough for a restart or a failover. */
    TARN_PATIENCE_MS = 120 * 1000,
};

/* Sleeps for a random time that doubles with each call. False, at once, if the pauses add up to
 * `patience_ms`. */
bool tarn_backoff_pause(tarn_backoff *backoff, int64_t patience_ms);
