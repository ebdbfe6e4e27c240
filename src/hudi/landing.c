/* Lands a job. The new groups are built beside the old ones, which stay as they are until the commit has
 * landed, so that a failure leaves the handle as it was. */
#include "base/map.h"
#include "base/runtime.h"
#include "hudi/commit.h"
#include "hudi/compaction.h"
#include "hudi/delta.h"
#include "hudi/instants.h"

typedef struct landing {
    tarn_hudi_writer *writer;
    tarn_map places;    /* From a group's id and partition to its index. */
    size_t first_added; /* Among the writer's groups. */
    tarn_field columns;
    tarn_buf name;
    tarn_compaction_report *report;
    bool is_renumbered; /* Since the job was planned. */
} landing;

static tarn_bytes name_of(landing *self, const tarn_hudi_live_group *group)
{
    self->name.size = 0;
    tarn_buf_printf(&self->name, "%s/%s", group->file_id, group->partition);
    return tarn_buf_bytes(&self->name);
}

static bool place_groups(landing *self)
{
    bool ok = true;
    tarn_map_dispose(&self->places);
    self->first_added = self->writer->group_count;
    for (size_t i = 0; ok && i < self->first_added; i++)
        ok = tarn_map_put(&self->places, name_of(self, self->writer->groups[i]), i);
    return ok && !self->name.failed;
}

/* Whether the handle has known the group throughout, and so what has changed in it. */
static bool is_followed(const landing *self, const tarn_hudi_live_group *now,
                        const tarn_hudi_live_group *then)
{
    const tarn_hudi_segment *segment = now->segments;
    for (const tarn_hudi_segment *copy = then->segments; copy; copy = copy->next, segment = segment->next)
        if (!segment || segment->number != copy->number)
            return false;
    return !self->is_renumbered;
}

/* The time alone does not tell, since a write may be hidden behind an earlier one's file (view.h). */
static bool has_same_base(const tarn_hudi_live_group *now, const tarn_hudi_live_group *then)
{
    return tarn_hudi_time_compare(&now->committed, &then->committed) == 0 &&
           strcmp(now->path ? now->path : "", then->path ? then->path : "") == 0;
}

/* The group that a job's copy was made of. NULL if it has been written again, or has logs of another
 * writer's. */
static tarn_hudi_live_group *find_source(landing *self, const tarn_hudi_live_group *then)
{
    size_t place;
    if (!tarn_map_get(&self->places, name_of(self, then), &place))
        return NULL;
    tarn_hudi_live_group *now = self->writer->groups[place];
    bool is_unchanged = now->log_bytes == then->log_bytes && !then->has_unsettled_logs;
    return has_same_base(now, then) && (is_followed(self, now, then) || is_unchanged) ? now : NULL;
}

static bool can_land(landing *self, const tarn_hudi_merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        if (!find_source(self, &merge->sources[i]))
            return false;
    return true;
}

