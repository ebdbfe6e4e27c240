/* The steps that decoding threads leave to the pipeline's own, because they change a route or a sink. */
#pragma once

#include "ingest/worker.h"

/* All that came before the barrier must have been applied. Afterwards the chunk can go on. */
TARN_NODISCARD tarn_status tarn_barrier_lift(const tarn_barrier *barrier, tarn_router *router,
                                             tarn_chunk *chunk, tarn_error *err);
