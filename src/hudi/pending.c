#include "hudi/pending.h"

#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/instants.h"
#include "hudi/rollback.h"

enum {
    LOCK_PATIENCE_MS = 120 * 1000,
    LOCK_PAUSE_MS = 10,
};

static tarn_status take_lock(tarn_hudi_pending *self, tarn_storage *storage, tarn_error *err)
{
    char *uri = tarn_sprintf("%s/.hoodie/tarn/lock", self->location);
    int64_t deadline_ms = tarn_monotonic_ms() + LOCK_PATIENCE_MS;
    tarn_status rc = TARN_OK;
    while (uri && (rc = tarn_storage_lock(storage, uri, &self->lock, err)) == TARN_EXISTS &&
           tarn_monotonic_ms() < deadline_ms)
        tarn_sleep_ms(LOCK_PAUSE_MS);
    if (rc == TARN_EXISTS)
        rc = tarn_fail(err, TARN_IO,
                       "another tarn has been writing to the table for two minutes, and holds %s", uri);
    rc = uri ? rc : tarn_nomem(err);
    tarn_free(uri);
    return rc;
}

tarn_status tarn_hudi_pending_reload(tarn_hudi_pending *pending, tarn_error *err)
{
    tarn_hudi_timeline_dispose(&pending->timeline);
    return tarn_hudi_timeline_load(pending->storage, pending->location, &pending->config, &pending->timeline,
                                   err);
}

/* A replacecommit with a plan is a clustering, which Java tries again rather than rolls back. */
static tarn_status undo(const tarn_hudi_pending *self, const tarn_hudi_instant *instant, tarn_error *err)
{
    json_t *request = NULL;
    tarn_status rc = TARN_OK;
    if (instant->planned == TARN_HUDI_REPLACECOMMIT)
        rc = tarn_hudi_timeline_read(&self->timeline, instant, TARN_HUDI_REQUESTED, &request, err);
    bool is_planned = json_is_object(json_object_get(request, "clusteringPlan"));
    json_decref(request);
    if (rc != TARN_OK && rc != TARN_CONFLICT)
        return rc;
    if (is_planned || instant->action > TARN_HUDI_REPLACECOMMIT)
        return tarn_fail(
            err, TARN_UNSUPPORTED, "the table has a pending %s at %s; let Spark finish it or roll it back",
            tarn_hudi_action_name(is_planned ? TARN_HUDI_CLUSTERING : instant->action), instant->time.text);
    return tarn_hudi_roll_back(self->location, &self->config, &self->timeline, instant, err);
}

static tarn_status roll_back_others(const tarn_hudi_pending *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < self->timeline.count; i++) {
        const tarn_hudi_instant *instant = &self->timeline.instants[i];
        /* A clean that was begun is safe to leave, and the next one takes over its work. */
        if (instant->state != TARN_HUDI_COMPLETED && instant->action != TARN_HUDI_CLEAN)
            rc = undo(self, instant, err);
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
    if (rc == TARN_OK)
        rc = tarn_hudi_drop_metadata_table(storage, self->location, &self->properties, err);
    return rc == TARN_OK ? tarn_hudi_config_init(&self->config, &self->properties, err) : rc;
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

tarn_status tarn_hudi_pending_next(tarn_hudi_pending *pending, tarn_hudi_action action, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_reload(pending, err);
    if (rc == TARN_OK)
        rc = roll_back_others(pending, err);
    return rc == TARN_OK
               ? announce(pending, tarn_hudi_next_time(&pending->timeline, &pending->config), action, err)
               : rc;
}

tarn_status tarn_hudi_pending_begin(tarn_hudi_pending *pending, tarn_storage *storage, const char *location,
                                    const tarn_hudi_properties *draft, tarn_error *err)
{
    pending->storage = storage;
    pending->location = location;
    tarn_status rc = take_lock(pending, storage, err);
    if (rc == TARN_OK)
        rc = load_properties(pending, storage, draft, err);
    if (rc != TARN_OK)
        return rc;
    return tarn_hudi_pending_next(
        pending, pending->config.merge_on_read ? TARN_HUDI_DELTACOMMIT : TARN_HUDI_COMMIT, err);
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

tarn_status tarn_hudi_pending_mark(const tarn_hudi_pending *pending, const char *partition, const char *path,
                                   const char *kind, tarn_error *err)
{
    const char *time = pending->instant.time.text;
    tarn_status rc = create_if_absent(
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

tarn_status tarn_hudi_pending_check(tarn_hudi_pending *pending, tarn_error *err)
{
    tarn_status rc = tarn_hudi_pending_reload(pending, err);
    const tarn_hudi_instant *own =
        rc == TARN_OK ? tarn_hudi_timeline_find(&pending->timeline, &pending->instant.time) : NULL;
    if (rc == TARN_OK && (!own || own->state != TARN_HUDI_INFLIGHT))
        return tarn_fail(err, TARN_CONFLICT, "another writer has rolled back what was being written");
    return rc;
}

tarn_status tarn_hudi_pending_complete(tarn_hudi_pending *pending, const json_t *metadata, tarn_error *err)
{
    tarn_hudi_instant done = pending->instant;
    done.state = TARN_HUDI_COMPLETED;
    if (pending->config.version >= TARN_HUDI_COMPLETION_VERSION)
        done.completion = tarn_hudi_next_time(&pending->timeline, &pending->config);
    tarn_status rc = tarn_hudi_instant_put(&pending->timeline, &pending->config, &done, TARN_HUDI_COMPLETED,
                                           metadata, err);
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
    if (pending->instant.state == TARN_HUDI_INFLIGHT &&
        tarn_hudi_pending_reload(pending, &ignored) == TARN_OK)
        (void)!tarn_hudi_roll_back(pending->location, &pending->config, &pending->timeline, &pending->instant,
                                   &ignored);
    tarn_hudi_timeline_dispose(&pending->timeline);
    tarn_hudi_properties_dispose(&pending->properties);
    tarn_lock_release(pending->lock);
    *pending = (tarn_hudi_pending){0};
}
