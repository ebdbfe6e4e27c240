#include "ingest/cursors.h"

#include "base/runtime.h"

void tarn_cursors_dispose(tarn_cursors *cursors)
{
    tarn_free(cursors->items);
    *cursors = (tarn_cursors){0};
}

static tarn_status skip_stored(tarn_stream_cursor *cursor, const tarn_positions *stored,
                               const tarn_stream *stream, tarn_error *err)
{
    const tarn_position *oldest = NULL;
    size_t found = 0;
    for (size_t i = 0; i < stored->count; i++) {
        const tarn_position *position = &stored->items[i];
        bool contained;
        tarn_status rc = tarn_stream_contains(stream, position, &contained, err);
        if (rc != TARN_OK)
            return rc;
        if (!contained)
            continue;
        found++;
        cursor->skip_below = TARN_MAX(cursor->skip_below, position->offset);
        oldest = oldest && oldest->offset < position->offset ? oldest : position;
    }
    if (found >= TARN_MOST_POSITIONS_IN_A_FILE)
        cursor->superseded = (tarn_position){stream->id, stream->partition, oldest->offset, oldest->hash};
    return TARN_OK;
}

/* The same bytes may have come earlier in this run, under another name, and wait for their commit. */
static tarn_status skip_uncommitted(tarn_cursors *cursors, const tarn_streams *streams,
                                    const tarn_stream *stream, tarn_error *err)
{
    tarn_stream_cursor *cursor = &cursors->items[stream->number];
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < stream->number; i++) {
        tarn_position position;
        bool contained = false;
        if (!cursors->items[i].has_advanced || streams->items[i]->kind != TARN_STREAM_FILE)
            continue;
        if ((rc = tarn_stream_position(streams->items[i], &position, err)) == TARN_OK)
            rc = tarn_stream_contains(stream, &position, &contained, err);
        if (contained)
            cursor->skip_below = TARN_MAX(cursor->skip_below, position.offset);
    }
    return rc;
}

tarn_status tarn_cursors_meet(tarn_cursors *cursors, const tarn_positions *stored,
                              const tarn_streams *streams, uint32_t stream, tarn_error *err)
{
    if (tarn_cursors_get(cursors, stream))
        return TARN_OK;
    if (!TARN_RESERVE(cursors->items, cursors->capacity, (size_t)stream + 1))
        return tarn_nomem(err);
    cursors->items[stream].is_known = true;
    tarn_status rc = skip_stored(&cursors->items[stream], stored, streams->items[stream], err);
    return rc == TARN_OK ? skip_uncommitted(cursors, streams, streams->items[stream], err) : rc;
}

bool tarn_cursors_record(const tarn_cursors *cursors, const tarn_streams *streams, const tarn_position *now,
                         tarn_positions *positions)
{
    for (size_t i = 0; i < cursors->capacity; i++) {
        const tarn_stream_cursor *cursor = &cursors->items[i];
        if (!cursor->has_advanced || streams->items[i]->kind == TARN_STREAM_PIPE)
            continue;
        const tarn_position *replaced =
            streams->items[i]->kind == TARN_STREAM_PARTITION
                ? tarn_positions_find(positions, now[i].source_id, now[i].partition)
            : cursor->superseded.offset > 0 ? &cursor->superseded
                                            : NULL;
        if (replaced)
            tarn_positions_remove(positions, replaced);
        if (!tarn_positions_add(positions, &now[i]))
            return false;
    }
    return true;
}

void tarn_cursors_committed(tarn_cursors *cursors, const tarn_position *now)
{
    for (size_t i = 0; i < cursors->capacity; i++) {
        if (cursors->items[i].has_advanced)
            cursors->items[i].superseded = now[i];
        cursors->items[i].has_advanced = false;
    }
}

bool tarn_cursors_agree(const tarn_cursors *cursors, const tarn_streams *streams, const tarn_positions *a,
                        const tarn_positions *b)
{
    for (size_t i = 0; i < cursors->capacity; i++)
        if (cursors->items[i].is_known && !tarn_positions_agree(a, b, streams->items[i]))
            return false;
    return true;
}
