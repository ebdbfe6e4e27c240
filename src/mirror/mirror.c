/* The owner commits first, and holds the files and the positions. The mirror is brought level after each
 * commit, when a handle is opened, and before a cleaning by a handle that has come upon a later version. So
 * the owner's cleaning never gets ahead of the mirror's expiry, whoever crashed. */
#include "mirror/mirror.h"

#include "base/runtime.h"
#include "mirror/roll.h"
#include "table/compaction.h"

enum {
    MOST_TRIES = 100,
    LONGEST_PAUSE_MS = 200,
};

typedef struct mirror_format {
    tarn_format base;
    tarn_mirroring parts;
} mirror_format;

/* Callers get the owner's own handle, with these operations in place of its own. */
typedef struct mirrored_ops {
    tarn_table_ops ops;
    const tarn_table_ops *own;
    const tarn_mirroring *parts;
    tarn_table_name name;
    bool is_behind; /* The handle is on a version that the mirror may not have followed. */
} mirrored_ops;

static mirrored_ops *ops_of(const tarn_table *table)
{
    return (mirrored_ops *)table->ops;
}

/* To a caller, a conflict or a missing table would be the owner's. */
static tarn_status level(tarn_table *table, tarn_error *err)
{
    mirrored_ops *self = ops_of(table);
    tarn_table_name name = self->name;
    char *folder = tarn_sprintf("%s/%s/%s", self->parts->warehouse, name.database, name.table);
    name.location = folder; /* Whatever the catalog, the two share it. */
    tarn_status rc = folder ? TARN_CONFLICT : tarn_nomem(err);
    for (int tries = 0; rc == TARN_CONFLICT && tries < MOST_TRIES; tries++) {
        uint16_t chance;
        tarn_random(&chance, sizeof chance);
        if (tries > 1)
            tarn_sleep_ms(chance % LONGEST_PAUSE_MS);
        rc = tarn_format_mirror(self->parts->follower, &name, table, err);
    }
    tarn_free(folder);
    self->is_behind = rc != TARN_OK;
    if (rc == TARN_CONFLICT || rc == TARN_NOT_FOUND)
        err->status = TARN_IO;
    return rc == TARN_OK ? TARN_OK : tarn_wrap(err, "mirror %s in Iceberg", self->name.text);
}

static tarn_status table_commit(tarn_table *table, const char *state, tarn_commit_report *report,
                                tarn_error *err)
{
    const mirrored_ops *self = ops_of(table);
    tarn_status rc = table->exists
                         ? TARN_OK
                         : tarn_roll_add(self->parts->storage, self->parts->warehouse, &self->name, err);
    if (rc == TARN_OK)
        rc = self->own->commit(table, state, report, err);
    if (rc == TARN_OK && level(table, err) != TARN_OK)
        return tarn_fail(err, TARN_COMMIT_UNKNOWN, "the commit landed, but then: %s", err->message);
    return rc;
}

/* After a lost commit the owner may hold its lock, so the mirror waits for the next. */
static tarn_status table_refresh(tarn_table *table, bool *rows_changed, tarn_error *err)
{
    ops_of(table)->is_behind = true;
    return ops_of(table)->own->refresh(table, rows_changed, err);
}

/* Whatever becomes of the mirror, the caller must learn that rows have moved. */
static tarn_status table_land(tarn_table *table, tarn_compaction *job, tarn_compaction_report *report,
                              tarn_error *err)
{
    tarn_status rc = ops_of(table)->own->land(table, job, report, err);
    if (rc == TARN_OK && report->groups > 0)
        (void)level(table, &(tarn_error){0});
    return rc;
}