/* Removes from `to` the rows that the job took from `then`, and that `now` has lost. `now` may be NULL. */
static bool carry_removals(const tarn_hudi_segment *then, const tarn_hudi_segment *now, tarn_hudi_segment *to)
{
    if (!now || tarn_bitset_count(&now->removed) == tarn_bitset_count(&then->removed)) {
        to->count += then->count - tarn_bitset_count(&then->gone) - tarn_bitset_count(&then->removed);
        return true;
    }
    for (uint64_t at = 0; at < then->count; at++) {
        if (tarn_bitset_has(&then->gone, at) || tarn_bitset_has(&then->removed, at))
            continue;
        if (tarn_bitset_has(&now->removed, at) &&
            !(tarn_bitset_add(&to->removed, to->count) && tarn_bitset_add(&to->unnoted, to->count)))
            return false;
        to->count++;
    }
    to->group->has_removals = to->group->has_unnoted = true;
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status add_to_scratch(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                                  tarn_error *err)
{
    tarn_hudi_live_group *scratch = context;
    (void)locators, (void)stop;
    scratch->segments->count += rows.count;
    return tarn_hudi_file_add(scratch->open, rows, err);
}

/* The rows that the source's logs have gained are written again, because they name their group. */
static tarn_status carry_rows(landing *self, const tarn_hudi_live_group *source, tarn_hudi_segment *first,
                              tarn_hudi_live_group *heir, tarn_error *err)
{
    tarn_hudi_writer *writer = self->writer;
    tarn_hudi_live_group *scratch = heir->scratches;
    tarn_status rc = TARN_OK;
    if (!scratch) {
        if (!(scratch = heir->scratches = tarn_hudi_group_add_scratch(writer, heir)))
            return tarn_nomem(err);
        rc = tarn_hudi_start_file(writer, scratch, &scratch->path, &scratch->open, err);
    }
    const tarn_hudi_group_scan scan = {&self->columns, add_to_scratch, scratch, .first_block = first};
    return rc == TARN_OK ? tarn_hudi_scan_group(writer, source, &scan, &(bool){false}, err) : rc;
}

static tarn_status take_source(landing *self, const tarn_hudi_live_group *then, tarn_hudi_live_group *heir,
                               tarn_error *err)
{
    tarn_hudi_live_group *now = find_source(self, then);
    if (!now)
        return tarn_nomem(err);
    tarn_hudi_segment *segment = is_followed(self, now, then) ? now->segments : NULL;
    bool ok = tarn_hudi_replace_group(self->writer, now);
    for (const tarn_hudi_segment *copy = then->segments; ok && copy; copy = copy->next) {
        ok = carry_removals(copy, segment, heir->segments);
        segment = segment ? segment->next : NULL;
    }
    now->is_leaving = true;
    self->report->data_files_removed++;
    self->report->change_files_removed += now->log_count;
    self->report->bytes_removed += now->size_bytes + now->log_bytes;
    return !ok ? tarn_nomem(err) : segment ? carry_rows(self, now, segment, heir, err) : TARN_OK;
}

static tarn_status place_file(tarn_hudi_writer *writer, const tarn_hudi_merge *merge,
                              tarn_hudi_live_group *heir, tarn_error *err)
{
    if (!(heir->path = tarn_hudi_base_path(writer, heir, writer->file_serial++)))
        return tarn_nomem(err);
    return tarn_hudi_place_file(writer, heir->partition, merge->path, heir->path, err);
}

static tarn_status add_heir(landing *self, const tarn_hudi_merge *merge, tarn_error *err)
{
    tarn_hudi_writer *writer = self->writer;
    tarn_hudi_live_group *heir =
        tarn_hudi_group_add(writer, merge->sources->partition, merge->sources->bucket);
    if (!heir)
        return tarn_nomem(err);
    tarn_free(heir->file_id);
    heir->committed = writer->pending.instant.time; /* So that it takes a log. */
    heir->is_written = true;
    heir->size_bytes = merge->size_bytes;
    heir->inserts = heir->row_count = merge->row_count;
    tarn_status rc = (heir->file_id = tarn_strdup(merge->file_id)) ? place_file(writer, merge, heir, err)
                                                                   : tarn_nomem(err);
    for (size_t i = 0; rc == TARN_OK && i < merge->count; i++)
        rc = take_source(self, &merge->sources[i], heir, err);
    if (rc == TARN_OK && heir->segments->count != (uint64_t)merge->row_count)
        return tarn_fail(err, TARN_CORRUPT,
                         "the files of the group %s have fewer rows than were written to them",
                         merge->sources->file_id);
    return rc == TARN_OK && heir->scratches ? tarn_hudi_finish_file(heir->scratches, err) : rc;
}

/* Where readers could merge a log wrongly, the changes go into the base file. */
static tarn_status write_changes(landing *self, tarn_error *err)
{
    tarn_hudi_writer *writer = self->writer;
    bool logs = false;
    size_t count = 0;
    tarn_status rc = writer->merges_on_read ? tarn_hudi_check_logs(writer, &logs, err) : TARN_OK;
    if (rc != TARN_OK || logs)
        return logs && rc == TARN_OK ? tarn_hudi_write_logs(writer, err) : rc;
    tarn_hudi_live_group **targets = tarn_alloc(writer->group_count, sizeof(tarn_hudi_live_group *));
    if (!targets)
        return tarn_nomem(err);
    for (size_t i = self->first_added; i < writer->group_count; i++) {
        tarn_hudi_live_group *heir = writer->groups[i];
        if (!heir->has_removals && !heir->scratches)
            continue;
        heir->committed = (tarn_hudi_time){0};
        heir->packed = heir->scratches;
        heir->scratches = NULL;
        targets[count++] = heir;
    }
    rc = tarn_hudi_rewrite_groups(writer, targets, count, &writer->stored, &writer->stored, err);
    tarn_free(targets);
    return rc;
}

static bool is_leaving(const tarn_hudi_live_group *group)
{
    return group->is_leaving;
}

static tarn_status replace_groups(landing *self, const tarn_hudi_job *job, tarn_error *err)
{
    tarn_hudi_writer *writer = self->writer;
    tarn_compaction_report *report = self->report;
    tarn_status rc = tarn_allocated(
        (self->columns = tarn_hudi_carried_columns(&writer->stored, &writer->derived)).children != NULL, err);
    writer->must_rewrite = false; /* It was for staged rows. */
    for (size_t i = 0; rc == TARN_OK && i < job->count; i++)
        if (can_land(self, &job->merges[i]) && (rc = add_heir(self, &job->merges[i], err)) == TARN_OK)
            report->groups++;
    if (rc == TARN_OK)
        rc = self->name.failed ? tarn_nomem(err) : write_changes(self, err);
    for (size_t i = self->first_added; i < writer->group_count; i++) {
        report->data_files_added++;
        report->change_files_added += writer->groups[i]->new_log != NULL;
        report->bytes_added += writer->groups[i]->size_bytes + writer->groups[i]->new_log_bytes;
    }
    tarn_commit_report done = {0};
    if (rc == TARN_OK)
        rc = tarn_hudi_commit_clustering(writer, &done, err);
    report->version = done.version;
    for (size_t i = 0; done.version == 0 && i < writer->group_count; i++)
        writer->groups[i]->is_leaving = i >= self->first_added;
    tarn_hudi_groups_drop(writer, is_leaving);
    json_decref(writer->replaced);
    writer->replaced = NULL;
    writer->is_rewritten = writer->must_rewrite = false;
    /* The caller must learn that rows have moved. A copy of the ledger that is behind is only noticed. */
    return done.version != 0 ? TARN_OK : rc;
}

static bool has_staged(const tarn_hudi_writer *writer)
{
    bool has = writer->is_truncated || writer->is_rewritten ||
               !tarn_field_equal(&writer->stored, &writer->committed_stored);
    for (size_t i = 0; i < writer->group_count; i++)
        has |= writer->groups[i]->has_removals || tarn_hudi_group_is_new(writer->groups[i]);
    return has;
}

tarn_status tarn_hudi_land(tarn_table *table, tarn_compaction *compaction, tarn_compaction_report *report,
                           tarn_error *err)
{
    tarn_hudi_writer *writer = (tarn_hudi_writer *)table;
    tarn_hudi_job *job = (tarn_hudi_job *)compaction;
    landing self = {writer, .report = report, .is_renumbered = job->reclaim_count != writer->reclaim_count};
    bool has_any = false;

    *report = (tarn_compaction_report){.discarded_groups = (int64_t)job->count};
    if (has_staged(writer)) {
        tarn_hudi_pending_admit(&writer->pending); /* An earlier try may have kept the lock. */
        return TARN_OK;
    }
    tarn_status rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(place_groups(&self), err);
    for (size_t i = 0; rc == TARN_OK && i < job->count; i++)
        has_any |= can_land(&self, &job->merges[i]);
    if (has_any && (rc = tarn_hudi_take_turn(writer, err)) == TARN_OK)
        rc = replace_groups(&self, job, err);
    if (rc != TARN_OK)
        *report = (tarn_compaction_report){0};
    report->discarded_groups = (int64_t)job->count - report->groups;
    /* A busy writer would always come first, so a caller that is seen to try again keeps the locks for that.
     */
    bool keeps_locks = rc == TARN_CONFLICT && job->lost_at == writer->commit_count + 1 &&
                       tarn_hudi_commits_differ(&writer->commits, &writer->pending.commits) &&
                       self.columns.children == NULL;
    job->lost_at = writer->commit_count + 1;
    if (!keeps_locks)
        tarn_hudi_pending_end(&writer->pending);
    tarn_map_dispose(&self.places);
    tarn_buf_dispose(&self.name);
    tarn_free(self.columns.children);
    return rc;
}
