#include "iceberg/snapshot.h"

#include <inttypes.h>

#include "base/runtime.h"
#include "iceberg/paths.h"

enum {
    FEW_ENTRIES = 64 /* So many cost less to copy than another manifest costs each reader. */
};

typedef struct builder {
    const tarn_iceberg_table *table;
    const tarn_iceberg_plan *plan;
    const json_t *schema;
    tarn_new_snapshot *snapshot;
    tarn_iceberg_settings settings;
    char uuid[TARN_UUID_TEXT_SIZE];
    tarn_manifest_writer *writers; /* For each spec, one for data and one for deletes. */
    tarn_manifest_list parents, written;
    tarn_bitset copied; /* The parents that the new manifests replace. */
    tarn_map dropped;   /* From tarn_content_file_key to places in the plan's list. */
    tarn_buf key;
    tarn_bitset found; /* The places whose entries were met. */
    bool loses_files;  /* The parent that is being looked at. */
} builder;

/* Notes the file before it is written, so that it is discarded whatever fails. NULL if memory ran out. */
static const char *name_file(builder *self, char *uri)
{
    tarn_strings *files = &self->snapshot->files;
    bool ok = uri && tarn_strings_add(files, tarn_bytes_of(uri));
    tarn_free(uri);
    return ok ? files->items[files->count - 1] : NULL;
}

static tarn_status close_writer(builder *self, tarn_manifest_writer *writer, tarn_error *err)
{
    tarn_manifest_file manifest;
    const char *uri = name_file(self, tarn_sprintf("%s/metadata/%s-m%zu.avro", self->table->metadata.folder,
                                                   self->uuid, self->written.count));
    tarn_status rc =
        uri ? tarn_manifest_store(writer, self->table->base.storage, uri, &manifest, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_manifest_list_add(&self->written, &manifest), err);
    tarn_manifest_writer_dispose(writer);
    return rc;
}

static tarn_status put_entry(builder *self, const tarn_manifest_entry *entry, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &self->table->metadata;
    const tarn_partitioning *partitioning = NULL;
    bool has_deletes = entry->file->content != TARN_DATA;
    tarn_status rc = tarn_iceberg_find_spec(metadata, entry->file->spec_id, &partitioning, err);
    if (rc != TARN_OK)
        return rc;
    tarn_manifest_writer *writer = &self->writers[2 * (partitioning - metadata->specs) + has_deletes];
    if (!writer->partitioning)
        rc = tarn_manifest_writer_init(writer, self->schema, partitioning, has_deletes,
                                       &self->snapshot->header, err);
    if (rc == TARN_OK)
        rc = tarn_manifest_add(writer, entry, err);
    if (rc == TARN_OK && (int64_t)writer->avro.file.size >= self->settings.manifest_bytes)
        rc = close_writer(self, writer, err);
    return rc;
}

static tarn_status look_at_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    builder *self = context;
    if (!tarn_content_file_key(entry->file, &self->key))
        return tarn_nomem(err);
    self->loses_files |= tarn_map_get(&self->dropped, tarn_buf_bytes(&self->key), &(size_t){0});
    return TARN_OK;
}

static tarn_status copy_entry(void *context, const tarn_manifest_entry *entry, tarn_error *err)
{
    builder *self = context;
    tarn_manifest_entry copy = *entry;
    size_t place = 0;
    if (!tarn_content_file_key(entry->file, &self->key))
        return tarn_nomem(err);
    bool dropped = tarn_map_get(&self->dropped, tarn_buf_bytes(&self->key), &place);
    if (dropped && !tarn_bitset_add(&self->found, place))
        return tarn_nomem(err);
    copy.status = dropped || self->table->truncated ? TARN_DELETED : TARN_EXISTING;
    if (copy.status == TARN_DELETED) {
        copy.snapshot_id = self->snapshot->header.id;
        tarn_file_tally_add(&self->snapshot->removed, entry->file);
    }
    return put_entry(self, &copy, err);
}

