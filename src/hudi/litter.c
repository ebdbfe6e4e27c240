/* Files that no commit names. */
#include "base/runtime.h"
#include "hudi/drafts.h"
#include "hudi/instants.h"
#include "hudi/ledger.h"
#include "hudi/peers.h"
#include "hudi/upkeep.h"
#include "table/state_folder.h"

bool tarn_hudi_note_file(const tarn_cleaning *cleaning, const char *location, tarn_litter file)
{
    char *uri = tarn_sprintf("%s/%s", location, file.name);
    if ((file.name = uri))
        tarn_cleaning_note(cleaning, file);
    tarn_free(uri);
    return file.name != NULL;
}

/* Without tarn's lock, a write of another tarn's looks dead. */
static tarn_status find_if_live(const tarn_hudi_pending *turn, const tarn_hudi_instant *instant, bool *out,
                                tarn_error *err)
{
    tarn_hudi_peer peer = TARN_HUDI_DEAD_WRITE;
    tarn_status rc = tarn_hudi_judge_peer(turn->location, &turn->timeline, instant, &peer, err);
    *out = peer != TARN_HUDI_DEAD_WRITE || tarn_hudi_time_compare(&instant->time, &turn->instant.time) == 0 ||
           (!turn->lock && tarn_now_ms() - instant->modified_ms < TARN_HUDI_SILENCE_MS);
    return rc;
}

/* A write is on the timeline before its first file, and the timeline was listed after the files. So a file of
 * no instant is nobody's. It must go whatever its age: once older than the timeline, it would count as data.
 */
static tarn_status remove_stray(const tarn_hudi_pending *turn, const tarn_hudi_file *file,
                                const tarn_cleaning *cleaning, tarn_error *err)
{
    const tarn_hudi_instant *instant = tarn_hudi_timeline_find(&turn->timeline, &file->time);
    bool is_live = false;
    tarn_status rc = TARN_OK;
    if (tarn_hudi_timeline_committed(&turn->timeline, &file->time))
        return TARN_OK;
    if (instant)
        rc = find_if_live(turn, instant, &is_live, err);
    else if (!cleaning->is_dry_run)
        rc = tarn_hudi_remove_file(turn->storage, turn->location, file->path, err);
    const tarn_litter litter = {TARN_LITTER_ORPHAN, file->path, (int64_t)file->size,
                                is_live ? "a writer may be about to commit it" : NULL};
    return rc == TARN_OK ? tarn_allocated(tarn_hudi_note_file(cleaning, turn->location, litter), err) : rc;
}

typedef enum folder_kind {
    OF_INSTANTS, /* Each entry is named after a write. */
    OF_SCRATCH,
    OF_DRAFTS,
    OF_METADATA, /* Where a file that was being written may have stayed under its hidden name. */
} folder_kind;

typedef struct folder {
    const tarn_hudi_pending *turn;
    const tarn_cleaning *cleaning;
    const char *uri;
    folder_kind kind;
    int64_t orphan_limit_ms;
} folder;

static bool is_left_over(const folder *self, const tarn_storage_entry *entry)
{
    const char *end = strrchr(entry->name, '.');
    /* A compaction whose files have gone is only given up. */
    int64_t age_ms = TARN_MIN(self->cleaning->orphan_age_ms, TARN_HOUR_MS);
    bool is_old = tarn_now_ms() - entry->modified_ms >= age_ms;
    tarn_hudi_time time;
    if (self->kind == OF_DRAFTS)
        return !entry->is_folder && entry->modified_ms < self->orphan_limit_ms;
    if (self->kind == OF_INSTANTS && tarn_hudi_time_parse(tarn_bytes_of(entry->name), &time)) {
        const tarn_hudi_instant *instant = tarn_hudi_timeline_find(&self->turn->timeline, &time);
        /* S3's folders have no time but their names, whose zone is not known. */
        tarn_hudi_time yesterday = tarn_hudi_time_at(tarn_now_ms() - 24 * TARN_HOUR_MS, true);
        if (!instant && entry->modified_ms == 0)
            return tarn_hudi_time_compare(&time, &yesterday) < 0;
        return instant ? instant->state == TARN_HUDI_COMPLETED && self->cleaning->pace == TARN_CLEAN_ALL
                       : tarn_now_ms() - entry->modified_ms >= TARN_MAX(age_ms, TARN_HUDI_SILENCE_MS);
    }
    if (self->kind == OF_METADATA && entry->name[0] == '.' && strcmp(end, TARN_HUDI_UNDONE) == 0)
        return tarn_now_ms() - entry->modified_ms >=
               TARN_MAX(self->cleaning->orphan_age_ms, TARN_ORPHAN_AGE_MS);
    return is_old && !entry->is_folder &&
           (self->kind == OF_SCRATCH || (entry->name[0] == '.' && strcmp(end, ".tmp") == 0));
}

