#include "fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Above what the limits on one decompressed page or block allow. */
    MAX_ALLOCATED_BYTES = 1 << 30
};

static const fuzz_target *const targets[] = {
    &fuzz_avro_file,
    &fuzz_avro_message,
    &fuzz_ddl,
    &fuzz_events,
    &fuzz_hudi_log,
    &fuzz_hudi_timeline,
    &fuzz_iceberg_manifest,
    &fuzz_iceberg_metadata,
    &fuzz_json,
    &fuzz_parquet,
    &fuzz_sql,
    &fuzz_thrift,
    &fuzz_vector,
};

static struct world {
    int64_t now_ms;
    unsigned short dice[3];
} world = {1700000000000, {1, 2, 3}}, started;

static void *reallocate(void *block, size_t size)
{
    TARN_ASSERT(size <= MAX_ALLOCATED_BYTES && tarn_memory_used() <= MAX_ALLOCATED_BYTES);
    return tarn_system_runtime.reallocate(block, size);
}

static tarn_thread *start_no_thread(void (*fn)(void *context), void *context)
{
    (void)fn;
    (void)context;
    return NULL;
}

static int64_t now_ms(void)
{
    return world.now_ms++;
}

static void sleep_ms(int64_t duration_ms)
{
    world.now_ms += duration_ms;
}

static void random_bytes(void *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = (uint8_t)(nrand48(world.dice) >> 16);
}

const fuzz_target *fuzz_start(const char *name, fuzz_seed_fn seed)
{
    static tarn_runtime runtime;
    runtime = tarn_system_runtime;
    runtime.reallocate = reallocate;
    runtime.start = start_no_thread;
    runtime.now_ms = runtime.monotonic_ms = now_ms;
    runtime.sleep_ms = sleep_ms;
    runtime.random = random_bytes;
    tarn_runtime_install(&runtime);
    tarn_runtime_limit(1, tarn_memory_limit());
    TARN_ASSERT(setenv("TZ", "UTC", 1) == 0); /* Hudi's files are named by local times. */
    for (size_t i = 0; i < TARN_COUNT(targets); i++)
        if (strcmp(targets[i]->name, name) == 0) {
            targets[i]->start(seed);
            started = world;
            return targets[i];
        }
    fprintf(stderr, "there is no target \"%s\"; tests/fuzz/targets has a file for each\n", name);
    exit(2);
}

void fuzz_take(const fuzz_target *target, tarn_bytes input)
{
    uint8_t *copy = fuzz_copy(input);
    world = started;
    target->take(tarn_bytes_over(copy, input.size));
    free(copy);
}

bool fuzz_reshape(const fuzz_target *target, tarn_buf *input)
{
    tarn_buf changed = {0};
    bool is_changed = target->reshape && fuzz_below(2) && target->reshape(tarn_buf_bytes(input), &changed);
    if (is_changed)
        TARN_SWAP(tarn_buf, *input, changed);
    tarn_buf_dispose(&changed);
    return is_changed;
}

size_t fuzz_below(size_t limit)
{
    static unsigned short dice[3] = {4, 5, 6};
    return (size_t)nrand48(dice) % limit;
}

bool fuzz_worked(tarn_status rc, const tarn_error *err)
{
    TARN_ASSERT(rc == TARN_OK || (err->status != TARN_OK && err->message[0]));
    return rc == TARN_OK;
}

uint8_t *fuzz_copy(tarn_bytes bytes)
{
    if (bytes.size == 0)
        return NULL;
    uint8_t *copy = malloc(bytes.size);
    TARN_ASSERT(copy && bytes.data);
    return memcpy(copy, bytes.data, bytes.size);
}

tarn_bytes fuzz_cut(tarn_bytes *rest, char mark)
{
    const uint8_t *found = rest->size ? memchr(rest->data, mark, rest->size) : NULL;
    tarn_bytes head = tarn_bytes_over(rest->data, found ? (size_t)(found - rest->data) : rest->size);
    *rest = tarn_bytes_after(*rest, head.size + (found != NULL));
    return head;
}

void fuzz_read_file(const char *path, tarn_buf *out)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(2);
    }
    tarn_buf_clear(out);
    while (!feof(file)) {
        TARN_ASSERT(!ferror(file) && tarn_buf_reserve(out, BUFSIZ));
        out->size += fread(out->data + out->size, 1, BUFSIZ, file);
    }
    fclose(file);
}

size_t fuzz_each_file(const char *pattern, fuzz_seed_fn visit)
{
    glob_t found = {0};
    tarn_buf contents = {0};
    int rc = glob(pattern, 0, NULL, &found);
    TARN_ASSERT(rc == 0 || rc == GLOB_NOMATCH);
    size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        fuzz_read_file(found.gl_pathv[i], &contents);
        visit(tarn_buf_bytes(&contents));
    }
    tarn_buf_dispose(&contents);
    globfree(&found);
    return count;
}
