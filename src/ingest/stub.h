/* What the warehouse knows of a table while the table is not there: before its first row, and after somebody
 * has removed it. */
#pragma once

#include "ingest/positions.h"
#include "ingest/run.h"

typedef struct tarn_stub {
    char *uri;
    bool has_existed;
    int64_t removed_ms; /* When that was noticed. Earlier dead letters were the removed table's. */
    /* In files, past statements that found no table, so that they never meet a later one. */
    tarn_positions positions;
} tarn_stub;

/* Load it before the table, or a table that is made in between would count as removed. Dispose of `stub`
 * after a failure too. */
TARN_NODISCARD tarn_status tarn_stub_load(tarn_stub *stub, const tarn_warehouse *warehouse, const char *table,
                                          tarn_error *err);
TARN_NODISCARD tarn_status tarn_stub_store(const tarn_stub *stub, const tarn_warehouse *warehouse,
                                           const char *table, tarn_error *err);
void tarn_stub_dispose(tarn_stub *stub);
