/* The keys and values that Hive keeps with a database, a table or a column. */
#pragma once

#include "base/arena.h"

/* A zeroed one is empty. */
typedef struct tarn_parameters {
    struct tarn_parameter {
        const char *key, *value;
    } * items;
    size_t count, capacity;
} tarn_parameters;

/* NULL if there is none. */
const char *tarn_parameters_get(const tarn_parameters *parameters, const char *key);
/* Copies both into the arena. A NULL value removes the key. False if memory ran out. */
TARN_NODISCARD bool tarn_parameters_set(tarn_parameters *parameters, tarn_arena *arena, const char *key,
                                        const char *value);
