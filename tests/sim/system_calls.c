/* The system calls of src/storage/local*.c, on the simulated disk. Outside the fibers, those that a coverage
 * build needs to write its counts are the real ones. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "disk.h"
#include "faults.h"
#include "mutants.h"
#include "world.h"
#include "wrap.h"

enum {
    FIRST_FD = 1 << 20,
    MOST_OPEN = 1024,
};

typedef struct open_file {
    sim_node *node; /* NULL if the place is free. */
    const char *path;
    bool has_lock;
    const sim_name *next; /* The rest is a listing's. */
    struct dirent entry;
} open_file;

static open_file files[MOST_OPEN];

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

static bool is_refused(sim_fault fault)
{
    errno = fault == SIM_FULL ? ENOSPC : EIO;
    return fault == SIM_REFUSAL || fault == SIM_FULL;
}

/* The result of a call that has taken effect. NFS can lose an answer. */
static int conclude(sim_fault fault)
{
    return fault == SIM_LOST_ANSWER ? fail_with(EIO) : 0;
}

static open_file *file_of(int fd)
{
    TARN_ASSERT(fd >= FIRST_FD && fd < FIRST_FD + MOST_OPEN && files[fd - FIRST_FD].node);
    return &files[fd - FIRST_FD];
}

static int fd_of(const open_file *file)
{
    return FIRST_FD + (int)(file - files);
}

static open_file *open_node(sim_node *node, const char *path)
{
    open_file *file = files;
    while (file->node)
        TARN_ASSERT(++file < files + MOST_OPEN);
    *file = (open_file){node, sim_copy(tarn_bytes_of(path)), .next = node->names};
    return file;
}

/* For a call that only reads. NULL sets errno. */
static sim_node *look_up(const char *verb, const char *path)
{
    bool works = sim_call(verb, path, false) == SIM_NO_FAULT;
    errno = works ? ENOENT : EIO;
    return works ? sim_disk_find(path) : NULL;
}

/* Gives `node` a name. */
static int put(const char *path, sim_node *node, bool replaces)
{
    const char *name;
    sim_node *folder = sim_disk_parent(path, &name);
    if (!folder || !node)
        return fail_with(ENOENT);
    if (!replaces && sim_disk_find(path))
        return fail_with(EEXIST);
    sim_folder_set(folder, name, node);
    return 0;
}

static int take_away(const char *path)
{
    const char *name;
    const sim_node *node = sim_disk_find(path);
    if (!node || node->names)
        return fail_with(node ? ENOTEMPTY : ENOENT);
    sim_node *folder = sim_disk_parent(path, &name);
    sim_folder_set(folder, name, NULL);
    return 0;
}

static sim_node *create(const char *path, bool is_exclusive)
{
    sim_fault fault = sim_call("create", path, true);
    if (is_refused(fault))
        return NULL;
    if ((is_exclusive || !sim_disk_find(path)) && put(path, sim_node_new(false), false) != 0)
        return NULL;
    return conclude(fault) == 0 ? sim_disk_find(path) : NULL;
}

SIM_WRAP(int, open, const char *path, int flags, ...)
{
    if (!sim_self()) {
        va_list args;
        va_start(args, flags);
        mode_t mode = flags & O_CREAT ? va_arg(args, mode_t) : 0;
        va_end(args);
        return real_open(path, flags, mode);
    }
    sim_node *node = flags & O_CREAT ? create(path, flags & O_EXCL) : look_up("open", path);
    return node ? fd_of(open_node(node, path)) : -1;
}

SIM_WRAP(int, close, int fd)
{
    if (!sim_self())
        return real_close(fd);
    open_file *file = file_of(fd);
    if (file->has_lock && file->node->locker == sim_self())
        file->node->locker = NULL;
    file->node = NULL;
    return 0;
}

SIM_WRAP(int, flock, int fd, int operation)
{
    open_file *file = file_of(fd);
    (void)operation;
    if (is_refused(sim_call("lock", file->path, false)))
        return -1;
    if (file->node->locker && !file->node->locker->is_dead)
        return fail_with(EWOULDBLOCK);
    file->node->locker = sim_self();
    file->has_lock = true;
    return 0;
}

static int describe(const sim_node *node, struct stat *out)
{
    if (!node)
        return fail_with(ENOENT);
    *out = (struct stat){.st_mode = node->is_folder ? S_IFDIR : S_IFREG,
                         .st_size = (off_t)node->size,
                         .st_mtim = {node->modified_us / SIM_SECOND, node->modified_us % SIM_SECOND * 1000}};
    return 0;
}