/* A cleaning on demand may retain less than the mirror expects, whose snapshots then follow. */
static tarn_status table_clean(tarn_table *table, const tarn_cleaning *cleaning, tarn_sweep **rest,
                               tarn_error *err)
{
    const mirrored_ops *self = ops_of(table);
    tarn_status rc = self->is_behind ? level(table, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = self->own->clean(table, cleaning, rest, err);
    return rc == TARN_OK && cleaning->pace == TARN_CLEAN_ALL && !cleaning->is_dry_run ? level(table, err)
                                                                                      : rc;
}

static void table_destroy(tarn_table *table)
{
    mirrored_ops *self = ops_of(table);
    table->ops = self->own;
    tarn_free(self);
    tarn_table_free(table);
}

/* Hands the owner's table to the caller, or frees it. */
static tarn_status deliver(const tarn_mirroring *parts, const tarn_table_name *name, tarn_table *table,
                           tarn_table **out, tarn_error *err)
{
    mirrored_ops *self = tarn_alloc(1, sizeof *self);
    tarn_status rc = tarn_allocated(self != NULL, err);
    if (rc == TARN_OK) {
        *self = (mirrored_ops){*table->ops, table->ops, parts, *name, false};
        self->ops.land = table_land;
        self->ops.clean = table_clean;
        self->ops.commit = table_commit;
        self->ops.refresh = table_refresh;
        self->ops.destroy = table_destroy;
        table->ops = &self->ops;
    }
    if (rc == TARN_OK && table->exists && (rc = level(table, err)) == TARN_OK)
        rc = tarn_roll_add(parts->storage, parts->warehouse, name, err);
    if (rc == TARN_OK)
        *out = table;
    else
        tarn_table_free(table);
    return rc;
}

static bool is_in_place(const char *warehouse, const tarn_table_name *name)
{
    const char *const parts[] = {warehouse, "/", name->database, "/", name->table};
    const char *rest = name->location;
    for (size_t i = 0; rest && i < TARN_COUNT(parts); rest += strlen(parts[i++]))
        if (!tarn_bytes_starts(tarn_bytes_of(rest), tarn_bytes_of(parts[i])))
            return false;
    return !rest || !rest[strspn(rest, "/")];
}

/* Whether the table is to be mirrored. One outside the warehouse is not, since the catalog has no place for
 * it. */
static tarn_status decide(const tarn_mirroring *parts, const tarn_table_name *name, bool *out,
                          tarn_error *err)
{
    tarn_table *twin = NULL;
    *out = false;
    if (!is_in_place(parts->warehouse, name))
        return TARN_OK;
    tarn_status rc = tarn_format_open(parts->follower, name, TARN_MODE_DEFAULT, &twin, err);
    if (rc == TARN_OK)
        rc = tarn_table_check_mirror(twin, err);
    tarn_table_free(twin);
    *out = parts->adds_mirrors || rc == TARN_OK;
    if (rc == TARN_OK || rc == TARN_NOT_FOUND || (!parts->adds_mirrors && rc != TARN_NOMEM && rc != TARN_IO))
        return TARN_OK;
    return tarn_wrap(err, "%s", name->text);
}

static tarn_status check_mode(tarn_write_mode mode, tarn_error *err)
{
    if (mode != TARN_MERGE_ON_READ)
        return TARN_OK;
    return tarn_fail(
        err, TARN_MISUSE,
        "a table of both formats cannot have --mode mor, since Iceberg's readers would miss what "
        "is in Hudi's logs");
}

static tarn_status format_open(tarn_format *self, const tarn_table_name *name, tarn_write_mode mode,
                               tarn_table **out, tarn_error *err)
{
    const tarn_mirroring *parts = &((mirror_format *)self)->parts;
    tarn_table *table = NULL;
    bool is_mirrored = false;
    tarn_status rc = parts->adds_mirrors ? check_mode(mode, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_format_open(parts->owner, name, mode, &table, err);
    if (rc == TARN_OK)
        rc = decide(parts, name, &is_mirrored, err);
    if (rc == TARN_OK && is_mirrored)
        return deliver(parts, name, table, out, err);
    if (rc == TARN_OK)
        *out = table;
    else
        tarn_table_free(table);
    return rc;
}

static tarn_status format_open_path(tarn_format *self, const char *location, tarn_table **out,
                                    tarn_error *err)
{
    return tarn_format_open_path(((mirror_format *)self)->parts.owner, location, out, err);
}

static tarn_status format_create(tarn_format *self, const tarn_table_name *name,
                                 const tarn_table_definition *definition, tarn_write_mode mode,
                                 tarn_table **out, tarn_error *err)
{
    const tarn_mirroring *parts = &((mirror_format *)self)->parts;
    tarn_table *table = NULL;
    bool is_mirrored = false;
    tarn_status rc = decide(parts, name, &is_mirrored, err);
    if (rc == TARN_OK && !is_mirrored)
        return tarn_format_create(parts->owner, name, definition, mode, out, err);
    if (rc == TARN_OK)
        rc = check_mode(mode, err);
    if (rc == TARN_OK)
        rc = tarn_format_create(parts->owner, name, definition, TARN_COPY_ON_WRITE, &table, err);
    /* Older releases of Iceberg read no others. */
    if (rc == TARN_OK &&
        (rc = tarn_table_set_property(table, TARN_ENCODINGS_PROPERTY, "plain", err)) != TARN_OK)
        tarn_table_free(table);
    return rc == TARN_OK ? deliver(parts, name, table, out, err) : rc;
}

static tarn_status format_check_property(tarn_format *self, const char *key, const char *value,
                                         tarn_error *err)
{
    return tarn_format_check_property(((mirror_format *)self)->parts.owner, key, value, err);
}

static void format_destroy(tarn_format *self)
{
    tarn_free(self);
}

tarn_status tarn_mirror_new(const tarn_mirroring *mirroring, tarn_format **out, tarn_error *err)
{
    static const tarn_format_ops ops = {.open = format_open,
                                        .open_path = format_open_path,
                                        .create = format_create,
                                        .check_property = format_check_property,
                                        .destroy = format_destroy};
    mirror_format *format = tarn_alloc(1, sizeof *format);
    if (!format)
        return tarn_nomem(err);
    *format = (mirror_format){{&ops, mirroring->adds_mirrors ? "both" : mirroring->owner->name}, *mirroring};
    *out = &format->base;
    return TARN_OK;
}
