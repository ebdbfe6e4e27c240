/* What the key indexes of a run's tables share: their memory, their descriptors, and the folder of their
 * caches. Threads may use it at once for different tables. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"

typedef struct tarn_key_store {
    size_t share;                /* Of memory, in bytes. */
    atomic_size_t table_bytes;   /* In hash tables. */
    atomic_size_t summary_bytes; /* In the filters and directories of runs. */
    atomic_size_t run_entries, descriptors;

    pthread_mutex_t mutex; /* For the rest. */
    int lock_fd;           /* Or -1. */
    bool was_swept;
} tarn_key_store;

void tarn_key_store_init(tarn_key_store *store, size_t share);
void tarn_key_store_dispose(tarn_key_store *store);

/* The rest of the share is for the keys that come before the next commit can be made. */
static inline size_t tarn_key_store_room(const tarn_key_store *store)
{
    return store->share / 8 * 7;
}

static inline bool tarn_key_store_fits(const tarn_key_store *store, size_t more_bytes)
{
    return store->table_bytes + store->summary_bytes + more_bytes <= tarn_key_store_room(store);
}

/* One table's cache, which no other process uses meanwhile. A zeroed one is not open. */
typedef struct tarn_key_folder {
    char *path;
    uint64_t number;
    bool is_private; /* Another process has the table's own, so this one is only for now. */
} tarn_key_folder;

/* The file of a folder that names the others. It starts with the table's URI and a NUL. */
#define TARN_KEY_MANIFEST "manifest"
#define TARN_KEY_DRAFT "manifest.new"
#define TARN_KEY_RUN_SUFFIX ".run" /* After sixteen hexadecimal digits. */

/* Opens the table's folder if it has one that is free. The first call removes the caches that are of no use.
 */
void tarn_key_folder_find(tarn_key_store *store, const char *table_uri, tarn_key_folder *out);
/* Opens a folder unless one is open, and sees that it exists. */
TARN_NODISCARD tarn_status tarn_key_folder_make(tarn_key_store *store, const char *table_uri,
                                                tarn_key_folder *folder, tarn_error *err);
/* Removes those of tarn's files that `keep` does not want. */
void tarn_key_folder_tidy(const tarn_key_folder *folder, bool (*keep)(const void *context, const char *name),
                          const void *context);
/* A private folder is always removed. */
void tarn_key_folder_close(tarn_key_store *store, tarn_key_folder *folder, bool removes);
