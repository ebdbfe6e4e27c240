#include "metastore/parameters.h"

static struct tarn_parameter *find(const tarn_parameters *parameters, const char *key)
{
    for (size_t i = 0; i < parameters->count; i++)
        if (strcmp(parameters->items[i].key, key) == 0)
            return &parameters->items[i];
    return NULL;
}

const char *tarn_parameters_get(const tarn_parameters *parameters, const char *key)
{
    const struct tarn_parameter *found = find(parameters, key);
    return found ? found->value : NULL;
}

static bool make_room(tarn_parameters *parameters, tarn_arena *arena)
{
    if (parameters->count < parameters->capacity)
        return true;
    size_t capacity = 2 * parameters->count + 8;
    struct tarn_parameter *items = tarn_arena_alloc(arena, capacity, sizeof *items);
    if (!items)
        return false;
    if (parameters->count)
        memcpy(items, parameters->items, parameters->count * sizeof *items);
    parameters->items = items;
    parameters->capacity = capacity;
    return true;
}

bool tarn_parameters_set(tarn_parameters *parameters, tarn_arena *arena, const char *key, const char *value)
{
    struct tarn_parameter *found = find(parameters, key);
    if (!value) {
        if (found)
            *found = parameters->items[--parameters->count];
        return true;
    }
    struct tarn_parameter copy = {tarn_arena_copy(arena, tarn_bytes_of(key)),
                                  tarn_arena_copy(arena, tarn_bytes_of(value))};
    if (!copy.key || !copy.value || (!found && !make_room(parameters, arena)))
        return false;
    *(found ? found : &parameters->items[parameters->count++]) = copy;
    return true;
}
