/* Where a pipeline restarts in Kafka. It is written before the first batch, and advances only after every
 * table has committed, so it is never ahead of a table. Each table then skips what it has.
 *
 * Copies merge their partitions into one file, with no lock. If one undoes another's update, the mark is only
 * behind, and the other's next advance mends that. */
#pragma once

#include "ingest/positions.h"
#include "storage/storage.h"

typedef struct tarn_mark {
    tarn_storage *storage;
    char *uri;
    const char *group;
    tarn_positions start;  /* As it was loaded. */
    tarn_positions stored; /* As it was last read or written. */
    tarn_positions first;  /* Where it began in each partition. Marks of earlier releases do not tell. */
    json_t *understood;    /* Its keys are the ids of the topics whose messages some run has stored. */
    bool ties_topics;      /* A table has rows from several, so copies must not divide them. */
} tarn_mark;

/* A new pipeline's mark is empty. `group` is borrowed. Dispose of `mark` after a failure too. */
TARN_NODISCARD tarn_status tarn_mark_load(tarn_mark *mark, tarn_storage *storage, const char *warehouse,
                                          const char *group, tarn_error *err);
void tarn_mark_dispose(tarn_mark *mark);
bool tarn_mark_has_stored_rows(const tarn_mark *mark, const tarn_streams *streams);
/* Reads what other copies have stored. */
TARN_NODISCARD tarn_status tarn_mark_look(tarn_mark *mark, tarn_error *err);
TARN_NODISCARD tarn_status tarn_mark_tie(tarn_mark *mark, tarn_error *err);
/* Whether another copy has moved it away from where an idle stream stands. */
bool tarn_mark_has_left(const tarn_mark *mark, const tarn_stream *stream);
/* The offsets between it and the first ends of the idle streams. */
int64_t tarn_mark_remaining(const tarn_mark *mark, const tarn_streams *streams);
/* Moves it up to the next offset of each partition among `streams`, and stores it if that changes it. Of idle
 * ones it only adds those that it lacks. */
TARN_NODISCARD tarn_status tarn_mark_advance(tarn_mark *mark, const tarn_streams *streams, bool stored_rows,
                                             tarn_error *err);

/* Appends, for each partition, the lowest offset that any of the warehouse's marks has. */
TARN_NODISCARD tarn_status tarn_marks_lowest(tarn_storage *storage, const char *warehouse,
                                             tarn_positions *out, tarn_error *err);
