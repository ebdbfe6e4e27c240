#include "storage/preload.h"

#include "storage/memory.h"
#include "storage/uri.h"

enum {
    MOST_FILES = 24, /* Of one batch. */
    MOST_FILE_BYTES = 1 << 20,
};

typedef struct tarn_preloaded {
    char *uri;
    uint64_t size;
    tarn_buf bytes; /* Empty unless it has been fetched, and not yet been read. */
} preloaded;

typedef struct owning_reader {
    tarn_reader base;
    tarn_reader *inner;
    tarn_buf bytes;
} owning_reader;

void tarn_preload_expect(tarn_preload *preload, char *uri, uint64_t size)
{
    if (uri && size <= MOST_FILE_BYTES && tarn_uri_is_remote(uri) &&
        !tarn_map_get(&preload->places, tarn_bytes_of(uri), &(size_t){0}) &&
        TARN_RESERVE(preload->files, preload->capacity, preload->count + 1) &&
        tarn_map_put(&preload->places, tarn_bytes_of(uri), preload->count))
        preload->files[preload->count++] = (preloaded){.uri = uri, .size = size};
    else
        tarn_free(uri);
}

/* A missing file is reported when it is read, which it may never be. */
static tarn_status fetch(void *context, size_t index, tarn_error *err)
{
    const tarn_preload *self = context;
    preloaded *file = &self->files[self->first + index];
    tarn_status rc = tarn_storage_get(self->inner, file->uri, &file->bytes, err);
    if (rc != TARN_OK)
        tarn_buf_dispose(&file->bytes);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static tarn_status fetch_batch(tarn_preload *self, size_t first, tarn_error *err)
{
    for (size_t i = self->first; i < self->next; i++)
        tarn_buf_dispose(&self->files[i].bytes);
    self->first = self->next = first;
    for (uint64_t bytes = 0;
         self->next < self->count && self->next - first < MOST_FILES && bytes < tarn_memory_limit() / 128;)
        bytes += self->files[self->next++].size;
    return tarn_storage_overlap(self->files[first].uri, self->next - first, fetch, self, err);
}

/* Leaves `out` empty if the file is not at hand. */
static tarn_status take(tarn_preload *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    size_t place;
    if (!tarn_map_get(&self->places, tarn_bytes_of(uri), &place))
        return TARN_OK;
    pthread_mutex_lock(&self->lock);
    tarn_status rc = place >= self->next ? fetch_batch(self, place, err) : TARN_OK;
    if (rc == TARN_OK)
        TARN_SWAP(tarn_buf, *out, self->files[place].bytes);
    pthread_mutex_unlock(&self->lock);
    return rc;
}

static tarn_status preload_get(tarn_storage *storage, const char *uri, tarn_buf *out, tarn_error *err)
{
    tarn_preload *self = (tarn_preload *)storage;
    tarn_buf bytes = {0};
    tarn_status rc = take(self, uri, &bytes, err);
    if (rc == TARN_OK)
        rc = bytes.size > 0 ? tarn_allocated(tarn_buf_add(out, tarn_buf_bytes(&bytes)), err)
                            : tarn_storage_get(self->inner, uri, out, err);
    tarn_buf_dispose(&bytes);
    return rc;
}

static tarn_status reader_read(tarn_reader *reader, const tarn_range *ranges, size_t count, tarn_error *err)
{
    return tarn_reader_read(((owning_reader *)reader)->inner, ranges, count, err);
}

static void reader_close(tarn_reader *reader)
{
    owning_reader *self = (owning_reader *)reader;
    tarn_reader_close(self->inner);
    tarn_buf_dispose(&self->bytes);
    tarn_free(self);
}

static tarn_status preload_open(tarn_storage *storage, const char *uri, tarn_reader **out, tarn_error *err)
{
    static const tarn_reader_ops ops = {reader_read, reader_close};
    tarn_preload *self = (tarn_preload *)storage;
    owning_reader *reader = tarn_alloc(1, sizeof *reader);
    if (!reader)
        return tarn_nomem(err);
    tarn_status rc = take(self, uri, &reader->bytes, err);
    if (reader->bytes.size > 0 && (reader->inner = tarn_memory_reader_new(tarn_buf_bytes(&reader->bytes)))) {
        reader->base = (tarn_reader){&ops, reader->bytes.size};
        *out = &reader->base;
        return TARN_OK;
    }
    reader_close(&reader->base);
    return rc == TARN_OK ? tarn_storage_open(self->inner, uri, out, err) : rc;
}

tarn_storage *tarn_preload_over(tarn_preload *preload, tarn_storage *storage)
{
    static const tarn_storage_ops ops = {.get = preload_get, .open = preload_open};
    if (preload->count == 0)
        return storage;
    preload->base.ops = &ops;
    preload->inner = storage;
    pthread_mutex_init(&preload->lock, NULL);
    return &preload->base;
}

void tarn_preload_dispose(tarn_preload *preload)
{
    for (size_t i = 0; i < preload->count; i++) {
        tarn_free(preload->files[i].uri);
        tarn_buf_dispose(&preload->files[i].bytes);
    }
    tarn_free(preload->files);
    tarn_map_dispose(&preload->places);
    *preload = (tarn_preload){0};
}
