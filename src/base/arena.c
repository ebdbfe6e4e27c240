#include "base/arena.h"

#include "base/runtime.h"

enum {
    ALIGNMENT = 16,
    FIRST_BLOCK_BYTES = 1024,
    LARGEST_BLOCK_BYTES = 256 * 1024
};

typedef struct tarn_arena_block {
    struct tarn_arena_block *older;
    size_t size;
    _Alignas(ALIGNMENT) uint8_t bytes[];
} block;

void tarn_arena_dispose(tarn_arena *arena)
{
    for (block *next = arena->newest, *older; next; next = older) {
        older = next->older;
        tarn_free(next);
    }
    *arena = (tarn_arena){0};
}

void *tarn_arena_alloc(tarn_arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX)
        return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->newest || size > arena->newest->size - arena->used) {
        size_t usual =
            arena->newest ? TARN_MIN(arena->newest->size * 2, LARGEST_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        block *fresh = tarn_alloc(1, sizeof *fresh + TARN_MAX(size, usual));
        if (!fresh)
            return NULL;
        fresh->older = arena->newest;
        fresh->size = TARN_MAX(size, usual);
        *arena = (tarn_arena){fresh, 0};
    }
    arena->used += size;
    return arena->newest->bytes + arena->used - size;
}

char *tarn_arena_copy(tarn_arena *arena, tarn_bytes bytes)
{
    char *copy = tarn_arena_alloc(arena, bytes.size + 1, 1);
    return copy && bytes.size ? memcpy(copy, bytes.data, bytes.size) : copy;
}
