/* Fetches small remote files several at a time, for a caller that reads them one after another. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "storage/storage.h"

/* A zeroed one expects no file. It must not move once it is in use. */
typedef struct tarn_preload {
    tarn_storage base;
    tarn_storage *inner;
    pthread_mutex_t lock;
    tarn_map places;
    struct tarn_preloaded *files;
    size_t count, capacity;
    size_t first, next; /* The last batch. */
} tarn_preload;

/* Adds the next file that will be read, and takes over `uri`. It is only a hint, and so cannot fail. */
void tarn_preload_expect(tarn_preload *preload, char *uri, uint64_t size);
/* A storage that can only get and open files, of any name. Any thread may use it. */
tarn_storage *tarn_preload_over(tarn_preload *preload, tarn_storage *storage);
void tarn_preload_dispose(tarn_preload *preload);
