/* A sink's commit, and the fence.
 *
 * A commit lands only on the version that it was built on. When another writer comes first, the sink moves
 * onto that writer's version and tries again, unless the stored positions have moved: then another copy has
 * taken some of the same messages, and what is staged here must not land. */
#include "base/runtime.h"
#include "ingest/outside.h"
#include "ingest/share.h"
#include "ingest/sink_keys.h"
#include "table/retry.h"

static tarn_status next_state(tarn_sink *sink, const tarn_position *now, tarn_state *next, tarn_error *err)
{
    tarn_status rc = tarn_state_derive(&sink->state, &sink->shape, &sink->rules, next, err);
    /* A sink that has taken no row has not bound its key. */
    next->has_key |= !sink->is_ready && sink->state.has_key;
    next->has_order |= !sink->is_ready && sink->state.has_order;
    next->key_ids = json_incref(sink->key_ids);
    next->feeding = json_incref(sink->heirs.feeding);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_repeats_store(&sink->heirs.repeats, &sink->run->streams), err);
    next->log_places = json_incref(sink->heirs.repeats.stored);
    if (sink->run->tap && !sink->is_ready)
        next->departures = json_incref(sink->state.departures);
    else if (rc == TARN_OK)
        rc = tarn_departures_store(sink, &next->departures, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_history_to_json(&sink->history, &next->history), err);
    if (rc == TARN_OK)
        rc = tarn_allocated(tarn_cursors_record(&sink->cursors, &sink->run->streams, now, &next->positions),
                            err);
    if (sink->was_truncated)
        tarn_graves_dispose(&next->graves);
    if (rc != TARN_OK || !sink->shape.identity.order_id)
        return rc;

    tarn_buf signature = {0};
    tarn_shape_signature(&sink->shape, &signature);
    const char *text = tarn_buf_string(&signature);
    rc = signature.failed
             ? tarn_nomem(err)
             : tarn_graves_add(&next->graves, sink->table, text, tarn_sink_clock(sink), &sink->upserts, err);
    tarn_buf_dispose(&signature);
    return rc;
}

/* A keyed table has one writer at a time, since each change depends on all earlier ones. But a pipe cannot be
 * read again, so its changes simply come after the other writer's. */
static bool is_fenced(const tarn_sink *sink, const tarn_state *theirs)
{
    const tarn_positions *seen = &sink->state.positions;
    bool has_key = sink->shape.identity.key_count > 0 || (sink->run->tap && !sink->is_ready);
    if (has_key && sink->run->can_rewind)
        return !tarn_positions_agree(seen, &theirs->positions, NULL);
    return !tarn_cursors_agree(&sink->cursors, &sink->run->streams, seen, &theirs->positions);
}

tarn_status tarn_sink_catch_up(tarn_sink *sink, const tarn_state *ours, tarn_error *err)
{
    tarn_state theirs = {0};
    bool rows_changed = false, had_graves = sink->state.graves.count > 0;

    tarn_status rc = tarn_table_refresh(sink->table, &rows_changed, err);
    if (rc == TARN_OK)
        rc = tarn_state_load(sink->table, &theirs, err);
    if (rc == TARN_OK && is_fenced(sink, &theirs))
        rc = tarn_fail(err, TARN_CONFLICT, "another copy of tarn has written to it");
    if (rc == TARN_OK && !tarn_field_equal(&sink->table->schema.root, &sink->shape.schema.root)) {
        /* The other writer may have added fields, of which only its state knows. */
        rc = tarn_allocated(
            (!theirs.typings || json_object_update_missing(ours->typings, theirs.typings) == 0) &&
                (!theirs.types || json_object_update_missing(ours->types, theirs.types) == 0),
            err);
        if (rc == TARN_OK)
            rc = tarn_sink_take_schema(sink, ours, err);
    }
    tarn_state_dispose(&sink->state);
    sink->state = theirs;
    return rc == TARN_OK && rows_changed ? tarn_sink_follow_keys(sink, had_graves, err) : rc;
}

