#include "hudi/pending.h"

#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/instants.h"
#include "hudi/peers.h"
#include "hudi/queue.h"
#include "hudi/rollback.h"

enum {
    PEER_PAUSE_MS = 50,
    MOST_TIMES = 100,
};

static tarn_status list_timeline(tarn_hudi_pending *pending, tarn_error *err)
{
    tarn_hudi_timeline_dispose(&pending->timeline);
    tarn_status rc = tarn_hudi_timeline_load(pending->storage, pending->location, &pending->config,
                                             &pending->timeline, err);
    return rc == TARN_OK ? tarn_allocated(tarn_hudi_list_commits(&pending->timeline, &pending->commits), err)
                         : rc;
}

/* Whoever has lost the lock would take its successor's write for a dead one. */
tarn_status tarn_hudi_pending_reload(tarn_hudi_pending *pending, tarn_error *err)
{
    tarn_status rc = list_timeline(pending, err);
    return rc == TARN_OK ? tarn_lock_check(pending->lock, err) : rc;
}

/* A clean that was begun is safe to leave, and the next one takes over its work. */
static bool is_peer(const tarn_hudi_pending *self, const tarn_hudi_instant *instant)
{
    return instant->state != TARN_HUDI_COMPLETED && instant->action != TARN_HUDI_CLEAN &&
           (instant->action > TARN_HUDI_REPLACECOMMIT ||
            tarn_hudi_time_compare(&instant->time, &self->instant.time) != 0);
}

typedef struct survey {
    bool has_dead, must_wait;
} survey;

/* Under the shared lock it also rolls back the dead, and refuses a service that nobody runs. */
static tarn_status survey_peers(tarn_hudi_pending *self, survey *out, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_reload(self, err);
    *out = (survey){0};
    for (size_t i = 0; rc == TARN_OK && i < self->timeline.count; i++) {
        const tarn_hudi_instant *instant = &self->timeline.instants[i];
        tarn_hudi_peer peer;
        if (!is_peer(self, instant) ||
            (rc = tarn_hudi_judge_peer(self->location, &self->timeline, instant, &peer, err)) != TARN_OK)
            continue;
        out->has_dead |= peer == TARN_HUDI_DEAD_WRITE || peer == TARN_HUDI_IDLE_SERVICE;
        out->must_wait |=
            peer == TARN_HUDI_LIVE_SERVICE || (peer == TARN_HUDI_YOUNG_WRITE && !self->has_given_way);
        if (self->holds_shared_lock && peer == TARN_HUDI_DEAD_WRITE)
            rc = tarn_hudi_roll_back(self->location, &self->config, &self->timeline, instant, true, err);
        if (self->holds_shared_lock && peer == TARN_HUDI_IDLE_SERVICE)
            rc = tarn_fail(err, TARN_UNSUPPORTED,
                           "the table has a pending %s at %s; let Spark finish it or roll it back",
                           tarn_hudi_action_name(instant->action == TARN_HUDI_REPLACECOMMIT
                                                     ? TARN_HUDI_CLUSTERING
                                                     : instant->action),
                           instant->time.text);
    }
    return rc == TARN_OK && self->holds_shared_lock && out->has_dead ? tarn_hudi_pending_reload(self, err)
                                                                     : rc;
}

static tarn_status lock_and_survey(tarn_hudi_pending *self, survey *out, tarn_error *err)
{
    tarn_status rc =
        self->holds_shared_lock ? TARN_OK : tarn_hudi_shared_lock_take(self->storage, self->location, err);
    self->holds_shared_lock = true; /* A failure may have left it too. */
    return rc == TARN_OK ? survey_peers(self, out, err) : rc;
}

void tarn_hudi_pending_admit(tarn_hudi_pending *pending)
{
    if (pending->holds_shared_lock)
        tarn_hudi_shared_lock_drop(pending->storage, pending->location);
    pending->holds_shared_lock = false;
}

tarn_status tarn_hudi_pending_undo_others(tarn_hudi_pending *pending, tarn_error *err)
{
    survey found;
    tarn_status rc = survey_peers(pending, &found, err);
    if (rc != TARN_OK || !found.has_dead || pending->holds_shared_lock)
        return rc;
    rc = lock_and_survey(pending, &found, err);
    tarn_hudi_pending_admit(pending);
    return rc;
}

