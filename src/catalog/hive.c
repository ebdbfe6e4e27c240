/* In Hive a swap holds the table's lock from reading the record to storing it, as other engines do. The
 * metadata file is written before that, so the lock is held for three requests. Glue compares versions. */
#include "catalog/hive.h"

#include <strings.h>

#include "base/backoff.h"
#include "catalog/hive_record.h"
#include "catalog/json.h"
#include "catalog/pointer.h"
#include "metastore/hive.h"
#include "model/number.h"

enum {
    /* Longer than a metastore keeps the lock of a process that has died. */
    LOCK_PATIENCE_MS = 6 * 60 * 1000,
    LATE_ALTER_MS = 5 * 1000,
};

typedef struct hive_catalog {
    tarn_pointer_catalog base;
    tarn_metastore *metastore;
    int64_t lock_patience_ms;
} hive_catalog;

static tarn_metastore *metastore_of(tarn_pointer_catalog *base)
{
    return ((hive_catalog *)base)->metastore;
}

/* Glue wants names folded already. */
static tarn_table_name folded(const char *database, const char *table)
{
    tarn_table_name name = {0};
    for (size_t i = 0; database[i] && i < TARN_MAX_NAME_BYTES; i++)
        name.database[i] = tarn_fold_letter(database[i]);
    for (size_t i = 0; table[i] && i < TARN_MAX_NAME_BYTES; i++)
        name.table[i] = tarn_fold_letter(table[i]);
    return name;
}

/* Fails as tarn_pointer_ops.find does. */
static tarn_status get_record(tarn_pointer_catalog *base, const tarn_table_name *name, tarn_arena *arena,
                              tarn_metastore_table *out, tarn_error *err)
{
    const tarn_table_name key = folded(name->database, name->table);
    tarn_status rc = tarn_metastore_get_table(metastore_of(base), key.database, key.table, arena, out, err);
    if (rc != TARN_OK)
        return rc;
    const char *kind = tarn_parameters_get(&out->parameters, TARN_KIND_PARAMETER);
    if (!kind || strcasecmp(kind, "iceberg") != 0)
        return tarn_fail(err, TARN_EXISTS, "%s in %s is not an Iceberg table", name->text,
                         base->settings.address);
    if (!tarn_parameters_get(&out->parameters, TARN_POINTER_PARAMETER))
        return tarn_fail(err, TARN_EXISTS, "%s in %s only stands for a table of another catalog, at %s",
                         name->text, base->settings.address,
                         out->storage.location ? out->storage.location : "no location");
    return TARN_OK;
}

static tarn_status hive_find(tarn_pointer_catalog *base, const tarn_table_name *name, char **out,
                             tarn_error *err)
{
    tarn_arena arena = {0};
    tarn_metastore_table record;
    tarn_status rc = get_record(base, name, &arena, &record, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            (*out = tarn_strdup(tarn_parameters_get(&record.parameters, TARN_POINTER_PARAMETER))), err);
    tarn_arena_dispose(&arena);
    return rc;
}

typedef struct swapping {
    hive_catalog *catalog;
    const tarn_catalog_entry *from, *to;
    bool is_locked;
    int64_t lock;
    tarn_arena arena;
    tarn_metastore_table record;
} swapping;

/* With `columns`, the record has those in place of the table's. */
static tarn_status store(swapping *self, const tarn_metastore_columns *columns, tarn_error *err)
{
    tarn_metastore *metastore = self->catalog->metastore;
    tarn_record_style style = !tarn_metastore_has_locks(metastore) ? TARN_RECORD_GLUE
                              : metastore->is_hive_2               ? TARN_RECORD_HIVE_2
                                                                   : TARN_RECORD_HIVE_3;
    if (!tarn_record_describe(&self->record, &self->arena, style, self->from, self->to))
        return tarn_nomem(err);
    if (columns)
        self->record.storage.columns = *columns;
    tarn_status rc = self->is_locked ? tarn_metastore_heartbeat(metastore, self->lock, err) : TARN_OK;
    if (rc != TARN_OK)
        return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_CONFLICT : rc;
    if (!self->from)
        return tarn_metastore_create_table(metastore, &self->record, err);
    const tarn_metastore_alteration how = {TARN_POINTER_PARAMETER, self->from->metadata_location, false};
    return tarn_metastore_alter_table(metastore, &self->record, &how, err);
}

/* Unless it is told otherwise, Hive 2 refuses most changes to columns, which it compares by position.
 * Iceberg's SerDe takes them from the metadata anyway. */
