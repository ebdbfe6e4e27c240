/* Keeps a run's tables healthy: plans compaction and cleaning between deliveries, does the slow parts on one
 * background thread, and lands the results where a table has nothing staged.
 *
 * A failure is a warning. These functions fail only if a table's handle is lost: with TARN_CONFLICT, which
 * starts the pipeline again, unless it reads a pipe. All are for the pipeline's thread. */
#pragma once

#include "ingest/rejects.h"
#include "ingest/router.h"

typedef struct tarn_upkeep tarn_upkeep;

/* Borrows both. NULL if memory ran out. */
tarn_upkeep *tarn_upkeep_new(const tarn_router *router, tarn_rejects *rejects);
/* Cancels what is under way, and removes its files. */
void tarn_upkeep_free(tarn_upkeep *upkeep);

void tarn_upkeep_note_commit(tarn_upkeep *upkeep, const char *table);
/* Call it between deliveries, and after each commit. It never waits for the background. */
TARN_NODISCARD tarn_status tarn_upkeep_step(tarn_upkeep *upkeep, tarn_error *err);
/* After the run's last commit: does some of what is still due, waiting a moment at most. Call it until it
 * sets `*is_done`. No row may follow. */
TARN_NODISCARD tarn_status tarn_upkeep_finish(tarn_upkeep *upkeep, bool *is_done, tarn_error *err);
