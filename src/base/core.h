/* What every file needs: attributes, assertions and a view of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "tarn/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "column buffers are written to files as they are");

#define TARN_INLINE static inline __attribute__((always_inline))
#define TARN_COLD __attribute__((cold))
#define TARN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TARN_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TARN_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TARN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TARN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TARN_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TARN_SWAP(type, a, b)                                                                                \
    do {                                                                                                     \
        type swapped = (a);                                                                                  \
        (a) = (b);                                                                                           \
        (b) = swapped;                                                                                       \
    } while (0)

/* Stays on in every build: stopping beats committing a wrong table. Bad input is an error, never this. */
#define TARN_ASSERT(condition) (TARN_LIKELY(condition) ? (void)0 : tarn_abort(__FILE__, __LINE__, #condition))
_Noreturn void tarn_abort(const char *file, int line, const char *condition);

__extension__ typedef __int128 tarn_int128;
__extension__ typedef unsigned __int128 tarn_uint128;

/* Borrowed bytes. `data` may be NULL when `size` is 0. */
typedef struct tarn_bytes {
    const uint8_t *data;
    size_t size;
} tarn_bytes;

/* The arguments of "%.*s", cut to a length that suits a message. */
#define TARN_SHOW(bytes) tarn_bytes_shown_size(bytes), (bytes).data ? (const char *)(bytes).data : ""

static inline int tarn_bytes_shown_size(tarn_bytes text)
{
    size_t size = TARN_MIN(text.size, 80);
    while (size > 0 && size < text.size && (text.data[size] & 0xC0) == 0x80)
        size--;
    return (int)size;
}

static inline tarn_bytes tarn_bytes_over(const void *data, size_t size)
{
    return (tarn_bytes){data, size};
}

static inline tarn_bytes tarn_bytes_of(const char *text)
{
    return tarn_bytes_over(text, strlen(text));
}

/* What follows the first `count` bytes, which must exist. */
static inline tarn_bytes tarn_bytes_after(tarn_bytes bytes, size_t count)
{
    return count ? (tarn_bytes){bytes.data + count, bytes.size - count} : bytes;
}

static inline bool tarn_bytes_starts(tarn_bytes bytes, tarn_bytes prefix)
{
    return bytes.size >= prefix.size &&
           (prefix.size == 0 || memcmp(bytes.data, prefix.data, prefix.size) == 0);
}

static inline bool tarn_bytes_equal(tarn_bytes a, tarn_bytes b)
{
    return a.size == b.size && tarn_bytes_starts(a, b);
}

static inline bool tarn_bytes_is(tarn_bytes bytes, const char *text)
{
    return tarn_bytes_equal(bytes, tarn_bytes_of(text));
}

enum {
    TARN_SHORT_BYTES = 48 /* Moving this many bytes costs less than asking memcpy for fewer. */
};

/* Copies the `size` bytes that `from` has at `start`. It may also overwrite up to TARN_SHORT_BYTES after
 * them. */
TARN_INLINE void tarn_copy_short(uint8_t *to, tarn_bytes from, size_t start, size_t size)
{
    if (TARN_LIKELY(size <= TARN_SHORT_BYTES && start + TARN_SHORT_BYTES <= from.size))
        memcpy(to, from.data + start, TARN_SHORT_BYTES);
    else if (size > 0)
        memcpy(to, from.data + start, size);
}

/* Starts loading the bytes into the cache. */
TARN_INLINE void tarn_prefetch(tarn_bytes bytes)
{
    for (size_t at = 0; at < bytes.size; at += 64)
        __builtin_prefetch(bytes.data + at);
}

/* Unsigned lexicographic order, as memcmp gives it. */
static inline int tarn_bytes_compare(tarn_bytes a, tarn_bytes b)
{
    size_t shared = TARN_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* For qsort and bsearch. */
static inline int tarn_compare_uint64(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

/* Division that rounds down, for counts that are negative before 1970. `divisor` is positive. */
static inline int64_t tarn_floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* The value of a hexadecimal digit, or -1. */
static inline int tarn_hex_digit(uint8_t character)
{
    int letter = (character | 0x20) - 'a';
    return character >= '0' && character <= '9' ? character - '0'
           : letter >= 0 && letter < 6          ? letter + 10
                                                : -1;
}
