#include "ingest/sink_keys.h"

#include "base/runtime.h"

enum {
    MOST_REBUILDS = 2, /* In a row. */
    /* Fewer keys are read again in under a second, and need no cache if they fit the memory. */
    LEAST_CACHED_KEYS = 1 << 22,
    CACHE_SHARE = 20, /* Updating a cache takes at most this fraction of the time. */
};

tarn_upsert_clock tarn_sink_clock(const tarn_sink *sink)
{
    int64_t now_ms = tarn_now_ms();
    return (tarn_upsert_clock){now_ms, now_ms - sink->remember_ms, sink->later_commit_wins};
}

void tarn_sink_warn_of_lost_graves(const tarn_sink *sink)
{
    tarn_warn(&sink->run->warnings,
              "%s: the key or the ordering column has changed, so earlier deletes are no longer remembered",
              sink->name.text);
}

/* `*usable` is false if they were encoded for another key. */
static tarn_status load_graves(tarn_sink *sink, bool *usable, tarn_error *err)
{
    const tarn_graves *graves = &sink->state.graves;
    tarn_buf signature = {0};

    *usable = true;
    if (!sink->shape.identity.order_id || graves->count == 0 || sink->was_truncated)
        return TARN_OK;
    tarn_shape_signature(&sink->shape, &signature);
    *usable = strcmp(tarn_buf_string(&signature), graves->signature) == 0;
    tarn_status rc = tarn_buf_status(&signature, err);
    tarn_buf_dispose(&signature);
    if (rc != TARN_OK || !*usable)
        return rc;
    return tarn_graves_load(graves, sink->table, tarn_sink_clock(sink), &sink->upserts, err);
}

static tarn_status learn(tarn_sink *sink, bool *usable, tarn_error *err)
{
    tarn_status rc = tarn_upserts_follow(&sink->upserts, &sink->shape, tarn_sink_clock(sink), err);
    return rc == TARN_OK ? load_graves(sink, usable, err) : rc;
}

/* Takes the status of a call on the index. */
static tarn_status mend(tarn_sink *sink, tarn_status rc, tarn_error *err)
{
    for (int tries = 0; rc != TARN_OK && sink->upserts.files.is_damaged && tries < MOST_REBUILDS; tries++) {
        if (!sink->cache_trouble)
            sink->cache_trouble = tarn_sprintf("its keys were read again: %s", err->message);
        if ((rc = tarn_upserts_restart(&sink->upserts, err)) == TARN_OK)
            rc = learn(sink, &(bool){true}, err);
    }
    return rc;
}

static tarn_status open_index(tarn_sink *sink, tarn_error *err)
{
    bool usable = true;
    tarn_status rc = tarn_sink_flush(sink, err);
    if (rc == TARN_OK)
        rc = tarn_upserts_open(&sink->upserts, sink->run->keys, sink->table, &sink->shape, err);
    if (rc == TARN_OK)
        rc = mend(sink, learn(sink, &usable, err), err);
    if (!usable)
        tarn_sink_warn_of_lost_graves(sink);
    sink->knows_keys = true;
    return rc;
}

tarn_status tarn_sink_apply_keys(tarn_sink *sink, const tarn_changes *changes, tarn_error *err)
{
    size_t done = 0;
    tarn_status rc = sink->knows_keys ? TARN_OK : open_index(sink, err);
    for (int tries = 0; rc == TARN_OK; tries++) {
        rc = tarn_upserts_apply(&sink->upserts, changes, &done, tarn_sink_clock(sink), err);
        if (rc == TARN_OK || tries == MOST_REBUILDS)
            break;
        rc = mend(sink, rc, err);
    }
    sink->heirs.change_count += (int64_t)done;
    return rc;
}

tarn_status tarn_sink_find_row(tarn_sink *sink, const tarn_changes *changes, tarn_whereabouts *out,
                               bool *loses, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int tries = 0; rc == TARN_OK; tries++) {
        rc = tarn_upserts_find(&sink->upserts, changes, tarn_sink_clock(sink), out, loses, err);
        if (rc == TARN_OK || tries == MOST_REBUILDS)
            break;
        rc = mend(sink, rc, err);
    }
    return rc;
}

