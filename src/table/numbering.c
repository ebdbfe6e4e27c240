#include "table/numbering.h"

#include "base/runtime.h"

enum {
    LEAST_CAPACITY = 8,
};

void tarn_numbering_dispose(tarn_numbering *numbering)
{
    tarn_free(numbering->slots);
    *numbering = (tarn_numbering){0};
}

static tarn_numbered *seek(const tarn_numbering *numbering, uint32_t number)
{
    for (size_t at = tarn_numbering_home(numbering, number);; at++) {
        tarn_numbered *slot = &numbering->slots[at & (numbering->capacity - 1)];
        if (!slot->item || slot->number == number)
            return slot;
    }
}

static bool make_room(tarn_numbering *numbering)
{
    if (numbering->count < numbering->capacity / 2)
        return true;
    tarn_numbering grown = *numbering;
    grown.capacity = TARN_MAX(2 * numbering->capacity, LEAST_CAPACITY);
    if (!(grown.slots = tarn_alloc(grown.capacity, sizeof *grown.slots)))
        return false;
    for (size_t i = 0; i < numbering->capacity; i++)
        if (numbering->slots[i].item)
            *seek(&grown, numbering->slots[i].number) = numbering->slots[i];
    tarn_free(numbering->slots);
    *numbering = grown;
    return true;
}

static void put(tarn_numbering *numbering, uint32_t number, void *item)
{
    tarn_numbered *slot = seek(numbering, number);
    TARN_ASSERT(!slot->item && number <= numbering->next);
    *slot = (tarn_numbered){number, item};
    numbering->count++;
    numbering->next += number == numbering->next;
}

bool tarn_numbering_add(tarn_numbering *numbering, void *item, uint32_t *out)
{
    if (numbering->next >= TARN_NUMBER_LIMIT || !make_room(numbering))
        return false;
    *out = numbering->next;
    put(numbering, *out, item);
    return true;
}

bool tarn_numbering_skip_to(tarn_numbering *numbering, uint64_t next)
{
    next = TARN_MAX(next, numbering->next);
    if (next > TARN_NUMBER_LIMIT / 2)
        return false;
    numbering->next = (uint32_t)next;
    return true;
}

void tarn_numbering_move(tarn_numbering *numbering, uint32_t *number, uint32_t to)
{
    void *item = tarn_numbering_find(numbering, *number);
    tarn_numbering_remove(numbering, *number, item);
    put(numbering, *number = to, item);
}

void tarn_numbering_remove(tarn_numbering *numbering, uint32_t number, const void *item)
{
    if (!item || tarn_numbering_find(numbering, number) != item)
        return;
    tarn_numbered *slots = numbering->slots, *hole = seek(numbering, number);
    size_t mask = numbering->capacity - 1;
    hole->item = NULL;
    numbering->count--;
    /* The hole may have cut later items off from their homes. */
    for (size_t at = (size_t)(hole - slots + 1) & mask; slots[at].item; at = (at + 1) & mask) {
        tarn_numbered moved = slots[at];
        slots[at].item = NULL;
        *seek(numbering, moved.number) = moved;
    }
}
