/* The driver for any compiler: fuzz_replay NAME [FILE...]
 * Without files it runs the target's seeds, its regression inputs, and the same few mutations each time. */
#include <stdio.h>

#include "fuzz/fuzz.h"

static const fuzz_target *target;
static tarn_buf *seeds;
static size_t seed_count, seed_capacity;

static void keep_seed(tarn_bytes seed)
{
    TARN_ASSERT(seed.size > 0 && TARN_RESERVE(seeds, seed_capacity, seed_count + 1));
    TARN_ASSERT(tarn_buf_add(&seeds[seed_count++], seed));
}

static void take(tarn_bytes input)
{
    fuzz_take(target, input);
}

/* Most changes keep the size, since binary formats state theirs. `input` never becomes empty. */
static void mutate(tarn_buf *input)
{
    static const uint8_t edges[] = {0, 1, 0x7F, 0x80, 0xFF, '"', '\\', '-', '9', '(', '[', '{'};
    size_t at = fuzz_below(input->size), from = fuzz_below(input->size);
    size_t size = 1 + fuzz_below(16);
    size = TARN_MIN(size, input->size - TARN_MAX(at, from));
    switch (fuzz_below(8)) {
    case 0:
        memmove(input->data + at, input->data + from, size);
        break;
    case 1:
        memset(input->data + at, edges[fuzz_below(sizeof edges)], size);
        break;
    case 2:
        input->size = at + 1;
        break;
    case 3:
    case 4:
        input->data[at] = edges[fuzz_below(sizeof edges)];
        break;
    default:
        input->data[at] ^= (uint8_t)(1 << fuzz_below(8));
    }
}

static void run_all(tarn_buf *input)
{
    TARN_ASSERT(seed_count > 0);
    for (size_t i = 0; i < seed_count; i++)
        take(tarn_buf_bytes(&seeds[i]));
    tarn_buf_printf(input, "tests/fuzz/regressions/%s/*", target->name);
    size_t regressions = fuzz_each_file(tarn_buf_string(input), take);
    for (size_t i = 0; i < target->mutations; i++) {
        tarn_buf_clear(input);
        TARN_ASSERT(tarn_buf_add(input, tarn_buf_bytes(&seeds[i % seed_count])));
        for (size_t changes = 1 + fuzz_below(3); changes > 0; changes--)
            if (!fuzz_reshape(target, input))
                mutate(input);
        take(tarn_buf_bytes(input));
    }
    printf("%s: %zu seeds, %zu regression inputs, %zu mutations\n", target->name, seed_count, regressions,
           target->mutations);
}

int main(int argc, char **argv)
{
    tarn_buf input = {0};
    target = fuzz_start(argc > 1 ? argv[1] : "", keep_seed);
    for (int i = 2; i < argc; i++) {
        fuzz_read_file(argv[i], &input);
        take(tarn_buf_bytes(&input));
    }
    if (argc == 2)
        run_all(&input);
    tarn_buf_dispose(&input);
    return 0;
}
