/* Writes new rows to new file groups, one open for each partition. */
#include "base/map.h"
#include "base/runtime.h"
#include "hudi/groups.h"
#include "hudi/schema.h"
#include "table/split.h"

enum {
    MOST_OPEN_FILES = 64 /* Past these a file is finished at once, and the commit packs it. */
};

typedef struct key_probe {
    const char *name;
    bool *names_parts;
} key_probe;

static tarn_status probe_key(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                             tarn_error *err)
{
    const key_probe *probe = context;
    tarn_bytes key = tarn_column_value(&rows.batch->children[0], tarn_slice_row(&rows, 0)).bytes,
               name = tarn_bytes_of(probe->name);
    (void)locators, (void)err;
    *probe->names_parts = key.size > name.size && tarn_bytes_starts(key, name) && key.data[name.size] == ':';
    *stop = true;
    return TARN_OK;
}

/* Some releases of the complex generator spell a key of one column without its name, and no property says so.
 */
static tarn_status follow_stored_keys(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_hudi_keying *keying = &writer->keying;
    if (!keying->names_parts || keying->key.names.count != 1)
        return TARN_OK;
    const tarn_field columns = {.type.kind = TARN_STRUCT,
                                .children = &tarn_hudi_meta_fields.children[TARN_HUDI_RECORD_KEY],
                                .child_count = 1};
    const tarn_scan scan = {TARN_VIEW_COMMITTED, &columns, probe_key,
                            &(key_probe){keying->key.names.items[0], &keying->names_parts}};
    bool found = false;
    tarn_status rc = tarn_hudi_groups_load(writer, err);
    for (size_t i = 0; rc == TARN_OK && !found && i < writer->group_count; i++)
        rc = tarn_hudi_group_scan(writer, writer->groups[i], &scan, &found, err);
    return rc;
}

tarn_status tarn_hudi_begin(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    if (!writer->is_keyed) {
        tarn_hudi_keying_dispose(&writer->keying);
        rc = tarn_hudi_keying_init(&writer->keying, &writer->properties, writer->version, &writer->stored,
                                   err);
        if (rc == TARN_OK)
            rc = follow_stored_keys(writer, err);
        writer->is_keyed = true;
    }
    if (rc != TARN_OK || writer->pending.lock)
        return rc;
    return tarn_hudi_pending_begin(&writer->pending, writer->base.storage, writer->location,
                                   writer->base.exists ? NULL : &writer->properties, err);
}

tarn_status tarn_hudi_start_file(tarn_hudi_writer *writer, const tarn_hudi_live_group *group, char **path,
                                 tarn_hudi_file_writer **out, tarn_error *err)
{
    const tarn_hudi_pending *pending = &writer->pending;
    size_t serial = writer->file_serial++;
    *path = tarn_sprintf("%s%s%s_0-0-%zu_%s.parquet", group->partition, group->partition[0] ? "/" : "",
                         group->file_id, serial, pending->instant.time.text);
    tarn_status rc =
        *path ? tarn_hudi_pending_mark(pending, group->partition, *path, tarn_hudi_group_is_new(group), err)
              : tarn_nomem(err);
    if (rc != TARN_OK)
        return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
    const tarn_hudi_file_spec spec = {writer->base.storage,
                                      writer->location,
                                      group->partition,
                                      *path,
                                      &writer->stored,
                                      &writer->keying,
                                      pending->instant.time,
                                      serial,
                                      tarn_hudi_writer_settings(writer).parquet};
    return tarn_hudi_file_writer_new(&spec, out, err);
}

