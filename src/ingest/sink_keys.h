/* Keeps a sink's key index in step with its table, and all of a run's within their memory. When an index
 * finds its files damaged, these build it again and go on. */
#pragma once

#include "ingest/router.h"

/* Learns the table's keys first, if the sink does not know them. */
TARN_NODISCARD tarn_status tarn_sink_apply_keys(tarn_sink *sink, const tarn_changes *changes,
                                                tarn_error *err);
/* See tarn_upserts_find. The sink must know its keys. */
TARN_NODISCARD tarn_status tarn_sink_find_row(tarn_sink *sink, const tarn_changes *changes,
                                              tarn_whereabouts *out, bool *loses, tarn_error *err);
/* See tarn_upserts_resolve. */
TARN_NODISCARD tarn_status tarn_sink_resolve_keys(tarn_sink *sink, tarn_error *err);
/* As tarn_sink_follow_rows, and learns the remembered deletes again: for after another writer's commit. */
TARN_NODISCARD tarn_status tarn_sink_follow_keys(tarn_sink *sink, bool had_graves, tarn_error *err);

/* Only committed keys can leave memory, so the tables should commit now. */
static inline bool tarn_keys_need_commit(const tarn_run *run)
{
    return !tarn_key_store_fits(run->keys, 0);
}

/* Call when all tables have committed. Moves keys to files if memory is short, and now and then updates the
 * caches; if `is_last`, all of them. */
TARN_NODISCARD tarn_status tarn_keys_tend(const tarn_router *router, bool is_last, tarn_error *err);
