/* Reads a caller's ArrowArrayStream into columns. Its structs are trusted to be what the interface asks. */
#pragma once

#include "arrow/layout.h"
#include "model/row_feed.h"

typedef struct tarn_arrow_inlet {
    tarn_row_feed feed;
    struct ArrowArrayStream *stream;
    tarn_arena arena;
    tarn_arrow_layout layout;
    struct ArrowArray array; /* The batch at hand. */
    int64_t next_row;
} tarn_arrow_inlet;

/* `stream` is borrowed. Dispose of `inlet` after a failure too. */
TARN_NODISCARD tarn_status tarn_arrow_inlet_init(tarn_arrow_inlet *inlet, struct ArrowArrayStream *stream,
                                                 tarn_error *err);
void tarn_arrow_inlet_dispose(tarn_arrow_inlet *inlet);
