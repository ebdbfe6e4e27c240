#include "storage/local_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/runtime.h"
#include "storage/local_path.h"

typedef struct local_lock {
    tarn_lock base;
    int fd;
} local_lock;

static void release(tarn_lock *self)
{
    local_lock *lock = (local_lock *)self;
    if (lock->fd >= 0)
        close(lock->fd);
    tarn_free(lock);
}

tarn_status tarn_local_lock(const char *path, tarn_lock **out, tarn_error *err)
{
    local_lock *lock = tarn_alloc(1, sizeof *lock);
    if (!lock)
        return tarn_nomem(err);
    *lock = (local_lock){{.release = release}, open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
    if (lock->fd >= 0 && flock(lock->fd, LOCK_EX | LOCK_NB) == 0) {
        *out = &lock->base;
        return TARN_OK;
    }
    tarn_status rc = tarn_local_fail(err, errno == EWOULDBLOCK ? TARN_EXISTS : TARN_IO, "lock", path);
    release(&lock->base);
    return rc;
}
