#include "storage/storage.h"

#include "base/strings.h"
#include "storage/lease.h"

tarn_status tarn_storage_get(tarn_storage *storage, const char *uri, tarn_buf *out, tarn_error *err)
{
    return storage->ops->get(storage, uri, out, err);
}

tarn_status tarn_storage_open(tarn_storage *storage, const char *uri, tarn_reader **out, tarn_error *err)
{
    *out = NULL;
    return storage->ops->open(storage, uri, out, err);
}

tarn_status tarn_storage_begin(tarn_storage *storage, const char *uri, tarn_writer **out, tarn_error *err)
{
    *out = NULL;
    return storage->ops->begin(storage, uri, out, err);
}

tarn_status tarn_storage_create(tarn_storage *storage, const char *uri, tarn_bytes data, tarn_error *err)
{
    return storage->ops->create(storage, uri, data, err);
}

tarn_status tarn_storage_replace(tarn_storage *storage, const char *uri, tarn_bytes data, tarn_error *err)
{
    return storage->ops->replace(storage, uri, data, err);
}

tarn_status tarn_storage_remove(tarn_storage *storage, const char *uri, tarn_error *err)
{
    return storage->ops->remove(storage, uri, err);
}

tarn_status tarn_storage_remove_durably(tarn_storage *storage, const char *uri, tarn_error *err)
{
    return storage->ops->remove_durably(storage, uri, err);
}

typedef struct removal {
    tarn_storage *storage;
    const char *const *uris;
} removal;

static tarn_status remove_one(void *context, size_t index, tarn_error *err)
{
    const removal *self = context;
    return tarn_storage_remove(self->storage, self->uris[index], err);
}

tarn_status tarn_storage_remove_all(tarn_storage *storage, const char *const *uris, size_t count,
                                    tarn_error *err)
{
    if (count == 0)
        return TARN_OK;
    return storage->ops->remove_all
               ? storage->ops->remove_all(storage, uris, count, err)
               : tarn_storage_overlap(uris[0], count, remove_one, &(removal){storage, uris}, err);
}

static tarn_status stream(tarn_reader *reader, tarn_writer *writer, tarn_error *err)
{
    enum {
        STEP_BYTES = 1 << 20
    };
    tarn_range range = {.into = tarn_alloc(STEP_BYTES, 1)};
    tarn_status rc = tarn_allocated(range.into, err);
    for (; rc == TARN_OK && range.offset < reader->size; range.offset += range.size) {
        range.size = TARN_MIN(reader->size - range.offset, STEP_BYTES);
        if ((rc = tarn_reader_read(reader, &range, 1, err)) == TARN_OK)
            rc = tarn_writer_write(writer, tarn_bytes_over(range.into, range.size), err);
    }
    tarn_free(range.into);
    return rc == TARN_OK ? tarn_writer_finish(writer, err) : rc;
}

tarn_status tarn_storage_copy(tarn_storage *storage, const char *from, const char *to, tarn_error *err)
{
    tarn_reader *reader = NULL;
    tarn_writer *writer = NULL;
    tarn_status rc = storage->ops->link ? storage->ops->link(storage, from, to, err) : TARN_UNSUPPORTED;
    if (rc != TARN_UNSUPPORTED)
        return rc;
    rc = tarn_storage_open(storage, from, &reader, err);
    if (rc == TARN_OK)
        rc = tarn_storage_begin(storage, to, &writer, err);
    if (rc == TARN_OK)
        rc = stream(reader, writer, err);
    tarn_writer_close(writer);
    tarn_reader_close(reader);
    return rc;
}

bool tarn_storage_is_same(tarn_storage *storage, const char *uri, const char *other)
{
    return strcmp(uri, other) == 0 || (storage->ops->is_same && storage->ops->is_same(storage, uri, other));
}

tarn_status tarn_storage_follow(tarn_storage *storage, const char *uri, char **out, tarn_error *err)
{
    *out = NULL;
    return storage->ops->follow ? storage->ops->follow(storage, uri, out, err) : TARN_OK;
}

