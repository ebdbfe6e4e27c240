/* Finds what a mistyped word was meant to be. */
#pragma once

#include "base/error.h"

/* Start with only `typed` set. */
typedef struct tarn_nearest {
    const char *typed;
    const char *best; /* NULL while no candidate is close enough to suggest. */
    size_t distance;
} tarn_nearest;

void tarn_nearest_consider(tarn_nearest *nearest, const char *candidate);
