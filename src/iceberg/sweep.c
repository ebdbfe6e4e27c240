#include "iceberg/sweep.h"

#include "base/runtime.h"
#include "iceberg/paths.h"
#include "iceberg/reach.h"
#include "iceberg/snapshot_tree.h"
#include "iceberg/territory.h"
#include "table/retry.h"
#include "table/state_folder.h"

enum {
    MOST_LINKS = 40 /* As in Linux. */
};

/* An idle ingest's handle may be days behind, so only the newest version can tell. */
static bool may_clean(const tarn_iceberg_sweep *sweep, const json_t *metadata)
{
    return (!sweep->uuid || json_equal(sweep->uuid, json_object_get(metadata, "table-uuid"))) &&
           (sweep->cleaning.pace == TARN_CLEAN_ALL ||
            !tarn_json_member_is(json_object_get(metadata, "properties"), TARN_UPKEEP_PROPERTY, "false"));
}

tarn_status tarn_sweep_reload(tarn_iceberg_sweep *sweep, tarn_error *err)
{
    tarn_catalog_entry entry = {0};
    tarn_iceberg_metadata next;
    if (sweep->cleaning.is_dry_run && sweep->metadata.entry.metadata)
        return TARN_OK;
    tarn_status rc = tarn_catalog_load(sweep->catalog, &sweep->name, &entry, err);
    if (rc == TARN_OK && !may_clean(sweep, entry.metadata)) {
        tarn_catalog_entry_dispose(&entry);
        return tarn_fail(err, TARN_NOT_FOUND, "%s is no longer the table to clean", sweep->name.text);
    }
    if (rc == TARN_OK && (rc = tarn_iceberg_metadata_init(&next, &entry, err)) == TARN_OK) {
        tarn_iceberg_metadata_dispose(&sweep->metadata);
        sweep->metadata = next;
    }
    return rc;
}

tarn_status tarn_sweep_write_note(tarn_iceberg_sweep *sweep, tarn_note_kind kind, json_t *body,
                                  tarn_error *err)
{
    return sweep->cleaning.is_dry_run ? tarn_notes_imagine(&sweep->imagined[kind], body, err)
                                      : tarn_note_write(sweep->storage, sweep->state_folder, kind, body, err);
}

tarn_status tarn_sweep_list_notes(const tarn_iceberg_sweep *sweep, tarn_note_kind kind, tarn_notes *out,
                                  tarn_error *err)
{
    tarn_status rc = tarn_notes_list(out, sweep->storage, sweep->state_folder, kind, err);
    for (size_t i = 0; rc == TARN_OK && i < sweep->imagined[kind].count; i++)
        rc = tarn_notes_imagine(out, sweep->imagined[kind].items[i].body, err);
    return rc;
}

char *tarn_sweep_released_uri(const tarn_iceberg_sweep *sweep, const json_t *file)
{
    const char *within = tarn_json_member_text(file, "within"), *uri = tarn_json_member_text(file, "uri");
    return within ? tarn_sprintf("%s/%s", sweep->metadata.folder, within) : tarn_strdup(uri ? uri : "");
}

typedef struct clearer {
    tarn_iceberg_sweep *sweep;
    tarn_suspects *suspects;
    bool follows_links;
} clearer;

static tarn_status clear_file(void *context, const char *path, int64_t size_bytes, tarn_error *err)
{
    const clearer *self = context;
    tarn_status rc = tarn_suspects_clear(self->suspects, path, err);
    (void)size_bytes;
    if (rc != TARN_OK || !self->follows_links || self->suspects->open_count == 0)
        return rc;
    char *uri = tarn_iceberg_locate(&self->sweep->metadata, path), *target = NULL;
    rc = tarn_allocated(uri, err);
    for (int links = 0; rc == TARN_OK && uri && links < MOST_LINKS; links++) {
        if ((rc = tarn_storage_follow(self->sweep->storage, uri, &target, err)) == TARN_OK && target)
            rc = tarn_suspects_clear(self->suspects, target, err);
        tarn_free(uri);
        uri = target;
    }
    tarn_free(uri);
    return rc;
}

