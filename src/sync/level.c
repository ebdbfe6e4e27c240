#include "sync/level.h"

#include <strings.h>

#include "metastore/hive.h"
#include "sync/record.h"

#define LAST_VERSION "last_commit_time_sync"
#define LAST_COMPLETION "last_commit_completion_time_sync"

enum {
    PARTITIONS_AT_ONCE = 500
};

typedef struct levelling {
    const tarn_sync_settings *settings;
    tarn_metastore *metastore;
    tarn_outline outline;
    tarn_arena arena;
    tarn_metastore_table wanted, found;
    tarn_error refusal; /* Of the first partition or type that was left out. */
} levelling;

/* Without what Hadoop spells in several ways. */
static tarn_bytes plain_location(const char *location)
{
    static const char *const schemes[] = {"s3a:", "s3n:", "s3:"};
    tarn_bytes text = tarn_bytes_of(location ? location : "");
    for (size_t i = 0; i < TARN_COUNT(schemes); i++)
        if (tarn_bytes_starts(text, tarn_bytes_of(schemes[i])))
            text = tarn_bytes_after(text, strlen(schemes[i]));
    if (tarn_bytes_starts(text, tarn_bytes_of("file:")))
        text = tarn_bytes_after(
            text, strlen(tarn_bytes_starts(text, tarn_bytes_of("file:///")) ? "file://" : "file:"));
    while (text.size > 0 && text.data[text.size - 1] == '/')
        text.size--;
    return text;
}

static bool same_columns(tarn_metastore_columns a, tarn_metastore_columns b, bool minds_types)
{
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++)
        same = strcasecmp(a.items[i].name, b.items[i].name) == 0 &&
               (!minds_types || strcasecmp(a.items[i].type, b.items[i].type) == 0);
    return same;
}

/* TARN_EXISTS unless the record describes this very table. Its location is not shown, as it may hold keys. */
static tarn_status check_ownership(const levelling *self, tarn_error *err)
{
    const tarn_metastore_table *found = &self->found, *wanted = &self->wanted;
    const char *format = found->storage.input_format;
    const char *fault =
        !format || !strstr(format, "Hoodie") ? "is not a Hudi table"
        : !tarn_bytes_equal(plain_location(found->storage.location), plain_location(wanted->storage.location))
            ? "has another location"
        : !same_columns(found->partition_keys, wanted->partition_keys, false) ? "has other partition columns"
                                                                              : NULL;
    return fault ? tarn_fail(err, TARN_EXISTS,
                             "Hive's table %s.%s %s, and is left alone; drop it, or give --hive-database",
                             wanted->database, wanted->name, fault)
                 : TARN_OK;
}

static tarn_status load(levelling *self, tarn_error *err)
{
    tarn_status rc = tarn_metastore_get_table(self->metastore, self->wanted.database, self->wanted.name,
                                              &self->arena, &self->found, err);
    return rc == TARN_OK ? check_ownership(self, err) : rc;
}

/* It looks before it creates a database, which it may have no right to do. */
static tarn_status create(levelling *self, tarn_error *err)
{
    tarn_metastore_database database;
    tarn_status rc =
        tarn_metastore_get_database(self->metastore, self->wanted.database, &self->arena, &database, err);
    if (rc == TARN_NOT_FOUND) {
        database = (tarn_metastore_database){.name = self->wanted.database, .owner = self->wanted.owner};
        rc = tarn_metastore_create_database(self->metastore, &database, err);
    }
    if (rc == TARN_OK || rc == TARN_EXISTS)
        rc = tarn_metastore_create_table(self->metastore, &self->wanted, err);
    return rc == TARN_OK || rc == TARN_EXISTS ? load(self, err) : rc;
}

static bool merge_parameters(levelling *self, const tarn_parameters *wanted, tarn_parameters *found,
                             bool *changed)
{
    bool ok = true;
    for (size_t i = 0; ok && i < wanted->count; i++) {
        const struct tarn_parameter *item = &wanted->items[i];
        const char *value = tarn_parameters_get(found, item->key);
        if (value && (strcmp(value, item->value) == 0 || strcmp(item->key, "path") == 0))
            continue;
        *changed = true;
        ok = tarn_parameters_set(found, &self->arena, item->key, item->value);
    }
    return ok;
}

