/* The tables of a warehouse that have a mirror, or are about to: one empty file each, as
 * _tarn/mirrors/DATABASE/TABLE. It lets a restart find a mirror that a crash left behind its table, even if
 * no message names that table again. */
#pragma once

#include "model/table_name.h"
#include "storage/storage.h"

typedef tarn_status (*tarn_roll_fn)(void *context, const tarn_table_name *name, tarn_error *err);

TARN_NODISCARD tarn_status tarn_roll_add(tarn_storage *storage, const char *warehouse,
                                         const tarn_table_name *name, tarn_error *err);
/* A table may have been removed since it was added. */
TARN_NODISCARD tarn_status tarn_roll_visit(tarn_storage *storage, const char *warehouse, tarn_roll_fn visit,
                                           void *context, tarn_error *err);