/* Copies a parent's entries if it loses a file, or if `always`. */
static tarn_status copy_parent(builder *self, size_t index, bool always, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &self->table->metadata;
    const tarn_manifest_file *manifest = &self->parents.items[index];
    tarn_buf contents = {0};
    self->loses_files = false;
    tarn_status rc = tarn_iceberg_fetch(self->table->base.storage, metadata, manifest->path, &contents, err);
    if (rc == TARN_OK && !always)
        rc = tarn_manifest_read(metadata, manifest, tarn_buf_bytes(&contents),
                                (tarn_manifest_visitor){look_at_entry, self, false}, err);
    if (rc == TARN_OK && (always || self->loses_files))
        rc = tarn_bitset_add(&self->copied, index)
                 ? tarn_manifest_read(metadata, manifest, tarn_buf_bytes(&contents),
                                      (tarn_manifest_visitor){copy_entry, self, true}, err)
                 : tarn_nomem(err);
    tarn_buf_dispose(&contents);
    return rc;
}

static bool may_hold_dropped_file(const builder *self, const tarn_manifest_file *manifest)
{
    for (size_t i = 0; i < self->plan->dropped.count; i++) {
        const tarn_content_file *file = self->plan->dropped.items[i];
        if (file->spec_id == manifest->spec_id && (file->content != TARN_DATA) == manifest->has_deletes &&
            file->sequence >= manifest->min_sequence && file->sequence <= manifest->sequence)
            return true;
    }
    return false;
}

static bool is_mergeable(const builder *self, const tarn_manifest_file *manifest)
{
    const tarn_partitioning *partitioning = NULL;
    tarn_error ignored;
    return tarn_manifest_is_live(manifest) && manifest->length < self->settings.manifest_bytes / 2 &&
           tarn_iceberg_find_spec(&self->table->metadata, manifest->spec_id, &partitioning, &ignored) ==
               TARN_OK &&
           tarn_partitioning_check(partitioning, &ignored) == TARN_OK;
}

/* The manifests of one spec and content, which would go into one. */
typedef struct tier {
    const tarn_manifest_file *first;
    double entries;
    size_t count;
} tier;

static tier *tier_of(tier *tiers, const tarn_manifest_file *manifest)
{
    while (tiers->first &&
           (tiers->first->spec_id != manifest->spec_id || tiers->first->has_deletes != manifest->has_deletes))
        tiers++;
    tiers->first = tiers->first ? tiers->first : manifest;
    return tiers;
}

/* A manifest joins the newer ones only once they are about its size, so an entry is copied a logarithmic
 * number of times. */
static bool choose_merges(const builder *self, tarn_bitset *out)
{
    const tarn_manifest_list *parents = &self->parents;
    int64_t mergeable = 0;
    for (size_t i = 0; i < parents->count; i++)
        mergeable += is_mergeable(self, &parents->items[i]);
    if (mergeable < self->settings.manifests_to_merge)
        return true;
    tier *tiers = tarn_alloc(parents->count, sizeof *tiers);
    tarn_bitset small = {0};
    bool ok = tiers != NULL;
    for (size_t i = 0; ok && i < parents->count; i++) {
        const tarn_manifest_file *manifest = &parents->items[i];
        double entries = (double)manifest->files[TARN_ADDED] + (double)manifest->files[TARN_EXISTING];
        tier *own = tier_of(tiers, manifest);
        if (!is_mergeable(self, manifest) || (own->count > 0 && entries > FEW_ENTRIES + own->entries))
            continue;
        own->entries += entries;
        own->count++;
        ok = tarn_bitset_add(&small, i);
    }
    for (uint64_t i = 0; ok && tarn_bitset_seek(&small, &i); i++)
        if (tier_of(tiers, &parents->items[i])->count > 1 || self->settings.manifests_to_merge == 1)
            ok = tarn_bitset_add(out, i);
    tarn_bitset_dispose(&small);
    tarn_free(tiers);
    return ok;
}

static bool lacks_dropped_files(const builder *self)
{
    return tarn_bitset_count(&self->found) < self->plan->dropped.count;
}

