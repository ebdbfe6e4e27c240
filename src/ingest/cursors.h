/* How far one table has got in each stream of this run. A zeroed tarn_cursors knows no stream. */
#pragma once

#include "ingest/positions.h"

/* A growing file keeps the positions at which earlier runs left it, so that an old copy of it adds nothing.
 */
enum {
    TARN_MOST_POSITIONS_IN_A_FILE = 32
};

typedef struct tarn_stream_cursor {
    bool is_known;
    bool has_advanced;  /* The table has taken messages of it since its last commit. */
    int64_t skip_below; /* The table held these messages before this run reached them. */
    /* A file's stored position that the next commit replaces, if its offset is above 0. */
    tarn_position superseded;
} tarn_stream_cursor;

typedef struct tarn_cursors {
    tarn_stream_cursor *items; /* By the stream's number. */
    size_t capacity;
} tarn_cursors;

void tarn_cursors_dispose(tarn_cursors *cursors);

static inline const tarn_stream_cursor *tarn_cursors_get(const tarn_cursors *cursors, uint32_t stream)
{
    return stream < cursors->capacity && cursors->items[stream].is_known ? &cursors->items[stream] : NULL;
}

/* Works out what to skip in a stream that is being delivered, from the table's `stored` positions. */
TARN_NODISCARD tarn_status tarn_cursors_meet(tarn_cursors *cursors, const tarn_positions *stored,
                                             const tarn_streams *streams, uint32_t stream, tarn_error *err);
/* Moves `positions` on in the streams that have advanced. `now` has each stream's position, by its number. */
TARN_NODISCARD bool tarn_cursors_record(const tarn_cursors *cursors, const tarn_streams *streams,
                                        const tarn_position *now, tarn_positions *positions);
void tarn_cursors_committed(tarn_cursors *cursors, const tarn_position *now);
/* Whether both have the same positions in every stream that is known. */
bool tarn_cursors_agree(const tarn_cursors *cursors, const tarn_streams *streams, const tarn_positions *a,
                        const tarn_positions *b);
