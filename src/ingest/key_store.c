/* A folder is named by a number, and is held by locking that byte of one file. So any number of tables take
 * one descriptor, and a process that dies holds nothing. */
#include "ingest/key_store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/runtime.h"
#include "storage/local_path.h"
#include "storage/scratch.h"

enum {
    NAME_SIZE = 16,
    UNUSED_SECONDS = 14 * 24 * 3600,
};

#define NUMBER_MASK (UINT64_MAX >> 2)
/* The cache folder may be one that has other uses, so only what is named as tarn names it is ever removed. */
#define FOLDER_PREFIX "tarn-"

void tarn_key_store_init(tarn_key_store *store, size_t share)
{
    *store = (tarn_key_store){.share = share, .mutex = PTHREAD_MUTEX_INITIALIZER, .lock_fd = -1};
}

void tarn_key_store_dispose(tarn_key_store *store)
{
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    store->lock_fd = -1;
}

typedef struct key_path {
    char text[PATH_MAX + 64];
} key_path;

/* `name` is empty, or starts with a slash. */
static key_path path_of(const char *name)
{
    key_path path;
    snprintf(path.text, sizeof path.text, "%s/keys%s", tarn_scratch_path(), name);
    return path;
}

static key_path folder_path(uint64_t number, const char *file)
{
    char name[64];
    snprintf(name, sizeof name, "/" FOLDER_PREFIX "%0*" PRIx64 "%s", NAME_SIZE, number, file);
    return path_of(name);
}

static int open_lock(void)
{
    return open(path_of("/lock").text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static bool set_lock(int fd, uint64_t number, short type)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)number, .l_len = 1};
    return fcntl(fd, F_OFD_SETLK, &range) == 0;
}

static bool is_number_with(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == NAME_SIZE && strcmp(name + NAME_SIZE, suffix) == 0;
}

static bool is_own_file(const char *name)
{
    return is_number_with(name, TARN_KEY_RUN_SUFFIX) || strcmp(name, TARN_KEY_MANIFEST) == 0 ||
           strcmp(name, TARN_KEY_DRAFT) == 0;
}

static void remove_files(const char *path, bool (*keep)(const void *context, const char *name),
                         const void *context)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder) {
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (is_own_file(entry->d_name) && !(keep && keep(context, entry->d_name)))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

static void remove_folder(const char *path)
{
    remove_files(path, NULL, NULL);
    rmdir(path);
}

/* Only a table on a local disk can be seen to be gone. The caches of others go by age. */
static bool is_of_use(uint64_t number)
{
    char uri[PATH_MAX] = "";
    const char *local = NULL;
    struct stat manifest, table;
    int fd = open(folder_path(number, "/" TARN_KEY_MANIFEST).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    bool is_recent = fstat(fd, &manifest) == 0 && manifest.st_mtime > tarn_now_ms() / 1000 - UNUSED_SECONDS &&
                     read(fd, uri, sizeof uri - 1) > 0;
    close(fd);
    return is_recent && (tarn_local_path(uri, &local, &(tarn_error){0}) != TARN_OK ||
                         stat(local, &table) == 0 || errno != ENOENT);
}

/* With a descriptor of its own, so that this process's locks keep it out too. */
static void sweep(void)
{
    DIR *root = opendir(path_of("").text);
    int fd = root ? open_lock() : -1;
    for (const struct dirent *entry; fd >= 0 && (entry = readdir(root));) {
        if (strncmp(entry->d_name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0)
            continue;
        const char *digits = entry->d_name + strlen(FOLDER_PREFIX);
        uint64_t number = strtoull(digits, NULL, 16);
        if (!is_number_with(digits, "") || is_of_use(number) || !set_lock(fd, number, F_WRLCK))
            continue;
        remove_folder(folder_path(number, "").text);
        set_lock(fd, number, F_UNLCK);
    }
    if (fd >= 0)
        close(fd);
    if (root)
        closedir(root);
}

static bool hold(tarn_key_store *store, uint64_t number, tarn_key_folder *out)
{
    pthread_mutex_lock(&store->mutex);
    if (store->lock_fd < 0)
        store->lock_fd = open_lock();
    bool is_held = store->lock_fd >= 0 && set_lock(store->lock_fd, number, F_WRLCK);
    pthread_mutex_unlock(&store->mutex);
    *out = (tarn_key_folder){is_held ? tarn_strdup(folder_path(number, "").text) : NULL, number, false};
    return out->path != NULL;
}

static uint64_t number_of(const char *table_uri)
{
    return tarn_hash(tarn_bytes_of(table_uri)) & NUMBER_MASK;
}

void tarn_key_folder_find(tarn_key_store *store, const char *table_uri, tarn_key_folder *out)
{
    uint64_t number = number_of(table_uri);
    if (!tarn_scratch_path()[0])
        return;
    pthread_mutex_lock(&store->mutex);
    if (!store->was_swept)
        sweep();
    store->was_swept = true;
    pthread_mutex_unlock(&store->mutex);
    /* Touching it tells later sweeps that it is still wanted. */
    if (utimensat(AT_FDCWD, folder_path(number, "/" TARN_KEY_MANIFEST).text, NULL, 0) == 0)
        hold(store, number, out);
}

static tarn_status make_folder(const char *path, tarn_error *err)
{
    return mkdir(path, 0700) == 0 || errno == EEXIST ? TARN_OK : tarn_local_fail(err, TARN_IO, "make", path);
}

tarn_status tarn_key_folder_make(tarn_key_store *store, const char *table_uri, tarn_key_folder *folder,
                                 tarn_error *err)
{
    tarn_status rc = tarn_scratch_folder(&(const char *){NULL}, err);
    if (rc == TARN_OK)
        rc = make_folder(path_of("").text, err);
    if (rc == TARN_OK && !folder->path && !hold(store, number_of(table_uri), folder)) {
        uint64_t number;
        tarn_random(&number, sizeof number);
        if (!hold(store, number & NUMBER_MASK, folder))
            return tarn_local_fail(err, TARN_IO, "lock", path_of("/lock").text);
        folder->is_private = true;
    }
    return rc == TARN_OK ? make_folder(folder->path, err) : rc;
}

void tarn_key_folder_tidy(const tarn_key_folder *folder, bool (*keep)(const void *context, const char *name),
                          const void *context)
{
    remove_files(folder->path, keep, context);
}

void tarn_key_folder_close(tarn_key_store *store, tarn_key_folder *folder, bool removes)
{
    if (!folder->path)
        return;
    if (removes || folder->is_private)
        remove_folder(folder->path);
    set_lock(store->lock_fd, folder->number, F_UNLCK);
    tarn_free(folder->path);
    *folder = (tarn_key_folder){0};
}
