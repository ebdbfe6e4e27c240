/* Writes groups again: without their removed rows, with those of other groups, or under a new schema.
 *
 * A copy-on-write group keeps its id. A merge-on-read group gets a new one, and the commit replaces the old:
 * before table version 8, Hudi 1.x tells which of a group's slices a log belongs to by the time of a file, so
 * a reader in another time zone, or of a copy, would get wrong rows from a group with two. */
#include <stdlib.h>

#include "base/budget.h"
#include "hudi/groups.h"
#include "hudi/instants.h"
#include "hudi/mapping.h"
#include "hudi/vacancies.h"
#include "storage/uri.h"

typedef struct rewriting {
    tarn_hudi_writer *writer;
    tarn_field columns; /* What to read. */
    tarn_hudi_live_group **targets;
} rewriting;

// NOLINTNEXTLINE(readability-non-const-parameter): it is a tarn_rows_fn.
static tarn_status carry_rows(void *file, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    (void)locators, (void)stop;
    return tarn_hudi_file_add(file, rows, err);
}

/* Brings the segments of `source`, which may be the target itself, to what the target's new file holds. */
static bool absorb(tarn_hudi_live_group *target, tarn_hudi_live_group *source)
{
    bool ok = true;
    for (tarn_hudi_segment *segment = source->segments; segment; segment = segment->next) {
        int64_t removed = (int64_t)tarn_bitset_count(&segment->removed);
        if (tarn_hudi_group_is_new(source))
            source->inserts -= removed;
        else
            source->deletes += removed;
        ok = ok && tarn_bitset_add_all(&segment->gone, &segment->removed);
        tarn_bitset_dispose(&segment->removed);
        tarn_bitset_dispose(&segment->unnoted);
        tarn_bitset_dispose(&segment->staged);
        tarn_free(segment->block.path);
        segment->block.path = NULL;
        if (source->is_truncated) {
            tarn_bitset_dispose(&segment->gone);
            segment->count = 0;
            segment->is_counted = true;
        }
    }
    if (source != target) {
        tarn_hudi_group_join(target, source);
        target->inserts += source->inserts;
    }
    return ok;
}

static void forget_logs(tarn_hudi_live_group *group)
{
    tarn_hudi_vacancies_dispose(&group->vacancies);
    group->committed = (tarn_hudi_time){0};
    group->found = NULL;
    group->has_logs = group->has_unnoted = group->has_unnoted_logs = false;
    group->takes_logs = true;
    group->log_version = group->log_count = group->log_bytes = group->deletes = 0;
    group->inserts = group->row_count;
}

