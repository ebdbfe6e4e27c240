/* Follows the database's transactions through one stream. A zeroed tarn_transaction has none open. */
#pragma once

#include "model/stamp.h"

enum {
    /* A transaction whose markers are not in the stream has ended when nothing has come for so long. */
    TARN_QUIET_MS = 1000
};

#define TARN_SPLIT_WARNING                                                                                   \
    "ends within a transaction that cannot wait for its END, so part of it is committed"

typedef struct tarn_transaction {
    uint64_t id;
    bool has_begin; /* So its END will be in the stream too. */
} tarn_transaction;

/* Moves past a message, and tells whether that belongs to the transaction that was open. */
static inline bool tarn_transaction_pass(tarn_transaction *open, tarn_stamp stamp)
{
    if (stamp.role == TARN_ROLE_NONE)
        return open->id != 0;
    bool joins = open->id != 0 && open->id == stamp.transaction;
    /* Markers are spread over partitions by their own key, so another transaction's may come in between. */
    if (stamp.role == TARN_ROLE_END && !joins)
        return open->id != 0;
    *open = stamp.role == TARN_ROLE_END
                ? (tarn_transaction){0}
                : (tarn_transaction){stamp.transaction,
                                     stamp.role == TARN_ROLE_BEGIN || (joins && open->has_begin)};
    return joins;
}