/* Oldest first, so that the entries stay in the order of their age. */
static tarn_status copy_parents(builder *self, tarn_error *err)
{
    const tarn_manifest_list *parents = &self->parents;
    tarn_bitset merged = {0};
    tarn_status rc = tarn_allocated(choose_merges(self, &merged), err);
    for (size_t i = parents->count; rc == TARN_OK && i-- > 0;) {
        const tarn_manifest_file *manifest = &parents->items[i];
        bool always = self->table->truncated || !manifest->counted || tarn_bitset_has(&merged, i);
        if (tarn_manifest_is_live(manifest) && (always || may_hold_dropped_file(self, manifest)))
            rc = copy_parent(self, i, always, err);
    }
    tarn_bitset_dispose(&merged);
    /* Some writers get a manifest's sequence numbers wrong. */
    for (size_t i = parents->count; rc == TARN_OK && lacks_dropped_files(self) && i-- > 0;)
        if (!tarn_bitset_has(&self->copied, i))
            rc = copy_parent(self, i, false, err);
    if (rc == TARN_OK && lacks_dropped_files(self))
        return tarn_fail(err, TARN_CORRUPT,
                         "a file that the commit replaces is in none of the table's manifests");
    return rc;
}

static tarn_status write_manifests(builder *self, tarn_error *err)
{
    const tarn_iceberg_plan *plan = self->plan;
    tarn_status rc =
        tarn_manifest_list_load(self->table->base.storage, &self->table->metadata, &self->parents, err);
    for (size_t i = 0; rc == TARN_OK && i < plan->dropped.count; i++)
        rc = tarn_allocated(tarn_content_file_key(plan->dropped.items[i], &self->key) &&
                                tarn_map_put(&self->dropped, tarn_buf_bytes(&self->key), i),
                            err);
    if (rc == TARN_OK)
        rc = copy_parents(self, err);
    for (size_t i = 0; rc == TARN_OK && i < plan->added.count; i++) {
        const tarn_manifest_entry entry = {TARN_ADDED, self->snapshot->header.id, TARN_NO_SEQUENCE,
                                           .file = plan->added.items[i]};
        tarn_file_tally_add(&self->snapshot->added, entry.file);
        rc = put_entry(self, &entry, err);
    }
    for (size_t i = 0; rc == TARN_OK && i < 2 * self->table->metadata.spec_count; i++)
        if (self->writers[i].partitioning)
            rc = close_writer(self, &self->writers[i], err);
    return rc;
}

static tarn_status write_list(builder *self, tarn_error *err)
{
    const tarn_snapshot_header *header = &self->snapshot->header;
    tarn_manifest_list list = {0};
    const char *uri = name_file(self, tarn_sprintf("%s/metadata/snap-%" PRId64 "-%s.avro",
                                                   self->table->metadata.folder, header->id, self->uuid));
    bool ok = uri != NULL;
    for (size_t i = self->written.count; ok && i-- > 0;)
        ok = tarn_manifest_list_add(&list, &self->written.items[i]);
    for (size_t i = 0; ok && i < self->parents.count; i++)
        if (tarn_manifest_is_live(&self->parents.items[i]) && !tarn_bitset_has(&self->copied, i))
            ok = tarn_manifest_list_add(&list, &self->parents.items[i]);
    tarn_status rc = tarn_allocated(ok, err);
    self->snapshot->next_row_id = header->first_row_id;
    if (rc == TARN_OK && header->format_version >= 3)
        rc = tarn_manifest_list_assign_row_ids(&list, &self->snapshot->next_row_id, err);
    if (rc == TARN_OK)
        rc = tarn_manifest_list_store(self->table->base.storage, uri, header, &list, err);
    tarn_manifest_list_dispose(&list);
    return rc;
}

static tarn_status make_header(const tarn_iceberg_table *table, tarn_snapshot_header *out, tarn_error *err)
{
    const tarn_iceberg_metadata *metadata = &table->metadata;
    uint64_t random;
    tarn_random(&random, sizeof random);
    out->id = (int64_t)TARN_MAX(random >> 1, 1);
    out->parent_id = tarn_snapshot_id(metadata->snapshot);
    if ((out->format_version = tarn_iceberg_format_version(table)) == 1)
        return TARN_OK;
    out->sequence = tarn_json_integer(metadata->entry.metadata, "last-sequence-number", 0);
    if (out->sequence < 0 || out->sequence == INT64_MAX)
        return tarn_fail(err, TARN_CORRUPT, "the table's last-sequence-number is out of range");
    out->sequence++;
    /* Starting again from 0 would give rows the ids of others. */
    out->first_row_id =
        tarn_json_integer(metadata->entry.metadata, "next-row-id", metadata->format_version >= 3 ? -1 : 0);
    if (out->first_row_id < 0)
        return tarn_fail(err, TARN_CORRUPT, "the table's next-row-id is missing or out of range");
    return TARN_OK;
}

