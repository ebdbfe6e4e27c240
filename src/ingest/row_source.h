/* A caller's typed rows as a source. Like a pipe, it has no position. */
#pragma once

#include "model/row_feed.h"
#include "source/source.h"

/* All is borrowed. */
TARN_NODISCARD tarn_status tarn_row_source_new(tarn_row_feed *feed, tarn_streams *streams, tarn_source **out,
                                               tarn_error *err);
