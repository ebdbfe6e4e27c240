#include "ingest/truncation.h"

#include "base/hash.h"
#include "base/runtime.h"
#include "event/stamp.h"

#define UNORDERED                                                                                            \
    "a truncate cannot be ordered against other partitions, since %s; give --on-truncate apply to take "     \
    "them as they come, or --on-truncate skip"

static const tarn_stream *stream_of(const tarn_sink *sink, uint32_t number)
{
    return sink->run->streams.items[number];
}

/* The same in every run, and never 0. */
static int64_t identify(const tarn_stream *stream)
{
    return (int64_t)(tarn_hash(tarn_bytes_of(stream->id)) >> 12) + stream->partition + 1;
}

static int64_t position_of(const tarn_sink *sink, const tarn_message *message)
{
    return (int64_t)(tarn_log_position_of(sink->run->settings->dialect, message->value) & INT64_MAX);
}

void tarn_truncation_assume(tarn_sink *sink)
{
    const tarn_positions *positions = &sink->state.positions;
    if (sink->history.newest.time_ms > 0 || sink->run->settings->dialect == TARN_PLAIN_JSON)
        return;
    for (size_t i = 0; i < positions->count; i++)
        if (tarn_bytes_starts(tarn_bytes_of(positions->items[i].source_id), tarn_bytes_of("kafka:")))
            sink->history.newest = (tarn_newest){tarn_now_ms(), 0};
}

void tarn_truncation_note(const tarn_chunk_output *output)
{
    tarn_sink *sink = output->sink;
    tarn_newest newest = output->newest;
    const uint32_t *streams = (const void *)output->changes.streams.data;

    if (sink->run->settings->dialect == TARN_PLAIN_JSON || !streams ||
        stream_of(sink, streams[0])->kind != TARN_STREAM_PARTITION)
        return;
    if (newest.time_ms == 0 || newest.time_ms == TARN_NO_TIME)
        newest = (tarn_newest){tarn_now_ms(), 0};
    tarn_newest_add(&sink->history.newest, newest.time_ms,
                    newest.stream ? identify(stream_of(sink, (uint32_t)newest.stream - 1)) : 0);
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

/* NULL if every row that the table has taken is from before the truncate. */
static const char *find_doubt(const tarn_newest *newest, const tarn_last_truncate *truncate)
{
    if (truncate->time_ms == 0 || truncate->time_ms == TARN_NO_TIME)
        return "the source gives it no time";
    if (newest->time_ms > truncate->time_ms)
        return "the table has taken rows that may be later";
    if (newest->time_ms == truncate->time_ms && newest->stream != truncate->stream && !truncate->position)
        return "one has rows of the same time";
    return NULL;
}

static bool precedes(int64_t time_ms, int64_t position, const tarn_last_truncate *last)
{
    return time_ms < last->time_ms || (time_ms == last->time_ms && position && position < last->position);
}

tarn_status tarn_truncation_follow(tarn_sink *sink, tarn_chunk *chunk, tarn_error *err)
{
    const tarn_message *message = tarn_chunk_message(chunk);
    const tarn_stream *stream = stream_of(sink, message->stream);
    tarn_truncate_policy policy = sink->run->settings->on_truncate;
    tarn_last_truncate truncate = {message->time_ms, identify(stream), position_of(sink, message)};
    tarn_last_truncate *last = &sink->history.truncate;
    bool races = may_race(sink, stream),
         is_timed = races && message->time_ms > 0 && message->time_ms != TARN_NO_TIME;

    tarn_sink_advance(sink, stream->number);
    if (sink->rules.tailoring.deletes != TARN_DELETES_AS_CHANGES) {
        tarn_warn(&sink->run->warnings, "%s: skipped a truncate, since deleted rows are kept",
                  sink->name.text);
        chunk->tally.control++;
        return TARN_OK;
    }
    if (sink->is_shared && policy == TARN_TRUNCATE_IF_ORDERED)
        return tarn_fail(err, TARN_INVALID,
                         "a truncate would remove the rows of every source that goes into this table; give "
                         "--on-truncate skip, or apply");
    if (policy == TARN_TRUNCATE_SKIP)
        tarn_warn(&sink->run->warnings, "%s: skipped a truncate, as --on-truncate says", sink->name.text);
    /* A producer that has restarted sends it again. The rows before it are passed over too. */
    bool is_repeat = is_timed && (precedes(truncate.time_ms, truncate.position, last) ||
                                  (truncate.time_ms == last->time_ms && truncate.position == last->position &&
                                   (truncate.position || sink->history.newest.time_ms > last->time_ms)));
    if (policy == TARN_TRUNCATE_SKIP || is_repeat) {
        chunk->tally.control++;
        return TARN_OK;
    }
    const char *doubt = races ? find_doubt(&sink->history.newest, &truncate) : NULL;
    if (doubt && policy == TARN_TRUNCATE_IF_ORDERED)
        return tarn_fail(err, TARN_INVALID, UNORDERED, doubt);
    if (is_timed) {
        *last = truncate;
        sink->history.newest = (tarn_newest){truncate.time_ms, truncate.stream};
        sink->generation++;
    }
    chunk->tally.changes++;
    return tarn_sink_truncate(sink, err);
}

tarn_status tarn_truncation_judge(const tarn_sink *sink, const tarn_message *message, bool *is_removed,
                                  tarn_error *err)
{
    const tarn_last_truncate *last = &sink->history.truncate;
    const tarn_stream *stream = stream_of(sink, message->stream);
    int64_t position = message->time_ms == last->time_ms && last->position ? position_of(sink, message) : 0;
    char place[512];

    *is_removed = precedes(message->time_ms, position, last);
    if (*is_removed || position || identify(stream) == last->stream ||
        sink->run->settings->on_truncate != TARN_TRUNCATE_IF_ORDERED)
        return TARN_OK;
    tarn_stream_locate(stream, message, place, sizeof place);
    return tarn_fail(err, TARN_INVALID, "%s: %s: " UNORDERED, place, sink->name.text,
                     "this row has the same time");
}
