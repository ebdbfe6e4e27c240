/* Changing a sink so that it takes what its source now sends. A table is made or changed only for a row that
 * it then accepts, so a bad message leaves no trace in the schema. */
#pragma once

#include "ingest/sink.h"

/* These two only read the sink. */
bool tarn_sink_takes_origin(const tarn_sink *sink, tarn_bytes origin);
bool tarn_sink_knows_layout(const tarn_sink *sink, const tarn_layout *layout);

/* Fails if the table holds the rows of another source table of the same name. */
TARN_NODISCARD tarn_status tarn_sink_check_origin(const tarn_sink *sink, const tarn_event *event,
                                                  tarn_error *err);
/* Gives the sink its cursor in a stream that is being delivered. */
TARN_NODISCARD tarn_status tarn_sink_meet_stream(tarn_sink *sink, uint32_t number, tarn_error *err);

/* Makes the sink ready for one row of the event, with `key_names` as its key. If the row cannot be stored,
 * this succeeds, changes nothing, and leaves the reason in `rejection`, whose status is otherwise TARN_OK. */
TARN_NODISCARD tarn_status tarn_sink_admit(tarn_sink *sink, const tarn_event *event, size_t row,
                                           tarn_bytes key_names, tarn_error *rejection, tarn_error *err);
/* Swaps `shape` with the sink's, if they differ. `is_stale` is as for tarn_sink_claim_schema. */
TARN_NODISCARD tarn_status tarn_sink_adopt(tarn_sink *sink, tarn_shape *shape, bool *is_stale,
                                           tarn_error *err);
/* Stages the sink's new table, with the properties that its rules give. */
TARN_NODISCARD tarn_status tarn_sink_create(tarn_sink *sink, const tarn_schema *schema, tarn_error *err);
