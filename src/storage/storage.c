#include "storage/storage.h"

#include "base/runtime.h"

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

typedef struct folder {
    tarn_storage *storage;
    const char *uri;
} folder;

static tarn_status remove_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const folder *parent = context;
    char *uri = tarn_sprintf("%s/%s", parent->uri, entry->name);
    tarn_status rc =
        uri ? (entry->is_folder ? tarn_storage_remove_folder : tarn_storage_remove)(parent->storage, uri, err)
            : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_storage_remove_folder(tarn_storage *storage, const char *uri, tarn_error *err)
{
    tarn_status rc = tarn_storage_list(storage, uri, remove_entry, &(folder){storage, uri}, err);
    return rc == TARN_OK ? tarn_storage_remove(storage, uri, err) : rc;
}

tarn_status tarn_storage_lock(tarn_storage *storage, const char *uri, tarn_lock **out, tarn_error *err)
{
    *out = NULL;
    return storage->ops->lock(storage, uri, out, err);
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