tarn_status tarn_hudi_pending_exclude(tarn_hudi_pending *pending, tarn_error *err)
{
    survey found;
    tarn_status rc;
    while ((rc = lock_and_survey(pending, &found, err)) == TARN_OK && found.must_wait) {
        tarn_hudi_pending_admit(pending);
        /* A writer that starts meanwhile is waited for too, but not a stream of them. */
        int64_t deadline_ms = tarn_monotonic_ms() + TARN_HUDI_SILENCE_MS;
        while (rc == TARN_OK && found.must_wait) {
            tarn_sleep_ms(PEER_PAUSE_MS);
            pending->has_given_way |= tarn_monotonic_ms() > deadline_ms;
            if ((rc = tarn_hudi_pending_beat(pending, err)) == TARN_OK)
                rc = survey_peers(pending, &found, err);
        }
        if (rc != TARN_OK)
            return rc;
        pending->has_given_way = true;
    }
    return rc;
}

static tarn_status load_properties(tarn_hudi_pending *self, tarn_storage *storage,
                                   const tarn_hudi_properties *draft, tarn_error *err)
{
    tarn_status rc = tarn_hudi_properties_load(storage, self->location, &self->properties, err);
    if (rc == TARN_NOT_FOUND && !draft)
        return tarn_fail(err, TARN_CONFLICT, "another writer dropped the table");
    if (rc == TARN_NOT_FOUND) {
        rc = TARN_OK;
        for (size_t i = 0; rc == TARN_OK && i < draft->keys.count; i++)
            rc = tarn_allocated(
                tarn_hudi_properties_set(&self->properties, draft->keys.items[i], draft->values.items[i]),
                err);
    }
    return rc == TARN_OK ? tarn_hudi_config_init(&self->config, &self->properties, err) : rc;
}

tarn_status tarn_hudi_pending_beat(tarn_hudi_pending *pending, tarn_error *err)
{
    int64_t now_ms = tarn_monotonic_ms();
    if (pending->instant.state != TARN_HUDI_INFLIGHT || now_ms - pending->beat_ms < TARN_HUDI_BEAT_MS)
        return TARN_OK;
    pending->beat_ms = now_ms;
    return tarn_hudi_heartbeat(pending->storage, pending->location, &pending->instant.time, false, err);
}

static tarn_status announce(tarn_hudi_pending *self, tarn_hudi_time time, tarn_hudi_action action,
                            tarn_error *err)
{
    tarn_status rc = TARN_OK;
    self->instant =
        (tarn_hudi_instant){time, .state = TARN_HUDI_INFLIGHT, .action = action, .planned = action};
    for (int state = TARN_HUDI_REQUESTED; rc == TARN_OK && state <= TARN_HUDI_INFLIGHT; state++)
        rc = tarn_hudi_instant_put(&self->timeline, &self->config, &self->instant, (tarn_hudi_state)state,
                                   NULL, err);
    return tarn_hudi_not_a_commit(rc, err);
}

/* The heartbeat comes first, since a write with none counts as dead. Another engine may take the same time.
 */
static tarn_status take_time(tarn_hudi_pending *pending, tarn_hudi_action action,
                             const tarn_hudi_time *wished, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_undo_others(pending, err);
    if (rc != TARN_OK)
        return rc;
    const tarn_hudi_time latest = tarn_hudi_latest_time(&pending->timeline);
    bool is_free = tarn_hudi_time_compare(wished, &latest) > 0 &&
                   !tarn_hudi_timeline_has_undone(&pending->timeline, wished);
    tarn_hudi_instant tried = {.time = is_free ? *wished
                                               : tarn_hudi_next_time(&pending->timeline, &pending->config)};
    pending->may_get_late_files = false;
    for (int tries = 1;; tries++) {
        pending->beat_ms = tarn_monotonic_ms();
        if ((rc = tarn_hudi_heartbeat(pending->storage, pending->location, &tried.time, true, err)) ==
            TARN_OK)
            rc = announce(pending, tried.time, action, err);
        if (rc != TARN_EXISTS)
            return rc;
        pending->instant = (tarn_hudi_instant){0};
        if (tries == MOST_TIMES)
            return err->status = TARN_IO;
        tried.time = tarn_hudi_next_time(
            &(tarn_hudi_timeline){.instants = &tried, .count = 1, .undone = pending->timeline.undone},
            &pending->config);
    }
}

tarn_status tarn_hudi_pending_next(tarn_hudi_pending *pending, tarn_hudi_action action, tarn_error *err)
{
    return take_time(pending, action, &(tarn_hudi_time){0}, err);
}

tarn_status tarn_hudi_pending_enter(tarn_hudi_pending *pending, tarn_storage *storage, const char *location,
                                    const tarn_hudi_properties *draft, int64_t patience_ms, tarn_error *err)
{
    pending->storage = storage;
    pending->location = location;
    tarn_status rc =
        tarn_hudi_queue_for_lock(storage, location, patience_ms, &pending->lock, &pending->has_waited, err);
    return rc == TARN_OK ? load_properties(pending, storage, draft, err) : rc;
}

