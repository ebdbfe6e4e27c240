#include "ingest/barrier.h"

#include "ingest/admit.h"

static tarn_status check_origin(const tarn_sink *sink, const tarn_event *event, tarn_error *err)
{
    if (!sink->origin || tarn_sink_takes_origin(sink, event->origin))
        return TARN_OK;
    return tarn_fail(
        err, TARN_INVALID,
        "it holds the rows of \"%s\", and this message comes from \"%.*s\"; give each source its own "
        "warehouse, or let them share the table with --set tarn.origin=" TARN_ANY_ORIGIN,
        sink->origin, TARN_SHOW(event->origin));
}

static tarn_status admit_row(const tarn_barrier *at, tarn_chunk *chunk, tarn_error *err)
{
    tarn_error rejection;
    tarn_status rc = tarn_sink_admit(at->sink, &at->event, chunk->next_row, at->key_names, &rejection, err);
    if (rc != TARN_OK)
        return rc;
    if (rejection.status == TARN_OK) {
        chunk->is_admitted = true;
        return TARN_OK;
    }
    bool ok = tarn_chunk_reject(chunk, at->sink->name.text, rejection.message);
    tarn_chunk_pass_row(chunk);
    return tarn_allocated(ok, err);
}

static bool may_race(const tarn_sink *sink, const tarn_stream *stream)
{
    const tarn_streams *streams = &sink->run->streams;
    for (uint32_t i = 0; stream->kind == TARN_STREAM_PARTITION && i < streams->count; i++)
        if (i != stream->number && streams->items[i]->kind == TARN_STREAM_PARTITION &&
            tarn_cursors_get(&sink->cursors, i))
            return true;
    return stream->partition_count > 1;
}

static tarn_status truncate_table(tarn_sink *sink, tarn_chunk *chunk, tarn_error *err)
{
    const tarn_stream *stream = sink->run->streams.items[tarn_chunk_message(chunk)->stream];
    tarn_truncate_policy policy = sink->run->settings->on_truncate;

    tarn_sink_advance(sink, stream->number);
    if (policy == TARN_TRUNCATE_SKIP) {
        tarn_warn(&sink->run->warnings, "%s: skipped a truncate, as --on-truncate says", sink->name.text);
        chunk->tally.control++;
        return TARN_OK;
    }
    if (policy == TARN_TRUNCATE_IF_ORDERED && may_race(sink, stream))
        return tarn_fail(err, TARN_INVALID,
                         "a truncate cannot be ordered against other partitions; give --on-truncate "
                         "apply if this table's changes all go to one partition, or else --on-truncate skip");
    chunk->tally.changes++;
    return tarn_sink_truncate(sink, err);
}

static tarn_status follow_ddl(tarn_sink *sink, tarn_bytes statement, tarn_chunk *chunk, tarn_error *err)
{
    tarn_ddl ddl = {0};
    bool changed = false;

    tarn_status rc = tarn_ddl_parse(statement, &ddl, err);
    if (rc == TARN_OK && ddl.drops_table && sink->table)
        tarn_warn(&sink->run->warnings, "%s was dropped at the source; its rows stay", sink->name.text);
    if (rc == TARN_OK && ddl.empties_partition && sink->table)
        tarn_warn(&sink->run->warnings, "%s lost a partition at the source; its rows stay", sink->name.text);
    bool renames = ddl.old_names.count > 0 && sink->rules.schema_policy == TARN_SCHEMA_FOLLOWS;
    if (rc == TARN_OK && renames)
        tarn_sink_advance(sink, tarn_chunk_message(chunk)->stream);
    if (rc == TARN_OK && renames && sink->table)
        rc = tarn_sink_rename(sink, &ddl, &changed, err);
    chunk->tally.changes += changed;
    chunk->tally.control += !changed;
    tarn_ddl_dispose(&ddl);
    return rc;
}

static tarn_status meet_stream(tarn_sink *sink, uint32_t number, tarn_error *err)
{
    const tarn_stream *stream = sink->run->streams.items[number];
    tarn_status rc =
        tarn_cursors_meet(&sink->cursors, &sink->state.positions, &sink->run->streams, number, err);
    if (rc == TARN_OK && stream->kind == TARN_STREAM_FILE && sink->cursors.items[number].skip_below == 0 &&
        tarn_positions_find(&sink->state.positions, stream->id, stream->partition))
        tarn_warn(&sink->run->warnings,
                  "%s: %s starts like a file that was ingested before, but is shorter or differs later on, "
                  "so all of it is taken as new",
                  sink->name.text, stream->name);
    return rc;
}

static tarn_status lift_for_sink(const tarn_barrier *at, tarn_chunk *chunk, tarn_error *err)
{
    tarn_sink *sink = at->sink;
    if (at->kind == TARN_BARRIER_STREAM)
        return meet_stream(sink, tarn_chunk_message(chunk)->stream, err);
    tarn_status rc = check_origin(sink, &at->event, err);
    if (rc != TARN_OK)
        return rc;
    if (at->kind == TARN_BARRIER_ROW)
        return admit_row(at, chunk, err);
    rc = at->event.kind == TARN_EVENT_TRUNCATE ? truncate_table(sink, chunk, err)
                                               : follow_ddl(sink, at->event.statement, chunk, err);
    if (rc == TARN_OK)
        tarn_chunk_pass_message(chunk);
    return rc;
}

tarn_status tarn_barrier_lift(const tarn_barrier *barrier, tarn_router *router, tarn_chunk *chunk,
                              tarn_error *err)
{
    const tarn_message *message = tarn_chunk_message(chunk);
    char place[512];

    if (barrier->kind == TARN_BARRIER_TABLE)
        return tarn_router_add(router, &barrier->event, message, err);
    if (lift_for_sink(barrier, chunk, err) == TARN_OK)
        return TARN_OK;
    tarn_stream_locate(router->run->streams.items[message->stream], message, place, sizeof place);
    return tarn_wrap(err, "%s: %s", place, barrier->sink->name.text);
}
