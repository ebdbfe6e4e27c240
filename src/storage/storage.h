/* Where tables' files live. Each backend embeds tarn_storage first; callers use the wrappers.
 *
 * Files are named by URI, and folders come into being with their files. Any number of threads may call one
 * storage at once, which is how several requests are put in flight; a reader or writer serves one at a time.
 */
#pragma once

#include "base/buf.h"
#include "storage/overlap.h"

typedef struct tarn_storage tarn_storage;
typedef struct tarn_reader tarn_reader;
typedef struct tarn_writer tarn_writer;

typedef struct tarn_range {
    uint64_t offset;
    size_t size;
    void *into;
} tarn_range;

typedef struct tarn_reader_ops {
    /* Fills every range; a backend may join them or fetch them at once. TARN_CORRUPT past the file's end. */
    tarn_status (*read)(tarn_reader *self, const tarn_range *ranges, size_t count, tarn_error *err);
    void (*close)(tarn_reader *self);
} tarn_reader_ops;

struct tarn_reader {
    const tarn_reader_ops *ops;
    uint64_t size;
};

static inline bool tarn_reader_holds(const tarn_reader *reader, const tarn_range *range)
{
    return range->offset <= reader->size && range->size <= reader->size - range->offset;
}

typedef struct tarn_writer_ops {
    tarn_status (*write)(tarn_writer *self, tarn_bytes data, tarn_error *err);
    /* After success the file and its name survive a power cut. */
    tarn_status (*finish)(tarn_writer *self, tarn_error *err);
    /* Frees the writer, and removes the file unless `finish` succeeded. */
    void (*close)(tarn_writer *self);
} tarn_writer_ops;

struct tarn_writer {
    const tarn_writer_ops *ops;
    /* A request to store the file got no answer. So it may appear even after it has been removed. */
    bool may_come_late;
};

typedef struct tarn_lock {
    void (*release)(struct tarn_lock *self);
    /* Both are NULL in a lock that cannot be lost. */
    tarn_status (*check)(struct tarn_lock *self, tarn_error *err);
    tarn_status (*publish)(struct tarn_lock *self, const char *guard, const char *uri, tarn_bytes data,
                           tarn_error *err);
} tarn_lock;

typedef struct tarn_storage_entry {
    const char *name; /* Within the folder. */
    bool is_folder;
    uint64_t size;
    int64_t modified_ms;
    bool is_link; /* The rest is of what it leads to. */
} tarn_storage_entry;

typedef tarn_status (*tarn_entry_fn)(void *context, const tarn_storage_entry *entry, tarn_error *err);

typedef struct tarn_storage_ops {
    /* Appends the whole file to `out`. This and `open` give TARN_NOT_FOUND if there is none. */
    tarn_status (*get)(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err);
    tarn_status (*open)(tarn_storage *self, const char *uri, tarn_reader **out, tarn_error *err);
    /* Streams a file under a name that nobody else uses. */
    tarn_status (*begin)(tarn_storage *self, const char *uri, tarn_writer **out, tarn_error *err);
    /* Readers see all of `data` or none of it, and after success it is durable. TARN_EXISTS if the name is
     * taken; TARN_COMMIT_UNKNOWN if it failed when the file may already have been visible. */
    tarn_status (*create)(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err);
    /* As `create`, but takes the place of a file of that name. */
    tarn_status (*replace)(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err);
    /* A file, or an empty folder. One that is already gone is no error. */
    tarn_status (*remove)(tarn_storage *self, const char *uri, tarn_error *err);
    /* The same, but after success a power cut does not bring it back. */
    tarn_status (*remove_durably)(tarn_storage *self, const char *uri, tarn_error *err);
    /* Holds the name until the lock is released or the process ends. TARN_EXISTS if another lock does.
     * NULL in a backend that has no locks: its names are held by leases. */
    tarn_status (*lock)(tarn_storage *self, const char *uri, tarn_lock **out, tarn_error *err);
    /* Visits one folder's entries in any order. A missing folder has none. */
    tarn_status (*list)(tarn_storage *self, const char *uri, tarn_entry_fn visit, void *context,
                        tarn_error *err);
    void (*destroy)(tarn_storage *self);
    /* Gives a file that will never change a second, durable name, without reading it. TARN_UNSUPPORTED if
     * that cannot be done for these two. May be NULL. */
    tarn_status (*link)(tarn_storage *self, const char *from, const char *to, tarn_error *err);
    /* Whether two names lead, by symbolic links, to one name of a file. May be NULL. */
    bool (*is_same)(tarn_storage *self, const char *uri, const char *other);
    /* Makes a durable folder, which may stay empty. One that exists is no error. */
    tarn_status (*make_folder)(tarn_storage *self, const char *uri, tarn_error *err);
    /* If `uri` is a symbolic link, sets `*out` to the name that it leads to, for the caller to free. May be
     * NULL. */
    tarn_status (*follow)(tarn_storage *self, const char *uri, char **out, tarn_error *err);
    /* As `remove` for each of these files, in any order, but in fewer requests. May be NULL. */
    tarn_status (*remove_all)(tarn_storage *self, const char *const *uris, size_t count, tarn_error *err);
    /* Makes durable the changes to a folder, if it exists, since a writer may have been killed before it
     * could. NULL where a name is durable once it can be seen. */
    tarn_status (*sync_folder)(tarn_storage *self, const char *uri, tarn_error *err);
} tarn_storage_ops;

