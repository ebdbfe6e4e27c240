/* The libFuzzer driver: fuzz_search --target=NAME --seeds=FOLDER [libFuzzer's arguments]
 * It writes the target's seeds into the folder. libFuzzer passes over flags with two dashes. */
#include <stdio.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const fuzz_target *target;
static const char *folder;

static void save_seed(tarn_bytes seed)
{
    static size_t count;
    if (!folder)
        return;
    char *path = tarn_sprintf("%s/seed-%zu", folder, count++);
    FILE *file = path ? fopen(path, "wb") : NULL;
    TARN_ASSERT(file && fwrite(seed.data, 1, seed.size, file) == seed.size && fclose(file) == 0);
    tarn_free(path);
}

static const char *flag(int argc, char **argv, const char *prefix)
{
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], prefix, strlen(prefix)) == 0)
            return argv[i] + strlen(prefix);
    return NULL;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = flag(*argc, *argv, "--target=");
    folder = flag(*argc, *argv, "--seeds=");
    target = fuzz_start(name ? name : "", save_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_take(target, tarn_bytes_over(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    tarn_buf input = {0};
    (void)seed;
    if (target->reshape && tarn_buf_append(&input, data, size) && fuzz_reshape(target, &input) &&
        input.size <= capacity)
        memcpy(data, input.data, size = input.size);
    else
        size = LLVMFuzzerMutate(data, size, capacity);
    tarn_buf_dispose(&input);
    return size;
}