tarn_status tarn_hudi_pending_begin(tarn_hudi_pending *pending, tarn_storage *storage, const char *location,
                                    const tarn_hudi_properties *draft, const tarn_hudi_time *wished,
                                    tarn_error *err)
{
    tarn_status rc =
        tarn_hudi_pending_enter(pending, storage, location, draft, TARN_HUDI_LOCK_PATIENCE_MS, err);
    if (rc == TARN_OK)
        rc = tarn_hudi_drop_metadata_table(storage, location, &pending->properties, err);
    if (rc != TARN_OK)
        return rc;
    return take_time(pending, pending->config.merge_on_read ? TARN_HUDI_DELTACOMMIT : TARN_HUDI_COMMIT,
                     wished, err);
}

tarn_status tarn_hudi_pending_replace(tarn_hudi_pending *pending, tarn_error *err)
{
    const tarn_hudi_instant former = pending->instant;
    if (former.action == TARN_HUDI_REPLACECOMMIT)
        return TARN_OK;
    tarn_status rc = announce(pending, former.time, TARN_HUDI_REPLACECOMMIT, err);
    return rc == TARN_OK ? tarn_hudi_instant_remove(&pending->timeline, &former, err) : rc;
}

static tarn_status create_if_absent(const tarn_hudi_pending *self, char *uri, const char *text,
                                    tarn_error *err)
{
    tarn_status rc = uri && text ? tarn_storage_create(self->timeline.storage, uri, tarn_bytes_of(text), err)
                                 : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_EXISTS ? TARN_OK : tarn_hudi_not_a_commit(rc, err);
}

tarn_status tarn_hudi_pending_mark(tarn_hudi_pending *pending, const char *partition, const char *path,
                                   const char *kind, tarn_error *err)
{
    const char *time = pending->instant.time.text;
    tarn_status rc = tarn_hudi_pending_beat(pending, err);
    if (rc == TARN_OK)
        rc = create_if_absent(
            pending,
            tarn_sprintf("%s/" TARN_HUDI_MARKERS "/%s/%s.marker.%s", pending->location, time, path, kind), "",
            err);
    if (rc != TARN_OK || strcmp(kind, TARN_HUDI_CREATE) != 0 || tarn_hudi_last_name(path)[0] == '.')
        return rc;
    size_t depth = partition[0] != '\0';
    for (const char *at = partition; *at; at++)
        depth += *at == '/';
    char *text = tarn_sprintf("commitTime=%s\npartitionDepth=%zu\n", time, depth);
    rc = create_if_absent(
        pending,
        tarn_sprintf("%s/%s%s.hoodie_partition_metadata", pending->location, partition, depth ? "/" : ""),
        text, err);
    tarn_free(text);
    return rc;
}

tarn_status tarn_hudi_pending_check(const tarn_hudi_pending *pending, tarn_error *err)
{
    const tarn_hudi_instant *own = tarn_hudi_timeline_find(&pending->timeline, &pending->instant.time);
    return own && own->state == TARN_HUDI_INFLIGHT
               ? TARN_OK
               : tarn_fail(err, TARN_CONFLICT, "another writer has rolled back what was being written");
}

tarn_status tarn_hudi_pending_complete(tarn_hudi_pending *pending, const json_t *metadata, tarn_error *err)
{
    tarn_hudi_instant done = pending->instant;
    done.state = TARN_HUDI_COMPLETED;
    if (pending->config.version >= TARN_HUDI_COMPLETION_VERSION)
        done.completion = tarn_hudi_next_time(&pending->timeline, &pending->config);
    tarn_status rc =
        tarn_hudi_instant_complete(&pending->timeline, &pending->config, &done, metadata, pending->lock, err);
    if (rc == TARN_OK || rc == TARN_COMMIT_UNKNOWN)
        pending->instant = done;
    /* Markers that stay behind are never looked at. */
    if (rc == TARN_OK && tarn_hudi_remove_markers(pending->storage, pending->location, &done.time,
                                                  &(tarn_error){0}) != TARN_OK)
        return TARN_OK;
    return rc;
}

void tarn_hudi_pending_end(tarn_hudi_pending *pending)
{
    tarn_error ignored; /* The next write rolls back what is left. */
    if (pending->instant.state == TARN_HUDI_INFLIGHT && list_timeline(pending, &ignored) == TARN_OK)
        (void)!tarn_hudi_roll_back(pending->location, &pending->config, &pending->timeline, &pending->instant,
                                   pending->may_get_late_files, &ignored);
    tarn_hudi_pending_admit(pending);
    tarn_hudi_timeline_dispose(&pending->timeline);
    tarn_buf_dispose(&pending->commits);
    tarn_hudi_properties_dispose(&pending->properties);
    tarn_lock_release(pending->lock);
    *pending = (tarn_hudi_pending){0};
}
