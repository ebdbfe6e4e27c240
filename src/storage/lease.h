/* A lock made of files, for storage that has none. Clocks decide only when it may be taken from a silent
 * holder. That a holder which has lost it publishes nothing rests on `create` alone. */
#pragma once

#include "storage/storage.h"

enum {
    TARN_LEASE_MS = 20 * 1000 /* Of silence, by the storage's clock. */
};

/* Keeps its files in the folder `uri` + ".lease". TARN_EXISTS if another holds it. */
TARN_NODISCARD tarn_status tarn_lease_take(tarn_storage *storage, const char *uri, tarn_lock **out,
                                           tarn_error *err);
