/* The vector code and the portable code against a loop over bytes. It needs only libc, so that it can also be
 * built for the other processor and run under QEMU: see tests/CMakeLists.txt. */
#include "json/simd.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(__SSE2__)
#define VECTORS "SSE2"
#elif defined(__ARM_NEON)
#define VECTORS "NEON"
#else
#define VECTORS "no vectors"
#endif

static size_t run_by_bytes(const uint8_t *text, size_t size)
{
    size_t run = 0;
    while (run < size && text[run] >= 0x20 && text[run] <= 0x7F && !strchr("\"\\", text[run]))
        run++;
    return run;
}

/* Every pair of bytes at every place, since a borrow passes from a byte to its neighbour. */
static bool blocks_agree(void)
{
    for (size_t at = 0; at + 1 < TARN_JSON_BLOCK; at++) {
        for (uint32_t pair = 0; pair <= UINT16_MAX; pair++) {
            uint8_t block[TARN_JSON_BLOCK];
            memset(block, 'a', sizeof block);
            memcpy(block + at, &pair, 2);
            size_t want = run_by_bytes(block, sizeof block), vector = tarn_json_plain_run(block),
                   portable = tarn_json_plain_run_portable(block);
            if (vector != want || portable != want) {
                printf("bytes %04x at %zu: %zu and %zu, not %zu\n", pair, at, vector, portable, want);
                return false;
            }
        }
    }
    return true;
}

/* A quote at every place, or none, in text that ends where its allocation does. */
static bool skipping_stops_at_the_quote(size_t size)
{
    uint8_t *text = malloc(size);
    bool ok = text != NULL;
    for (size_t at = 0; ok && at <= size; at++) {
        memset(text, 'a', size);
        if (at < size)
            text[at] = '"';
        ok = tarn_json_skip_plain(text, text + size) == text + at;
        if (!ok)
            printf("a quote at %zu of %zu bytes was missed\n", at, size);
    }
    free(text);
    return ok;
}

int main(void)
{
    bool ok = blocks_agree();
    for (size_t size = 1; ok && size <= 4 * TARN_JSON_BLOCK + 1; size++)
        ok = skipping_stops_at_the_quote(size);
    printf(VECTORS ": %s\n", ok ? "agrees" : "differs");
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