tarn_status tarn_new_snapshot_write(const tarn_iceberg_table *table, const tarn_iceberg_plan *plan,
                                    const json_t *schema, tarn_new_snapshot *out, tarn_error *err)
{
    size_t writer_count = 2 * table->metadata.spec_count;
    builder self = {table,
                    plan,
                    schema,
                    out,
                    tarn_iceberg_settings_of(table->properties),
                    .writers = tarn_alloc(writer_count, sizeof *self.writers)};
    if (!self.writers)
        return tarn_nomem(err);
    tarn_random_uuid(self.uuid);
    out->is_replace = plan->is_replace;
    tarn_status rc = make_header(table, &out->header, err);
    if (rc == TARN_OK)
        rc = write_manifests(&self, err);
    if (rc == TARN_OK)
        rc = write_list(&self, err);
    for (size_t i = 0; i < writer_count; i++)
        tarn_manifest_writer_dispose(&self.writers[i]);
    tarn_free(self.writers);
    tarn_manifest_list_dispose(&self.parents);
    tarn_manifest_list_dispose(&self.written);
    tarn_bitset_dispose(&self.copied);
    tarn_bitset_dispose(&self.found);
    tarn_map_dispose(&self.dropped);
    tarn_buf_dispose(&self.key);
    return rc;
}

/* After its parent's even if the clock steps back or stands still, so that a time picks one snapshot. */
static int64_t timestamp_ms(const tarn_iceberg_metadata *metadata)
{
    int64_t now_ms = tarn_now_ms(), parent_ms = tarn_json_integer(metadata->snapshot, "timestamp-ms", 0);
    int64_t updated_ms = tarn_json_integer(metadata->entry.metadata, "last-updated-ms", 0);
    return TARN_MAX(TARN_MAX(now_ms, updated_ms), parent_ms + (parent_ms < INT64_MAX));
}

json_t *tarn_new_snapshot_json(const tarn_new_snapshot *snapshot, const tarn_iceberg_table *table,
                               const json_t *schema, const char *state)
{
    const tarn_snapshot_header *header = &snapshot->header;
    json_t *summary = tarn_snapshot_summary(&snapshot->added, &snapshot->removed, snapshot->is_replace,
                                            table->truncated ? NULL : table->metadata.snapshot, state);
    json_t *json = json_pack("{sI sI so ss sI}", "snapshot-id", (json_int_t)header->id, "timestamp-ms",
                             (json_int_t)timestamp_ms(&table->metadata), "summary", summary, "manifest-list",
                             snapshot->files.items[snapshot->files.count - 1], "schema-id",
                             (json_int_t)tarn_json_integer(schema, "schema-id", 0));
    if ((header->parent_id == TARN_NO_SNAPSHOT ||
         tarn_json_set_integer(json, "parent-snapshot-id", header->parent_id)) &&
        (header->format_version < 2 || tarn_json_set_integer(json, "sequence-number", header->sequence)) &&
        (header->format_version < 3 ||
         (tarn_json_set_integer(json, "first-row-id", header->first_row_id) &&
          tarn_json_set_integer(json, "added-rows", snapshot->next_row_id - header->first_row_id))))
        return json;
    json_decref(json);
    return NULL;
}

void tarn_new_snapshot_discard(const tarn_new_snapshot *snapshot, tarn_storage *storage)
{
    for (size_t i = 0; i < snapshot->files.count; i++)
        tarn_storage_discard(storage, snapshot->files.items[i]);
}

void tarn_new_snapshot_dispose(tarn_new_snapshot *snapshot)
{
    tarn_strings_dispose(&snapshot->files);
}
