/* The local backend. A file is synced before its folder. One that must appear whole is written under a
 * hidden name first, and renamed once it is synced. */
#include "storage/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/runtime.h"
#include "storage/local_folders.h"
#include "storage/local_lock.h"
#include "storage/local_path.h"

enum {
    WRITE_BACK_BYTES = 4 << 20
};

typedef struct local_storage {
    tarn_storage base;
    tarn_folders folders;
} local_storage;

typedef struct local_reader {
    tarn_reader base;
    char *path;
    int fd;
} local_reader;

typedef struct local_writer {
    tarn_writer base;
    tarn_folders *folders;
    char *path;
    int fd;
    off_t size, written_back;
    bool keep;
} local_writer;

static tarn_status past_the_end(const local_reader *reader, const tarn_range *range, tarn_error *err)
{
    return tarn_fail(err, TARN_CORRUPT, "%s is cut short: it lacks the %zu bytes at %" PRIu64, reader->path,
                     range->size, range->offset);
}

static tarn_status reader_read(tarn_reader *self, const tarn_range *ranges, size_t count, tarn_error *err)
{
    const local_reader *reader = (local_reader *)self;
    for (size_t i = 0; i < count; i++) {
        const tarn_range *range = &ranges[i];
        if (!tarn_reader_holds(self, range))
            return past_the_end(reader, range, err);
        size_t got;
        if (!tarn_read_at(reader->fd, range->offset, range->into, range->size, &got))
            return tarn_local_fail(err, TARN_IO, "read", reader->path);
        if (got < range->size)
            return past_the_end(reader, range, err);
    }
    return TARN_OK;
}

static void reader_close(tarn_reader *self)
{
    local_reader *reader = (local_reader *)self;
    if (reader->fd >= 0)
        close(reader->fd);
    tarn_free(reader->path);
    tarn_free(reader);
}

static tarn_status local_open(tarn_storage *self, const char *uri, tarn_reader **out, tarn_error *err)
{
    static const tarn_reader_ops ops = {reader_read, reader_close};
    const char *path = NULL;
    struct stat info;

    (void)self;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK)
        return rc;
    local_reader *reader = tarn_alloc(1, sizeof *reader);
    if (!reader)
        return tarn_nomem(err);
    *reader = (local_reader){.base.ops = &ops, .path = tarn_strdup(path), .fd = -1};
    if (!reader->path)
        rc = tarn_nomem(err);
    else if ((reader->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0 || fstat(reader->fd, &info) != 0)
        rc = tarn_local_fail(err, errno == ENOENT ? TARN_NOT_FOUND : TARN_IO, "open", path);
    else if (!S_ISREG(info.st_mode))
        rc = tarn_fail(err, TARN_IO, "cannot open %s: it is not a file", path);
    if (rc != TARN_OK) {
        reader_close(&reader->base);
        return rc;
    }
    reader->base.size = (uint64_t)info.st_size;
    *out = &reader->base;
    return TARN_OK;
}

static tarn_status local_get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    tarn_reader *reader = NULL;
    tarn_status rc = local_open(self, uri, &reader, err);
    if (rc != TARN_OK)
        return rc;
    rc = tarn_allocated(tarn_buf_reserve(out, reader->size), err);
    if (rc == TARN_OK)
        rc = reader_read(reader, &(tarn_range){0, reader->size, out->data + out->size}, 1, err);
    if (rc == TARN_OK)
        out->size += reader->size;
    reader_close(reader);
    return rc;
}

static tarn_status writer_write(tarn_writer *self, tarn_bytes data, tarn_error *err)
{
    local_writer *writer = (local_writer *)self;
    if (!tarn_write_all(writer->fd, data))
        return tarn_local_fail(err, TARN_IO, "write", writer->path);
    writer->size += (off_t)data.size;
    /* The disk works while we encode, so the final sync is short. That sync reports any failure. Whole
     * blocks only, since a write to a page that is on its way to the disk may have to wait. */
    off_t end = writer->size / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
    if (end > writer->written_back) {
        sync_file_range(writer->fd, writer->written_back, end - writer->written_back, SYNC_FILE_RANGE_WRITE);
        writer->written_back = end;
    }
    return TARN_OK;
}

static tarn_status sync_contents(const local_writer *writer, tarn_error *err)
{
    return fsync(writer->fd) == 0 ? TARN_OK : tarn_local_fail(err, TARN_IO, "sync", writer->path);
}

static tarn_status writer_finish(tarn_writer *self, tarn_error *err)
{
    local_writer *writer = (local_writer *)self;
    tarn_status rc = sync_contents(writer, err);
    if (rc == TARN_OK)
        rc = tarn_folders_sync(writer->folders, writer->path, err);
    writer->keep = rc == TARN_OK;
    return rc;
}

