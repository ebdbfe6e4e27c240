/* Allocation, threads, the clock and randomness, behind one replaceable table.
 *
 * Nothing else in the library touches these directly, so a test can make a run deterministic, or fail any
 * allocation, by installing its own runtime. All functions are safe to call from any thread. */
#pragma once

#include "base/error.h"

typedef void (*tarn_job_fn)(void *context, size_t index);

typedef struct tarn_thread tarn_thread;

typedef struct tarn_runtime {
    /* As realloc, with a size above 0. */
    void *(*reallocate)(void *block, size_t size);
    void (*release)(void *block);
    /* The bytes in live blocks. */
    size_t (*memory_used)(void);
    /* Calls `fn` for each index below `count` on up to `threads` threads, the caller's among them, starting
     * them in order. Returns when all are done. `fn` may call `run` itself. */
    void (*run)(size_t threads, size_t count, tarn_job_fn fn, void *context);
    /* Calls `fn` on a thread of its own. NULL if there is none to be had, and `fn` is not called. */
    tarn_thread *(*start)(void (*fn)(void *context), void *context);
    /* Waits up to that long for `fn` to return. If it has, frees the thread and gives true. */
    bool (*join)(tarn_thread *thread, int64_t timeout_ms);
    int64_t (*now_ms)(void);
    int64_t (*monotonic_ms)(void);
    void (*sleep_ms)(int64_t duration_ms);
    void (*random)(void *out, size_t size);
} tarn_runtime;

extern const tarn_runtime tarn_system_runtime;
/* Makes the process's malloc waste only a small part of that much memory. */
void tarn_system_fit_allocator(size_t memory_bytes);

/* Call while no other thread is in the library. Live blocks pass to the new runtime. */
void tarn_runtime_install(const tarn_runtime *runtime);
/* The process's budget. 0 threads means one for each core. It starts as every core and 512 MiB. */
void tarn_runtime_limit(size_t threads, size_t memory_bytes);
/* Fewer than were asked for, if the memory is too little for them. */
size_t tarn_thread_limit(void);
/* Allocation does not enforce this limit: each part sizes its buffers from it. */
size_t tarn_memory_limit(void);
size_t tarn_memory_used(void);
/* Bytes of live blocks that the library's caller holds do not count as used. */
void tarn_memory_lend(size_t bytes);
void tarn_memory_take_back(size_t bytes);

/* `count` zeroed items, or NULL. A count of 0 still gives a block. */
TARN_NODISCARD void *tarn_alloc(size_t count, size_t item_size);
TARN_NODISCARD void *tarn_realloc(void *block, size_t size);
void tarn_free(void *block);
/* A NUL-terminated copy, or NULL. */
TARN_NODISCARD char *tarn_copy_text(tarn_bytes text);
TARN_NODISCARD char *tarn_strdup(const char *text);
TARN_NODISCARD char *tarn_sprintf(const char *format, ...) TARN_PRINTF(1, 2);

/* Makes room for `needed` items in the array `items`, zeroing the new room. False leaves it as it was. */
#define TARN_RESERVE(items, capacity, needed) tarn_reserve(&(items), &(capacity), (needed), sizeof *(items))
TARN_NODISCARD bool tarn_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size);

typedef tarn_status (*tarn_task_fn)(void *context, size_t index, tarn_error *err);

/* Runs `fn` for each index below `count` in parallel, and returns the failure with the lowest index.
 * After a failure, later tasks may be left out. Tasks start in order, so put the longest first. */
TARN_NODISCARD tarn_status tarn_parallel(size_t count, tarn_task_fn fn, void *context, tarn_error *err);

/* Runs `fn` in the background. Where no thread can start, it runs it at once and returns NULL. */
TARN_NODISCARD tarn_thread *tarn_thread_start(void (*fn)(void *context), void *context);
/* Whether `fn` has returned within that time, or `*thread` is NULL. It is NULL afterwards if so. */
bool tarn_thread_join(tarn_thread **thread, int64_t timeout_ms);

/* Since 1970, UTC. It can step back. */
int64_t tarn_now_ms(void);
int64_t tarn_monotonic_ms(void);
/* For times that are only reported. Nothing may depend on it, since a test's runtime does not replace it. */
int64_t tarn_stopwatch_us(void);
void tarn_sleep_ms(int64_t duration_ms);
void tarn_random(void *out, size_t size);

enum {
    TARN_UUID_TEXT_SIZE = 37
};
/* A version 4 UUID, as text with its NUL. */
void tarn_random_uuid(char out[TARN_UUID_TEXT_SIZE]);
void tarn_uuid_text(const uint8_t bytes[16], char out[TARN_UUID_TEXT_SIZE]);
