/* The metadata that a catalog has lately written, so that its next commit need not parse that again.
 *
 * A tree is found by the contents of its file, so none can be stale. Whoever gets one shares it, and must not
 * change it. Any number of threads may call these, and `recent` may be NULL. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "base/core.h"

enum {
    TARN_RECENT_COUNT = 16
};

typedef struct tarn_recent {
    pthread_mutex_t lock;
    struct tarn_recent_tree {
        json_t *tree;
        uint64_t hash;
        size_t size;            /* Of the text. */
    } items[TARN_RECENT_COUNT]; /* Oldest first. */
    size_t count, size;
} tarn_recent;

void tarn_recent_init(tarn_recent *recent);
/* A new reference, or NULL. */
json_t *tarn_recent_find(tarn_recent *recent, tarn_bytes text);
/* `successor_of` is forgotten, and may be NULL. */
void tarn_recent_add(tarn_recent *recent, tarn_bytes text, json_t *tree, const json_t *successor_of);
void tarn_recent_dispose(tarn_recent *recent);
