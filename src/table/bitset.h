/* A set of row positions within a file. It grows to its highest member. A zeroed tarn_bitset is empty. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

typedef struct tarn_bitset {
    uint64_t *words;
    size_t word_count;
} tarn_bitset;

void tarn_bitset_dispose(tarn_bitset *set);
/* False, here and below, if memory ran out. */
TARN_NODISCARD bool tarn_bitset_add(tarn_bitset *set, uint64_t position);
TARN_NODISCARD bool tarn_bitset_add_all(tarn_bitset *set, const tarn_bitset *other);
void tarn_bitset_remove_all(tarn_bitset *set, const tarn_bitset *other);

bool tarn_bitset_includes(const tarn_bitset *set, const tarn_bitset *other);
void tarn_bitset_encode(const tarn_bitset *set, tarn_buf *out);
/* Into an empty set. Also false if the input is cut short. */
TARN_NODISCARD bool tarn_bitset_decode(tarn_cursor *in, tarn_bitset *out);

static inline bool tarn_bitset_has(const tarn_bitset *set, uint64_t position)
{
    return position / 64 < set->word_count && (set->words[position / 64] >> (position % 64) & 1);
}

/* The members from `from` up to, but not including, `to`. */
uint64_t tarn_bitset_count_between(const tarn_bitset *set, uint64_t from, uint64_t to);

static inline uint64_t tarn_bitset_count(const tarn_bitset *set)
{
    return tarn_bitset_count_between(set, 0, UINT64_MAX);
}

/* Moves `*position` up to the first member that is not below it. False if there is none. */
bool tarn_bitset_seek(const tarn_bitset *set, uint64_t *position);
