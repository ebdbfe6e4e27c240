/* Many small allocations that are freed together. A zeroed tarn_arena is empty. One thread at a time. */
#pragma once

#include "base/core.h"

typedef struct tarn_arena {
    struct tarn_arena_block *newest;
    size_t used;
} tarn_arena;

void tarn_arena_dispose(tarn_arena *arena);
/* `count` zeroed items, aligned for any type, or NULL. */
TARN_NODISCARD void *tarn_arena_alloc(tarn_arena *arena, size_t count, size_t item_size);
/* A copy with a NUL after it, or NULL. */
TARN_NODISCARD char *tarn_arena_copy(tarn_arena *arena, tarn_bytes bytes);
