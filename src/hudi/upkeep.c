#include "hudi/upkeep.h"

#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/drafts.h"
#include "hudi/groups.h"
#include "hudi/history.h"
#include "hudi/instants.h"
#include "hudi/peers.h"

#define POLICY "KEEP_LATEST_COMMITS"

enum {
    ROUTINE_COMMITS = 10,
    ROUTINE_MS = 10 * 60 * 1000,
    ROUTINE_PATIENCE_MS = 5 * 1000,
};

/* A commit is kept if it is among the newest `count`, or younger than `age_ms`, or both among the newest
 * `graced_count` and younger than `grace_ms`. */
typedef struct retention {
    int64_t count, age_ms, graced_count, grace_ms;
} retention;

static retention retention_of(const tarn_hudi_settings *settings, const tarn_cleaning *asked)
{
    return (retention){asked->keep_versions < 0 ? settings->retained_commits
                                                : TARN_MAX(asked->keep_versions, 1),
                       asked->keep_age_ms < 0 ? settings->retained_ms : asked->keep_age_ms,
                       settings->graced_commits, asked->grace_ms};
}

/* Also kept are a commit with a savepoint, and the one that a pending write builds on. NULL if none is older
 * than the oldest that is kept. */
static const tarn_hudi_instant *oldest_kept(const tarn_hudi_timeline *timeline, retention rule)
{
    const tarn_hudi_instant *oldest = NULL, *last = NULL;
    int64_t seen = 0, now_ms = tarn_now_ms();
    bool is_built_on = false;
    for (size_t i = timeline->count; i-- > 0;) {
        const tarn_hudi_instant *instant = &timeline->instants[i];
        is_built_on |= instant->state != TARN_HUDI_COMPLETED && instant->action != TARN_HUDI_CLEAN;
        if (!tarn_hudi_is_commit(instant))
            continue;
        bool is_saved = i + 1 < timeline->count && instant[1].action == TARN_HUDI_SAVEPOINT;
        int64_t age_ms = TARN_MAX(now_ms - instant->modified_ms, 0);
        if (++seen <= rule.count || is_saved || is_built_on || age_ms < rule.age_ms ||
            (seen <= rule.graced_count && age_ms < rule.grace_ms))
            oldest = instant;
        last = instant;
        is_built_on = false;
    }
    return oldest == last || is_built_on ? NULL : oldest;
}

typedef struct purge {
    const char *location;
    const tarn_cleaning *asked;
    json_t *planned, *done; /* By partition. */
    tarn_strings paths;
} purge;

static bool condemn(purge *self, const tarn_hudi_file *file)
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
           tarn_strings_add(&self->paths, tarn_bytes_of(file->path)) &&
           tarn_hudi_note_file(self->asked, self->location,
                               (tarn_litter){TARN_LITTER_DATA, file->path, (int64_t)file->size, NULL});
}

/* A group keeps its slices from `retained` on, and the newest before, which a query of that commit may read.
 */
static bool condemn_old_files(purge *self, const tarn_hudi_group *group, const tarn_hudi_time *retained)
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

typedef struct removal {
    tarn_storage *storage;
    const purge *files;
} removal;

static tarn_status remove_one(void *context, size_t index, tarn_error *err)
{
    const removal *self = context;
    return tarn_hudi_remove_file(self->storage, self->files->location, self->files->paths.items[index], err);
}

static tarn_status run_clean(const purge *self, tarn_hudi_pending *write, const tarn_hudi_instant *retained,
                             tarn_error *err)
{
    tarn_hudi_timeline *timeline = &write->timeline;
    const tarn_hudi_time newest = tarn_hudi_newest_commit(timeline);
    const char *last = newest.text;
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
    if (rc == TARN_OK)
        rc = tarn_storage_overlap(self->location, self->paths.count, remove_one,
                                  &(removal){timeline->storage, self}, err);
    /* Java completes any clean that it finds pending. */
    if (rc == TARN_OK && (rc = tarn_hudi_instant_put(timeline, &write->config, &clean, TARN_HUDI_COMPLETED,
                                                     result, err)) == TARN_EXISTS)
        rc = TARN_OK;
    rc = tarn_hudi_not_a_commit(rc, err);
    /* This one has done the work of any that was cut off. */
    for (const tarn_hudi_instant *at = timeline->instants;
         rc == TARN_OK && at < timeline->instants + timeline->count; at++)
        if (at->action == TARN_HUDI_CLEAN && at->state != TARN_HUDI_COMPLETED &&
            tarn_now_ms() - at->modified_ms >= TARN_HUDI_SILENCE_MS)
            rc = tarn_hudi_instant_remove(timeline, at, err);
    json_decref(plan);
    json_decref(result);
    return rc;
}