struct tarn_storage {
    const tarn_storage_ops *ops;
};

TARN_NODISCARD tarn_status tarn_storage_get(tarn_storage *storage, const char *uri, tarn_buf *out,
                                            tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_open(tarn_storage *storage, const char *uri, tarn_reader **out,
                                             tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_begin(tarn_storage *storage, const char *uri, tarn_writer **out,
                                              tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_create(tarn_storage *storage, const char *uri, tarn_bytes data,
                                               tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_replace(tarn_storage *storage, const char *uri, tarn_bytes data,
                                                tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_remove(tarn_storage *storage, const char *uri, tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_remove_durably(tarn_storage *storage, const char *uri,
                                                       tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_remove_all(tarn_storage *storage, const char *const *uris,
                                                   size_t count, tarn_error *err);
/* Of a file that will never change, to a name that nobody else uses. The copy is durable. */
TARN_NODISCARD tarn_status tarn_storage_copy(tarn_storage *storage, const char *from, const char *to,
                                             tarn_error *err);
/* Whether removing the one could take the other away too. */
bool tarn_storage_is_same(tarn_storage *storage, const char *uri, const char *other);
/* One step. `*out` is NULL unless it is a link. */
TARN_NODISCARD tarn_status tarn_storage_follow(tarn_storage *storage, const char *uri, char **out,
                                               tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_make_folder(tarn_storage *storage, const char *uri, tarn_error *err);
/* Call it between reading a commit of another process's and relying on it. */
TARN_NODISCARD tarn_status tarn_storage_sync_folder(tarn_storage *storage, const char *uri, tarn_error *err);
/* With all that is in it. */
TARN_NODISCARD tarn_status tarn_storage_remove_folder(tarn_storage *storage, const char *uri,
                                                      tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_lock(tarn_storage *storage, const char *uri, tarn_lock **out,
                                             tarn_error *err);
TARN_NODISCARD tarn_status tarn_storage_list(tarn_storage *storage, const char *uri, tarn_entry_fn visit,
                                             void *context, tarn_error *err);
/* Removes a file that nothing names. If that fails it is only an orphan, so nothing is reported. */
void tarn_storage_discard(tarn_storage *storage, const char *uri);
void tarn_storage_free(tarn_storage *storage);

/* A lease is lost when its holder is paused for long. TARN_CONFLICT if this one is: what was read before a
 * check that passes is from before any later holder. */
TARN_NODISCARD tarn_status tarn_lock_check(tarn_lock *lock, tarn_error *err);
/* Creates a file, under a name that nobody else uses, unless the lock is lost: then TARN_CONFLICT. After
 * TARN_COMMIT_UNKNOWN the next holder may create it first, as long as the file `guard` exists. */
TARN_NODISCARD tarn_status tarn_lock_publish(tarn_lock *lock, tarn_storage *storage, const char *guard,
                                             const char *uri, tarn_bytes data, tarn_error *err);
void tarn_lock_release(tarn_lock *lock);

TARN_NODISCARD tarn_status tarn_reader_read(tarn_reader *reader, const tarn_range *ranges, size_t count,
                                            tarn_error *err);
void tarn_reader_close(tarn_reader *reader);

TARN_NODISCARD tarn_status tarn_writer_write(tarn_writer *writer, tarn_bytes data, tarn_error *err);
TARN_NODISCARD tarn_status tarn_writer_finish(tarn_writer *writer, tarn_error *err);
void tarn_writer_close(tarn_writer *writer);
