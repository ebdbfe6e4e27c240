#include "storage/entries.h"

#include "storage/uri.h"

enum {
    FOLDERS_AHEAD = 24
};

static tarn_status add_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_entries *self = context;
    const char *name = tarn_arena_copy(&self->names, tarn_bytes_of(entry->name));
    if (!name || !TARN_RESERVE(self->items, self->capacity, self->count + 1))
        return tarn_nomem(err);
    self->items[self->count] = *entry;
    self->items[self->count++].name = name;
    return TARN_OK;
}

tarn_status tarn_entries_list(tarn_entries *entries, tarn_storage *storage, const char *uri, tarn_error *err)
{
    return tarn_storage_list(storage, uri, add_entry, entries, err);
}

void tarn_entries_dispose(tarn_entries *entries)
{
    tarn_free(entries->items);
    tarn_arena_dispose(&entries->names);
    *entries = (tarn_entries){0};
}

typedef struct batch {
    tarn_storage *storage;
    const char *parent;
    char *const *names;
    char *uris[FOLDERS_AHEAD];
    tarn_entries entries[FOLDERS_AHEAD];
} batch;

static tarn_status list_one(void *context, size_t index, tarn_error *err)
{
    batch *self = context;
    self->uris[index] = tarn_sprintf("%s/%s", self->parent, self->names[index]);
    return self->uris[index] ? tarn_entries_list(&self->entries[index], self->storage, self->uris[index], err)
                             : tarn_nomem(err);
}

tarn_status tarn_visit_folders(tarn_storage *storage, const char *parent, const tarn_strings *names,
                               tarn_folder_fn visit, void *context, tarn_error *err)
{
    size_t step = tarn_uri_is_remote(parent) ? FOLDERS_AHEAD : 1;
    tarn_status rc = TARN_OK;
    for (size_t first = 0; rc == TARN_OK && first < names->count; first += step) {
        batch self = {.storage = storage, .parent = parent, .names = names->items + first};
        size_t count = TARN_MIN(step, names->count - first);
        rc = tarn_storage_overlap(parent, count, list_one, &self, err);
        for (size_t i = 0; i < count; i++) {
            if (rc == TARN_OK)
                rc = visit(context, self.names[i], self.uris[i], &self.entries[i], err);
            tarn_entries_dispose(&self.entries[i]);
            tarn_free(self.uris[i]);
        }
    }
    return rc;
}