static tarn_status store_what_fits(swapping *self, tarn_error *err)
{
    const tarn_metastore_columns before = self->record.storage.columns;
    tarn_status rc = store(self, NULL, err);
    return rc != TARN_OK && self->from && tarn_hive_refuses_columns(err) ? store(self, &before, err) : rc;
}

static bool wants_lock(const hive_catalog *self, const json_t *metadata)
{
    const char *wish = tarn_metadata_property(metadata, "engine.hive.lock-enabled");
    return tarn_metastore_has_locks(self->metastore) && (!wish || strcasecmp(wish, "false") != 0);
}

static tarn_status take_lock(swapping *self, const tarn_table_name *key, tarn_error *err)
{
    tarn_status rc = tarn_metastore_lock(self->catalog->metastore, key->database, key->table,
                                         self->catalog->lock_patience_ms, &self->lock, err);
    self->is_locked = rc == TARN_OK;
    /* After a conflict the caller would wait all over again. */
    return rc == TARN_CONFLICT ? err->status = TARN_IO : rc;
}

static void release(swapping *self)
{
    if (self->is_locked) {
        tarn_status ignored = tarn_metastore_unlock(self->catalog->metastore, self->lock, &(tarn_error){0});
        (void)ignored; /* It is taken away once it has had no heartbeat for long. */
    }
    tarn_arena_dispose(&self->arena);
}

static bool points_to(tarn_pointer_catalog *base, const tarn_table_name *name, const char *uri)
{
    char *found = NULL;
    bool is_there = hive_find(base, name, &found, &(tarn_error){0}) == TARN_OK && strcmp(found, uri) == 0;
    tarn_free(found);
    return is_there;
}

/* The metastore may still be at work on an alter whose answer was lost. Before Hive 2.3.10 only the lock
 * keeps that alter from landing on top of the next writer's. */
static tarn_status await_alter(swapping *self, const tarn_table_name *name)
{
    tarn_backoff backoff = {0};
    while (!points_to(&self->catalog->base, name, self->to->metadata_location))
        if (!tarn_backoff_pause(&backoff, LATE_ALTER_MS))
            return TARN_COMMIT_UNKNOWN;
    return TARN_OK;
}

static tarn_status hive_swap(tarn_pointer_catalog *base, const tarn_table_name *name,
                             const tarn_catalog_entry *from, const tarn_catalog_entry *to, tarn_error *err)
{
    const tarn_table_name key = folded(name->database, name->table);
    swapping self = {(hive_catalog *)base, from, to,
                     .record = {.database = key.database, .name = key.table, .owner = tarn_hive_user()}};
    /* Of two who create one name, the metastore itself refuses the second. */
    tarn_status rc = from && wants_lock(self.catalog, from->metadata) ? take_lock(&self, &key, err) : TARN_OK;
    if (rc == TARN_OK && from && (rc = get_record(base, name, &self.arena, &self.record, err)) == TARN_OK &&
        strcmp(tarn_parameters_get(&self.record.parameters, TARN_POINTER_PARAMETER),
               from->metadata_location) != 0)
        rc = TARN_EXISTS;
    if (rc == TARN_OK)
        rc = store_what_fits(&self, err);
    if (rc == TARN_COMMIT_UNKNOWN && self.is_locked)
        rc = await_alter(&self, name);
    release(&self);
    if (rc == TARN_EXISTS || (rc == TARN_NOT_FOUND && from))
        return tarn_fail(err, TARN_CONFLICT, "another writer committed to %s first", name->text);
    return rc;
}

static tarn_status hive_remove(tarn_pointer_catalog *base, const tarn_table_name *name, tarn_error *err)
{
    const tarn_table_name key = folded(name->database, name->table);
    return tarn_metastore_drop_table(metastore_of(base), key.database, key.table, err);
}

/* Hive renames by storing the whole record, which without the lock could undo a commit. */
static tarn_status hive_rename(tarn_pointer_catalog *base, const tarn_table_name *from,
                               const tarn_table_name *to, tarn_error *err)
{
    const tarn_table_name old = folded(from->database, from->table), key = folded(to->database, to->table);
    swapping self = {.catalog = (hive_catalog *)base};
    tarn_status rc = wants_lock(self.catalog, NULL) ? take_lock(&self, &old, err) : TARN_OK;
    if (rc == TARN_OK && (rc = get_record(base, from, &self.arena, &self.record, err)) == TARN_OK) {
        rc = tarn_metastore_rename_table(metastore_of(base), &self.record, key.database, key.table, err);
        /* Glue creates and then drops, and an earlier try may have stopped in between. */
        if (rc == TARN_EXISTS &&
            points_to(base, to, tarn_parameters_get(&self.record.parameters, TARN_POINTER_PARAMETER)))
            rc = hive_remove(base, from, err);
    }
    release(&self);
    return rc;
}

