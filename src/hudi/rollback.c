/* Goes by a listing, since another writer's markers may be in a form of its own. */
#include "hudi/rollback.h"

#include "base/runtime.h"
#include "hudi/audit.h"
#include "hudi/instants.h"
#include "hudi/log.h"
#include "hudi/peers.h"
#include "storage/uri.h"

tarn_status tarn_hudi_remove_markers(tarn_storage *storage, const char *location, const tarn_hudi_time *time,
                                     tarn_error *err)
{
    char *folder = tarn_sprintf("%s/" TARN_HUDI_MARKERS "/%s", location, time->text),
         *heartbeat = tarn_sprintf("%s/" TARN_HUDI_HEARTBEATS "/%s", location, time->text);
    tarn_status rc = folder && heartbeat ? tarn_storage_remove_folder(storage, folder, err) : tarn_nomem(err);
    if (rc == TARN_OK)
        rc = tarn_storage_remove(storage, heartbeat, err);
    tarn_free(heartbeat);
    tarn_free(folder);
    return rc;
}

static bool is_committed_whole(const tarn_hudi_file *log)
{
    for (const tarn_hudi_span *span = log->spans; span; span = span->next)
        if (span->end >= log->size)
            return true;
    return false;
}

/* Takes over `uri`. */
static tarn_status get_if_present(tarn_storage *storage, char *uri, tarn_buf *out, bool *is_present,
                                  tarn_error *err)
{
    tarn_status rc = uri ? tarn_storage_get(storage, uri, out, err) : tarn_nomem(err);
    tarn_free(uri);
    *is_present = rc == TARN_OK;
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

/* Before version 8 only a log's blocks say who wrote it, or its marker if it was cut off within the first. */
static tarn_status roll_back_log(tarn_storage *storage, const char *location, const tarn_hudi_file *log,
                                 const tarn_hudi_time *time, tarn_error *err)
{
    tarn_buf bytes = {0};
    bool has_own = false, has_others = false, is_present;
    tarn_status rc =
        get_if_present(storage, tarn_sprintf("%s/%s", location, log->path), &bytes, &is_present, err);
    for (size_t offset = 0; rc == TARN_OK && offset < bytes.size;) {
        tarn_hudi_block block = tarn_hudi_block_at(tarn_buf_bytes(&bytes), offset);
        if (block.type != TARN_HUDI_CORRUPT_BLOCK)
            *(tarn_bytes_is(block.header[TARN_HUDI_HEADER_INSTANT], time->text) ? &has_own : &has_others) =
                true;
        offset += block.size;
    }
    if (rc == TARN_OK && !has_own && !has_others)
        rc = get_if_present(storage,
                            tarn_sprintf("%s/" TARN_HUDI_MARKERS "/%s/%s.marker." TARN_HUDI_APPEND, location,
                                         time->text, log->path),
                            &bytes, &has_own, err);
    tarn_buf_dispose(&bytes);
    if (rc == TARN_OK && has_own && has_others)
        return tarn_fail(err, TARN_UNSUPPORTED,
                         "the failed write %s has added to the log %s; let Spark roll it back", time->text,
                         log->path);
    return rc == TARN_OK && has_own ? tarn_hudi_remove_file(storage, location, log->path, err) : rc;
}

static tarn_status find_if_needed(const char *location, const tarn_hudi_timeline *timeline,
                                  const tarn_hudi_file *log, bool *out, tarn_error *err)
{
    tarn_buf bytes = {0};
    bool is_present = true;
    tarn_status rc = (*out = log->spans != NULL)
                         ? TARN_OK
                         : get_if_present(timeline->storage, tarn_sprintf("%s/%s", location, log->path),
                                          &bytes, &is_present, err);
    for (size_t offset = 0; rc == TARN_OK && !*out && offset < bytes.size;) {
        tarn_hudi_block block = tarn_hudi_block_at(tarn_buf_bytes(&bytes), offset);
        tarn_hudi_time time;
        *out = block.type == TARN_HUDI_COMMAND_BLOCK ||
               (tarn_hudi_time_parse(block.header[TARN_HUDI_HEADER_INSTANT], &time) &&
                tarn_hudi_timeline_committed(timeline, &time));
        offset += block.size;
    }
    tarn_buf_dispose(&bytes);
    /* One that is gone was rolled back or cleaned, and the caller learns of that when it reads the slice. */
    *out |= !is_present;
    return rc;
}

tarn_status tarn_hudi_skip_pending_logs(const char *location, const tarn_hudi_timeline *timeline,
                                        tarn_hudi_view *view, tarn_error *err)
{
    bool has_pending = false;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; i < timeline->count; i++)
        has_pending |= timeline->instants[i].state != TARN_HUDI_COMPLETED;
    for (size_t g = 0; has_pending && g < view->group_count; g++) {
        tarn_hudi_group *group = &view->groups[g];
        tarn_hudi_file *logs = group->files + (group->current.logs - group->files);
        size_t kept = 0;
        for (size_t i = 0; rc == TARN_OK && !group->replaced.text[0] && i < group->current.log_count; i++) {
            bool is_needed = false;
            rc = find_if_needed(location, timeline, &logs[i], &is_needed, err);
            if (is_needed)
                logs[kept++] = logs[i];
        }
        group->current.log_count = kept;
    }
    return rc;
}