/* Readers of a metadata table would not learn of what changes here. */
static tarn_status prepare_change(tarn_hudi_pending *turn, tarn_error *err)
{
    return tarn_hudi_drop_metadata_table(turn->storage, turn->location, &turn->properties, err);
}

static tarn_status remove_old_files(tarn_hudi_pending *turn, const tarn_hudi_view *view,
                                    const tarn_hudi_instant *retained, const tarn_cleaning *asked,
                                    tarn_error *err)
{
    purge self = {turn->location, asked, json_object(), json_object(), {0}};
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < view->group_count; i++)
        rc = tarn_allocated(condemn_old_files(&self, &view->groups[i], &retained->time), err);
    if (rc == TARN_OK && self.paths.count > 0 && !asked->is_dry_run &&
        (rc = prepare_change(turn, err)) == TARN_OK)
        rc = run_clean(&self, turn, retained, err);
    tarn_strings_dispose(&self.paths);
    json_decref(self.planned);
    json_decref(self.done);
    return rc;
}

/* How many instants leave the timeline, once the files from before `cleaned` are gone. It may be NULL. */
static size_t count_archived(const tarn_hudi_timeline *timeline, const tarn_hudi_settings *settings,
                             const tarn_hudi_instant *cleaned, bool cleans)
{
    const tarn_hudi_instant *kept = oldest_kept(timeline, (retention){.count = settings->least_commits});
    size_t count = 0;
    int64_t commits = 0;
    if (!kept || (cleans && !cleaned))
        return 0;
    /* Without its replacecommit, a group that has not been cleaned would come back. */
    for (const tarn_hudi_instant *at = timeline->instants;
         at < kept && (cleans ? at < cleaned : at->action != TARN_HUDI_REPLACECOMMIT); at++, count++)
        commits += tarn_hudi_is_commit(at);
    return commits > settings->most_commits - settings->least_commits ? count : 0;
}

static tarn_status archive(tarn_hudi_pending *turn, size_t count, const tarn_cleaning *asked, tarn_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (tarn_hudi_is_commit(&turn->timeline.instants[i]))
            tarn_cleaning_note(
                asked, (tarn_litter){TARN_LITTER_VERSION, turn->timeline.instants[i].time.text, 0, NULL});
    if (count == 0 || asked->is_dry_run)
        return TARN_OK;
    tarn_status rc = prepare_change(turn, err);
    if (rc == TARN_OK)
        rc = tarn_lock_check(turn->lock, err);
    return rc == TARN_OK
               ? tarn_hudi_not_a_commit(tarn_hudi_archive(&turn->timeline, &turn->config, count, err), err)
               : rc;
}

/* Its file looks superseded until a commit has written it again. */
static bool has_hidden_write(const tarn_hudi_writer *writer)
{
    for (size_t i = 0; i < writer->group_count; i++)
        if (writer->groups[i]->is_hidden)
            return true;
    return false;
}

/* The part of the timeline that an ingest may clean by, which borrows from `turn`. Until it has caught up
 * with another writer, it and its mirror need the files of their commit. One of several that append is seldom
 * the last to have committed, so it cleans as it would have right after its own commit. Empty if it must
 * wait. */
static tarn_status find_known(const tarn_hudi_writer *writer, const tarn_hudi_pending *turn,
                              tarn_hudi_timeline *known, tarn_error *err)
{
    tarn_buf commits = {0};
    while (tarn_hudi_only_appends(writer) && known->count > 0 &&
           tarn_hudi_commits_differ(&writer->commits, &turn->commits) &&
           tarn_hudi_time_exceeds(&known->instants[known->count - 1].time, &writer->newest))
        known->count--;
    tarn_status rc = tarn_allocated(tarn_hudi_list_commits(known, &commits), err);
    if (tarn_hudi_commits_differ(&writer->commits, &commits))
        known->count = 0;
    tarn_buf_dispose(&commits);
    return rc;
}

/* The files are judged by the timeline as it was before they were listed, and a commit since only adds to
 * them. */
