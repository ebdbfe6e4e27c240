#include "storage/local_folders.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/runtime.h"
#include "storage/local_path.h"

enum {
    MOST_REMEMBERED = 4096 /* Forgetting a folder costs only a second sync. */
};

void tarn_folders_init(tarn_folders *folders)
{
    *folders = (tarn_folders){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void tarn_folders_dispose(tarn_folders *folders)
{
    tarn_map_dispose(&folders->durable);
}

static bool is_durable(tarn_folders *folders, const char *folder)
{
    size_t unused;
    pthread_mutex_lock(&folders->lock);
    bool known = tarn_map_get(&folders->durable, tarn_bytes_of(folder), &unused);
    pthread_mutex_unlock(&folders->lock);
    return known;
}

static bool remember(tarn_folders *folders, const char *folder)
{
    pthread_mutex_lock(&folders->lock);
    if (folders->durable.count >= MOST_REMEMBERED)
        tarn_map_dispose(&folders->durable);
    bool ok = tarn_map_put(&folders->durable, tarn_bytes_of(folder), 0);
    pthread_mutex_unlock(&folders->lock);
    return ok;
}

static bool make_folder(tarn_folders *folders, const char *folder)
{
    if (is_durable(folders, folder)) { /* Somebody removed it, and perhaps others too. */
        pthread_mutex_lock(&folders->lock);
        tarn_map_dispose(&folders->durable);
        pthread_mutex_unlock(&folders->lock);
    }
    return mkdir(folder, 0777) == 0 || errno == EEXIST;
}

tarn_status tarn_folders_make(tarn_folders *folders, const char *path, tarn_error *err)
{
    char *folder = tarn_local_parent(path);
    tarn_status rc = TARN_OK;
    if (!folder)
        return tarn_nomem(err);
    if (strcmp(folder, path) != 0 && access(folder, F_OK) != 0) {
        rc = tarn_folders_make(folders, folder, err);
        if (rc == TARN_OK && !make_folder(folders, folder))
            rc = tarn_local_fail(err, TARN_IO, "make the folder", folder);
    }
    tarn_free(folder);
    return rc;
}

/* Far above a warehouse lie folders that we may not read, or that nobody can change. And some file systems
 * have no sync for folders at all. None of these is a failure to write. */
static tarn_status sync_folder(const char *folder, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if ((fd < 0 || fsync(fd) != 0) && errno != EACCES && errno != EROFS && errno != EINVAL)
        rc = tarn_local_fail(err, TARN_IO, "sync the folder", folder);
    if (fd >= 0)
        close(fd);
    return rc;
}

tarn_status tarn_folders_sync(tarn_folders *folders, const char *path, tarn_error *err)
{
    char *folder = tarn_local_parent(path);
    tarn_status rc = TARN_OK;
    if (!folder)
        return tarn_nomem(err);
    if (strcmp(folder, path) == 0)
        goto done;
    rc = sync_folder(folder, err);
    if (rc != TARN_OK || is_durable(folders, folder))
        goto done;
    rc = tarn_folders_sync(folders, folder, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(remember(folders, folder), err);
done:
    tarn_free(folder);
    return rc;
}