/* A merge-on-read write may have been cut off while it changed its action. */
static tarn_status remove_instant(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time,
                                  tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int action = TARN_HUDI_COMMIT; rc == TARN_OK && action <= TARN_HUDI_REPLACECOMMIT; action++)
        rc = tarn_hudi_instant_remove(
            timeline,
            &(tarn_hudi_instant){*time, .state = TARN_HUDI_INFLIGHT, .planned = (tarn_hudi_action)action},
            err);
    return rc;
}

typedef struct marked_folder {
    tarn_storage *storage;
    const char *markers, *files;
} marked_folder;

static tarn_status sync_marked(marked_folder folder, tarn_error *err);

static tarn_status sync_child(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const marked_folder *parent = context;
    if (!entry->is_folder || entry->is_link)
        return TARN_OK;
    char *markers = tarn_sprintf("%s/%s", parent->markers, entry->name),
         *files = tarn_sprintf("%s/%s", parent->files, entry->name);
    tarn_status rc = markers && files ? sync_marked((marked_folder){parent->storage, markers, files}, err)
                                      : tarn_nomem(err);
    tarn_free(markers);
    tarn_free(files);
    return rc;
}

static tarn_status sync_marked(marked_folder folder, tarn_error *err)
{
    tarn_status rc = tarn_storage_sync_folder(folder.storage, folder.files, err);
    return rc == TARN_OK ? tarn_storage_list(folder.storage, folder.markers, sync_child, &folder, err) : rc;
}

/* The write may have removed a file itself, and not durably. The markers tell which folders it was in. */
static tarn_status sync_removals(tarn_storage *storage, const char *location, const tarn_hudi_time *time,
                                 tarn_error *err)
{
    if (tarn_uri_is_remote(location))
        return TARN_OK;
    char *markers = tarn_sprintf("%s/" TARN_HUDI_MARKERS "/%s", location, time->text);
    tarn_status rc =
        markers ? sync_marked((marked_folder){storage, markers, location}, err) : tarn_nomem(err);
    tarn_free(markers);
    return rc;
}

static tarn_status note_undone(const tarn_hudi_timeline *timeline, const tarn_hudi_time *time,
                               tarn_error *err)
{
    const tarn_hudi_instant *listed = tarn_hudi_timeline_find(timeline, time);
    if (!tarn_uri_is_remote(timeline->folder) || (listed && tarn_hudi_is_commit(listed)))
        return TARN_OK;
    char *uri = tarn_sprintf("%s/.%s" TARN_HUDI_UNDONE, timeline->folder, time->text);
    tarn_status rc =
        uri ? tarn_storage_replace(timeline->storage, uri, tarn_bytes_of(""), err) : tarn_nomem(err);
    tarn_free(uri);
    return tarn_hudi_not_a_commit(rc, err);
}

tarn_status tarn_hudi_roll_back(const char *location, const tarn_hudi_config *config,
                                const tarn_hudi_timeline *timeline, const tarn_hudi_instant *instant,
                                bool may_come, tarn_error *err)
{
    tarn_storage *storage = timeline->storage;
    tarn_hudi_view view = {0};
    bool reads_logs = config->merge_on_read && config->version < TARN_HUDI_COMPLETION_VERSION;
    tarn_status rc = may_come ? note_undone(timeline, &instant->time, err) : TARN_OK;
    if (rc == TARN_OK)
        rc = tarn_hudi_view_load(location, config, timeline, (tarn_hudi_time){0}, &view, err);
    if (rc == TARN_OK && reads_logs)
        rc = tarn_hudi_view_audit(&view, timeline, err);
    for (size_t i = 0; rc == TARN_OK && i < view.stray_count; i++)
        if (tarn_hudi_time_compare(&view.strays[i].time, &instant->time) == 0)
            rc = tarn_hudi_remove_file(storage, location, view.strays[i].path, err);
    for (size_t g = 0; reads_logs && g < view.group_count; g++) {
        const tarn_hudi_slice *slice = &view.groups[g].current;
        for (size_t i = 0; rc == TARN_OK && !view.groups[g].replaced.text[0] && i < slice->log_count; i++)
            if (!is_committed_whole(&slice->logs[i]))
                rc = roll_back_log(storage, location, &slice->logs[i], &instant->time, err);
    }
    tarn_hudi_view_dispose(&view);
    if (rc == TARN_OK)
        rc = sync_removals(storage, location, &instant->time, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_remove_markers(storage, location, &instant->time, err);
    return rc == TARN_OK ? remove_instant(timeline, &instant->time, err) : rc;
}
