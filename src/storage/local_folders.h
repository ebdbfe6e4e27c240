/* Making folders, and making a file's name survive a power cut. Any thread may call these.
 *
 * A name is durable only once every folder on the way to it is durable in its parent. That a folder exists
 * proves nothing: another thread, or a process that was since killed, may have made it and not synced it. So
 * each folder's parent is synced the first time that a file is finished below it, whoever made it. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/map.h"

typedef struct tarn_folders {
    pthread_mutex_t lock;
    tarn_map durable; /* The paths of folders whose own names are known to be durable. */
} tarn_folders;

void tarn_folders_init(tarn_folders *folders);
void tarn_folders_dispose(tarn_folders *folders);
/* Makes the missing folders on the way to the file `path`. */
TARN_NODISCARD tarn_status tarn_folders_make(tarn_folders *folders, const char *path, tarn_error *err);
/* Makes the name `path` durable. */
TARN_NODISCARD tarn_status tarn_folders_sync(tarn_folders *folders, const char *path, tarn_error *err);
