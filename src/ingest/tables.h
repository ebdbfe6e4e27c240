/* What is done to all the tables of a run together: keeping their buffers within memory, and committing them.
 */
#pragma once

#include "ingest/router.h"

typedef void (*tarn_committed_fn)(void *context, const char *table, const tarn_commit_report *report);

/* Writes out the rows that gain nothing by waiting, and more if the buffers are over their share of memory.
 */
TARN_NODISCARD tarn_status tarn_tables_relieve(const tarn_router *router, tarn_error *err);
/* Commits each table that has changes, at the streams' present positions. `committed` hears of each that
 * landed, on the caller's thread, even if another failed. */
TARN_NODISCARD tarn_status tarn_tables_commit(const tarn_router *router, tarn_committed_fn committed,
                                              void *context, tarn_error *err);
/* As tarn_sink_follow, for each. */
TARN_NODISCARD tarn_status tarn_tables_follow(const tarn_router *router, tarn_error *err);
