/* Keeps a table's keys unique: knows where each key's row is, and removes the rows that changes replace.
 * A zeroed tarn_upserts knows no key. */
#pragma once

#include "ingest/changes.h"
#include "ingest/index.h"
#include "ingest/shape.h"
#include "table/table.h"

typedef struct tarn_upserts {
    tarn_index index;
    uint32_t commits;   /* A record's epoch is this plus one if its key has changed since the last commit. */
    tarn_ref *buffered; /* For each row that the table has not yet been given; 0 if it has been replaced. */
    size_t buffered_count, buffered_capacity;
    tarn_buf twins;     /* Lists of the rows that share a key, as other writers may leave them. */
    tarn_buf deleted;   /* Of tarn_ref: keys deleted since the last commit, whose versions are remembered. */
    size_t stale_count; /* Deletes since the index was last swept. */
} tarn_upserts;

/* A deleted key, and the version below which it stays deleted. */
typedef struct tarn_grave {
    tarn_bytes key, order;
    int64_t deleted_ms;
} tarn_grave;

typedef tarn_status (*tarn_grave_fn)(void *context, const tarn_grave *grave, tarn_error *err);

/* Deletes from before `forget_before_ms` no longer keep older versions out. */
typedef struct tarn_upsert_clock {
    int64_t now_ms, forget_before_ms;
    bool forgets_at_commit; /* No committed version keeps an older one out. */
} tarn_upsert_clock;

void tarn_upserts_dispose(tarn_upserts *upserts);

/* Learns the keys of the table's rows, staged ones included. */
TARN_NODISCARD tarn_status tarn_upserts_load(tarn_upserts *upserts, tarn_table *table,
                                             const tarn_shape *shape, tarn_error *err);
/* Learns the keys of the table's unclaimed files, and removes the rows of those that have changed here since
 * the last commit. */
TARN_NODISCARD tarn_status tarn_upserts_rebase(tarn_upserts *upserts, tarn_table *table,
                                               const tarn_shape *shape, tarn_error *err);
/* A tarn_grave_fn, with the tarn_upserts as its context. A key that has a row keeps it. */
TARN_NODISCARD tarn_status tarn_upserts_remember(void *upserts, const tarn_grave *grave, tarn_error *err);

/* Applies the changes in order. Their rows count as buffered, after those of earlier calls. */
TARN_NODISCARD tarn_status tarn_upserts_apply(tarn_upserts *upserts, tarn_table *table,
                                              const tarn_changes *changes, tarn_upsert_clock clock,
                                              tarn_error *err);
/* The table has been given the buffered rows that were not replaced, and has named them so. */
void tarn_upserts_written(tarn_upserts *upserts, const tarn_locator *locators);

/* Visits the deletes to remember that no commit holds yet. */
TARN_NODISCARD tarn_status tarn_upserts_graves(const tarn_upserts *upserts, tarn_grave_fn visit,
                                               void *context, tarn_error *err);
void tarn_upserts_committed(tarn_upserts *upserts, tarn_upsert_clock clock);