static void writer_close(tarn_writer *self)
{
    local_writer *writer = (local_writer *)self;
    if (writer->fd >= 0) {
        close(writer->fd);
        if (!writer->keep)
            unlink(writer->path);
    }
    tarn_free(writer->path);
    tarn_free(writer);
}

static tarn_status create_file(local_writer *writer, tarn_error *err)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    writer->fd = open(writer->path, flags, 0666);
    if (writer->fd < 0 && errno == ENOENT) {
        tarn_status rc = tarn_folders_make(writer->folders, writer->path, err);
        if (rc != TARN_OK)
            return rc;
        writer->fd = open(writer->path, flags, 0666);
    }
    if (writer->fd < 0)
        return tarn_local_fail(err, errno == EEXIST ? TARN_EXISTS : TARN_IO, "create", writer->path);
    return TARN_OK;
}

static tarn_status local_begin(tarn_storage *self, const char *uri, tarn_writer **out, tarn_error *err)
{
    static const tarn_writer_ops ops = {writer_write, writer_finish, writer_close};
    const char *path = NULL;

    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK)
        return rc;
    local_writer *writer = tarn_alloc(1, sizeof *writer);
    if (!writer)
        return tarn_nomem(err);
    *writer = (local_writer){{.ops = &ops}, &((local_storage *)self)->folders, tarn_strdup(path), .fd = -1};
    rc = writer->path ? create_file(writer, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        *out = &writer->base;
    else
        writer_close(&writer->base);
    return rc;
}

/* rename(), but EEXIST if the name is taken. The old name may remain. */
static int rename_if_free(const char *from, const char *to)
{
    struct stat info;
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return -1;
    /* NFS has only link(), which reports a failure if it had to resend a request that had worked. */
    int cause = link(from, to) == 0 ? 0 : errno;
    if (cause == 0 || (stat(from, &info) == 0 && info.st_nlink == 2))
        return 0;
    errno = cause;
    return -1;
}

static tarn_status reveal(const local_writer *hidden, const char *path, bool replace, tarn_error *err)
{
    if ((replace ? rename(hidden->path, path) : rename_if_free(hidden->path, path)) != 0) {
        tarn_status refusal = errno == EEXIST ? TARN_EXISTS : TARN_IO;
        return tarn_local_fail(err, errno == EIO ? TARN_COMMIT_UNKNOWN : refusal, "create", path);
    }
    if (tarn_folders_sync(hidden->folders, path, err) != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "%s may not survive a power cut: %s", path, err->message);
    return TARN_OK;
}

static tarn_status publish(tarn_storage *self, const char *uri, tarn_bytes data, bool replace,
                           tarn_error *err)
{
    char uuid[TARN_UUID_TEXT_SIZE];
    const char *path = NULL;
    tarn_writer *writer = NULL;

    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK)
        return rc;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    tarn_random_uuid(uuid);
    char *hidden =
        tarn_sprintf("%.*s.%.*s.%s.tmp", (int)(name - path), path, TARN_SHOW(tarn_bytes_of(name)), uuid);
    rc = hidden ? local_begin(self, hidden, &writer, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = writer_write(writer, data, err);
    if (rc == TARN_OK)
        rc = sync_contents((local_writer *)writer, err);
    if (rc == TARN_OK)
        rc = reveal((local_writer *)writer, path, replace, err);
    tarn_writer_close(writer);
    tarn_free(hidden);
    return rc;
}

static tarn_status local_create(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return publish(self, uri, data, false, err);
}

static tarn_status local_replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return publish(self, uri, data, true, err);
}

static tarn_status local_remove(tarn_storage *self, const char *uri, tarn_error *err)
{
    const char *path = NULL;
    (void)self;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc == TARN_OK && remove(path) != 0 && errno != ENOENT)
        rc = tarn_local_fail(err, TARN_IO, "remove", path);
    return rc;
}

static tarn_status local_remove_durably(tarn_storage *self, const char *uri, tarn_error *err)
{
    const char *path = NULL;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK)
        return rc;
    if (remove(path) == 0)
        return tarn_folders_sync(&((local_storage *)self)->folders, path, err);
    return errno == ENOENT ? TARN_OK : tarn_local_fail(err, TARN_IO, "remove", path);
}

static tarn_status local_lock(tarn_storage *self, const char *uri, tarn_lock **out, tarn_error *err)
{
    const char *path = NULL;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc == TARN_OK)
        rc = tarn_folders_make(&((local_storage *)self)->folders, path, err);
    return rc == TARN_OK ? tarn_local_lock(path, out, err) : rc;
}

static tarn_status local_link(tarn_storage *self, const char *from, const char *to, tarn_error *err)
{
    tarn_folders *folders = &((local_storage *)self)->folders;
    if (tarn_local_path(from, &from, err) != TARN_OK || tarn_local_path(to, &to, err) != TARN_OK ||
        tarn_folders_make(folders, to, err) != TARN_OK)
        return tarn_error_status(err);
    if (linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) != 0)
        return tarn_local_fail(err, TARN_UNSUPPORTED, "link", to);
    return tarn_folders_sync(folders, to, err);
}

