#include "fuzz/store.h"

#include <fnmatch.h>

#include "base/runtime.h"
#include "base/strings.h"
#include "storage/memory.h"

fuzz_files fuzz_stored;
static size_t settled_count;

static fuzz_file *find(const char *uri)
{
    for (size_t i = 0; i < fuzz_stored.count; i++)
        if (!fuzz_stored.items[i].is_hidden && strcmp(fuzz_stored.items[i].uri, uri) == 0)
            return &fuzz_stored.items[i];
    return NULL;
}

static tarn_status missing(const char *uri, tarn_error *err)
{
    return tarn_fail(err, TARN_NOT_FOUND, "%s: no such file", uri);
}

static tarn_status get(tarn_storage *self, const char *uri, tarn_buf *out, tarn_error *err)
{
    const fuzz_file *file = find(uri);
    (void)self;
    return file ? tarn_allocated(tarn_buf_add(out, tarn_buf_bytes(&file->contents)), err) : missing(uri, err);
}

static tarn_status open_file(tarn_storage *self, const char *uri, tarn_reader **out, tarn_error *err)
{
    const fuzz_file *file = find(uri);
    (void)self;
    *out = file ? tarn_memory_reader_new(tarn_buf_bytes(&file->contents)) : NULL;
    return file ? tarn_allocated(*out, err) : missing(uri, err);
}

static tarn_status remove_file(tarn_storage *self, const char *uri, tarn_error *err)
{
    fuzz_file *file = find(uri);
    (void)self;
    (void)err;
    if (file)
        file->is_hidden = true;
    return TARN_OK;
}

static tarn_status replace(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    fuzz_file file = {.uri = tarn_strdup(uri)};
    TARN_ASSERT(file.uri && tarn_buf_add(&file.contents, data) && remove_file(self, uri, err) == TARN_OK &&
                TARN_RESERVE(fuzz_stored.items, fuzz_stored.capacity, fuzz_stored.count + 1));
    fuzz_stored.items[fuzz_stored.count++] = file;
    return TARN_OK;
}

static tarn_status create(tarn_storage *self, const char *uri, tarn_bytes data, tarn_error *err)
{
    return find(uri) ? tarn_fail(err, TARN_EXISTS, "%s exists", uri) : replace(self, uri, data, err);
}

typedef struct writer {
    tarn_writer base;
    char *uri;
    tarn_buf contents;
} writer;

static tarn_status write_more(tarn_writer *self, tarn_bytes data, tarn_error *err)
{
    return tarn_allocated(tarn_buf_add(&((writer *)self)->contents, data), err);
}

static tarn_status finish(tarn_writer *self, tarn_error *err)
{
    return replace(&fuzz_storage, ((writer *)self)->uri, tarn_buf_bytes(&((writer *)self)->contents), err);
}

static void close_writer(tarn_writer *self)
{
    tarn_free(((writer *)self)->uri);
    tarn_buf_dispose(&((writer *)self)->contents);
    tarn_free(self);
}

static tarn_status begin(tarn_storage *self, const char *uri, tarn_writer **out, tarn_error *err)
{
    static const tarn_writer_ops ops = {write_more, finish, close_writer};
    writer *made = tarn_alloc(1, sizeof *made);
    (void)self;
    TARN_ASSERT(made);
    *made = (writer){{.ops = &ops}, .uri = tarn_strdup(uri)};
    *out = &made->base;
    return tarn_allocated(made->uri, err);
}

static void release(tarn_lock *self)
{
    (void)self;
}

/* One thread, and no other process, uses the store. */
static tarn_status lock(tarn_storage *self, const char *uri, tarn_lock **out, tarn_error *err)
{
    static tarn_lock held = {.release = release};
    (void)self;
    (void)uri;
    (void)err;
    *out = &held;
    return TARN_OK;
}

static tarn_status list(tarn_storage *self, const char *uri, tarn_entry_fn visit, void *context,
                        tarn_error *err)
{
    tarn_strings names = {0};
    size_t size = strlen(uri);
    (void)self;
    for (size_t i = 0; i < fuzz_stored.count; i++) {
        const fuzz_file *file = &fuzz_stored.items[i];
        if (file->is_hidden || strncmp(file->uri, uri, size) != 0 || file->uri[size] != '/')
            continue;
        tarn_bytes name = tarn_bytes_over(file->uri + size + 1, strcspn(file->uri + size + 1, "/"));
        if (name.size > 0 && !tarn_bytes_is(name, ".") && !tarn_bytes_is(name, ".."))
            TARN_ASSERT(tarn_strings_add(&names, name));
    }
    tarn_strings_sort_distinct(&names);
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < names.count; i++) {
        char *path = tarn_sprintf("%s/%s", uri, names.items[i]);
        TARN_ASSERT(path);
        const fuzz_file *file = find(path);
        tarn_free(path);
        rc = visit(context,
                   &(tarn_storage_entry){names.items[i], !file, .size = file ? file->contents.size : 0}, err);
    }
    tarn_strings_dispose(&names);
    return rc;
}

/* A folder exists only through its files. */
static tarn_status make_folder(tarn_storage *self, const char *uri, tarn_error *err)
{
    char *keeper = tarn_sprintf("%s/", uri);
    tarn_status rc = keeper ? replace(self, keeper, (tarn_bytes){0}, err) : tarn_nomem(err);
    tarn_free(keeper);
    return rc;
}

static const tarn_storage_ops storage_ops = {
    .get = get,
    .open = open_file,
    .begin = begin,
    .create = create,
    .replace = replace,
    .remove = remove_file,
    .remove_durably = remove_file,
    .lock = lock,
    .list = list,
    .make_folder = make_folder,
};
tarn_storage fuzz_storage = {&storage_ops};

void fuzz_store_settle(void)
{
    settled_count = fuzz_stored.count;
    for (size_t i = 0; i < settled_count; i++)
        fuzz_stored.items[i].was_hidden = fuzz_stored.items[i].is_hidden;
}

void fuzz_store_reset(void)
{
    while (fuzz_stored.count > settled_count) {
        fuzz_file *file = &fuzz_stored.items[--fuzz_stored.count];
        tarn_free(file->uri);
        tarn_buf_dispose(&file->contents);
    }
    for (size_t i = 0; i < settled_count; i++)
        fuzz_stored.items[i].is_hidden = fuzz_stored.items[i].was_hidden;
}

bool fuzz_file_matches(const fuzz_file *file, const char *pattern)
{
    return !file->is_hidden && file->contents.size > 0 && fnmatch(pattern, file->uri, 0) == 0;
}

const fuzz_file *fuzz_store_match(const char *pattern)
{
    for (size_t i = fuzz_stored.count; i-- > 0;)
        if (!fuzz_stored.items[i].is_hidden && fnmatch(pattern, fuzz_stored.items[i].uri, 0) == 0)
            return &fuzz_stored.items[i];
    return NULL;
}