/* What people have said of a column stays. */
static void keep_remarks(tarn_metastore_columns found, tarn_metastore_columns wanted)
{
    for (size_t i = 0; i < wanted.count; i++) {
        for (size_t k = 0; k < found.count; k++) {
            if (strcasecmp(wanted.items[i].name, found.items[k].name) == 0) {
                wanted.items[i].comment = found.items[k].comment;
                wanted.items[i].parameters = found.items[k].parameters;
            }
        }
    }
}

/* A change of type that Hive forbids does not keep new columns and partitions out. */
static void keep_types(levelling *self, tarn_metastore_columns old, tarn_metastore_columns new)
{
    for (size_t i = 0; i < old.count && i < new.count; i++) {
        if (strcasecmp(old.items[i].name, new.items[i].name) != 0 ||
            strcasecmp(old.items[i].type, new.items[i].type) == 0)
            continue;
        new.items[i].type = old.items[i].type;
        if (self->refusal.status == TARN_OK)
            tarn_error_set(&self->refusal, TARN_INVALID,
                           "Hive keeps the old type of the column %.80s; set "
                           "hive.metastore.disallow.incompatible.col.type.changes=false in the metastore",
                           new.items[i].name);
    }
}

/* Stores what `found` lacks of `wanted`, if anything. */
static tarn_status update(levelling *self, tarn_error *err)
{
    tarn_metastore_table *found = &self->found, *wanted = &self->wanted;
    bool has_other_columns = !same_columns(found->storage.columns, wanted->storage.columns, true);
    bool changed = has_other_columns;
    const tarn_metastore_columns old = found->storage.columns;
    if (has_other_columns) {
        keep_remarks(found->storage.columns, wanted->storage.columns);
        found->storage.columns = wanted->storage.columns;
    }
    if (!merge_parameters(self, &wanted->parameters, &found->parameters, &changed) ||
        !merge_parameters(self, &wanted->storage.serde_parameters, &found->storage.serde_parameters,
                          &changed))
        return tarn_nomem(err);
    const tarn_metastore_alteration how = {.cascades = has_other_columns && found->partition_keys.count > 0};
    tarn_status rc = changed ? tarn_metastore_alter_table(self->metastore, found, &how, err) : TARN_OK;
    if (rc == TARN_OK || !tarn_hive_refuses_columns(err))
        return rc;
    keep_types(self, old, found->storage.columns);
    return tarn_metastore_alter_table(self->metastore, found, &how, err);
}

