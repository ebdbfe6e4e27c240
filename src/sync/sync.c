#include "sync/sync.h"

#include "base/runtime.h"
#include "sync/queue.h"

struct tarn_sync {
    tarn_format format; /* First, so that its operations can find the sync. */
    tarn_sync_settings settings;
    tarn_sync_queue *queue;
};

static tarn_status put_on_roll(const tarn_sync_settings *settings, const tarn_table_name *name,
                               tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s/%s", settings->roll, name->database, name->table);
    tarn_status rc =
        uri ? tarn_storage_create(settings->storage, uri, (tarn_bytes){0}, err) : tarn_nomem(err);
    tarn_free(uri);
    if (rc == TARN_CONFLICT || rc == TARN_COMMIT_UNKNOWN) /* To a caller, these would be the table's. */
        return err->status = TARN_IO;
    return rc == TARN_EXISTS ? TARN_OK : rc;
}

/* Hands the table to the caller, or frees it. It is on the roll before it can have a commit. Dead letters are
 * tarn's own business. */
static tarn_status deliver(tarn_sync *sync, const tarn_table_name *name, tarn_table *table, tarn_table **out,
                           tarn_error *err)
{
    bool is_synced = strcmp(name->text, TARN_REJECTS_TABLE) != 0;
    tarn_status rc = is_synced ? put_on_roll(&sync->settings, name, err) : TARN_OK;
    if (rc == TARN_OK && is_synced)
        rc = tarn_sync_watch(sync, name, NULL, err);
    if (rc == TARN_OK)
        *out = table;
    else
        tarn_table_free(table);
    return rc;
}

static tarn_format *inner(tarn_format *self)
{
    return ((tarn_sync *)self)->settings.format;
}

static tarn_status format_open(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    tarn_table *table = NULL;
    tarn_status rc = tarn_format_open(inner(self), name, mode, &table, err);
    return rc == TARN_OK ? deliver((tarn_sync *)self, name, table, out, err) : rc;
}

static tarn_status format_open_path(tarn_format *self, const char *location, tarn_table **out,
                                    tarn_error *err)
{
    return tarn_format_open_path(inner(self), location, out, err);
}

static tarn_status format_create(tarn_format *self, const tarn_table_name *name,
                                 const tarn_table_definition *definition, tarn_write_mode mode,
                                 tarn_table **out, tarn_error *err)
{
    tarn_table *table = NULL;
    tarn_status rc = tarn_format_create(inner(self), name, definition, mode, &table, err);
    return rc == TARN_OK ? deliver((tarn_sync *)self, name, table, out, err) : rc;
}

static tarn_status format_check_property(tarn_format *self, const char *key, const char *value,
                                         tarn_error *err)
{
    return tarn_format_check_property(inner(self), key, value, err);
}

static void format_destroy(tarn_format *self)
{
    tarn_sync_free((tarn_sync *)self);
}

tarn_status tarn_sync_start(const tarn_sync_settings *settings, tarn_sync **out, tarn_error *err)
{
    static const tarn_format_ops ops = {.open = format_open,
                                        .open_path = format_open_path,
                                        .create = format_create,
                                        .check_property = format_check_property,
                                        .destroy = format_destroy};
    tarn_sync *self = tarn_alloc(1, sizeof *self);
    if (!self)
        return tarn_nomem(err);
    *self = (tarn_sync){{&ops, settings->format->name}, *settings, NULL};
    tarn_status rc = tarn_sync_queue_new(&self->settings, &self->queue, err);
    if (rc == TARN_OK)
        *out = self;
    else
        tarn_sync_free(self);
    return rc;
}

tarn_format *tarn_sync_format(tarn_sync *sync)
{
    return &sync->format;
}

tarn_status tarn_sync_watch(tarn_sync *sync, const tarn_table_name *name, const char *partition_names,
                            tarn_error *err)
{
    return tarn_allocated(tarn_sync_queue_enter(sync->queue, name, partition_names), err);
}

void tarn_sync_note_commit(tarn_sync *sync, const char *table)
{
    tarn_sync_queue_touch(sync->queue, table);
}

typedef struct roll_reading {
    const char *database; /* NULL while the databases are listed. */
    tarn_strings *names;
} roll_reading;

static tarn_status add_name(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const roll_reading *self = context;
    if (entry->is_folder != !self->database)
        return TARN_OK;
    char *text =
        self->database ? tarn_sprintf("%s/%s", self->database, entry->name) : tarn_strdup(entry->name);
    bool ok = text && tarn_strings_add(self->names, tarn_bytes_of(text));
    tarn_free(text);
    return tarn_allocated(ok, err);
}

tarn_status tarn_sync_read_roll(tarn_sync *sync, tarn_strings *out, tarn_error *err)
{
    const tarn_sync_settings *settings = &sync->settings;
    tarn_strings databases = {0};
    tarn_status rc = tarn_storage_list(settings->storage, settings->roll, add_name,
                                       &(roll_reading){NULL, &databases}, err);
    for (size_t i = 0; rc == TARN_OK && i < databases.count; i++) {
        char *uri = tarn_sprintf("%s/%s", settings->roll, databases.items[i]);
        rc = uri ? tarn_storage_list(settings->storage, uri, add_name,
                                     &(roll_reading){databases.items[i], out}, err)
                 : tarn_nomem(err);
        tarn_free(uri);
    }
    tarn_strings_dispose(&databases);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

void tarn_sync_report(tarn_sync *sync, const tarn_warnings *warnings)
{
    tarn_sync_queue_report(sync->queue, warnings);
}

tarn_status tarn_sync_finish(tarn_sync *sync, tarn_error *err)
{
    return tarn_sync_queue_finish(sync->queue, err);
}

void tarn_sync_free(tarn_sync *sync)
{
    if (sync)
        tarn_sync_queue_free(sync->queue);
    tarn_free(sync);
}
