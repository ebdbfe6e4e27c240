/* What a table remembers of its source's statements, because later messages depend on them. It is part of
 * the table's state. */
#pragma once

#include <jansson.h>

#include "base/core.h"

/* The latest source time among some rows. Zeroed, there are none. */
typedef struct tarn_newest {
    int64_t time_ms;
    int64_t stream; /* What identifies the only one with rows of that time, or 0. */
} tarn_newest;

static inline void tarn_newest_add(tarn_newest *newest, int64_t time_ms, int64_t stream)
{
    if (time_ms > newest->time_ms)
        *newest = (tarn_newest){time_ms, stream};
    else if (time_ms == newest->time_ms && stream != newest->stream)
        newest->stream = 0;
}

typedef struct tarn_last_truncate {
    int64_t time_ms, stream;
    int64_t position; /* In the database's log, or 0. */
} tarn_last_truncate;

typedef struct tarn_history {
    tarn_newest newest;          /* Of the rows from Kafka. */
    tarn_last_truncate truncate; /* Only one that was ordered against other partitions. */
    json_t *dropped; /* From the names of the columns that the source has dropped, to their ids. */
    json_t *former;  /* From the names that the source has given up, to the ids of the renamed columns. */
    json_t *pending; /* The ALTERs that an online schema change has made to its copy of the table. */
    json_t *seen;    /* What identifies the latest statements. */
} tarn_history;

/* `stored` may be NULL. Dispose of `history` after a failure too. */
TARN_NODISCARD bool tarn_history_init(tarn_history *history, const json_t *stored);
void tarn_history_dispose(tarn_history *history);
/* `*out` is NULL if there is nothing to remember. */
TARN_NODISCARD bool tarn_history_to_json(const tarn_history *history, json_t **out);

/* Remembers a statement, and tells whether it has come before. The identity 0 is always new. */
TARN_NODISCARD bool tarn_history_see(tarn_history *history, uint64_t identity, bool *is_repeat);
