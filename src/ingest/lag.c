#include "ingest/lag.h"

#include <stdlib.h>

#include "base/runtime.h"
#include "ingest/mark.h"
#include "ingest/state.h"
#include "source/kafka_url.h"
#include "source/open.h"

enum {
    FETCH_BYTES = 1 << 20
};

/* A pipeline that starts at the latest offsets is placed at the ends. */
static tarn_status find_ends(const tarn_ingest_settings *settings, const char *from, tarn_positions *out,
                             tarn_error *err)
{
    tarn_streams streams = {0};
    tarn_source *source = NULL;
    const tarn_source_options options = {.streams = &streams,
                                         .group = settings->group ? settings->group : "tarn-status",
                                         .kafka_settings = &settings->kafka_settings,
                                         .start_latest = true,
                                         .until_end = true,
                                         .memory_bytes = FETCH_BYTES};
    if (!tarn_is_kafka_url(from))
        return tarn_fail(
            err, TARN_MISUSE,
            "--from: only Kafka has a lag, and %.200s is not " TARN_KAFKA_SCHEME "host:port/topic", from);
    tarn_status rc = tarn_source_open(from, &options, &source, err);
    for (size_t i = 0; rc == TARN_OK && i < streams.count; i++) {
        const tarn_stream *stream = streams.items[i];
        rc = tarn_allocated(tarn_positions_add(out, &(tarn_position){stream->id, stream->partition,
                                                                     .offset = stream->next_offset}),
                            err);
    }
    tarn_source_free(source);
    tarn_streams_dispose(&streams);
    return rc;
}

tarn_status tarn_lags_load(tarn_storage *storage, const char *warehouse, const tarn_ingest_settings *settings,
                           tarn_lags *out, tarn_error *err)
{
    *out = (tarn_lags){0};
    tarn_status rc = tarn_marks_lowest(storage, warehouse, &out->marks, err);
    for (size_t i = 0; rc == TARN_OK && i < settings->from.count; i++)
        rc = find_ends(settings, settings->from.items[i], &out->ends, err);
    return rc;
}

void tarn_lags_dispose(tarn_lags *lags)
{
    tarn_positions_dispose(&lags->marks);
    tarn_positions_dispose(&lags->ends);
}

static bool has_topic(const tarn_positions *positions, const char *source_id)
{
    for (size_t i = 0; i < positions->count; i++)
        if (strcmp(positions->items[i].source_id, source_id) == 0)
            return true;
    return false;
}

static bool raise_to(tarn_positions *list, const tarn_position *position)
{
    tarn_position *known = tarn_positions_find(list, position->source_id, position->partition);
    if (known)
        known->offset = TARN_MAX(known->offset, position->offset);
    return known || tarn_positions_add(list, position);
}

static int by_topic(const void *left, const void *right)
{
    const tarn_position *a = left, *b = right;
    int order = strcmp(a->source_id, b->source_id);
    return order ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

tarn_status tarn_lags_locate(const tarn_lags *lags, tarn_table *table, tarn_positions *out, tarn_error *err)
{
    tarn_state state;
    bool ok = true;
    tarn_status rc = tarn_state_load(table, &state, err);
    for (size_t i = 0; rc == TARN_OK && ok && i < state.positions.count; i++)
        ok = !tarn_topic_of(&state.positions.items[i]) || raise_to(out, &state.positions.items[i]);
    for (size_t i = 0; ok && i < lags->marks.count; i++)
        ok = !has_topic(out, lags->marks.items[i].source_id) || raise_to(out, &lags->marks.items[i]);
    /* A partition that has been added since is read from its start. */
    for (const tarn_position *end = lags->ends.items; ok && end && end < lags->ends.items + lags->ends.count;
         end++)
        ok = !has_topic(out, end->source_id) ||
             raise_to(out, &(tarn_position){end->source_id, end->partition, .offset = 0});
    if (out->count > 0)
        qsort(out->items, out->count, sizeof *out->items, by_topic);
    tarn_state_dispose(&state);
    return rc == TARN_OK ? tarn_allocated(ok, err) : rc;
}

int64_t tarn_lag_of(const tarn_lags *lags, const tarn_position *position)
{
    const tarn_position *end = tarn_positions_find(&lags->ends, position->source_id, position->partition);
    return end ? TARN_MAX(end->offset - position->offset, 0) : TARN_UNKNOWN;
}
