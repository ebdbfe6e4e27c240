#include "hudi/upkeep.h"

#include "base/runtime.h"
#include "hudi/history.h"
#include "hudi/instants.h"
#include "hudi/view.h"

#define POLICY "KEEP_LATEST_COMMITS"

/* The oldest of the newest `count` commits, or of a savepoint before it. NULL if there are no more than that.
 */
static const tarn_hudi_instant *oldest_kept(const tarn_hudi_timeline *timeline, int64_t count)
{
    const tarn_hudi_instant *oldest = NULL;
    int64_t seen = 0;
    for (size_t i = timeline->count; i-- > 0;) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        bool is_saved = i + 1 < timeline->count && instant[1].action == TARN_HUDI_SAVEPOINT;
        if (tarn_hudi_is_commit(instant) && (++seen <= count || is_saved))
            oldest = instant;
    }
    return seen > count ? oldest : NULL;
}

typedef struct cleaning {
    const char *location;
    json_t *planned, *done; /* By partition. */
    tarn_strings paths;
} cleaning;

static bool condemn(cleaning *self, const tarn_hudi_file *file)
{
    const char *partition = file->partition;
    if (!json_object_get(self->planned, partition) &&
        (json_object_set_new(self->planned, partition, json_array()) != 0 ||
         json_object_set_new(self->done, partition,
                             json_pack("{ss ss s[] s[] s[] sb}", "partitionPath", partition, "policy", POLICY,
                                       "deletePathPatterns", "successDeleteFiles", "failedDeleteFiles",
                                       "isPartitionDeleted", false)) != 0))
        return false;
    json_t *done = json_object_get(self->done, partition);
    return tarn_json_push(json_object_get(self->planned, partition),
                          json_pack("{ss++ sb}", "filePath", self->location, "/", file->path,
                                    "isBootstrapBaseFile", false)) &&
           tarn_json_push(json_object_get(done, "deletePathPatterns"), json_string(file->name)) &&
           tarn_json_push(json_object_get(done, "successDeleteFiles"), json_string(file->name)) &&
           tarn_strings_add(&self->paths, tarn_bytes_of(file->path));
}

/* A group keeps its slices from `retained` on, and the newest before, which a query of that commit may read.
 */
static bool condemn_old_files(cleaning *self, const tarn_hudi_group *group, const tarn_hudi_time *retained)
{
    const tarn_hudi_time *first_kept = &group->slices[0].time;
    bool is_gone = group->replaced.text[0] && tarn_hudi_time_compare(&group->replaced, retained) < 0,
         ok = true;
    for (size_t i = 0; i < group->slice_count && tarn_hudi_time_compare(&group->slices[i].time, retained) < 0;
         i++)
        first_kept = &group->slices[i].time;
    for (size_t i = 0; ok && i < group->file_count; i++)
        if (is_gone || tarn_hudi_time_compare(&group->files[i].slice_time, first_kept) < 0)
            ok = condemn(self, &group->files[i]);
    return ok;
}

static tarn_status run_clean(const cleaning *self, tarn_hudi_pending *write,
                             const tarn_hudi_instant *retained, tarn_error *err)
{
    tarn_hudi_timeline *timeline = &write->timeline;
    const char *last = write->instant.time.text;
    tarn_hudi_instant clean = {tarn_hudi_next_time(timeline, &write->config), .state = TARN_HUDI_COMPLETED,
                               .action = TARN_HUDI_CLEAN, .planned = TARN_HUDI_CLEAN};
    json_t *plan = json_pack("{s{ss ss ss} ss ss s{} si sO s[]}", "earliestInstantToRetain", "timestamp",
                             retained->time.text, "action", tarn_hudi_action_name(retained->action), "state",
                             "COMPLETED", "lastCompletedCommitTimestamp", last, "policy", POLICY,
                             "filesToBeDeletedPerPartition", "version", 2, "filePathsToBeDeletedPerPartition",
                             self->planned, "partitionsToBeDeleted");
    json_t *result =
        json_pack("{ss si si ss ss sO si}", "startCleanTime", clean.time.text, "timeTakenInMillis", 0,
                  "totalFilesDeleted", (int)self->paths.count, "earliestCommitToRetain", retained->time.text,
                  "lastCompletedCommitTimestamp", last, "partitionMetadata", self->done, "version", 2);
    if (write->config.version >= TARN_HUDI_COMPLETION_VERSION)
        clean.completion =
            tarn_hudi_next_time(&(tarn_hudi_timeline){.instants = &clean, .count = 1}, &write->config);

    tarn_status rc = tarn_allocated(plan && result, err);
    for (int state = TARN_HUDI_REQUESTED; rc == TARN_OK && state <= TARN_HUDI_INFLIGHT; state++)
        rc = tarn_hudi_instant_put(timeline, &write->config, &clean, (tarn_hudi_state)state, plan, err);
    for (size_t i = 0; rc == TARN_OK && i < self->paths.count; i++)
        rc = tarn_hudi_remove_file(timeline->storage, self->location, self->paths.items[i], err);
    if (rc == TARN_OK)
        rc = tarn_hudi_instant_put(timeline, &write->config, &clean, TARN_HUDI_COMPLETED, result, err);
    /* This one has done the work of any that was cut off. */
    for (size_t i = 0; rc == TARN_OK && i < timeline->count; i++)
        if (timeline->instants[i].action == TARN_HUDI_CLEAN &&
            timeline->instants[i].state != TARN_HUDI_COMPLETED)
            rc = tarn_hudi_instant_remove(timeline, &timeline->instants[i], err);
    json_decref(plan);
    json_decref(result);
    return rc;
}

static tarn_status clean(tarn_hudi_pending *write, const tarn_hudi_view *view,
                         const tarn_hudi_instant *retained, tarn_error *err)
{
    cleaning self = {write->location, json_object(), json_object(), {0}};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < view->group_count; i++)
        rc = tarn_allocated(condemn_old_files(&self, &view->groups[i], &retained->time), err);
    if (rc == TARN_OK && self.paths.count > 0)
        rc = run_clean(&self, write, retained, err);
    tarn_strings_dispose(&self.paths);
    json_decref(self.planned);
    json_decref(self.done);
    return rc;
}

tarn_status tarn_hudi_keep_up(tarn_hudi_pending *done, const tarn_hudi_settings *settings, tarn_error *err)
{
    const tarn_hudi_timeline *timeline = &done->timeline;
    tarn_hudi_view view = {0};
    tarn_status rc = tarn_hudi_pending_reload(done, err);
    const tarn_hudi_instant *retained =
        rc == TARN_OK && settings->cleans ? oldest_kept(timeline, settings->retained_commits) : NULL;
    if (retained)
        rc = tarn_hudi_view_load(done->location, &done->config, timeline, (tarn_hudi_time){0}, &view, err);
    if (retained && rc == TARN_OK)
        rc = clean(done, &view, retained, err);
    tarn_hudi_view_dispose(&view);
    if (rc != TARN_OK || !settings->archives || !oldest_kept(timeline, settings->most_commits))
        return rc;
    const tarn_hudi_instant *kept = oldest_kept(timeline, settings->least_commits), *end = timeline->instants;
    /* Without its replacecommit, a group that has not been cleaned would come back. */
    while (end < kept && (settings->cleans || end->action != TARN_HUDI_REPLACECOMMIT))
        end++;
    return tarn_hudi_archive(timeline, &done->config, (size_t)(end - timeline->instants), err);
}
