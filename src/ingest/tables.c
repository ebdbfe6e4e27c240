#include "ingest/tables.h"

#include "base/budget.h"
#include "ingest/outside.h"
#include "storage/uri.h"

enum {
    /* Enough for a good row group, of which each thread gets one: a single column may be most of the work.
     * With a key, waiting longer lets later changes replace rows before they are written; with partitions, it
     * gives each more rows. */
    PLAIN_FLUSH_BYTES = 32 << 20,
};

static bool is_ripe(const tarn_sink *sink)
{
    return sink->buffered.bytes >= PLAIN_FLUSH_BYTES * tarn_thread_limit() &&
           sink->shape.identity.key_count == 0 && sink->table->spec.count == 0;
}

/* Rows give way when the tables' metadata, or anything else without a share, has grown large. */
static size_t room_for_rows(size_t buffered_bytes)
{
    size_t share = tarn_share_bytes(TARN_SHARE_ROWS), used = tarn_memory_used();
    size_t others = TARN_MIN(used - TARN_MIN(buffered_bytes, used), tarn_allocation_limit());
    return TARN_MIN(TARN_MAX(tarn_allocation_limit() - others, share / 8), share);
}

tarn_status tarn_tables_relieve(const tarn_router *router, tarn_error *err)
{
    for (;;) {
        tarn_sink *largest = NULL, *ripe = NULL;
        size_t total = 0;
        for (size_t i = 0; i < router->count; i++) {
            tarn_sink *sink = router->routes[i]->sink;
            if (!sink)
                continue;
            total += sink->buffered.bytes;
            largest = largest && largest->buffered.bytes >= sink->buffered.bytes ? largest : sink;
            ripe = is_ripe(sink) ? sink : ripe;
        }
        tarn_sink *chosen = ripe ? ripe : total > room_for_rows(total) ? largest : NULL;
        if (!chosen)
            return TARN_OK;
        if (tarn_sink_stow(chosen, err) != TARN_OK)
            return tarn_wrap(err, "%s", chosen->name.text);
    }
}

tarn_status tarn_tables_follow(const tarn_router *router, tarn_error *err)
{
    for (size_t i = 0; i < router->count; i++) {
        tarn_sink *sink = router->routes[i]->sink;
        if (sink && tarn_sink_follow(sink, err) != TARN_OK)
            return tarn_wrap(err, "%s", sink->name.text);
    }
    return TARN_OK;
}

typedef struct table_commit {
    tarn_sink *sink;
    const tarn_position *now;
    tarn_commit_report report;
} table_commit;

static tarn_status commit_one(void *context, size_t index, tarn_error *err)
{
    table_commit *commit = (table_commit *)context + index;
    return tarn_sink_commit(commit->sink, commit->now, &commit->report, err);
}

/* A remote commit mostly waits, and its files find their own room in memory. */
static tarn_status commit_all(table_commit *commits, size_t count, tarn_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const tarn_table *table = commits[i].sink->table;
        if (table && tarn_uri_is_remote(table->state_folder))
            return tarn_storage_overlap(table->state_folder, count, commit_one, commits, err);
    }
    return tarn_parallel(count, commit_one, commits, err);
}

tarn_status tarn_tables_commit(const tarn_router *router, tarn_committed_fn committed, void *context,
                               tarn_error *err)
{
    const tarn_streams *streams = &router->run->streams;
    tarn_position *now = tarn_alloc(streams->count, sizeof *now);
    table_commit *commits = tarn_alloc(router->count, sizeof *commits);
    size_t count = 0;

    tarn_status rc = tarn_allocated(now && commits, err);
    for (size_t i = 0; rc == TARN_OK && i < router->count; i++)
        if (router->routes[i]->sink && router->routes[i]->sink->has_changes)
            commits[count++] = (table_commit){.sink = router->routes[i]->sink, .now = now};
    for (size_t i = 0; rc == TARN_OK && count > 0 && i < streams->count; i++)
        rc = tarn_stream_position(streams->items[i], &now[i], err);
    size_t first_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!commits[i].sink->commits_first)
            continue;
        TARN_SWAP(table_commit, commits[i], commits[first_count]);
        first_count++;
    }
    if (rc == TARN_OK && first_count > 0)
        rc = commit_all(commits, first_count, err);
    if (rc == TARN_OK)
        rc = commit_all(commits + first_count, count - first_count, err);
    for (size_t i = 0; i < count; i++)
        if (commits[i].sink->table && !commits[i].sink->has_changes)
            committed(context, commits[i].sink->name.text, &commits[i].report);
    tarn_free(now);
    tarn_free(commits);
    return rc;
}