static bool resolve(const char *uri, char out[PATH_MAX])
{
    const char *path = NULL;
    return tarn_local_path(uri, &path, &(tarn_error){0}) == TARN_OK && realpath(path, out);
}

static bool local_is_same(tarn_storage *self, const char *uri, const char *other)
{
    char first[PATH_MAX], second[PATH_MAX];
    (void)self;
    return resolve(other, second) && resolve(uri, first) && strcmp(first, second) == 0;
}

static tarn_status local_follow(tarn_storage *self, const char *uri, char **out, tarn_error *err)
{
    char target[PATH_MAX];
    const char *path = NULL;
    (void)self;
    if (tarn_local_path(uri, &path, &(tarn_error){0}) != TARN_OK)
        return TARN_OK;
    ssize_t size = readlink(path, target, sizeof target);
    if (size <= 0)
        return errno == EINVAL || errno == ENOENT || errno == ENOTDIR
                   ? TARN_OK
                   : tarn_local_fail(err, TARN_IO, "look at", path);
    const char *slash = strrchr(path, '/');
    int folder_size = slash && target[0] != '/' ? (int)(slash + 1 - path) : 0;
    return tarn_allocated((*out = tarn_sprintf("%.*s%.*s", folder_size, path, (int)size, target)), err);
}

static tarn_status local_make_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    tarn_folders *folders = &((local_storage *)self)->folders;
    const char *path = NULL;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc == TARN_OK)
        rc = tarn_folders_make(folders, path, err);
    if (rc == TARN_OK && mkdir(path, 0777) != 0 && errno != EEXIST)
        rc = tarn_local_fail(err, TARN_IO, "make the folder", path);
    return rc == TARN_OK ? tarn_folders_sync(folders, path, err) : rc;
}

static tarn_status local_sync_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    const char *path = NULL;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK || (access(path, F_OK) != 0 && errno == ENOENT))
        return rc;
    char *any_file = tarn_sprintf("%s/file", path);
    rc = any_file ? tarn_folders_sync(&((local_storage *)self)->folders, any_file, err) : tarn_nomem(err);
    tarn_free(any_file);
    return rc;
}

static tarn_status visit_entries(DIR *folder, const char *path, tarn_entry_fn visit, void *context,
                                 tarn_error *err)
{
    for (;;) {
        struct stat info;
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found)
            return errno == 0 ? TARN_OK : tarn_local_fail(err, TARN_IO, "list", path);
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        int result = fstatat(dirfd(folder), found->d_name, &info, AT_SYMLINK_NOFOLLOW);
        bool is_link = result == 0 && S_ISLNK(info.st_mode);
        if ((is_link ? fstatat(dirfd(folder), found->d_name, &info, 0) : result) != 0) {
            if (errno == ENOENT) /* Removed meanwhile. */
                continue;
            return tarn_local_fail(err, TARN_IO, "list", path);
        }
        tarn_storage_entry entry = {found->d_name, S_ISDIR(info.st_mode), (uint64_t)info.st_size,
                                    (int64_t)info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000,
                                    is_link};
        tarn_status rc = visit(context, &entry, err);
        if (rc != TARN_OK)
            return rc;
    }
}

static tarn_status local_list(tarn_storage *self, const char *uri, tarn_entry_fn visit, void *context,
                              tarn_error *err)
{
    const char *path = NULL;
    (void)self;
    tarn_status rc = tarn_local_path(uri, &path, err);
    if (rc != TARN_OK)
        return rc;
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT ? TARN_OK : tarn_local_fail(err, TARN_IO, "list", path);
    rc = visit_entries(folder, path, visit, context, err);
    closedir(folder);
    return rc;
}

static void local_destroy(tarn_storage *self)
{
    tarn_folders_dispose(&((local_storage *)self)->folders);
    tarn_free(self);
}

tarn_status tarn_local_storage_new(tarn_storage **out, tarn_error *err)
{
    static const tarn_storage_ops ops = {
        .get = local_get,
        .open = local_open,
        .begin = local_begin,
        .create = local_create,
        .replace = local_replace,
        .remove = local_remove,
        .remove_durably = local_remove_durably,
        .lock = local_lock,
        .list = local_list,
        .destroy = local_destroy,
        .link = local_link,
        .is_same = local_is_same,
        .make_folder = local_make_folder,
        .sync_folder = local_sync_folder,
        .follow = local_follow,
    };
    *out = NULL;
    local_storage *storage = tarn_alloc(1, sizeof *storage);
    if (!storage)
        return tarn_nomem(err);
    storage->base.ops = &ops;
    tarn_folders_init(&storage->folders);
    *out = &storage->base;
    return TARN_OK;
}
