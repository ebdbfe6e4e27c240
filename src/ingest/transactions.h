/* Sources deliver a database's transactions whole, but for those too large to hold back. This keeps commits
 * out of those. */
#pragma once

#include "ingest/run.h"

/* Zeroed, it has seen none. */
typedef struct tarn_transaction_watch {
    const tarn_stream *stream; /* One that is within a transaction, or NULL. */
    int64_t offset, moved_ms;  /* Where that was last seen, and when it got there. */
} tarn_transaction_watch;

/* Call after each poll. */
void tarn_transactions_watch(tarn_transaction_watch *watch, const tarn_streams *streams);
/* Whether a commit that is due may be made. It warns if that splits a transaction, or if the run's last
 * commit is not made. */
bool tarn_transactions_allow_commit(const tarn_transaction_watch *watch, const tarn_run *run,
                                    bool is_memory_full, bool is_last);
