#include "table/bitset.h"

#include "base/runtime.h"

void tarn_bitset_dispose(tarn_bitset *set)
{
    tarn_free(set->words);
    *set = (tarn_bitset){0};
}

bool tarn_bitset_add(tarn_bitset *set, uint64_t position)
{
    if (position / 64 >= set->word_count && !TARN_RESERVE(set->words, set->word_count, position / 64 + 1))
        return false;
    set->words[position / 64] |= UINT64_C(1) << (position % 64);
    return true;
}

bool tarn_bitset_add_all(tarn_bitset *set, const tarn_bitset *other)
{
    size_t used = other->word_count;
    while (used > 0 && other->words[used - 1] == 0) /* Or two sets could double each other's room for ever. */
        used--;
    if (!TARN_RESERVE(set->words, set->word_count, used))
        return false;
    for (size_t i = 0; i < used; i++)
        set->words[i] |= other->words[i];
    return true;
}

void tarn_bitset_remove_all(tarn_bitset *set, const tarn_bitset *other)
{
    for (size_t i = 0; i < TARN_MIN(set->word_count, other->word_count); i++)
        set->words[i] &= ~other->words[i];
}

/* The word that holds `position`, without the bits below it. */
static uint64_t word_from(const tarn_bitset *set, uint64_t position)
{
    return set->words[position / 64] & UINT64_MAX << (position % 64);
}

uint64_t tarn_bitset_count_between(const tarn_bitset *set, uint64_t from, uint64_t to)
{
    uint64_t count = 0;
    for (to = TARN_MIN(to, set->word_count * 64); from < to; from = (from | 63) + 1) {
        uint64_t word = word_from(set, from);
        if (from / 64 == to / 64)
            word &= ~word_from(set, to);
        count += (uint64_t)__builtin_popcountll(word);
    }
    return count;
}

bool tarn_bitset_seek(const tarn_bitset *set, uint64_t *position)
{
    for (uint64_t at = *position; at / 64 < set->word_count; at = (at | 63) + 1) {
        uint64_t word = word_from(set, at);
        if (word) {
            *position = at / 64 * 64 + (uint64_t)__builtin_ctzll(word);
            return true;
        }
    }
    return false;
}
