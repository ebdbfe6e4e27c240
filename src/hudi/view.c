/* Up to version 6 a log belongs to the slice whose time is in its name. From version 8 it belongs to the
 * newest slice that began before its commit completed. */
#include "hudi/view.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "hudi/history.h"
#include "hudi/listing.h"

typedef struct builder {
    tarn_hudi_view *view;
    const tarn_hudi_config *config;
    const tarn_hudi_timeline *timeline;
    tarn_hudi_history history;
    bool has_history;
} builder;

static bool is_named_by_commit(const builder *self, const tarn_hudi_file *file)
{
    return !file->is_log || self->config->version >= TARN_HUDI_COMPLETION_VERSION;
}

static tarn_status keep_committed(builder *self, tarn_error *err)
{
    tarn_hudi_view *view = self->view;
    size_t kept = 0;
    for (size_t i = 0; i < view->file_count; i++) {
        const tarn_hudi_file *file = &view->files[i];
        if (is_named_by_commit(self, file) && !tarn_hudi_timeline_committed(self->timeline, &file->time)) {
            if (!TARN_RESERVE(view->strays, view->stray_capacity, view->stray_count + 1))
                return tarn_nomem(err);
            view->strays[view->stray_count++] = *file;
        } else if (!tarn_hudi_time_exceeds(&file->time, &view->as_of)) {
            view->files[kept++] = *file;
        }
    }
    view->file_count = kept;
    return TARN_OK;
}

static int by_group(const tarn_hudi_file *a, const tarn_hudi_file *b)
{
    int order = strcmp(a->partition, b->partition);
    return order ? order : strcmp(a->file_id, b->file_id);
}

