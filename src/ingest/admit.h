/* Changing a sink so that it takes what its source now sends. A table is made or changed only for a row that
 * it then accepts, so a bad message leaves no trace in the schema. */
#pragma once

#include "ingest/sink.h"

/* These two only read the sink. */
bool tarn_sink_takes_origin(const tarn_sink *sink, tarn_bytes origin);
bool tarn_sink_knows_layout(const tarn_sink *sink, const tarn_layout *layout);

/* Makes the sink ready for one row of the event, with `key_names` as its key. If the row cannot be stored,
 * this succeeds, changes nothing, and leaves the reason in `rejection`, whose status is otherwise TARN_OK. */
TARN_NODISCARD tarn_status tarn_sink_admit(tarn_sink *sink, const tarn_event *event, size_t row,
                                           tarn_bytes key_names, tarn_error *rejection, tarn_error *err);
/* Follows a statement's renames. `*changed` tells whether a column got a new name. */
TARN_NODISCARD tarn_status tarn_sink_rename(tarn_sink *sink, const tarn_ddl *ddl, bool *changed,
                                            tarn_error *err);
