/* Tells which of the columns that a row's image lacks may have kept their values, rather than being null. */
#pragma once

#include "event/decoder.h"
#include "ingest/changes.h"
#include "ingest/shape.h"

/* Appends to `gaps` a tarn_gap for each such column. `absent` holds, as uint32_t, the indexes of all that the
 * image lacks. TARN_INVALID if a null among the others is not allowed. */
TARN_NODISCARD tarn_status tarn_gaps_find(const tarn_shape *shape, const tarn_event *event,
                                          const tarn_event_row *row, tarn_bytes absent, tarn_buf *gaps,
                                          tarn_error *err);
/* The gap in that column among `gaps`, or NULL. */
const tarn_gap *tarn_gaps_get(tarn_bytes gaps, int32_t id);
/* Whether the table has a column outside its key that can be large enough for a database to leave out. */
bool tarn_gaps_are_possible(const tarn_shape *shape);
