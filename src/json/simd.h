/* The one vector operation that JSON needs: finding the next byte of a string that is not plain ASCII text,
 * that is, a quote, a backslash, a control character, or part of a multi-byte character. */
#pragma once

#include "base/core.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

enum {
    TARN_JSON_BLOCK = 16
};

static inline bool tarn_json_is_plain(uint8_t byte)
{
    return byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\';
}

/* How many plain bytes the block starts with, eight at a time in ordinary registers. A borrow can mark a byte
 * wrongly only after one that is marked rightly, so the first mark holds. */
TARN_INLINE size_t tarn_json_plain_run_portable(const uint8_t *block)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (size_t at = 0; at < TARN_JSON_BLOCK; at += sizeof ones) {
        uint64_t word;
        memcpy(&word, block + at, sizeof word);
        uint64_t marks =
            (word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
            ones * 0x80;
        if (marks)
            return at + (size_t)__builtin_ctzll(marks) / 8;
    }
    return TARN_JSON_BLOCK;
}

/* The same with this processor's vectors. As signed bytes, control characters and multi-byte ones are both
 * below a space. */
TARN_INLINE size_t tarn_json_plain_run(const uint8_t *block)
{
#if defined(__SSE2__)
    __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)block);
    __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    marks = _mm_or_si128(marks, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')));
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8(marks) | 1U << TARN_JSON_BLOCK);
#elif defined(__ARM_NEON)
    uint8x16_t bytes = vld1q_u8(block);
    uint8x16_t marks = vorrq_u8(vceqq_u8(bytes, vdupq_n_u8('"')), vceqq_u8(bytes, vdupq_n_u8('\\')));
    marks = vorrq_u8(marks, vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(' ')));
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(marks), 4)), 0);
    return nibbles ? (size_t)__builtin_ctzll(nibbles) / 4 : TARN_JSON_BLOCK;
#else
    return tarn_json_plain_run_portable(block);
#endif
}

/* The first byte from `at` that is not plain, or `end`. Reads nothing past `end`. */
TARN_INLINE const uint8_t *tarn_json_skip_plain(const uint8_t *at, const uint8_t *end)
{
    for (; end - at >= TARN_JSON_BLOCK; at += TARN_JSON_BLOCK) {
        size_t run = tarn_json_plain_run(at);
        if (run < TARN_JSON_BLOCK)
            return at + run;
    }
    while (at < end && tarn_json_is_plain(*at))
        at++;
    return at;
}