static tarn_status remove_entry(void *context, const tarn_storage_entry *entry, tarn_error *err)
{
    const folder *self = context;
    if (entry->is_link || !is_left_over(self, entry))
        return TARN_OK;
    char *uri = tarn_sprintf("%s/%s", self->uri, entry->name);
    tarn_status rc = tarn_allocated(uri != NULL, err);
    if (rc == TARN_OK && entry->is_folder && !self->cleaning->is_dry_run)
        rc = tarn_storage_remove_folder(self->turn->storage, uri, err);
    if (rc == TARN_OK)
        rc = tarn_cleaning_remove(
            self->cleaning, self->turn->storage,
            (tarn_litter){TARN_LITTER_ORPHAN, uri, entry->is_folder ? 0 : (int64_t)entry->size, NULL}, err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hudi_remove_leftovers(const tarn_hudi_writer *writer, tarn_hudi_pending *turn,
                                       const tarn_hudi_view *view, const tarn_cleaning *cleaning,
                                       tarn_error *err)
{
    static const struct {
        const char *path;
        folder_kind kind;
    } folders[] = {{TARN_HUDI_MARKERS, OF_INSTANTS},   {TARN_HUDI_HEARTBEATS, OF_INSTANTS},
                   {TARN_HUDI_COMPACTING, OF_SCRATCH}, {".hoodie", OF_METADATA},
                   {".hoodie/timeline", OF_METADATA},  {".hoodie/tarn", OF_METADATA},
                   {TARN_HUDI_DRAFTS, OF_DRAFTS}};
    int64_t orphan_limit_ms = 0;
    tarn_status rc = view->stray_count > 0 ? tarn_hudi_pending_reload(turn, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < view->stray_count; i++)
        rc = remove_stray(turn, &view->strays[i], cleaning, err);
    if (rc == TARN_OK && !cleaning->is_dry_run)
        rc = tarn_hudi_pending_undo_others(turn, err);
    if (!cleaning->is_dry_run && !turn->holds_shared_lock)
        tarn_hudi_shared_lock_drop(turn->storage, turn->location);
    if (rc == TARN_OK)
        rc = tarn_state_folder_orphan_limit(turn->storage, writer->base.state_folder, cleaning,
                                            &orphan_limit_ms, err);
    for (size_t i = 0; rc == TARN_OK && i < TARN_COUNT(folders); i++) {
        char *uri = tarn_sprintf("%s/%s", turn->location, folders[i].path);
        folder self = {turn, cleaning, uri, folders[i].kind, orphan_limit_ms};
        rc = uri ? tarn_storage_list(turn->storage, uri, remove_entry, &self, err) : tarn_nomem(err);
        tarn_free(uri);
    }
    return rc;
}

typedef struct naming {
    const tarn_hudi_writer *writer;
    const tarn_hudi_pending *turn;
    size_t first;
} naming;

/* Any text that looks like a state's name counts, since to keep a file too many does no harm. */
static tarn_status add_names(tarn_bytes text, tarn_strings *out, tarn_error *err)
{
    static const char prefix[] = "state-";
    const char *at = (const char *)text.data, *end = at + text.size;
    tarn_status rc = TARN_OK;
    while (rc == TARN_OK && (at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)))) {
        tarn_bytes name = tarn_bytes_over(at, strcspn(at, "\\\""));
        rc = tarn_allocated(tarn_strings_add(out, name), err);
        at += name.size;
    }
    return rc;
}

/* It is searched rather than parsed, which takes long for a commit of many partitions. Takes over `uri`. */
static tarn_status search_json(tarn_storage *storage, char *uri, tarn_strings *out, tarn_error *err)
{
    tarn_buf file = {0};
    tarn_status rc = uri ? tarn_storage_get(storage, uri, &file, err) : tarn_nomem(err);
    const char *text = tarn_buf_string(&file);
    if (rc == TARN_OK)
        rc = file.failed ? tarn_nomem(err) : add_names(tarn_bytes_over(text, file.size), out, err);
    tarn_buf_dispose(&file);
    tarn_free(uri);
    return rc == TARN_NOT_FOUND ? TARN_OK : rc;
}

static tarn_status search_commit(const tarn_hudi_pending *turn, const tarn_hudi_instant *commit,
                                 tarn_strings *out, tarn_error *err)
{
    const tarn_hudi_timeline *timeline = &turn->timeline;
    json_t *metadata = NULL;
    if (turn->config.version < TARN_HUDI_COMPLETION_VERSION)
        return search_json(
            turn->storage,
            tarn_sprintf("%s/%s", timeline->folder, tarn_hudi_instant_file(commit, TARN_HUDI_COMPLETED).text),
            out, err);
    tarn_status rc = tarn_hudi_timeline_read(timeline, commit, TARN_HUDI_COMPLETED, &metadata, err);
    const char *ledger =
        tarn_json_member_text(json_object_get(metadata, "extraMetadata"), TARN_HUDI_LEDGER_KEY);
    if (ledger)
        rc = add_names(tarn_bytes_of(ledger), out, err);
    json_decref(metadata);
    return rc;
}

/* Only tarn names states, and none commits while this one has the lock. */
static tarn_status list_states(void *context, tarn_strings *out, tarn_error *err)
{
    const naming *self = context;
    const tarn_hudi_timeline *timeline = &self->turn->timeline;
    tarn_status rc = search_json(timeline->storage,
                                 tarn_sprintf("%s/ledger.json", self->writer->base.state_folder), out, err);
    for (size_t i = self->first; rc == TARN_OK && i < timeline->count; i++)
        if (tarn_hudi_is_commit(&timeline->instants[i]))
            rc = search_commit(self->turn, &timeline->instants[i], out, err);
    return rc == TARN_OK ? tarn_lock_check(self->turn->lock, err) : rc;
}

tarn_status tarn_hudi_remove_states(const tarn_hudi_writer *writer, const tarn_hudi_pending *turn,
                                    size_t first, const tarn_cleaning *cleaning, tarn_error *err)
{
    return tarn_state_folder_clean(turn->storage, writer->base.state_folder, cleaning, list_states,
                                   &(naming){writer, turn, first}, err);
}