/* A partition that Hive cannot take does not keep the others out. */
static tarn_status add_some(levelling *self, char **paths, size_t count, tarn_error *err)
{
    tarn_arena arena = {0};
    tarn_metastore_partition *partitions = tarn_arena_alloc(&arena, count, sizeof *partitions);
    tarn_metastore_table table = self->found;
    table.storage.location = self->wanted.storage.location;
    tarn_status rc = tarn_allocated(partitions != NULL, err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_sync_partition(&self->outline, &table, paths[i], &arena, &partitions[i], err);
    if (rc == TARN_OK)
        rc = tarn_metastore_add_partitions(self->metastore, &table, partitions, count, err);
    tarn_arena_dispose(&arena);
    if (rc != TARN_INVALID)
        return rc;
    if (count > 1) {
        rc = add_some(self, paths, count / 2, err);
        return rc == TARN_OK ? add_some(self, paths + count / 2, count - count / 2, err) : rc;
    }
    if (self->refusal.status == TARN_OK)
        tarn_error_set(&self->refusal, TARN_INVALID, "the partition \"%.200s\" is left out: %s", paths[0],
                       err->message);
    return TARN_OK;
}

static tarn_status add_partitions(levelling *self, tarn_error *err)
{
    tarn_strings paths = {0};
    if (self->wanted.partition_keys.count == 0)
        return TARN_OK;
    const char *since = tarn_parameters_get(&self->found.parameters, LAST_VERSION);
    tarn_status rc = self->outline.list_partitions(&self->outline, since, &paths, err);
    tarn_strings_sort_distinct(&paths);
    for (size_t i = paths.count > 0 && !paths.items[0][0]; rc == TARN_OK && i < paths.count;
         i += PARTITIONS_AT_ONCE)
        rc = add_some(self, paths.items + i, TARN_MIN(paths.count - i, PARTITIONS_AT_ONCE), err);
    tarn_strings_dispose(&paths);
    return rc;
}

/* The record is read again, since adding partitions may have taken long. */
static tarn_status record_version(levelling *self, tarn_error *err)
{
    const tarn_outline *outline = &self->outline;
    const char *last = tarn_parameters_get(&self->found.parameters, LAST_VERSION);
    if (self->refusal.status != TARN_OK || (last && strcmp(last, outline->version) == 0))
        return TARN_OK;
    tarn_parameters *parameters = &self->wanted.parameters;
    if (!tarn_parameters_set(parameters, &self->arena, LAST_VERSION, outline->version) ||
        (outline->completion[0] &&
         !tarn_parameters_set(parameters, &self->arena, LAST_COMPLETION, outline->completion)))
        return tarn_nomem(err);
    tarn_status rc = load(self, err);
    return rc == TARN_OK ? update(self, err) : rc;
}

static tarn_status level_view(levelling *self, const tarn_table_name *name, tarn_sync_view view,
                              tarn_error *err)
{
    const tarn_sync_settings *settings = self->settings;
    tarn_metastore_table *wanted = &self->wanted;
    if (!tarn_sync_describe(&self->outline, name->location, view, settings->has_timestamps, &self->arena,
                            wanted))
        return tarn_nomem(err);
    wanted->database = tarn_sync_name(
        &self->arena, tarn_bytes_of(settings->database ? settings->database : name->database), "");
    wanted->name = tarn_sync_name(&self->arena, tarn_bytes_of(name->table), view.suffix);
    wanted->owner = tarn_hive_user();
    if (!wanted->database || !wanted->name)
        return tarn_nomem(err);

    tarn_status rc = load(self, err);
    if (view.is_optional && (rc == TARN_NOT_FOUND || rc == TARN_EXISTS))
        return TARN_OK;
    if (view.is_optional) /* It stays the kind of view that it is. */
        wanted->storage.serde_parameters.count = 0;
    rc = rc == TARN_NOT_FOUND ? create(self, err) : rc == TARN_OK ? update(self, err) : rc;
    if (rc == TARN_OK)
        rc = add_partitions(self, err);
    return rc == TARN_OK ? record_version(self, err) : rc;
}

tarn_status tarn_sync_level(const tarn_sync_settings *settings, const tarn_table_name *name,
                            const char *partition_names, tarn_error *err)
{
    static const tarn_sync_view plain[] = {{.suffix = ""}};
    static const tarn_sync_view with_logs[] = {
        {"_ro", .is_read_optimized = true}, {"_rt", .merges_logs = true}, {"", .is_optional = true}};
    levelling self = {settings, .metastore = settings->metastore};
    tarn_status rc = settings->outline(settings->storage, name->location, &self.outline, err);
    if (rc != TARN_OK)
        return rc == TARN_NOT_FOUND ? TARN_OK : rc;
    if (!self.outline.partition_names[0] && partition_names)
        self.outline.partition_names = partition_names;
    size_t count = !self.outline.version[0] ? 0
                   : self.outline.has_logs  ? TARN_COUNT(with_logs)
                                            : TARN_COUNT(plain);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = level_view(&self, name, self.outline.has_logs ? with_logs[i] : plain[i], err);
    tarn_table_free(self.outline.table);
    tarn_arena_dispose(&self.arena);
    return rc == TARN_OK && self.refusal.status != TARN_OK ? (*err = self.refusal).status : rc;
}
