#include "storage/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "storage/local_path.h"

/* None is changed or freed, since a run on another thread may be reading it. */
typedef struct choice {
    const struct choice *earlier;
    char path[PATH_MAX]; /* Empty if there is none. */
} choice;

static _Atomic(const choice *) latest;

static bool remember(const char *path)
{
    if (strcmp(path, tarn_scratch_path()) == 0)
        return true;
    choice *next = calloc(1, sizeof *next);
    if (!next)
        return false;
    snprintf(next->path, sizeof next->path, "%s", path);
    while (!atomic_compare_exchange_weak(&latest, &next->earlier, next))
        continue;
    return true;
}

tarn_status tarn_scratch_choose(const char *folder, tarn_error *err)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"), *below = "";
    if (!folder && caches && caches[0] == '/') {
        folder = caches;
        below = "/tarn";
    } else if (!folder && home && home[0] == '/') {
        folder = home;
        below = "/.cache/tarn";
    }
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s%s", folder ? folder : "", below) < sizeof path)
        return tarn_allocated(remember(path), err);
    return tarn_fail(err, TARN_MISUSE, "the cache folder's path is too long");
}

const char *tarn_scratch_path(void)
{
    const choice *chosen = latest;
    return chosen ? chosen->path : "";
}

static tarn_status refuse(const char *verb, tarn_error *err)
{
    (void)tarn_local_fail(err, TARN_IO, verb, tarn_scratch_path());
    return tarn_wrap(err, "--cache-dir");
}

/* Only its owner may enter, since it holds rows and keys. */
tarn_status tarn_scratch_folder(const char **out, tarn_error *err)
{
    const char *chosen = tarn_scratch_path();
    char path[PATH_MAX];
    if (!chosen[0])
        return tarn_fail(err, TARN_IO, "there is no folder for caches, as HOME is not set; give --cache-dir");
    for (size_t end = 1, size = strlen(chosen); end <= size; end++) {
        if (chosen[end] != '/' && end < size)
            continue;
        snprintf(path, sizeof path, "%.*s", (int)end, chosen);
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return refuse("make", err);
    }
    *out = chosen;
    return TARN_OK;
}

static tarn_status open_nameless(tarn_scratch_file *file, tarn_error *err)
{
    char path[PATH_MAX + 32];
    const char *folder = NULL;
    tarn_status rc = tarn_scratch_folder(&folder, err);
    if (rc != TARN_OK)
        return rc;
    snprintf(path, sizeof path, "%s/scratch-XXXXXX", folder);
    if ((file->fd = mkostemp(path, O_CLOEXEC)) < 0)
        return refuse("write in", err);
    unlink(path);
    file->is_open = true;
    return TARN_OK;
}

tarn_status tarn_scratch_append(tarn_scratch_file *file, tarn_bytes data, tarn_error *err)
{
    tarn_status rc = file->is_open ? TARN_OK : open_nameless(file, err);
    for (size_t done = 0; rc == TARN_OK && done < data.size;) {
        ssize_t put = pwrite(file->fd, data.data + done, data.size - done, (off_t)(file->size + done));
        if (put < 0 && errno != EINTR)
            rc = refuse("write in", err);
        done += (size_t)TARN_MAX(put, 0);
    }
    file->size += rc == TARN_OK ? data.size : 0;
    return rc;
}

tarn_status tarn_scratch_read(const tarn_scratch_file *file, uint64_t offset, size_t size, void *into,
                              tarn_error *err)
{
    TARN_ASSERT(offset + size <= file->size);
    size_t got;
    errno = EIO; /* If it was cut short. */
    return tarn_read_at(file->fd, offset, into, size, &got) && got == size ? TARN_OK
                                                                           : refuse("read from", err);
}

void tarn_scratch_release(const tarn_scratch_file *file, uint64_t offset, uint64_t size)
{
    (void)!fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

void tarn_scratch_dispose(tarn_scratch_file *file)
{
    if (file->is_open)
        close(file->fd);
    *file = (tarn_scratch_file){0};
}
