/* An ArrowArrayStream whose batches come from a function that pushes them. That function runs as a coroutine:
 * only while the stream's owner waits for its next batch. */
#pragma once

#include "model/column.h"
#include "tarn/arrow.h"

typedef struct tarn_arrow_outlet tarn_arrow_outlet;

/* Calls tarn_arrow_begin at most once, and then tarn_arrow_put. What it borrows from the caller of
 * tarn_arrow_start is valid only until it begins. */
typedef tarn_status (*tarn_arrow_fill_fn)(void *context, tarn_arrow_outlet *outlet, tarn_error *err);

/* Runs `fill` until it begins, and fails if it fails before that. If it never begins, the stream has no
 * columns. */
TARN_NODISCARD tarn_status tarn_arrow_start(tarn_arrow_fill_fn fill, void *context,
                                            struct ArrowArrayStream *out, tarn_error *err);

/* These two fail once the stream is released, so that `fill` ends. */

/* `columns` is a struct, and is copied. */
TARN_NODISCARD tarn_status tarn_arrow_begin(tarn_arrow_outlet *outlet, const tarn_field *columns,
                                            tarn_error *err);
/* `sources` has a column for each of the stream's. `rows` picks from each; its `batch` is not read. */
TARN_NODISCARD tarn_status tarn_arrow_put(tarn_arrow_outlet *outlet, const tarn_column *const *sources,
                                          tarn_slice rows, tarn_error *err);