/* Base files come first, so that a group's logs are one run. */
static int by_place(const void *left, const void *right)
{
    const tarn_hudi_file *a = left, *b = right;
    const int orders[] = {by_group(a, b), a->is_log - b->is_log,
                          tarn_hudi_time_compare(&a->slice_time, &b->slice_time),
                          tarn_hudi_time_compare(&a->time, &b->time),
                          (a->log_version > b->log_version) - (a->log_version < b->log_version)};
    for (size_t i = 0; i < TARN_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(a->name, b->name);
}

static tarn_status find_completion(builder *self, const tarn_hudi_time *time, tarn_hudi_time *out,
                                   tarn_error *err)
{
    const tarn_hudi_instant *instant = tarn_hudi_timeline_find(self->timeline, time);
    if (instant) {
        *out = instant->completion.text[0] ? instant->completion : *time;
        return TARN_OK;
    }
    tarn_status rc = self->has_history
                         ? TARN_OK
                         : tarn_hudi_history_load(&self->history, self->timeline, self->config, err);
    self->has_history = true;
    *out = tarn_hudi_history_completion(&self->history, time);
    return rc;
}

static tarn_status place_file(builder *self, const tarn_hudi_file *bases, size_t base_count,
                              tarn_hudi_file *file, tarn_error *err)
{
    tarn_hudi_time end = file->time;
    if (!file->is_log || !is_named_by_commit(self, file)) {
        file->slice_time = file->time;
        return TARN_OK;
    }
    /* When it completed matters only if a base file is younger. */
    if (base_count > 0 && tarn_hudi_time_compare(&file->time, &bases[base_count - 1].time) < 0 &&
        find_completion(self, &file->time, &end, err) != TARN_OK)
        return tarn_error_status(err);
    for (size_t i = 0; i < base_count && tarn_hudi_time_compare(&bases[i].time, &end) <= 0; i++)
        file->slice_time = bases[i].time;
    return TARN_OK;
}

/* Walks the group's base files and its logs in step. */
static void cut_slices(tarn_hudi_group *group, size_t base_count)
{
    const tarn_hudi_file *base = group->files, *bases_end = base + base_count;
    const tarn_hudi_file *log = bases_end, *logs_end = group->files + group->file_count;
    while (base < bases_end || log < logs_end) {
        bool has_base = base < bases_end &&
                        (log == logs_end || tarn_hudi_time_compare(&base->time, &log->slice_time) <= 0);
        const tarn_hudi_file *first = has_base ? base : log;
        tarn_hudi_slice slice = {first->time, .logs = log};
        for (; base < bases_end && tarn_hudi_time_compare(&base->time, &first->slice_time) == 0; base++)
            slice.base = base;
        for (; log < logs_end && tarn_hudi_time_compare(&log->slice_time, &first->slice_time) == 0; log++)
            slice.log_count++;
        if (has_base || group->slice_count == 0)
            group->current = slice;
        else
            group->current.log_count += slice.log_count;
        group->slices[group->slice_count++] = slice;
    }
}

static tarn_status make_group(builder *self, tarn_hudi_file *files, size_t count, tarn_hudi_group *out,
                              tarn_error *err)
{
    size_t base_count = 0;
    while (base_count < count && !files[base_count].is_log)
        base_count++;
    for (size_t i = 0; i < count; i++)
        if (place_file(self, files, base_count, &files[i], err) != TARN_OK)
            return tarn_error_status(err);
    qsort(files, count, sizeof *files, by_place);
    *out = (tarn_hudi_group){files->partition, files->file_id, .files = files, .file_count = count};
    if (!(out->slices = tarn_arena_alloc(&self->view->arena, count, sizeof *out->slices)))
        return tarn_nomem(err);
    cut_slices(out, base_count);
    return TARN_OK;
}

static tarn_status make_groups(builder *self, tarn_error *err)
{
    tarn_hudi_view *view = self->view;
    size_t capacity = 0;
    tarn_status rc = TARN_OK;
    if (view->file_count > 0)
        qsort(view->files, view->file_count, sizeof *view->files, by_place);
    for (size_t start = 0, end = 1; rc == TARN_OK && start < view->file_count; start = end++) {
        while (end < view->file_count && by_group(&view->files[start], &view->files[end]) == 0)
            end++;
        if (!TARN_RESERVE(view->groups, capacity, view->group_count + 1))
            return tarn_nomem(err);
        rc = make_group(self, &view->files[start], end - start, &view->groups[view->group_count++], err);
    }
    return rc;
}

/* Adds the instant's replaced groups to `out` under its time. One that has just been archived has none left,
 * which is why this comes before the files are listed. */
static tarn_status read_replaced(const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                                 json_t *out, tarn_error *err)
{
    json_t *metadata = NULL;
    tarn_status rc = tarn_hudi_timeline_read(timeline, instant, TARN_HUDI_COMPLETED, &metadata, err);
    json_t *replaced = json_object_get(metadata, "partitionToReplaceFileIds");
    if (rc == TARN_OK)
        rc = replaced ? tarn_allocated(json_object_set(out, instant->time.text, replaced) == 0, err)
                      : tarn_fail(err, TARN_CORRUPT, "the replacecommit %s does not say what it replaces",
                                  instant->time.text);
    json_decref(metadata);
    return rc == TARN_CONFLICT ? TARN_OK : rc;
}

static void mark_replaced(builder *self, const tarn_hudi_instant *instant, json_t *replaced)
{
    json_t *ids;
    const char *partition;
    json_object_foreach(replaced, partition, ids)
    {
        for (size_t i = 0; i < json_array_size(ids); i++) {
            const char *id = json_string_value(json_array_get(ids, i));
            tarn_hudi_group *group =
                id ? tarn_hudi_view_find(self->view, partition, tarn_bytes_of(id)) : NULL;
            if (group && !group->replaced.text[0])
                group->replaced = instant->time;
        }
    }
}

tarn_status tarn_hudi_view_load(const char *location, const tarn_hudi_config *config,
                                const tarn_hudi_timeline *timeline, tarn_hudi_time as_of, tarn_hudi_view *out,
                                tarn_error *err)
{
    builder self = {out, config, timeline, .has_history = false};
    json_t *replaced = json_object();
    *out = (tarn_hudi_view){.as_of = as_of};
    tarn_status rc = tarn_allocated(replaced != NULL, err);
    for (size_t i = 0; rc == TARN_OK && i < timeline->count; i++) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        if (tarn_hudi_is_commit(instant) && instant->action == TARN_HUDI_REPLACECOMMIT &&
            !tarn_hudi_time_exceeds(&instant->time, &as_of))
            rc = read_replaced(timeline, instant, replaced, err);
    }
    if (rc == TARN_OK)
        rc = tarn_hudi_list_files(timeline->storage, location, out, err);
    if (rc == TARN_OK)
        rc = keep_committed(&self, err);
    if (rc == TARN_OK)
        rc = make_groups(&self, err);
    for (size_t i = 0; rc == TARN_OK && i < timeline->count; i++)
        mark_replaced(&self, &timeline->instants[i],
                      json_object_get(replaced, timeline->instants[i].time.text));
    json_decref(replaced);
    tarn_hudi_history_dispose(&self.history);
    return rc;
}

tarn_hudi_group *tarn_hudi_view_find(const tarn_hudi_view *view, const char *partition, tarn_bytes file_id)
{
    for (size_t low = 0, high = view->group_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        tarn_hudi_group *group = &view->groups[middle];
        int order = strcmp(partition, group->partition);
        if (order == 0 && (order = tarn_bytes_compare(file_id, tarn_bytes_of(group->file_id))) == 0)
            return group;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

void tarn_hudi_view_dispose(tarn_hudi_view *view)
{
    tarn_strings_dispose(&view->partitions);
    tarn_free(view->groups);
    tarn_free(view->strays);
    tarn_free(view->files);
    tarn_arena_dispose(&view->arena);
    *view = (tarn_hudi_view){0};
}
