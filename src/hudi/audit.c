#include "hudi/audit.h"

#include "hudi/file_name.h"

static tarn_hudi_file *find_file(const tarn_hudi_group *group, const char *name)
{
    for (size_t i = 0; i < group->file_count; i++)
        if (strcmp(group->files[i].name, name) == 0)
            return &group->files[i];
    return NULL;
}

static void choose_base(tarn_hudi_slice *slice, const tarn_hudi_file *file)
{
    if (slice->base && tarn_hudi_time_compare(&slice->time, &file->time) == 0)
        slice->base = file;
}

static tarn_status add_span(tarn_hudi_view *view, tarn_hudi_file *file, const json_t *stat, tarn_error *err)
{
    tarn_hudi_span *span = tarn_arena_alloc(&view->arena, 1, sizeof *span);
    if (!span)
        return tarn_nomem(err);
    *span = (tarn_hudi_span){(uint64_t)tarn_json_integer(stat, "logOffset", 0),
                             (uint64_t)tarn_json_integer(stat, "fileSizeInBytes", 0), file->spans};
    file->spans = span;
    return TARN_OK;
}

static tarn_status check_stat(tarn_hudi_view *view, const tarn_hudi_instant *instant, const char *partition,
                              const json_t *stat, tarn_error *err)
{
    const char *path = tarn_json_member_text(stat, "path"), *slash = path ? strrchr(path, '/') : NULL;
    const char *text = slash ? slash + 1 : path;
    tarn_hudi_file_name name;
    if (!text || !tarn_hudi_file_name_parse(text, &name) ||
        tarn_json_integer(stat, "fileSizeInBytes", 0) <= 0)
        return TARN_OK;
    tarn_hudi_group *group = tarn_hudi_view_find(view, partition, name.file_id);
    if (!group || group->replaced.text[0])
        return TARN_OK;
    tarn_hudi_file *file = find_file(group, text);
    if (!file) {
        const tarn_hudi_time *time = name.is_log && instant->completion.text[0] &&
                                             tarn_hudi_time_compare(&name.time, &instant->time) == 0
                                         ? &instant->completion
                                         : &name.time;
        if (group->current.base && tarn_hudi_time_compare(time, &group->current.time) < 0)
            return TARN_OK;
        return tarn_fail(err, TARN_CORRUPT, "%s, which the commit %s wrote, is missing", path,
                         instant->time.text);
    }
    if (file->is_log)
        return add_span(view, file, stat, err);
    for (size_t i = 0; i < group->slice_count; i++)
        choose_base(&group->slices[i], file);
    choose_base(&group->current, file);
    if (group->current.log_count == 0 && tarn_json_member_is(stat, "prevCommit", group->current.time.text) &&
        tarn_hudi_time_compare(&file->time, &group->current.time) < 0)
        group->hidden = file;
    return TARN_OK;
}

static tarn_status check_commit(tarn_hudi_view *view, const tarn_hudi_timeline *timeline,
                                const tarn_hudi_instant *instant, tarn_error *err)
{
    json_t *metadata = NULL, *stats;
    const char *partition;
    tarn_status rc = tarn_hudi_timeline_read(timeline, instant, TARN_HUDI_COMPLETED, &metadata, err);
    json_t *partitions = json_object_get(metadata, "partitionToWriteStats");
    json_object_foreach(partitions, partition, stats)
    {
        for (size_t i = 0; rc == TARN_OK && i < json_array_size(stats); i++)
            rc = check_stat(view, instant, partition, json_array_get(stats, i), err);
    }
    json_decref(metadata);
    return rc == TARN_CONFLICT ? TARN_OK : rc; /* It has just been archived. */
}

tarn_status tarn_hudi_view_audit(tarn_hudi_view *view, const tarn_hudi_timeline *timeline, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < timeline->count; i++)
        if (tarn_hudi_is_commit(&timeline->instants[i]) &&
            !tarn_hudi_time_exceeds(&timeline->instants[i].time, &view->as_of))
            rc = check_commit(view, timeline, &timeline->instants[i], err);
    return rc;
}
