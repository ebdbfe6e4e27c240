/* Random numbers that a seed repeats on every machine: SplitMix64. Not for secrets. */
#pragma once

#include "base/buf.h"

typedef struct tarn_dice {
    uint64_t state; /* Starts as the seed. */
} tarn_dice;

#define TARN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define TARN_DICE_PICK(dice, array) ((array)[tarn_dice_below((dice), TARN_COUNT(array))])

uint64_t tarn_dice_bits(tarn_dice *dice);
/* `count` is above 0. */
size_t tarn_dice_below(tarn_dice *dice, size_t count);
/* Both bounds can come up. `least` is not above `most`. */
int64_t tarn_dice_between(tarn_dice *dice, int64_t least, int64_t most);
/* From 0, and below 1. */
double tarn_dice_fraction(tarn_dice *dice);
void tarn_dice_text(tarn_dice *dice, const char *alphabet, size_t size, tarn_buf *out);
/* Version 4. */
void tarn_dice_uuid(tarn_dice *dice, tarn_buf *out);
