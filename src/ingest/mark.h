/* Where a pipeline restarts in Kafka. It is written before the first batch, and advances only after every
 * table has committed, so it is never ahead of a table. Each table then skips what it has. */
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
} tarn_mark;

/* A new pipeline's mark is empty. `group` is borrowed. Dispose of `mark` after a failure too. */
TARN_NODISCARD tarn_status tarn_mark_load(tarn_mark *mark, tarn_storage *storage, const char *warehouse,
                                          const char *group, tarn_error *err);
void tarn_mark_dispose(tarn_mark *mark);
bool tarn_mark_has_stored_rows(const tarn_mark *mark, const tarn_streams *streams);
/* Moves it to the next offset of each partition among `streams`, and stores it if that changes it. */
TARN_NODISCARD tarn_status tarn_mark_advance(tarn_mark *mark, const tarn_streams *streams, bool stored_rows,
                                             tarn_error *err);

/* Appends, for each partition, the lowest offset that any of the warehouse's marks has. */
TARN_NODISCARD tarn_status tarn_marks_lowest(tarn_storage *storage, const char *warehouse,
                                             tarn_positions *out, tarn_error *err);
