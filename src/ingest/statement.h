/* Takes a message of DDL to the tables that its statements name, whichever the message itself names. */
#pragma once

#include "ingest/chunk.h"
#include "ingest/router.h"

/* Follows the chunk's next message, and passes it. */
TARN_NODISCARD tarn_status tarn_follow_statements(tarn_router *router, const tarn_event *event,
                                                  tarn_chunk *chunk, tarn_error *err);
