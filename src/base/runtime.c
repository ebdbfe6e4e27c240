#include "base/runtime.h"

#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
    THREAD_BYTES = 16 << 20 /* Of the limit, for each thread and for the program, so that their own needs are
                               a small part. */
};

static const tarn_runtime *current = &tarn_system_runtime;
static atomic_size_t thread_limit, lent_bytes;
static atomic_size_t memory_limit = (size_t)512 << 20;

void tarn_runtime_install(const tarn_runtime *runtime)
{
    current = runtime;
}

void tarn_runtime_limit(size_t threads, size_t memory_bytes)
{
    thread_limit = threads;
    memory_limit = memory_bytes;
}

size_t tarn_thread_limit(void)
{
    if (thread_limit == 0) {
        cpu_set_t cores;
        thread_limit = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    }
    return TARN_MIN(thread_limit, TARN_MAX(memory_limit / THREAD_BYTES, 2) - 1);
}

size_t tarn_memory_limit(void)
{
    return memory_limit;
}

size_t tarn_memory_used(void)
{
    size_t lent = lent_bytes, live = current->memory_used();
    return live - TARN_MIN(lent, live);
}

void tarn_memory_lend(size_t bytes)
{
    lent_bytes += bytes;
}

void tarn_memory_take_back(size_t bytes)
{
    lent_bytes -= bytes;
}

void *tarn_alloc(size_t count, size_t item_size)
{
    size_t size;
    void *block = __builtin_mul_overflow(count, item_size, &size) ? NULL : tarn_realloc(NULL, size);
    return block ? memset(block, 0, size) : NULL;
}

void *tarn_realloc(void *block, size_t size)
{
    return size > PTRDIFF_MAX ? NULL : current->reallocate(block, size ? size : 1);
}

void tarn_free(void *block)
{
    if (block)
        current->release(block);
}

char *tarn_copy_text(tarn_bytes text)
{
    char *copy = tarn_alloc(text.size + 1, 1);
    return copy && text.size ? memcpy(copy, text.data, text.size) : copy;
}

char *tarn_strdup(const char *text)
{
    return tarn_copy_text(tarn_bytes_of(text));
}

char *tarn_sprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = size < 0 ? NULL : tarn_alloc((size_t)size + 1, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)size + 1, format, args);
        va_end(args);
    }
    return text;
}

bool tarn_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed <= *capacity)
        return true;
    size_t grown = TARN_MAX(needed, *capacity * 2), size;
    uint8_t *items;
    memcpy(&items, items_address, sizeof items);
    if (__builtin_mul_overflow(grown, item_size, &size) || !(items = tarn_realloc(items, size)))
        return false;
    memset(items + *capacity * item_size, 0, size - *capacity * item_size);
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

typedef struct task_group {
    tarn_task_fn fn;
    void *context;
    pthread_mutex_t lock;
    atomic_size_t first_failed;
    tarn_error *err;
} task_group;

static void run_task(void *context, size_t index)
{
    task_group *group = context;
    tarn_error err;
    if (index > group->first_failed || group->fn(group->context, index, &err) == TARN_OK)
        return;
    pthread_mutex_lock(&group->lock);
    if (index < group->first_failed) {
        group->first_failed = index;
        *group->err = err;
    }
    pthread_mutex_unlock(&group->lock);
}

tarn_status tarn_parallel(size_t count, tarn_task_fn fn, void *context, tarn_error *err)
{
    task_group group = {fn, context, PTHREAD_MUTEX_INITIALIZER, SIZE_MAX, err};
    current->run(tarn_thread_limit(), count, run_task, &group);
    return group.first_failed == SIZE_MAX ? TARN_OK : tarn_error_status(err);
}

tarn_thread *tarn_thread_start(void (*fn)(void *context), void *context)
{
    tarn_thread *thread = current->start(fn, context);
    if (!thread)
        fn(context);
    return thread;
}

bool tarn_thread_join(tarn_thread **thread, int64_t timeout_ms)
{
    if (*thread && current->join(*thread, timeout_ms))
        *thread = NULL;
    return !*thread;
}

int64_t tarn_now_ms(void)
{
    return current->now_ms();
}

int64_t tarn_monotonic_ms(void)
{
    return current->monotonic_ms();
}

void tarn_sleep_ms(int64_t duration_ms)
{
    current->sleep_ms(duration_ms);
}

void tarn_random(void *out, size_t size)
{
    current->random(out, size);
}

void tarn_uuid_text(const uint8_t bytes[16], char out[TARN_UUID_TEXT_SIZE])
{
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = '\0';
}

void tarn_random_uuid(char out[TARN_UUID_TEXT_SIZE])
{
    uint8_t bytes[16];
    tarn_random(bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    tarn_uuid_text(bytes, out);
}