/* `holder` is a table's metadata, or an expiring note. */
static tarn_status clear_statistics(clearer *self, const json_t *holder, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t m = 0; m < TARN_COUNT(tarn_statistics_members); m++) {
        const json_t *files = json_object_get(holder, tarn_statistics_members[m]);
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(files); i++) {
            const char *path = tarn_json_member_text(json_array_get(files, i), "statistics-path");
            rc = path ? clear_file(self, path, 0, err) : TARN_OK;
        }
    }
    return rc;
}

/* A snapshot that tarn wrote names its parent's files and new ones. So if it came after the suspects, its
 * parent answers for it. At a stream's pace that leaves one snapshot and the tags to read. */
static bool adds_no_suspect(const tarn_snapshot_tree *tree, size_t place, tarn_inquiry inquiry)
{
    const json_t *snapshot = json_array_get(tree->snapshots, place);
    return inquiry.newest_sequence != 0 &&
           tarn_json_integer(snapshot, "sequence-number", 0) > inquiry.newest_sequence &&
           tarn_json_member_is(json_object_get(snapshot, "summary"), "engine-name", "tarn") &&
           tarn_snapshot_tree_parent(tree, place) < place;
}

/* Oldest first, since those are the next to expire. Sets the id of the one that it could not read. */
static tarn_status clear_snapshots(clearer *self, tarn_inquiry inquiry, tarn_reach *reach, int64_t *failed_id,
                                   tarn_error *err)
{
    const tarn_iceberg_sweep *sweep = self->sweep;
    tarn_snapshot_tree tree;
    tarn_status rc = tarn_allocated(tarn_snapshot_tree_init(&tree, &sweep->metadata), err);
    for (size_t i = 0; rc == TARN_OK && self->suspects->open_count > 0 && i < tree.count; i++) {
        const json_t *snapshot = json_array_get(tree.snapshots, i);
        *failed_id = tarn_snapshot_id(snapshot);
        if (!adds_no_suspect(&tree, i, inquiry))
            rc = tarn_reach_snapshot(reach, sweep->storage, &sweep->metadata, snapshot, err);
    }
    tarn_snapshot_tree_dispose(&tree);
    return rc;
}

/* A dry run cannot move on, so it only leaves the snapshot out. */
static bool has_expired(tarn_iceberg_sweep *sweep, int64_t id)
{
    tarn_catalog_entry newest = {0};
    tarn_error ignored;
    if (!sweep->cleaning.is_dry_run)
        return tarn_sweep_reload(sweep, &ignored) == TARN_OK &&
               !tarn_iceberg_find_snapshot(sweep->metadata.entry.metadata, id);
    bool is_gone = tarn_catalog_load(sweep->catalog, &sweep->name, &newest, &ignored) == TARN_OK &&
                   !tarn_iceberg_find_snapshot(newest.metadata, id);
    tarn_catalog_entry_dispose(&newest);
    return is_gone;
}

tarn_status tarn_sweep_clear_named(tarn_iceberg_sweep *sweep, tarn_inquiry inquiry, tarn_suspects *suspects,
                                   tarn_error *err)
{
    clearer self = {sweep, suspects, inquiry.follows_links};
    tarn_reach reach = {clear_file, inquiry.opens_manifests ? clear_file : NULL, .context = &self};
    int64_t id = TARN_NO_SNAPSHOT;
    tarn_status rc = clear_snapshots(&self, inquiry, &reach, &id, err);
    for (int tries = 1; rc == TARN_CORRUPT && tries < TARN_MOST_COMMIT_TRIES && has_expired(sweep, id);
         tries++) {
        reach.allows_missing = sweep->cleaning.is_dry_run;
        rc = clear_snapshots(&self, inquiry, &reach, &id, err);
    }
    tarn_reach_dispose(&reach);
    return rc == TARN_OK ? clear_statistics(&self, sweep->metadata.entry.metadata, err)
                         : tarn_wrap(err, "cannot tell which files the table names");
}

