/* Where one thread turns one table's events into rows and keyed changes. */
#pragma once

#include "event/decoder.h"
#include "event/row_reader.h"
#include "ingest/changes.h"
#include "ingest/shape.h"

typedef struct tarn_lane tarn_lane;

/* All are borrowed for as long as rows are added. NULL if memory ran out. */
TARN_NODISCARD tarn_lane *tarn_lane_new(const tarn_shape *shape, tarn_converter *converter,
                                        const int64_t *wall_us);
void tarn_lane_free(tarn_lane *lane);

/* The serial of the layout that the last event had, or 0. All events must come from one decoder. */
uint64_t tarn_lane_layout(const tarn_lane *lane);
/* Adds one row of an insert, update or delete. TARN_INVALID says why it cannot be stored, and adds nothing;
 * `*outgrown` then tells whether inferring from the row may help. */
TARN_NODISCARD tarn_status tarn_lane_add(tarn_lane *lane, const tarn_event *event, size_t row,
                                         uint32_t stream, bool *outgrown, tarn_error *err);
/* Gives the changes that the last row made their place. False if memory ran out. */
TARN_NODISCARD bool tarn_lane_place(tarn_lane *lane, tarn_log_place place);
/* The keyed changes that wait to be taken. */
size_t tarn_lane_change_count(const tarn_lane *lane);
/* Moves out all that was added. The caller disposes of `out`, after a failure too. */
TARN_NODISCARD tarn_status tarn_lane_take(tarn_lane *lane, tarn_changes *out, tarn_error *err);
