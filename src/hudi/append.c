/* Writes new rows to new file groups, one open for each route. */
#include "base/map.h"
#include "base/runtime.h"
#include "hudi/drafts.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/layout.h"
#include "hudi/route.h"

tarn_status tarn_hudi_begin(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = writer->is_keyed ? TARN_OK : tarn_hudi_settle_layout(writer, err);
    return rc == TARN_OK ? tarn_hudi_announce(writer, err) : rc;
}

tarn_status tarn_hudi_announce(tarn_hudi_writer *writer, tarn_error *err)
{
    if (writer->pending.lock)
        return tarn_hudi_pending_beat(&writer->pending, err);
    tarn_status rc = tarn_hudi_finish_files(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_pending_begin(&writer->pending, writer->base.storage, writer->location,
                                     writer->base.exists ? NULL : &writer->properties, &writer->draft_time,
                                     err);
    /* If another writer has committed, its cleaner may have removed the files that logs would need read. */
    writer->must_rewrite |= tarn_hudi_commits_differ(&writer->commits, &writer->pending.commits);
    if (rc == TARN_OK)
        rc = tarn_hudi_drafts_adopt(writer, err);
    writer->pending.has_failed = rc != TARN_OK;
    return rc;
}

static tarn_status begin_rows(tarn_hudi_writer *writer, tarn_error *err)
{
    tarn_status rc = writer->is_keyed ? TARN_OK : tarn_hudi_settle_layout(writer, err);
    if (rc != TARN_OK)
        return rc;
    return !writer->pending.lock && tarn_hudi_only_appends(writer) ? tarn_hudi_drafts_begin(writer, err)
                                                                   : tarn_hudi_announce(writer, err);
}

static const tarn_hudi_time *time_of_files(const tarn_hudi_writer *writer)
{
    return writer->draft_time.text[0] ? &writer->draft_time : &writer->pending.instant.time;
}

char *tarn_hudi_base_path(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group, size_t serial)
{
    return tarn_sprintf("%s%s%s_0-0-%zu_%s.parquet", group->partition, group->partition[0] ? "/" : "",
                        group->file_id, serial, time_of_files(writer)->text);
}

tarn_status tarn_hudi_start_file(tarn_hudi_writer *writer, const tarn_hudi_live_group *group, char **path,
                                 tarn_hudi_file_writer **out, tarn_error *err)
{
    tarn_hudi_pending *pending = &writer->pending;
    const char *time = pending->instant.time.text;
    size_t serial = writer->file_serial++;
    bool is_draft = writer->draft_time.text[0];
    /* A scratch file lies among the markers, and goes with them. */
    char *named = group->is_scratch ? tarn_sprintf(TARN_HUDI_MARKERS "/%s/scratch-%zu", time, serial)
                                    : tarn_hudi_base_path(writer, group, serial);
    if (!(*path = named))
        return tarn_nomem(err);
    bool is_created = tarn_hudi_group_is_new(group) || writer->merges_on_read;
    if (!group->is_scratch && !is_draft &&
        tarn_hudi_pending_mark(pending, group->partition, *path,
                               is_created ? TARN_HUDI_CREATE : TARN_HUDI_MERGE, err) != TARN_OK)
        return tarn_error_status(err);
    if (is_draft && !(*path = tarn_hudi_draft_path(named))) {
        tarn_free(named);
        return tarn_nomem(err);
    }
    const tarn_hudi_file_spec spec = {
        .storage = writer->base.storage,
        .location = writer->location,
        .partition = group->partition,
        .path = *path,
        .name = group->is_scratch ? group->file_id : tarn_hudi_last_name(named),
        .stored = &writer->stored,
        .derived = &writer->derived,
        .keying = &writer->keying,
        .time = *time_of_files(writer),
        .serial = serial + (is_draft ? writer->draft_salt : 0),
        .restamps = writer->is_retiming,
        .has_bloom = !group->is_scratch,
        .parquet = tarn_hudi_writer_settings(writer).parquet,
        .may_come_late = &pending->may_get_late_files,
    };
    tarn_status rc = tarn_hudi_file_writer_new(&spec, out, err);
    if (is_draft)
        tarn_free(named);
    return rc;
}

tarn_status tarn_hudi_place_file(tarn_hudi_writer *writer, const char *partition, const char *source,
                                 const char *path, tarn_error *err)
{
    char *from = tarn_sprintf("%s/%s", writer->location, source),
         *to = tarn_sprintf("%s/%s", writer->location, path);
    tarn_status rc = from && to
                         ? tarn_hudi_pending_mark(&writer->pending, partition, path, TARN_HUDI_CREATE, err)
                         : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_storage_copy(writer->base.storage, from, to, err);
    if (rc != TARN_OK)
        writer->pending.may_get_late_files = true;
    tarn_free(from);
    tarn_free(to);
    return rc;
}

tarn_status tarn_hudi_withdraw_file(const tarn_hudi_writer *writer, const tarn_hudi_live_group *group,
                                    tarn_error *err)
{
    return group->is_scratch
               ? TARN_OK
               : tarn_hudi_remove_file(writer->base.storage, writer->location, group->path, err);
}

tarn_status tarn_hudi_finish_file(tarn_hudi_live_group *group, tarn_error *err)
{
    tarn_status rc = group->open
                         ? tarn_hudi_file_finish(group->open, &group->size_bytes, &group->row_count, err)
                         : TARN_OK;
    tarn_hudi_file_writer_free(group->open);
    group->open = NULL;
    return rc;
}

typedef struct filling {
    tarn_hudi_writer *writer;
    tarn_hudi_live_group *group;
} filling;

static tarn_status write_rows(void *context, const tarn_slice *slices, size_t count, tarn_error *err)
{
    const filling *self = context;
    tarn_hudi_live_group *group = self->group;
    tarn_status rc = TARN_OK;
    if (!group->open &&
        (rc = tarn_hudi_start_file(self->writer, group, &group->path, &group->open, err)) == TARN_OK)
        rc = tarn_allocated(tarn_hudi_file_take_new_rows(group->open, &group->derived), err);
    for (size_t i = 0; rc == TARN_OK && i < count; i++)
        rc = tarn_hudi_file_add(group->open, slices[i], err);
    return rc;
}

/* Writes the group's pile, and then these rows. */
static tarn_status drain(tarn_hudi_writer *writer, tarn_hudi_live_group *group, const tarn_slice *slices,
                         size_t count, tarn_error *err)
{
    return tarn_pile_drain(&group->pile, &writer->base.schema.root, slices, count, write_rows,
                           &(filling){writer, group}, err);
}

static tarn_status finish_group(tarn_hudi_writer *writer, tarn_hudi_live_group *group, tarn_error *err)
{
    tarn_status rc = drain(writer, group, NULL, 0, err);
    return rc == TARN_OK ? tarn_hudi_finish_file(group, err) : rc;
}

static tarn_status finish_one(void *writer, size_t index, tarn_error *err)
{
    return finish_group(writer, ((tarn_hudi_writer *)writer)->groups[index], err);
}

tarn_status tarn_hudi_finish_files(tarn_hudi_writer *writer, tarn_error *err)
{
    int64_t rows = 0;
    for (size_t i = 0; i < writer->group_count; i++)
        rows = TARN_MAX(rows, tarn_hudi_group_takes_rows(writer->groups[i]) ? writer->groups[i]->inserts : 0);
    return tarn_hudi_parallel(writer, writer->group_count, tarn_hudi_footer_memory(rows), finish_one, writer,
                              err);
}

/* One route's rows in this call. Routes that lead to one group make a list. */
typedef struct job {
    const tarn_hudi_route *route;
    tarn_hudi_live_group *group; /* NULL unless it is the first of its list. */
    size_t next;                 /* The next job of the list, or 0. */
} job;

typedef struct appender {
    tarn_hudi_writer *writer;
    tarn_locator *locators;
    int64_t file_bytes;
    job *jobs;
    size_t job_count, job_capacity;
    tarn_map open, firsts; /* From a destination, to its group and to its first job. */
    tarn_buf destination;
} appender;

/* Without room for the pile, the rows are written after all. */
static tarn_status add_rows(const appender *self, tarn_hudi_live_group *group, const tarn_split_part *part,
                            tarn_error *err)
{
    const tarn_table *table = &self->writer->base;
    group->segments->is_claimed |= self->locators && group->segments->count == 0;
    for (size_t s = 0; s < part->slice_count; s++) {
        for (size_t i = 0; self->locators && i < part->slices[s].count; i++)
            self->locators[tarn_split_ordinal(&part->origins[s], i)] =
                tarn_hudi_locator(group->segments, group->segments->count + i);
        group->segments->count += part->slices[s].count;
    }
    group->inserts = (int64_t)group->segments->count;
    bool piles = table->is_stowing && !tarn_pile_is_ripe(&group->pile, part->slices, part->slice_count);
    tarn_status rc =
        piles ? tarn_pile_add(&group->pile, &table->schema.root, part->slices, part->slice_count, err)
              : TARN_OK;
    return !piles || rc == TARN_IO ? drain(self->writer, group, part->slices, part->slice_count, err) : rc;
}

static tarn_status run_job(void *context, size_t index, tarn_error *err)
{
    const appender *self = context;
    const job *first = &self->jobs[index];
    tarn_hudi_live_group *group = first->group;
    tarn_status rc = TARN_OK;
    if (!group)
        return TARN_OK;
    for (size_t i = group->derived.count; rc == TARN_OK && i < first->route->derived->count; i++)
        rc = tarn_allocated(tarn_strings_add(&group->derived, tarn_bytes_of(first->route->derived->items[i])),
                            err);
    for (const job *at = first; rc == TARN_OK && at; at = at->next ? &self->jobs[at->next] : NULL)
        rc = add_rows(self, group, &at->route->rows, err);
    if (rc != TARN_OK || !group->open)
        return rc;
    rc = tarn_hudi_file_flush(group->open, err);
    /* The commit packs a file that was finished early. */
    if (rc != TARN_OK ||
        (tarn_hudi_file_size(group->open) < self->file_bytes && tarn_hudi_file_may_wait(group->open)))
        return rc;
    return finish_group(self->writer, group, err);
}

static tarn_bytes name_destination(appender *self, const char *partition, int32_t bucket,
                                   const tarn_hudi_live_group *home)
{
    self->destination.size = 0;
    tarn_buf_printf(&self->destination, "%d/%s/%s", bucket, home ? home->file_id : "", partition);
    return tarn_buf_bytes(&self->destination);
}

static tarn_hudi_live_group *add_group(tarn_hudi_writer *writer, const tarn_hudi_route *route)
{
    if (route->home)
        return tarn_hudi_group_add_scratch(writer, route->home);
    tarn_hudi_live_group *group = tarn_hudi_group_add(writer, route->partition, route->bucket);
    if (group)
        group->is_written = true;
    return group;
}

static bool add_job(appender *self, const tarn_hudi_route *route)
{
    tarn_bytes destination = name_destination(self, route->partition, route->bucket, route->home);
    size_t index = self->job_count, found = 0;
    if (!TARN_RESERVE(self->jobs, self->job_capacity, index + 1))
        return false;
    job *own = &self->jobs[self->job_count++];
    own->route = route;
    if (tarn_map_get(&self->firsts, destination, &found)) {
        own->next = self->jobs[found].next;
        self->jobs[found].next = index;
        return true;
    }
    bool is_open = tarn_map_get(&self->open, destination, &found);
    own->group = is_open ? self->writer->groups[found] : add_group(self->writer, route);
    return own->group && tarn_map_put(&self->firsts, destination, index);
}

static bool assign_jobs(appender *self, const tarn_hudi_routing *routing)
{
    const tarn_hudi_writer *writer = self->writer;
    bool ok = true;
    for (size_t i = 0; ok && i < writer->group_count; i++) {
        const tarn_hudi_live_group *group = writer->groups[i];
        if (tarn_hudi_group_takes_rows(group))
            ok = tarn_map_put(&self->open,
                              name_destination(self, group->partition, group->bucket, group->home), i);
    }
    for (size_t f = 0; f < routing->split.count; f++)
        for (size_t i = 0; ok && i < routing->forks[f].count; i++)
            ok = add_job(self, &routing->forks[f].routes[i]);
    return ok && !self->destination.failed;
}

tarn_status tarn_hudi_append(tarn_hudi_writer *writer, const tarn_slice *slices, size_t count,
                             tarn_locator *locators, tarn_error *err)
{
    appender self = {writer, locators, tarn_hudi_writer_settings(writer).file_bytes, .jobs = NULL};
    tarn_hudi_routing routing = {0};
    tarn_status rc = begin_rows(writer, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_route_rows(writer, slices, count, &routing, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(assign_jobs(&self, &routing), err);
    if (rc == TARN_OK)
        rc = tarn_storage_parallel(writer->location, self.job_count, TARN_WRITER_BYTES, run_job, &self, err);
    for (size_t i = 0; i < count; i++)
        writer->rows_added += (int64_t)slices[i].count;
    tarn_free(self.jobs);
    tarn_map_dispose(&self.open);
    tarn_map_dispose(&self.firsts);
    tarn_buf_dispose(&self.destination);
    tarn_hudi_routing_dispose(&routing);
    return rc;
}
