#include "ingest/transactions.h"

#include "base/runtime.h"

enum {
    PATIENCE_MINUTES = 5 /* Every table waits meanwhile. It is enough for a connector to restart. */
};

void tarn_transactions_watch(tarn_transaction_watch *watch, const tarn_streams *streams)
{
    const tarn_stream *within = NULL;
    for (size_t i = 0; !within && i < streams->count; i++)
        within = streams->items[i]->is_within_transaction ? streams->items[i] : NULL;
    if (within && (within != watch->stream || within->next_offset != watch->offset))
        *watch = (tarn_transaction_watch){within, within->next_offset, tarn_monotonic_ms()};
    watch->stream = within;
}

bool tarn_transactions_allow_commit(const tarn_transaction_watch *watch, const tarn_run *run,
                                    bool is_memory_full, bool is_last)
{
    if (!watch->stream)
        return true;
    if (is_last && run->can_rewind) {
        tarn_warn(&run->warnings,
                  "%s is within a large transaction, so all since the last commit is left for the next run",
                  watch->stream->name);
        return false;
    }
    const char *why = is_last          ? "a pipe cannot be read again"
                      : is_memory_full ? "its keys or rejects fill their share of --memory"
                      : tarn_monotonic_ms() - watch->moved_ms > (int64_t)PATIENCE_MINUTES * 60 * 1000
                          ? "its end has not come for minutes"
                          : NULL;
    if (why)
        tarn_warn(&run->warnings, "%s: part of a transaction is committed, since %s", watch->stream->name,
                  why);
    return why != NULL;
}
