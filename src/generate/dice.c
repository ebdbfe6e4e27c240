#include "generate/dice.h"

#include "base/runtime.h"

uint64_t tarn_dice_bits(tarn_dice *dice)
{
    uint64_t bits = dice->state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

size_t tarn_dice_below(tarn_dice *dice, size_t count)
{
    return (size_t)tarn_dice_between(dice, 0, (int64_t)count - 1);
}

int64_t tarn_dice_between(tarn_dice *dice, int64_t least, int64_t most)
{
    tarn_uint128 span = (tarn_uint128)((tarn_int128)most - least) + 1;
    return (int64_t)(least + (tarn_int128)((tarn_dice_bits(dice) * span) >> 64));
}

double tarn_dice_fraction(tarn_dice *dice)
{
    return (double)(tarn_dice_bits(dice) >> 11) * 0x1p-53;
}

void tarn_dice_text(tarn_dice *dice, const char *alphabet, size_t size, tarn_buf *out)
{
    size_t choices = strlen(alphabet);
    for (size_t i = 0; i < size; i++)
        tarn_buf_byte(out, (uint8_t)alphabet[tarn_dice_below(dice, choices)]);
}

void tarn_dice_uuid(tarn_dice *dice, tarn_buf *out)
{
    uint8_t bytes[16];
    char text[TARN_UUID_TEXT_SIZE];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)tarn_dice_bits(dice);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    tarn_uuid_text(bytes, text);
    tarn_buf_text(out, text);
}
