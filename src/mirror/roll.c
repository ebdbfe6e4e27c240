#include "mirror/roll.h"

#include "base/runtime.h"

#define FOLDER "_tarn/mirrors"

typedef struct walk {
    tarn_storage *storage;
    const char *warehouse, *database;
    tarn_roll_fn visit;
    void *context;
} walk;

tarn_status tarn_roll_add(tarn_storage *storage, const char *warehouse, const tarn_table_name *name,
                          tarn_error *err)
{
    tarn_buf empty = {0};
    char *uri = tarn_sprintf("%s/" FOLDER "/%s/%s", warehouse, name->database, name->table);
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &empty, err) : tarn_nomem(err);
    if (rc == TARN_NOT_FOUND)
        rc = tarn_storage_replace(storage, uri, tarn_bytes_of(""), err);
    tarn_buf_dispose(&empty);
    tarn_free(uri);
    return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
}

static tarn_status visit_table(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const walk *self = context;
    tarn_table_name name;
    if (tarn_table_name_init(&name, tarn_bytes_of(self->database), tarn_bytes_of(entry->name), err) !=
        TARN_OK)
        return TARN_OK;
    return self->visit(self->context, &name, err);
}

static tarn_status visit_database(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    walk *self = context;
    if (!entry->is_folder)
        return TARN_OK;
    char *uri = tarn_sprintf("%s/" FOLDER "/%s", self->warehouse, self->database = entry->name);
    tarn_status rc = uri ? tarn_storage_list(self->storage, uri, visit_table, self, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_roll_visit(tarn_storage *storage, const char *warehouse, tarn_roll_fn visit, void *context,
                            tarn_error *err)
{
    walk self = {storage, warehouse, NULL, visit, context};
    char *uri = tarn_sprintf("%s/" FOLDER, warehouse);
    tarn_status rc = uri ? tarn_storage_list(storage, uri, visit_database, &self, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}
