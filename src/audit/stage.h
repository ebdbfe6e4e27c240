/* Stand-ins for a warehouse, which keep a schema and nothing else, so that a run on them writes nowhere. */
#pragma once

#include "table/table.h"

/* It holds no file, and forgets each that it is given. */
tarn_storage *tarn_stage_storage(void);
/* A table without rows. It has the properties of `original`, which is borrowed and may be NULL. */
TARN_NODISCARD tarn_status tarn_stage_table_new(const tarn_table_definition *definition,
                                                const tarn_table *original, tarn_table **out,
                                                tarn_error *err);
