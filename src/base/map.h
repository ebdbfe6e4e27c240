/* A hash map from byte strings, which it copies, to numbers: usually indexes into the caller's array.
 * A zeroed tarn_map is empty. Any number of threads may read it while none writes. */
#pragma once

#include "base/arena.h"

typedef struct tarn_map {
    struct tarn_map_slot *slots;
    size_t count, capacity;
    tarn_arena keys;
} tarn_map;

void tarn_map_dispose(tarn_map *map);
/* Leaves `value` alone if the key is absent. */
bool tarn_map_get(const tarn_map *map, tarn_bytes key, size_t *value);
/* Adds or replaces. False if memory ran out. */
TARN_NODISCARD bool tarn_map_put(tarn_map *map, tarn_bytes key, size_t value);
