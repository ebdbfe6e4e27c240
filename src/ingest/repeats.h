/* Knows the changes that a connector sends again after it has crashed.
 *
 * Whole rows may be applied twice, since the last one still wins. A row with gaps may not: the stored row
 * that it would take its values from may by now be gone, or be another with the same key. So a table that has
 * had placeholders notes where in the database's log each stream's last change lay, and skips those from
 * before. A zeroed tarn_repeats watches nothing. */
#pragma once

#include <jansson.h>

#include "event/decoder.h"
#include "source/source.h"

typedef struct tarn_repeats {
    bool is_watching;
    tarn_log_place *last; /* By the stream's number. */
    size_t capacity;
    json_t *stored; /* From a stream's name to its place as of the last commit. May be NULL. */
} tarn_repeats;

/* A change's stream, and its place in the database's log. */
typedef struct tarn_stream_place {
    uint32_t stream;
    tarn_log_place place;
} tarn_stream_place;

/* After a truncate, which may be a repeat itself, the rows that follow are all needed. It frees all. */
void tarn_repeats_forget(tarn_repeats *repeats);
/* Notes the change, unless it is a repeat. False if memory ran out. */
TARN_NODISCARD bool tarn_repeats_check(tarn_repeats *repeats, const tarn_streams *streams,
                                       const tarn_stream_place *change, bool *is_repeat);
/* Whether the last change of some stream had that step. False too if memory ran out. */
bool tarn_repeats_ends_at(const tarn_repeats *repeats, const tarn_streams *streams, int64_t step);
/* Brings `stored` up to date. False if memory ran out. */
TARN_NODISCARD bool tarn_repeats_store(tarn_repeats *repeats, const tarn_streams *streams);