static void settle(tarn_sink *sink, const tarn_position *now, tarn_state *next)
{
    tarn_state_dispose(&sink->state);
    sink->state = *next;
    *next = (tarn_state){0};
    tarn_cursors_committed(&sink->cursors, now);
    tarn_upserts_committed(&sink->upserts, tarn_sink_clock(sink));
    sink->has_changes = sink->was_truncated = sink->lost_keys = sink->commits_first = false;
}

/* Succeeds with the changes still pending if another writer came first and the sink has caught up. */
static tarn_status try_commit(tarn_sink *sink, const tarn_position *now, tarn_commit_report *report,
                              tarn_error *err)
{
    tarn_state next;
    tarn_state_name name;

    tarn_status rc = next_state(sink, now, &next, err);
    if (rc == TARN_OK)
        rc = tarn_state_store(&next, sink->table, &name, err);
    if (rc != TARN_OK)
        goto done;
    rc = tarn_table_commit(sink->table, name.text, report, err);
    if (rc == TARN_OK)
        settle(sink, now, &next);
    else if (rc != TARN_COMMIT_UNKNOWN)
        tarn_state_discard(sink->table, name.text);
    if (rc == TARN_CONFLICT)
        rc = tarn_sink_catch_up(sink, &next, err);
    else if (rc == TARN_OK && report->rows_moved)
        rc = tarn_sink_follow_rows(sink, err);
done:
    tarn_state_dispose(&next);
    return rc;
}

static tarn_status commit_without_table(tarn_sink *sink, const tarn_position *now, tarn_error *err)
{
    const tarn_streams *streams = &sink->run->streams;
    /* A partition has the mark, and a position here would outlive both the topic and the tables. */
    for (size_t i = 0; i < TARN_MIN(sink->cursors.capacity, streams->count); i++)
        sink->cursors.items[i].has_advanced &= streams->items[i]->kind == TARN_STREAM_FILE;
    if (!tarn_cursors_record(&sink->cursors, streams, now, &sink->state.positions) ||
        !tarn_cursors_record(&sink->cursors, streams, now, &sink->stub.positions))
        return tarn_nomem(err);
    tarn_cursors_committed(&sink->cursors, now);
    sink->has_changes = false;
    return tarn_stub_store(&sink->stub, sink->run->warehouse, sink->name.text, err);
}

static tarn_status note_existence(tarn_sink *sink, tarn_error *err)
{
    sink->stub.has_existed = true;
    tarn_positions_dispose(&sink->stub.positions);
    return tarn_stub_store(&sink->stub, sink->run->warehouse, sink->name.text, err);
}

/* A lost try costs Iceberg far more than a look. Hudi's writers queue, and look when it is their turn. */
static bool is_surely_behind(const tarn_sink *sink)
{
    return tarn_shares_tables(sink->run) && sink->table->exists && tarn_sink_is_iceberg(sink);
}

tarn_status tarn_sink_commit(tarn_sink *sink, const tarn_position *now, tarn_commit_report *report,
                             tarn_error *err)
{
    tarn_status rc = sink->table ? tarn_sink_flush(sink, err) : commit_without_table(sink, now, err);
    if (rc == TARN_OK && sink->has_changes && is_surely_behind(sink))
        rc = tarn_sink_move_on(sink, err);
    for (int tries = 0; rc == TARN_OK && sink->has_changes; tries++)
        if ((rc = tarn_pause_before_try(tries, err)) == TARN_OK)
            rc = try_commit(sink, now, report, err);
    if (rc == TARN_OK && sink->table && !sink->stub.has_existed)
        rc = note_existence(sink, err);
    if (rc == TARN_OK)
        return TARN_OK;
    /* At once, since it may hold a lock that another copy wants, while other threads here want that copy's.
     */
    tarn_table_free(sink->table);
    sink->table = NULL;
    return tarn_wrap(err, "commit %s", sink->name.text);
}
