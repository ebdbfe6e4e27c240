#include "catalog/hadoop_names.h"

#include "base/runtime.h"
#include "model/table_name.h"

static tarn_status note_folder(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    tarn_bytes name = tarn_bytes_of(entry->name);
    bool counts = entry->is_folder && entry->name[0] != '.' &&
                  tarn_table_name_init(&(tarn_table_name){0}, name, name, &(tarn_error){0}) == TARN_OK;
    return tarn_allocated(!counts || tarn_strings_add(context, name), err);
}

tarn_status tarn_hadoop_list_folders(tarn_storage *storage, const char *uri, tarn_strings *out,
                                     tarn_error *err)
{
    return tarn_storage_list(storage, uri, note_folder, out, err);
}

typedef struct walk {
    tarn_storage *storage;
    const char *uri;
    int depth; /* 0 in the table's folder. */
    bool with_data, is_foreign;
    tarn_strings *out;
} walk;

static tarn_status list_within(walk *self, tarn_error *err);

static tarn_status note_own(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    walk *self = context;
    const char *name = entry->name;
    bool is_metadata = strcmp(name, "metadata") == 0;
    if (self->depth == 0 && !is_metadata && strcmp(name, "_tarn") != 0 &&
        !(self->with_data && strcmp(name, "data") == 0))
        return TARN_OK;
    if (self->depth > 0 && entry->is_folder && (is_metadata || strcmp(name, ".hoodie") == 0))
        self->is_foreign = true;
    char *uri = tarn_sprintf("%s/%s", self->uri, name);
    tarn_status rc = !uri ? tarn_nomem(err)
                     : entry->is_folder && !entry->is_link
                         ? list_within(&(walk){self->storage, uri, self->depth + 1, .out = self->out}, err)
                         : tarn_allocated(tarn_strings_add(self->out, tarn_bytes_of(uri)), err);
    tarn_free(uri);
    return rc;
}

static tarn_status list_within(walk *self, tarn_error *err)
{
    tarn_strings *out = self->out;
    size_t first = out->count;
    tarn_status rc = tarn_storage_list(self->storage, self->uri, note_own, self, err);
    while (self->is_foreign && out->count > first)
        tarn_free(out->items[--out->count]);
    /* With the slash, it is known for a folder. */
    char *uri = tarn_sprintf("%s/", self->uri);
    if (rc == TARN_OK)
        rc = tarn_allocated(uri && tarn_strings_add(out, tarn_bytes_of(uri)), err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hadoop_list_own(tarn_storage *storage, const char *table, bool with_data, tarn_strings *out,
                                 tarn_error *err)
{
    return list_within(&(walk){storage, table, .with_data = with_data, .out = out}, err);
}
