#include "hudi/pending.h"

#include "base/runtime.h"
#include "hudi/description.h"
#include "hudi/instants.h"
#include "hudi/view.h"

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

static tarn_status reload_timeline(tarn_hudi_pending *self, tarn_storage *storage, tarn_error *err)
{
    tarn_hudi_timeline_dispose(&self->timeline);
    return tarn_hudi_timeline_load(storage, self->location, &self->config, &self->timeline, err);
}

static tarn_status remove_markers(const tarn_hudi_pending *self, const tarn_hudi_time *time, tarn_error *err)
{
    char *folder = tarn_sprintf("%s/.hoodie/.temp/%s", self->location, time->text);
    tarn_status rc =
        folder ? tarn_storage_remove_folder(self->timeline.storage, folder, err) : tarn_nomem(err);
    tarn_free(folder);
    return rc;
}

/* Goes by a listing, since another writer's markers may be in a form of its own. */
static tarn_status roll_back(const tarn_hudi_pending *self, const tarn_hudi_instant *instant, tarn_error *err)
{
    tarn_hudi_view view = {0};
    tarn_status rc =
        tarn_hudi_view_load(self->location, &self->config, &self->timeline, (tarn_hudi_time){0}, &view, err);
    for (size_t i = 0; rc == TARN_OK && i < view.stray_count; i++)
        if (tarn_hudi_time_compare(&view.strays[i].time, &instant->time) == 0)
            rc = tarn_hudi_remove_file(self->timeline.storage, self->location, view.strays[i].path, err);
    tarn_hudi_view_dispose(&view);
    if (rc == TARN_OK)
        rc = remove_markers(self, &instant->time, err);
    return rc == TARN_OK ? tarn_hudi_instant_remove(&self->timeline, instant, err) : rc;
}

static tarn_status roll_back_others(const tarn_hudi_pending *self, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < self->timeline.count; i++) {
        const tarn_hudi_instant *instant = &self->timeline.instants[i];
        /* A clean that was begun is safe to leave, and the next one takes over its work. */
        if (instant->state == TARN_HUDI_COMPLETED || instant->action == TARN_HUDI_CLEAN)
            continue;
        rc = instant->action == TARN_HUDI_COMMIT
                 ? roll_back(self, instant, err)
                 : tarn_fail(err, TARN_UNSUPPORTED,
                             "the table has a pending %s at %s; let Spark finish it or roll it back",
                             tarn_hudi_action_name(instant->action), instant->time.text);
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

tarn_status tarn_hudi_pending_begin(tarn_hudi_pending *pending, tarn_storage *storage, const char *location,
                                    const tarn_hudi_properties *draft, tarn_error *err)
{
    pending->location = location;
    tarn_status rc = take_lock(pending, storage, err);
    if (rc == TARN_OK)
        rc = load_properties(pending, storage, draft, err);
    if (rc == TARN_OK)
        rc = reload_timeline(pending, storage, err);
    if (rc == TARN_OK)
        rc = roll_back_others(pending, err);
    if (rc != TARN_OK)
        return rc;
    pending->instant = (tarn_hudi_instant){.time = tarn_hudi_next_time(&pending->timeline, &pending->config),
                                           .state = TARN_HUDI_INFLIGHT};
    for (int state = TARN_HUDI_REQUESTED; rc == TARN_OK && state <= TARN_HUDI_INFLIGHT; state++)
        rc = tarn_hudi_instant_put(&pending->timeline, &pending->config, &pending->instant,
                                   (tarn_hudi_state)state, NULL, err);
    /* It is the write that is unsure here, not a commit. */
    return rc == TARN_COMMIT_UNKNOWN ? err->status = TARN_IO : rc;
}

static tarn_status create_if_absent(const tarn_hudi_pending *self, char *uri, const char *text,
                                    tarn_error *err)
{
    tarn_status rc = uri && text ? tarn_storage_create(self->timeline.storage, uri, tarn_bytes_of(text), err)
                                 : tarn_nomem(err);
    tarn_free(uri);
    return rc == TARN_EXISTS ? TARN_OK : rc;
}

tarn_status tarn_hudi_pending_mark(const tarn_hudi_pending *pending, const char *partition, const char *path,
                                   bool is_new_group, tarn_error *err)
{
    const char *time = pending->instant.time.text;
    tarn_status rc = create_if_absent(pending,
                                      tarn_sprintf("%s/.hoodie/.temp/%s/%s.marker.%s", pending->location,
                                                   time, path, is_new_group ? "CREATE" : "MERGE"),
                                      "", err);
    if (rc != TARN_OK || !is_new_group)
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
    tarn_status rc = reload_timeline(pending, pending->timeline.storage, err);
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
    if (rc == TARN_OK && remove_markers(pending, &done.time, &(tarn_error){0}) != TARN_OK)
        return TARN_OK;
    return rc;
}

void tarn_hudi_pending_end(tarn_hudi_pending *pending)
{
    tarn_error ignored; /* The next write rolls back what is left. */
    if (pending->instant.state == TARN_HUDI_INFLIGHT && pending->timeline.storage &&
        reload_timeline(pending, pending->timeline.storage, &ignored) == TARN_OK)
        (void)!roll_back(pending, &pending->instant, &ignored);
    tarn_hudi_timeline_dispose(&pending->timeline);
    tarn_hudi_properties_dispose(&pending->properties);
    tarn_lock_release(pending->lock);
    *pending = (tarn_hudi_pending){0};
}
