#include "iceberg/expiry.h"

#include "base/runtime.h"
#include "iceberg/reach.h"

/* Finds out whether snapshots are whole. It stops at the first that is not, so a manifest is read once. */
typedef struct inspector {
    const tarn_iceberg_table *table;
    tarn_map lasting; /* The listing's files. */
    tarn_reach reach;
    tarn_strings met; /* The list and the manifests that only the last snapshot has. */
    bool is_whole;
} inspector;

static bool has(const tarn_map *set, const char *text)
{
    return tarn_map_get(set, tarn_bytes_of(text), &(size_t){0});
}

static bool add_all(tarn_map *set, const tarn_strings *list)
{
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++)
        ok = tarn_map_put(set, tarn_bytes_of(list->items[i]), 0);
    return ok;
}

static tarn_status note_name(void *names, const char *path, int64_t size_bytes, tarn_error *err)
{
    const char *slash = strrchr(path, '/');
    (void)size_bytes;
    return tarn_allocated(tarn_strings_add(names, tarn_bytes_of(slash ? slash + 1 : path)), err);
}

static tarn_status inspect_metadata(void *context, const char *path, int64_t size_bytes, tarn_error *err)
{
    return note_name(&((inspector *)context)->met, path, size_bytes, err);
}

static tarn_status inspect_content(void *context, const char *path, int64_t size_bytes, tarn_error *err)
{
    inspector *self = context;
    (void)size_bytes;
    (void)err;
    self->is_whole &= has(&self->lasting, path);
    return TARN_OK;
}

static bool is_undecided(void *context, const char *manifest)
{
    (void)manifest;
    return ((inspector *)context)->is_whole;
}

/* If it is whole, `expiry`, which may be NULL, comes to need its files. */
static tarn_status inspect(inspector *self, const json_t *snapshot, tarn_expiry *expiry, tarn_error *err)
{
    tarn_status rc =
        tarn_reach_snapshot(&self->reach, self->table->base.storage, &self->table->metadata, snapshot, err);
    if (rc == TARN_OK && self->is_whole && expiry)
        rc = tarn_allocated(add_all(&expiry->needed, &self->met), err);
    tarn_strings_dispose(&self->met);
    return rc;
}

static bool name_others(const json_t *snapshots, const json_t *kept, json_t *ids)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(snapshots); i++) {
        int64_t id = tarn_snapshot_id(json_array_get(snapshots, i));
        ok = tarn_json_item(kept, "snapshot-id", id) || tarn_json_push(ids, json_integer(id));
    }
    return ok;
}

tarn_status tarn_expiry_plan(const tarn_iceberg_table *table, const tarn_listing *listing, bool keeps_history,
                             tarn_expiry *out, tarn_error *err)
{
    const json_t *snapshots = tarn_iceberg_member(&table->metadata, "snapshots");
    const json_t *snapshot = keeps_history ? table->metadata.snapshot : NULL;
    inspector self = {table, .reach = {inspect_metadata, inspect_content, is_undecided, .context = &self},
                      .is_whole = true};
    json_t *kept = json_array();
    size_t whole = 0;
    *out = (tarn_expiry){.snapshot_ids = json_array()};
    tarn_status rc = tarn_allocated(kept && out->snapshot_ids && add_all(&self.lasting, &listing->live) &&
                                        add_all(&self.lasting, &listing->retained),
                                    err);
    while (rc == TARN_OK && snapshot &&
           whole < TARN_MIN(listing->version_count, json_array_size(snapshots))) {
        bool has_room = whole + 1 < listing->version_count;
        if ((rc = inspect(&self, snapshot, has_room ? out : NULL, err)) != TARN_OK || !self.is_whole)
            break;
        whole++;
        rc = tarn_allocated(!has_room || json_array_append(kept, (json_t *)snapshot) == 0, err);
        snapshot =
            tarn_iceberg_find_snapshot(table->metadata.entry.metadata, tarn_snapshot_parent_id(snapshot));
    }
    out->is_overdue = whole < json_array_size(snapshots);
    if (rc == TARN_OK)
        rc = tarn_allocated(name_others(snapshots, kept, out->snapshot_ids), err);
    json_decref(kept);
    tarn_map_dispose(&self.lasting);
    tarn_reach_dispose(&self.reach);
    return rc;
}

static tarn_status note_file(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const char *suffix = strrchr(entry->name, '.');
    return tarn_allocated(!suffix || strcmp(suffix, ".avro") != 0 ||
                              tarn_strings_add(context, tarn_bytes_of(entry->name)),
                          err);
}

tarn_status tarn_expiry_list_files(tarn_expiry *expiry, const tarn_iceberg_table *table, tarn_error *err)
{
    char *folder = tarn_sprintf("%s/metadata", table->metadata.folder);
    tarn_status rc = folder ? tarn_storage_list(table->base.storage, folder, note_file, &expiry->names, err)
                            : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}

void tarn_expiry_remove_files(tarn_expiry *expiry, tarn_storage *storage, const tarn_iceberg_metadata *next)
{
    tarn_strings names = {0};
    tarn_reach reach = {note_name, .context = &names};
    bool ok = tarn_reach_snapshot(&reach, storage, next, next->snapshot, &(tarn_error){0}) == TARN_OK &&
              add_all(&expiry->needed, &names);
    for (size_t i = 0; ok && i < expiry->names.count; i++) {
        const char *name = expiry->names.items[i];
        char *uri = has(&expiry->needed, name) ? NULL : tarn_sprintf("%s/metadata/%s", next->folder, name);
        if (uri)
            tarn_storage_discard(storage, uri);
        tarn_free(uri);
    }
    tarn_reach_dispose(&reach);
    tarn_strings_dispose(&names);
}

void tarn_expiry_dispose(tarn_expiry *expiry)
{
    json_decref(expiry->snapshot_ids);
    tarn_strings_dispose(&expiry->names);
    tarn_map_dispose(&expiry->needed);
    *expiry = (tarn_expiry){0};
}