static tarn_status clean(const tarn_hudi_writer *writer, tarn_hudi_pending *turn,
                         const tarn_hudi_settings *settings, const tarn_cleaning *asked, tarn_error *err)
{
    const tarn_hudi_timeline *timeline = &turn->timeline;
    bool is_demanded = asked->pace == TARN_CLEAN_ALL, cleans = is_demanded || settings->cleans;
    tarn_hudi_view view = {0};
    size_t archived = 0;

    tarn_status rc = tarn_hudi_pending_reload(turn, err);
    if (rc != TARN_OK || !timeline->start.text[0])
        return rc;
    tarn_hudi_timeline known = *timeline;
    if (!is_demanded && ((rc = find_known(writer, turn, &known, err)) != TARN_OK || known.count == 0))
        return rc;
    bool expires = asked->expires && !has_hidden_write(writer);
    const tarn_hudi_instant *retained =
        cleans && expires ? oldest_kept(&known, retention_of(settings, asked)) : NULL;
    if (expires && (is_demanded || settings->archives))
        archived = count_archived(&known, settings, retained, cleans);
    const tarn_hudi_time first_kept = timeline->instants[archived].time;
    rc = tarn_hudi_view_load(turn->location, &turn->config, timeline, (tarn_hudi_time){0}, &view, err);
    if (rc == TARN_OK && retained)
        rc = remove_old_files(turn, &view, retained, asked, err);
    /* Archival would turn the files of a failed write into data. */
    if (rc == TARN_OK && (asked->removes_orphans || archived > 0))
        rc = tarn_hudi_remove_leftovers(writer, turn, &view, asked, err);
    tarn_hudi_view_dispose(&view);
    /* That may have listed the timeline again. */
    size_t count = 0;
    while (archived > 0 && count < timeline->count &&
           tarn_hudi_time_compare(&timeline->instants[count].time, &first_kept) < 0)
        count++;
    if (rc == TARN_OK)
        rc = archive(turn, count, asked, err);
    return rc == TARN_OK && asked->expires &&
                   (count > 0 || asked->pace != TARN_CLEAN_ROUTINE || !settings->archives)
               ? tarn_hudi_remove_states(writer, turn, count, asked, err)
               : rc;
}

static bool is_due(tarn_hudi_writer *writer, const tarn_hudi_settings *settings, tarn_cleaning_pace pace)
{
    int64_t commits = writer->commit_count - writer->cleaned_count;
    if (pace != TARN_CLEAN_ROUTINE)
        return pace == TARN_CLEAN_ALL || commits > 0;
    return commits >= (settings->graced_commits > 0 ? ROUTINE_COMMITS : 1) ||
           tarn_monotonic_ms() - writer->cleaned_ms >= ROUTINE_MS;
}

static tarn_status look_on(tarn_hudi_pending *turn, const tarn_hudi_writer *writer, tarn_error *err)
{
    turn->storage = writer->base.storage;
    turn->location = writer->location;
    tarn_status rc = tarn_hudi_properties_load(turn->storage, turn->location, &turn->properties, err);
    return rc == TARN_OK ? tarn_hudi_config_init(&turn->config, &turn->properties, err) : rc;
}

/* Writers that append hold the lock briefly, but among several it may never be free. */
static int64_t patience_ms(const tarn_hudi_writer *writer, tarn_cleaning_pace pace)
{
    if (pace == TARN_CLEAN_ALL)
        return TARN_HUDI_LOCK_PATIENCE_MS;
    return tarn_hudi_only_appends(writer) ? ROUTINE_PATIENCE_MS : 0;
}

tarn_status tarn_hudi_clean(tarn_table *table, const tarn_cleaning *cleaning, tarn_sweep **rest,
                            tarn_error *err)
{
    tarn_hudi_writer *writer = (tarn_hudi_writer *)table;
    const tarn_hudi_settings settings = tarn_hudi_writer_settings(writer);
    tarn_hudi_pending own = {0}, *turn = writer->pending.lock ? &writer->pending : &own;
    tarn_status rc = TARN_OK;
    (void)rest;
    if (!is_due(writer, &settings, cleaning->pace))
        return TARN_OK;
    if (writer->commit_count > 0) /* A commit may have done without them, and they tell of hidden writes. */
        rc = tarn_hudi_groups_load(writer, err);
    if (rc == TARN_OK && turn == &own)
        rc = cleaning->is_dry_run ? look_on(turn, writer, err)
                                  : tarn_hudi_pending_enter(turn, table->storage, writer->location, NULL,
                                                            patience_ms(writer, cleaning->pace), err);
    /* An ingest leaves it to the one that has the lock. */
    if (rc == TARN_CONFLICT && !turn->lock && cleaning->pace != TARN_CLEAN_ALL)
        rc = TARN_OK;
    else if (rc == TARN_OK)
        rc = clean(writer, turn, &settings, cleaning, err);
    tarn_hudi_pending_end(&own);
    writer->cleaned_count = writer->commit_count;
    writer->cleaned_ms = tarn_monotonic_ms();
    return rc;
}
