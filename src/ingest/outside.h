/* What others do to a table that a run feeds: they alter it, or roll it back. */
#pragma once

#include "ingest/sink.h"

/* Moves the sink onto the table's new schema or partitioning, if it has one. Call it between deliveries.
 * TARN_CONFLICT means that the messages since the last commit must be read again. */
TARN_NODISCARD tarn_status tarn_sink_follow(tarn_sink *sink, tarn_error *err);
/* The same, onto whatever version is the newest. */
TARN_NODISCARD tarn_status tarn_sink_move_on(tarn_sink *sink, tarn_error *err);
/* Makes the shape's schema the table's, after a refresh has changed that. */
TARN_NODISCARD tarn_status tarn_sink_take_schema(tarn_sink *sink, const tarn_state *state, tarn_error *err);
/* Call once a change of schema is staged, and the shape still has the old one. If it sets `*is_stale`,
 * another writer came first: the change is undone, and the sink is on that version. With NULL it stays
 * staged. */
TARN_NODISCARD tarn_status tarn_sink_claim_schema(tarn_sink *sink, bool *is_stale, tarn_error *err);

/* TARN_MISUSE if a name of the key has passed to another column, for which stored rows have no value: their
 * changes would double them. `shape` is bound to `key_names`. Otherwise remembers the key's columns. */
TARN_NODISCARD tarn_status tarn_sink_check_key(tarn_sink *sink, const tarn_shape *shape, tarn_bytes key_names,
                                               tarn_error *err);
/* TARN_MISUSE if the table was rolled back to before the run's mark, so that it would never get the messages
 * in between. */
TARN_NODISCARD tarn_status tarn_sink_check_rollback(tarn_sink *sink, tarn_error *err);