static tarn_status hive_locate(tarn_pointer_catalog *base, const char *database, char **out, tarn_error *err)
{
    const tarn_table_name key = folded(database, "");
    tarn_arena arena = {0};
    tarn_metastore_database record;
    tarn_status rc = tarn_metastore_get_database(metastore_of(base), key.database, &arena, &record, err);
    if (rc == TARN_OK && record.location && record.location[0])
        rc = tarn_allocated((*out = tarn_strdup(record.location)), err);
    tarn_arena_dispose(&arena);
    return rc;
}

static tarn_status hive_list(tarn_pointer_catalog *base, const char *database, tarn_strings *out,
                             tarn_error *err)
{
    if (!database)
        return tarn_metastore_list_databases(metastore_of(base), out, err);
    const tarn_table_name key = folded(database, "");
    tarn_status rc = tarn_metastore_list_tables(metastore_of(base), key.database, TARN_KIND_PARAMETER,
                                                "ICEBERG", out, err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

/* It looks first, since many who may create tables may not create databases. */
static tarn_status hive_create_database(tarn_pointer_catalog *base, const char *database, tarn_error *err)
{
    const tarn_table_name key = folded(database, "");
    const char *warehouse = base->settings.warehouse;
    char *location = warehouse ? tarn_sprintf("%s/%s", warehouse, key.database) : NULL;
    const tarn_metastore_database record = {key.database, location, .owner = tarn_hive_user()};
    tarn_backoff backoff = {0};
    tarn_status rc = tarn_allocated(location || !warehouse, err);
    for (bool goes_on = rc == TARN_OK; goes_on;) {
        char *found = NULL;
        if ((rc = hive_locate(base, database, &found, err)) == TARN_NOT_FOUND)
            rc = tarn_metastore_create_database(metastore_of(base), &record, err);
        tarn_free(found);
        goes_on = rc == TARN_COMMIT_UNKNOWN && tarn_backoff_pause(&backoff, TARN_PATIENCE_AT_FIRST_MS);
    }
    tarn_free(location);
    return rc == TARN_EXISTS ? TARN_OK : rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
}

static tarn_status hive_drop_database(tarn_pointer_catalog *base, const char *database, tarn_error *err)
{
    const tarn_table_name key = folded(database, "");
    char *found = NULL;
    tarn_status rc = tarn_metastore_drop_database(metastore_of(base), key.database, err);
    if (rc == TARN_COMMIT_UNKNOWN && hive_locate(base, database, &found, &(tarn_error){0}) == TARN_NOT_FOUND)
        rc = TARN_OK;
    tarn_free(found);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static void hive_dispose(tarn_pointer_catalog *base)
{
    tarn_metastore_free(metastore_of(base));
}

tarn_status tarn_hive_catalog_new(const tarn_catalog_settings *settings, tarn_metastore *metastore,
                                  tarn_catalog **out, tarn_error *err)
{
    static const tarn_pointer_ops ops = {
        .find = hive_find,
        .swap = hive_swap,
        .remove = hive_remove,
        .rename = hive_rename,
        .locate = hive_locate,
        .list = hive_list,
        .create_database = hive_create_database,
        .drop_database = hive_drop_database,
        .dispose = hive_dispose,
    };
    const char *patience = tarn_json_member_text(settings->properties, "iceberg.hive.lock-timeout-ms");
    bool is_hive = tarn_metastore_has_locks(metastore);
    hive_catalog *self = tarn_pointer_catalog_new(sizeof *self, &ops, settings);
    if (!self) {
        tarn_metastore_free(metastore);
        return tarn_nomem(err);
    }
    self->metastore = metastore;
    if (!patience || !tarn_parse_integer(tarn_bytes_of(patience), &self->lock_patience_ms))
        self->lock_patience_ms = LOCK_PATIENCE_MS;
    /* Without it, Spark's next commit would take the storage handler away. */
    self->base.first_flag = is_hive ? TARN_HIVE_ENABLED_PROPERTY : NULL;
    self->base.base.folds_names = true;
    *out = &self->base.base;
    return TARN_OK;
}
