/* Files that are to be removed unless something turns out to name them.
 *
 * Paths are compared by their last part alone, with escapes undone. Writers give files unique names, so this
 * seldom keeps a file for nothing, and no spelling of a scheme or a folder can hide that one is named. */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "table/cleaning.h"

/* A zeroed one is empty. */
typedef struct tarn_suspects {
    tarn_litter *items;
    size_t count, capacity;
    size_t open_count; /* Of the names that nothing has cleared yet. */
    tarn_map uris, names;
    tarn_arena arena;
    tarn_buf key;
} tarn_suspects;

/* Copies the URI. One that is there already is left out. */
TARN_NODISCARD tarn_status tarn_suspects_add(tarn_suspects *suspects, tarn_litter suspect, tarn_error *err);
/* Clears those that `path` may name. */
TARN_NODISCARD tarn_status tarn_suspects_clear(tarn_suspects *suspects, const char *path, tarn_error *err);
/* Whether `path` names one that was not cleared. False if memory ran out, which sets `key.failed`. */
bool tarn_suspects_holds(tarn_suspects *suspects, const char *path);
void tarn_suspects_dispose(tarn_suspects *suspects);