tarn_status tarn_sweep_clear_expiring(tarn_iceberg_sweep *sweep, const json_t *note, tarn_suspects *suspects,
                                      tarn_error *err)
{
    const json_t *snapshots = json_object_get(note, "snapshots");
    clearer self = {sweep, suspects, true};
    tarn_reach reach = {clear_file, clear_file, .context = &self, .allows_missing = true};
    tarn_status rc = clear_statistics(&self, note, err);
    for (size_t i = 0; rc == TARN_OK && suspects->open_count > 0 && i < json_array_size(snapshots); i++)
        rc = tarn_reach_snapshot(&reach, sweep->storage, &sweep->metadata, json_array_get(snapshots, i), err);
    tarn_reach_dispose(&reach);
    return rc;
}

tarn_status tarn_sweep_remove(const tarn_iceberg_sweep *sweep, tarn_suspects *suspects, tarn_error *err)
{
    tarn_territory territory;
    tarn_removals removals = {.cleaning = &sweep->cleaning, .storage = sweep->storage};
    tarn_status rc = tarn_territory_init(&territory, sweep->storage, &sweep->metadata, err);
    for (size_t i = 0; rc == TARN_OK && i < suspects->count; i++)
        if (tarn_suspects_holds(suspects, suspects->items[i].name))
            rc = tarn_territory_remove(&territory, &removals, suspects->items[i], err);
    rc = tarn_removals_end(&removals, rc, err);
    return rc == TARN_OK ? tarn_buf_status(&suspects->key, err) : rc;
}

static bool add_state(const json_t *holder, tarn_strings *out)
{
    const char *name = tarn_json_member_text(holder, TARN_STATE_PROPERTY);
    return !name || tarn_strings_add(out, tarn_bytes_of(name));
}

static tarn_status name_states(void *context, tarn_strings *out, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = context;
    tarn_status rc = tarn_sweep_reload(sweep, err);
    if (rc != TARN_OK)
        return rc;
    const json_t *snapshots = tarn_iceberg_member(&sweep->metadata, "snapshots");
    bool ok = add_state(tarn_iceberg_member(&sweep->metadata, "properties"), out);
    for (size_t i = 0; ok && i < json_array_size(snapshots); i++)
        ok = add_state(json_object_get(json_array_get(snapshots, i), "summary"), out);
    return tarn_allocated(ok, err);
}

static tarn_status sweep_run(tarn_sweep *base, tarn_error *err)
{
    tarn_iceberg_sweep *sweep = (tarn_iceberg_sweep *)base;
    const tarn_cleaning *cleaning = &sweep->cleaning;
    tarn_status rc = cleaning->expires ? tarn_sweep_expired(sweep, err) : TARN_OK;
    if (rc == TARN_OK && cleaning->expires)
        rc = tarn_sweep_released(sweep, err);
    if (rc == TARN_OK)
        rc = tarn_state_folder_clean(sweep->storage, sweep->state_folder, cleaning, name_states, sweep, err);
    if (rc == TARN_OK && cleaning->removes_orphans)
        rc = tarn_sweep_orphans(sweep, err);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc; /* The table was dropped, with its files. */
}

static void sweep_destroy(tarn_sweep *base)
{
    tarn_iceberg_sweep *sweep = (tarn_iceberg_sweep *)base;
    for (size_t i = 0; i < TARN_COUNT(sweep->imagined); i++)
        tarn_notes_dispose(&sweep->imagined[i]);
    tarn_iceberg_metadata_dispose(&sweep->metadata);
    json_decref(sweep->uuid);
    tarn_free(sweep->state_folder);
    tarn_free(sweep);
}

tarn_iceberg_sweep *tarn_iceberg_sweep_new(const tarn_iceberg_table *table, const tarn_cleaning *cleaning)
{
    tarn_iceberg_sweep *sweep = tarn_alloc(1, sizeof *sweep);
    char *folder = sweep ? tarn_strdup(table->base.state_folder) : NULL;
    if (!folder) {
        tarn_free(sweep);
        return NULL;
    }
    *sweep = (tarn_iceberg_sweep){{sweep_run, sweep_destroy},
                                  table->base.storage,
                                  table->format->catalog,
                                  table->name,
                                  json_incref(tarn_iceberg_member(&table->metadata, "table-uuid")),
                                  *cleaning,
                                  .state_folder = folder};
    sweep->name.location = NULL;
    return sweep;
}
