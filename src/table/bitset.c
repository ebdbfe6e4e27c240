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

static size_t used_words(const tarn_bitset *set)
{
    size_t used = set->word_count;
    while (used > 0 && set->words[used - 1] == 0)
        used--;
    return used;
}

bool tarn_bitset_add_all(tarn_bitset *set, const tarn_bitset *other)
{
    size_t used = used_words(other); /* Or two sets could double each other's room for ever. */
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

bool tarn_bitset_includes(const tarn_bitset *set, const tarn_bitset *other)
{
    for (size_t i = 0; i < other->word_count; i++)
        if (other->words[i] & ~(i < set->word_count ? set->words[i] : 0))
            return false;
    return true;
}

void tarn_bitset_encode(const tarn_bitset *set, tarn_buf *out)
{
    size_t used = used_words(set);
    tarn_buf_varint(out, used);
    tarn_buf_append(out, set->words, used * sizeof *set->words);
}

bool tarn_bitset_decode(tarn_cursor *in, tarn_bitset *out)
{
    uint64_t used = 0;
    return tarn_cursor_varint(in, &used) && used <= in->left / sizeof *out->words &&
           TARN_RESERVE(out->words, out->word_count, used) &&
           tarn_cursor_read(in, out->words, used * sizeof *out->words);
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