tarn_status tarn_sink_resolve_keys(tarn_sink *sink, tarn_error *err)
{
    tarn_status rc = TARN_OK;
    for (int tries = 0; rc == TARN_OK; tries++) {
        if ((rc = tarn_upserts_resolve(&sink->upserts, err)) == TARN_OK || tries == MOST_REBUILDS)
            break;
        rc = mend(sink, rc, err);
    }
    return rc;
}

tarn_status tarn_sink_follow_rows(tarn_sink *sink, tarn_error *err)
{
    if (sink->lost_keys)
        return tarn_fail(err, TARN_CONFLICT, "another writer changed the rows while the key was changing");
    if (!sink->knows_keys)
        return TARN_OK;
    return mend(sink, tarn_upserts_follow(&sink->upserts, &sink->shape, tarn_sink_clock(sink), err), err);
}

tarn_status tarn_sink_follow_keys(tarn_sink *sink, bool had_graves, tarn_error *err)
{
    tarn_status rc = tarn_sink_follow_rows(sink, err);
    if (rc != TARN_OK || !sink->knows_keys)
        return rc;
    if (had_graves)
        tarn_upserts_forget_graves(&sink->upserts);
    return mend(sink, load_graves(sink, &(bool){true}, err), err);
}

/* NULL unless it has an index, and nothing that is not committed. */
static tarn_sink *sink_at(const tarn_router *router, size_t index)
{
    tarn_sink *sink = router->routes[index]->sink;
    return sink && sink->table && sink->knows_keys && !sink->has_changes ? sink : NULL;
}

/* Frees half of the hash tables' room, so that the next commit is not soon forced too. */
static tarn_status spill_largest(const tarn_router *router, tarn_error *err)
{
    const tarn_key_store *store = router->run->keys;
    while (!tarn_key_store_fits(store, store->table_bytes)) {
        tarn_sink *largest = NULL;
        for (size_t i = 0; i < router->count; i++) {
            tarn_sink *sink = sink_at(router, i);
            if (sink && sink->upserts.bytes > (largest ? largest->upserts.bytes : 0))
                largest = sink;
        }
        if (!largest)
            break;
        if (tarn_upserts_spill(&largest->upserts, tarn_sink_clock(largest), err) != TARN_OK)
            return mend(largest, tarn_error_status(err), err) == TARN_OK
                       ? TARN_OK
                       : tarn_wrap(err, "%s", largest->name.text);
    }
    return TARN_OK;
}

static tarn_status update_cache(tarn_sink *sink, bool is_last, tarn_error *err)
{
    tarn_upserts *upserts = &sink->upserts;
    int64_t start_ms = tarn_monotonic_ms();
    if (upserts->files.folder.is_private || (!is_last && start_ms < sink->cache_due_ms) ||
        (!upserts->files.folder.path && upserts->index.count < LEAST_CACHED_KEYS))
        return TARN_OK;
    /* A run's last compactions are not followed, since only a cache gains by that. */
    tarn_status rc = is_last ? tarn_sink_follow_rows(sink, err) : TARN_OK;
    if (rc != TARN_OK || !upserts->is_ahead)
        return rc;
    rc = tarn_upserts_publish(upserts, tarn_sink_clock(sink), err);
    sink->cache_due_ms = start_ms + (tarn_monotonic_ms() - start_ms) * CACHE_SHARE;
    if (rc != TARN_IO)
        return mend(sink, rc, err);
    if (!sink->cache_trouble && !sink->has_no_cache)
        sink->cache_trouble = tarn_sprintf("the next run will read more of its keys: %s", err->message);
    sink->has_no_cache = true;
    return TARN_OK;
}

tarn_status tarn_keys_tend(const tarn_router *router, bool is_last, tarn_error *err)
{
    bool is_full = router->run->is_in_backlog || tarn_keys_need_commit(router->run);
    tarn_status rc = !is_last && is_full ? spill_largest(router, err) : TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < router->count; i++) {
        tarn_sink *sink = sink_at(router, i);
        if (!sink)
            continue;
        if (update_cache(sink, is_last, err) != TARN_OK)
            return tarn_wrap(err, "%s", sink->name.text);
        tarn_key_files_rest(&sink->upserts.files);
        if (sink->cache_trouble)
            tarn_warn(&sink->run->warnings, "%s: %s", sink->name.text, sink->cache_trouble);
        tarn_free(sink->cache_trouble);
        sink->cache_trouble = NULL;
    }
    return rc;
}