SIM_WRAP(int, fstat, int fd, struct stat *out)
{
    return describe(file_of(fd)->node, out);
}

SIM_WRAP(int, stat, const char *path, struct stat *out)
{
    return describe(sim_disk_find(path), out);
}

SIM_WRAP(int, fstatat, int fd, const char *name, struct stat *out, int flags)
{
    (void)flags;
    return describe(sim_folder_find(file_of(fd)->node, tarn_bytes_of(name)), out);
}

SIM_WRAP(int, access, const char *path, int mode)
{
    return !sim_self() ? real_access(path, mode) : look_up("access", path) ? 0 : -1;
}

SIM_WRAP(ssize_t, readlink, const char *path, const char *out, size_t size)
{
    (void)out, (void)size;
    return look_up("readlink", path) ? fail_with(EINVAL) : -1;
}

SIM_WRAP(char *, realpath, const char *path, char *out)
{
    return look_up("realpath", path) ? memcpy(out, path, strlen(path) + 1) : NULL;
}

SIM_WRAP(ssize_t, pread, int fd, void *into, size_t size, off_t offset)
{
    const open_file *file = file_of(fd);
    if (sim_call("read", file->path, false) != SIM_NO_FAULT)
        return fail_with(EIO);
    size = TARN_MIN(size, file->node->size - TARN_MIN((size_t)offset, file->node->size));
    if (size > 0)
        memcpy(into, file->node->data + offset, size);
    return (ssize_t)size;
}

SIM_WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
    const open_file *file = file_of(fd);
    sim_fault fault = sim_call("write", file->path, true);
    if (fault == SIM_FULL && size > 1 && sim_one_in(2))
        size /= 2;
    else if (is_refused(fault))
        return -1;
    sim_file_append(file->node, tarn_bytes_over(data, size));
    return conclude(fault) == 0 ? (ssize_t)size : -1;
}

SIM_WRAP(int, fsync, int fd)
{
    const open_file *file = file_of(fd);
    if (sim_is_mutant(file->node->is_folder ? SIM_NO_FOLDER_SYNC : SIM_NO_FILE_SYNC))
        return 0;
    sim_fault fault = sim_call("sync", file->path, true);
    if (is_refused(fault))
        return -1;
    sim_node_sync(file->node);
    return conclude(fault);
}

SIM_WRAP(int, mkdir, const char *path, mode_t mode)
{
    if (!sim_self())
        return real_mkdir(path, mode);
    sim_fault fault = sim_call("mkdir", path, true);
    return is_refused(fault) || put(path, sim_node_new(true), false) != 0 ? -1 : conclude(fault);
}

SIM_WRAP(int, linkat, int from_fd, const char *from, int to_fd, const char *to, int flags)
{
    (void)from_fd, (void)to_fd, (void)flags;
    sim_fault fault = sim_call("link", to, true);
    return is_refused(fault) || put(to, sim_disk_find(from), false) != 0 ? -1 : conclude(fault);
}

SIM_WRAP(int, renameat2, int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    (void)from_fd, (void)to_fd;
    sim_fault fault = sim_call("rename to", to, true);
    if (is_refused(fault) || put(to, sim_disk_find(from), !(flags & RENAME_NOREPLACE)) != 0)
        return -1;
    take_away(from);
    return conclude(fault);
}

SIM_WRAP(int, rename, const char *from, const char *to)
{
    return wrap_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

SIM_WRAP(int, remove, const char *path)
{
    sim_fault fault = sim_call("remove", path, true);
    if (fault == SIM_REFUSAL)
        return fail_with(EIO);
    return take_away(path) != 0 ? -1 : conclude(fault);
}

SIM_WRAP(int, unlink, const char *path)
{
    return wrap_remove(path);
}

SIM_WRAP(DIR *, opendir, const char *path)
{
    sim_node *folder = look_up("list", path);
    errno = folder ? ENOTDIR : errno;
    return folder && folder->is_folder ? (DIR *)open_node(folder, path) : NULL;
}

/* A name that comes after the listing began is left out, and one that goes may be. */
SIM_WRAP(struct dirent *, readdir, DIR *listing)
{
    open_file *file = (open_file *)listing;
    if (!file->next)
        return NULL;
    snprintf(file->entry.d_name, sizeof file->entry.d_name, "%s", file->next->text);
    file->next = file->next->next;
    return &file->entry;
}

SIM_WRAP(int, dirfd, DIR *listing)
{
    return fd_of((open_file *)listing);
}

SIM_WRAP(int, closedir, DIR *listing)
{
    return wrap_close(wrap_dirfd(listing));
}
