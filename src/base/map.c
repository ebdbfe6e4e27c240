#include "base/map.h"

#include "base/hash.h"
#include "base/runtime.h"

typedef struct tarn_map_slot {
    tarn_bytes key; /* `data` is NULL in a free slot. */
    uint64_t hash;
    size_t value;
} slot;

void tarn_map_dispose(tarn_map *map)
{
    tarn_free(map->slots);
    tarn_arena_dispose(&map->keys);
    *map = (tarn_map){0};
}

/* The key's slot, or the free one where it belongs. */
static slot *probe(slot *slots, size_t capacity, tarn_bytes key, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        slot *at = &slots[i & (capacity - 1)];
        if (!at->key.data || (at->hash == hash && tarn_bytes_equal(at->key, key)))
            return at;
    }
}

bool tarn_map_get(const tarn_map *map, tarn_bytes key, size_t *value)
{
    const slot *at = map->count ? probe(map->slots, map->capacity, key, tarn_hash(key)) : NULL;
    if (!at || !at->key.data)
        return false;
    *value = at->value;
    return true;
}

static bool grow(tarn_map *map)
{
    size_t capacity = TARN_MAX(map->capacity * 2, 16);
    slot *slots = tarn_alloc(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key.data)
            *probe(slots, capacity, map->slots[i].key, map->slots[i].hash) = map->slots[i];
    tarn_free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
    return true;
}

bool tarn_map_put(tarn_map *map, tarn_bytes key, size_t value)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return false;
    uint64_t hash = tarn_hash(key);
    slot *at = probe(map->slots, map->capacity, key, hash);
    if (!at->key.data) {
        const char *copy = tarn_arena_copy(&map->keys, key);
        if (!copy)
            return false;
        *at = (slot){tarn_bytes_over(copy, key.size), hash, 0};
        map->count++;
    }
    at->value = value;
    return true;
}