tarn_status tarn_hudi_withdraw_file(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                    tarn_error *err)
{
    char *uri = tarn_sprintf("%s/%s", writer->location, group->path);
    tarn_status rc = uri ? tarn_storage_remove_durably(writer->base.storage, uri, err) : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

static tarn_status finish_file(tarn_hudi_live_group *group, tarn_error *err)
{
    tarn_status rc = group->open ? tarn_hudi_file_finish(group->open, &group->size_bytes, err) : TARN_OK;
    tarn_hudi_file_writer_free(group->open);
    group->open = NULL;
    return rc;
}

static tarn_status finish_one(void *writer, size_t index, tarn_error *err)
{
    return finish_file(((tarn_hudi_writer *)writer)->groups[index], err);
}

tarn_status tarn_hudi_finish_files(tarn_hudi_writer *writer, tarn_error *err)
{
    return tarn_parallel(writer->group_count, finish_one, writer, err);
}

/* The rows of one group in this call. Values that share a path, as null and "" do, make one list. */
typedef struct job {
    tarn_hudi_live_group *group;
    const tarn_split_part *part;
    size_t next; /* The next job of the list, or 0. */
    bool is_first, stays_open;
} job;

typedef struct appender {
    tarn_hudi_writer *writer;
    tarn_locator *locators;
    int64_t file_bytes;
    job *jobs;
} appender;

static tarn_status add_part(const appender *self, tarn_hudi_live_group *group, const tarn_split_part *part,
                            tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t s = 0; rc == TARN_OK && s < part->slice_count; s++) {
        for (size_t i = 0; self->locators && i < part->slices[s].count; i++)
            self->locators[tarn_split_ordinal(&part->origins[s], i)] =
                tarn_hudi_locator(group->segments, group->segments->count + i);
        group->segments->count += part->slices[s].count;
        rc = tarn_hudi_file_add(group->open, part->slices[s], err);
    }
    group->row_count = group->inserts = (int64_t)group->segments->count;
    return rc;
}

static tarn_status run_job(void *context, size_t index, tarn_error *err)
{
    const appender *self = context;
    const job *first = &self->jobs[index];
    tarn_hudi_live_group *group = first->group;
    if (!first->is_first)
        return TARN_OK;
    tarn_status rc =
        group->open ? TARN_OK : tarn_hudi_start_file(self->writer, group, &group->path, &group->open, err);
    for (const job *at = first; rc == TARN_OK && at; at = at->next ? &self->jobs[at->next] : NULL)
        rc = add_part(self, group, at->part, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_file_flush(group->open, err);
    if (rc != TARN_OK || (first->stays_open && tarn_hudi_file_size(group->open) < self->file_bytes &&
                          group->row_count < INT32_MAX))
        return rc;
    return finish_file(group, err);
}

static bool assign_jobs(const appender *self, const tarn_split *split)
{
    tarn_hudi_writer *writer = self->writer;
    tarn_map open = {0}, firsts = {0};
    tarn_buf path = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < writer->group_count; i++)
        ok = !writer->groups[i]->open || tarn_map_put(&open, tarn_bytes_of(writer->groups[i]->partition), i);
    for (size_t i = 0, found = 0, open_count = open.count; ok && i < split->count; i++) {
        job *own = &self->jobs[i];
        own->part = &split->parts[i];
        path.size = 0;
        tarn_hudi_partition_path(&writer->keying, own->part->tuple, &path);
        if (tarn_map_get(&firsts, tarn_buf_bytes(&path), &found)) {
            own->next = self->jobs[found].next;
            self->jobs[found].next = i;
            continue;
        }
        bool is_open = tarn_map_get(&open, tarn_buf_bytes(&path), &found);
        own->group =
            is_open ? writer->groups[found] : tarn_hudi_group_add(writer, tarn_buf_string(&path), NULL);
        own->is_first = true;
        own->stays_open = is_open || open_count++ < MOST_OPEN_FILES;
        if ((ok = own->group && !path.failed && tarn_map_put(&firsts, tarn_buf_bytes(&path), i)))
            own->group->is_written = true;
    }
    tarn_buf_dispose(&path);
    tarn_map_dispose(&open);
    tarn_map_dispose(&firsts);
    return ok;
}

tarn_status tarn_hudi_append(tarn_hudi_writer *writer, const tarn_slice *slices, size_t count,
                             tarn_locator *locators, tarn_error *err)
{
    appender self = {writer, locators, tarn_hudi_writer_settings(writer).file_bytes, NULL};
    tarn_split split = {0};
    tarn_status rc = tarn_hudi_begin(writer, err);
    if (rc == TARN_OK)
        rc = tarn_split_rows(&writer->base.schema, &writer->base.spec, slices, count, &split, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(
            (self.jobs = tarn_alloc(split.count, sizeof *self.jobs)) && assign_jobs(&self, &split), err);
    if (rc == TARN_OK)
        rc = tarn_parallel(split.count, run_job, &self, err);
    for (size_t i = 0; i < count; i++)
        writer->rows_added += (int64_t)slices[i].count;
    tarn_free(self.jobs);
    tarn_split_dispose(&split);
    return rc;
}