static tarn_status rewrite_one(void *context, size_t index, tarn_error *err)
{
    const rewriting *self = context;
    tarn_hudi_writer *writer = self->writer;
    tarn_hudi_live_group *target = self->targets[index];
    tarn_hudi_file_writer *file = NULL;
    char *path = NULL;

    TARN_ASSERT(target);
    tarn_status rc = tarn_hudi_start_file(writer, target, &path, &file, err);
    const tarn_hudi_group_scan scan = {&self->columns, carry_rows, file, .copy = file};
    for (const tarn_hudi_live_group *source = target; rc == TARN_OK && source; source = source->packed)
        rc = tarn_hudi_scan_group(writer, source, &scan, &(bool){false}, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_file_finish(file, &target->size_bytes, &target->row_count, err);
    tarn_hudi_file_writer_free(file);
    for (tarn_hudi_live_group *source = target; rc == TARN_OK && source; source = source->packed) {
        rc = tarn_allocated(absorb(target, source), err);
        if (rc == TARN_OK && source->is_written)
            rc = tarn_hudi_withdraw_file(writer, source, err);
    }
    if (writer->merges_on_read)
        forget_logs(target);
    tarn_free(target->path);
    target->path = path;
    target->packed = NULL;
    target->is_written = true;
    target->has_removals = target->is_truncated = target->is_outdated = target->is_hidden = false;
    return rc;
}

bool tarn_hudi_replace_group(tarn_hudi_writer *writer, const tarn_hudi_live_group *group)
{
    if (!writer->replaced && !(writer->replaced = json_object()))
        return false;
    return tarn_json_push(tarn_hudi_partition_list(writer->replaced, group->partition),
                          json_string(group->file_id));
}

static bool retire(tarn_hudi_writer *writer, tarn_hudi_live_group *target)
{
    TARN_ASSERT(target);
    for (const tarn_hudi_live_group *source = target; source; source = source->packed) {
        if (tarn_hudi_group_is_new(source))
            continue;
        writer->is_rewritten = true;
        if (writer->merges_on_read && !tarn_hudi_replace_group(writer, source))
            return false;
    }
    return !writer->merges_on_read || tarn_hudi_group_is_new(target) || tarn_hudi_group_rename(target);
}

typedef struct lanes {
    tarn_task_fn run;
    void *context;
    size_t count;
    _Atomic size_t next;
} lanes;

static tarn_status run_lane(void *context, size_t lane, tarn_error *err)
{
    lanes *self = context;
    tarn_status rc = TARN_OK;
    (void)lane;
    for (size_t index; rc == TARN_OK && (index = self->next++) < self->count;)
        rc = self->run(self->context, index, err);
    if (rc != TARN_OK)
        self->next = self->count;
    return rc;
}

/* A commit has written the buffered rows, so it has some of their share too. */
tarn_status tarn_hudi_parallel(const tarn_hudi_writer *writer, size_t count, size_t bytes_each,
                               tarn_task_fn run, void *context, tarn_error *err)
{
    if (tarn_uri_is_remote(writer->location))
        return tarn_storage_parallel(writer->location, count, bytes_each, run, context, err);
    size_t room = tarn_share_bytes(TARN_SHARE_WRITERS) + tarn_share_bytes(TARN_SHARE_ROWS) / 2;
    size_t width = TARN_MIN(TARN_MAX(room / TARN_MAX(bytes_each, 1), 1), tarn_thread_limit());
    return tarn_parallel(TARN_MIN(width, count), run_lane, &(lanes){run, context, count, 0}, err);
}

/* A group that has not been read yet may be of any length. */
static size_t memory_for(const tarn_hudi_live_group *target)
{
    int64_t rows = 0;
    for (const tarn_hudi_live_group *source = target; source; source = source->packed)
        rows += source->segments->is_counted
                    ? tarn_hudi_group_rows(source)
                    : TARN_MIN(source->size_bytes + source->log_bytes, tarn_hudi_most_file_rows());
    return tarn_hudi_file_memory(rows);
}

static int largest_first(const void *left, const void *right)
{
    int64_t a = (*(tarn_hudi_live_group *const *)left)->size_bytes,
            b = (*(tarn_hudi_live_group *const *)right)->size_bytes;
    return (a < b) - (a > b);
}

tarn_status tarn_hudi_rewrite_groups(tarn_hudi_writer *writer, tarn_hudi_live_group **targets, size_t count,
                                     const tarn_field *schema, const tarn_field *stored, tarn_error *err)
{
    rewriting self = {writer, .targets = targets};
    tarn_field named = {0};
    bool ok = tarn_hudi_stored_names(schema, stored, &named) &&
              (self.columns = tarn_hudi_carried_columns(&named, &writer->derived)).children;
    for (size_t i = 0; ok && i < count; i++)
        ok = retire(writer, targets[i]);
    if (count > 1)
        qsort(targets, count, sizeof(tarn_hudi_live_group *), largest_first);
    tarn_status rc = ok ? tarn_hudi_parallel(writer, count, count > 0 ? memory_for(targets[0]) : 0,
                                             rewrite_one, &self, err)
                        : tarn_nomem(err);
    tarn_hudi_groups_sweep(writer);
    tarn_free(self.columns.children);
    tarn_field_dispose(&named);
    return rc;
}
