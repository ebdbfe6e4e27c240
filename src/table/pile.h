/* Rows that wait in the cache folder for their file, because they are too few for a row group or too many
 * files are open. A zeroed pile is empty. Threads may use different piles at once. */
#pragma once

#include "model/column.h"

typedef struct tarn_pile {
    tarn_buf pieces;
    size_t bytes;
} tarn_pile;

typedef tarn_status (*tarn_slices_fn)(void *context, const tarn_slice *slices, size_t count, tarn_error *err);

/* Whether the pile and these rows together make a row group that is worth writing. */
bool tarn_pile_is_ripe(const tarn_pile *pile, const tarn_slice *slices, size_t count);
/* `root` is the same until the pile is empty again. TARN_IO means that the cache folder has no room, and
 * leaves the pile as it was. */
TARN_NODISCARD tarn_status tarn_pile_add(tarn_pile *pile, const tarn_field *root, const tarn_slice *slices,
                                         size_t count, tarn_error *err);
/* Gives `take` the pile's rows and then `slices`, in order, in as few calls as the memory allows, and empties
 * the pile. */
TARN_NODISCARD tarn_status tarn_pile_drain(tarn_pile *pile, const tarn_field *root, const tarn_slice *slices,
                                           size_t count, tarn_slices_fn take, void *context, tarn_error *err);
void tarn_pile_dispose(tarn_pile *pile);