tarn_status tarn_storage_make_folder(tarn_storage *storage, const char *uri, tarn_error *err)
{
    return storage->ops->make_folder(storage, uri, err);
}

tarn_status tarn_storage_sync_folder(tarn_storage *storage, const char *uri, tarn_error *err)
{
    return storage->ops->sync_folder ? storage->ops->sync_folder(storage, uri, err) : TARN_OK;
}

typedef struct folder {
    tarn_storage *storage;
    const char *uri;
    tarn_strings files, folders;
} folder;

static tarn_status note_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    folder *self = context;
    char *uri = tarn_sprintf("%s/%s", self->uri, entry->name);
    bool ok = uri && tarn_strings_add(entry->is_folder ? &self->folders : &self->files, tarn_bytes_of(uri));
    tarn_free(uri);
    return tarn_allocated(ok, err);
}

static tarn_status remove_child(void *context, size_t index, tarn_error *err)
{
    const folder *self = context;
    return tarn_storage_remove_folder(self->storage, self->folders.items[index], err);
}

tarn_status tarn_storage_remove_folder(tarn_storage *storage, const char *uri, tarn_error *err)
{
    folder self = {.storage = storage, .uri = uri};
    tarn_status rc = tarn_storage_list(storage, uri, note_entry, &self, err);
    if (rc == TARN_OK)
        rc = tarn_storage_remove_all(storage, (const char *const *)self.files.items, self.files.count, err);
    if (rc == TARN_OK)
        rc = tarn_storage_overlap(uri, self.folders.count, remove_child, &self, err);
    tarn_strings_dispose(&self.files);
    tarn_strings_dispose(&self.folders);
    return rc == TARN_OK ? tarn_storage_remove(storage, uri, err) : rc;
}

tarn_status tarn_storage_lock(tarn_storage *storage, const char *uri, tarn_lock **out, tarn_error *err)
{
    *out = NULL;
    return (storage->ops->lock ? storage->ops->lock : tarn_lease_take)(storage, uri, out, err);
}

tarn_status tarn_lock_check(tarn_lock *lock, tarn_error *err)
{
    return lock && lock->check ? lock->check(lock, err) : TARN_OK;
}

tarn_status tarn_lock_publish(tarn_lock *lock, tarn_storage *storage, const char *guard, const char *uri,
                              tarn_bytes data, tarn_error *err)
{
    return lock && lock->publish ? lock->publish(lock, guard, uri, data, err)
                                 : tarn_storage_create(storage, uri, data, err);
}

void tarn_lock_release(tarn_lock *lock)
{
    if (lock)
        lock->release(lock);
}

tarn_status tarn_storage_list(tarn_storage *storage, const char *uri, tarn_entry_fn visit, void *context,
                              tarn_error *err)
{
    return storage->ops->list(storage, uri, visit, context, err);
}

void tarn_storage_discard(tarn_storage *storage, const char *uri)
{
    tarn_error ignored;
    storage->ops->remove(storage, uri, &ignored);
}

void tarn_storage_free(tarn_storage *storage)
{
    if (storage)
        storage->ops->destroy(storage);
}

tarn_status tarn_reader_read(tarn_reader *reader, const tarn_range *ranges, size_t count, tarn_error *err)
{
    return reader->ops->read(reader, ranges, count, err);
}

void tarn_reader_close(tarn_reader *reader)
{
    if (reader)
        reader->ops->close(reader);
}

tarn_status tarn_writer_write(tarn_writer *writer, tarn_bytes data, tarn_error *err)
{
    return writer->ops->write(writer, data, err);
}

tarn_status tarn_writer_finish(tarn_writer *writer, tarn_error *err)
{
    return writer->ops->finish(writer, err);
}

void tarn_writer_close(tarn_writer *writer)
{
    if (writer)
        writer->ops->close(writer);
}
