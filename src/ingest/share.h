/* Which streams should be this copy's, by what its members say. */
#pragma once

#include "ingest/run.h"
#include "source/member.h"

/* Whether other copies append to the tables that this one does. */
static inline bool tarn_shares_tables(const tarn_run *run)
{
    return run->has_others && !tarn_has_keys(run->settings);
}

/* Sets `ours[i]` for stream i. No member may be joining. `is_tied` keeps all topics with one copy. */
TARN_NODISCARD bool tarn_share_find(const tarn_run *run, bool is_tied, bool *ours);

/* Appends, for people, the streams that are not idle: "app[0,3], orders". */
void tarn_share_describe(const tarn_streams *streams, tarn_buf *out);
