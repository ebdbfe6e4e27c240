/* A table that the source has renamed starts as a copy of the one with its old name. Unlike a move, that is
 * one commit in either format, and leaves the readers of the old name their table. */
#pragma once

#include "ingest/sink.h"

/* `sink` has no table, and `old` has one. The columns keep their ids. */
TARN_NODISCARD tarn_status tarn_sink_inherit(tarn_sink *sink, tarn_sink *old, tarn_error *err);
