#include "ingest/barrier.h"

#include "ingest/admit.h"
#include "ingest/alter.h"
#include "ingest/statement.h"
#include "ingest/truncation.h"

static tarn_status admit_row(const tarn_barrier *at, tarn_chunk *chunk, tarn_error *err)
{
    tarn_error rejection;
    tarn_status rc = tarn_sink_recall_names(at->sink, &at->event.rows[chunk->next_row], err);
    if (rc == TARN_OK)
        rc = tarn_sink_admit(at->sink, &at->event, chunk->next_row, at->key_names, &rejection, err);
    if (rc != TARN_OK)
        return rc;
    if (rejection.status == TARN_OK) {
        if (tarn_tailoring_is_needed(&at->sink->rules.tailoring) && at->unmet)
            tarn_warn(&at->sink->run->warnings, "%s: the first row has no column \"%s\" to hide",
                      at->sink->name.text, at->unmet);
        chunk->is_admitted = true;
        return TARN_OK;
    }
    bool ok = tarn_chunk_reject(chunk, at->sink->name.text, rejection.message);
    tarn_chunk_pass_row(chunk);
    return tarn_allocated(ok, err);
}

static tarn_status lift_for_sink(const tarn_barrier *at, tarn_chunk *chunk, tarn_error *err)
{
    tarn_sink *sink = at->sink;
    if (at->kind == TARN_BARRIER_STREAM)
        return tarn_sink_meet_stream(sink, tarn_chunk_message(chunk)->stream, err);
    tarn_status rc = tarn_sink_check_origin(sink, &at->event, err);
    if (rc != TARN_OK)
        return rc;
    if (at->kind == TARN_BARRIER_ROW)
        return admit_row(at, chunk, err);
    rc = tarn_truncation_follow(sink, chunk, err);
    /* Changes from before it are repeats, though the rows that would show it are gone. */
    tarn_stream_place truncate = {tarn_chunk_message(chunk)->stream, at->place};
    bool is_repeat = false;
    if (rc == TARN_OK && sink->heirs.repeats.is_watching)
        rc = tarn_allocated(
            tarn_repeats_check(&sink->heirs.repeats, &sink->run->streams, &truncate, &is_repeat), err);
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
    if ((barrier->sink ? lift_for_sink(barrier, chunk, err)
                       : tarn_follow_statements(router, &barrier->event, chunk, err)) == TARN_OK)
        return TARN_OK;
    tarn_stream_locate(router->run->streams.items[message->stream], message, place, sizeof place);
    return barrier->sink ? tarn_wrap(err, "%s: %s", place, barrier->sink->name.text)
                         : tarn_wrap(err, "%s", place);
}
