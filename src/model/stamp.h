/* What a source must know of a change message to deliver it in order, and with its whole transaction. */
#pragma once

#include "base/core.h"

typedef enum tarn_role {
    TARN_ROLE_NONE, /* A tombstone, a heartbeat, or a broken message. */
    TARN_ROLE_ROW,
    TARN_ROLE_STATEMENT, /* DDL, a truncate or the like, which concerns the rows of every partition. */
    TARN_ROLE_BEGIN,
    TARN_ROLE_END,
} tarn_role;

typedef struct tarn_stamp {
    int64_t time_ms;      /* When it happened in the database; 0 if it does not say. */
    uint64_t transaction; /* The same in all messages of one; 0 if it names none. */
    tarn_role role;
} tarn_stamp;

/* How to read one dialect's messages. */
typedef struct tarn_stamper {
    tarn_stamp (*stamp)(tarn_bytes message);
    /* Orders the messages that have the same time, as well as can be done. It may be slow. */
    uint64_t (*rank)(tarn_bytes message);
    bool has_transactions;
    bool reads_tail; /* It searches from the end of a message. */
} tarn_stamper;
