/* Finds a handle's files by the numbers in their locators. No number is given twice, so a locator into a file
 * that has gone names nothing. The memory follows the files that are left. A zeroed tarn_numbering is empty.
 */
#pragma once

#include "base/core.h"

enum {
    TARN_NUMBER_LIMIT = 1 << 28,
};

typedef struct tarn_numbered {
    uint32_t number;
    void *item; /* NULL in a free slot. */
} tarn_numbered;

typedef struct tarn_numbering {
    tarn_numbered *slots;
    size_t capacity, count;
    uint32_t next;
} tarn_numbering;

static inline size_t tarn_numbering_home(const tarn_numbering *numbering, uint32_t number)
{
    return (size_t)((uint64_t)(number * 0x9E3779B1U) * numbering->capacity >> 32);
}

/* NULL if nothing has that number. */
static inline void *tarn_numbering_find(const tarn_numbering *numbering, uint64_t number)
{
    if (numbering->count == 0)
        return NULL;
    for (size_t at = tarn_numbering_home(numbering, (uint32_t)number);; at++) {
        const tarn_numbered *slot = &numbering->slots[at & (numbering->capacity - 1)];
        if (!slot->item || slot->number == number)
            return slot->item;
    }
}

void tarn_numbering_dispose(tarn_numbering *numbering);
/* Gives `item` the next number. False if memory or the numbers ran out. */
TARN_NODISCARD bool tarn_numbering_add(tarn_numbering *numbering, void *item, uint32_t *out);
/* Makes `next` at least that. False, with no change, if too few numbers would be left. */
bool tarn_numbering_skip_to(tarn_numbering *numbering, uint64_t next);
/* Changes an item's `*number` to one that is free, and is `next` or below. */
void tarn_numbering_move(tarn_numbering *numbering, uint32_t *number, uint32_t to);
/* Does nothing if `item` does not have that number. */
void tarn_numbering_remove(tarn_numbering *numbering, uint32_t number, const void *item);
