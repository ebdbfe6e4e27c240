/* Keeps a table's keys unique: knows where each key's rows are, and removes the rows that changes replace.
 *
 * A hash table holds every key that has changed since the last commit, and as many others as memory allows.
 * The rest are in files. A failure that leaves `files.is_damaged` set has lost no change: see
 * tarn_upserts_restart. A zeroed tarn_upserts knows no key. */
#pragma once

#include "ingest/changes.h"
#include "ingest/index.h"
#include "ingest/key_files.h"
#include "ingest/shape.h"

typedef struct tarn_upserts {
    tarn_index index;
    uint32_t commits;   /* A record's epoch is this plus one if its key has changed since the last commit. */
    tarn_ref *buffered; /* For each row that the table has not yet been given; 0 if it has been replaced. */
    size_t buffered_count, buffered_capacity;
    tarn_buf twins;     /* Lists of the rows that share a key, as other writers may leave them. */
    tarn_buf deleted;   /* Of tarn_ref: keys deleted since the last commit, whose versions are remembered. */
    size_t stale_count; /* Deletes since the index was last swept. */

    tarn_key_files files;
    size_t bytes;          /* All but the files', as the store counts it. */
    size_t kept_bytes;     /* Of the records, those that the last spill since the commit had to leave. */
    bool is_ahead;         /* Of its cache. */
    tarn_buf found, order; /* Of the key that is being looked up: its live rows, and its version. */
    tarn_key_window window;
    bool is_ordered;
    tarn_buf unresolved; /* Of tarn_index_slot: changed keys whose rows in the files are yet to be removed. */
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

/* Where a row is to be had. */
typedef struct tarn_whereabouts {
    enum {
        TARN_NO_ROW,
        TARN_BUFFERED_ROW, /* By its index. */
        TARN_STORED_ROW,   /* By its locator. */
        TARN_SPARE_ROW,    /* See heirs.h. */
    } kind;
    uint64_t number;
} tarn_whereabouts;

/* In upserts.c. */

/* Finds the row that the first of the changes would replace. `*loses` if that change is too old to. */
TARN_NODISCARD tarn_status tarn_upserts_find(tarn_upserts *upserts, const tarn_changes *changes,
                                             tarn_upsert_clock clock, tarn_whereabouts *out, bool *loses,
                                             tarn_error *err);
/* Counts a buffered row whose change is not applied. False if memory ran out. */
TARN_NODISCARD bool tarn_upserts_pass_row(tarn_upserts *upserts);
/* The table has been given another row in place of that buffered one. */
void tarn_upserts_written_apart(tarn_upserts *upserts, size_t row, tarn_locator locator);
/* Applies the changes from the one at `*done`, which it advances. Their rows count as buffered, after those
 * of earlier calls. */
TARN_NODISCARD tarn_status tarn_upserts_apply(tarn_upserts *upserts, const tarn_changes *changes,
                                              size_t *done, tarn_upsert_clock clock, tarn_error *err);
/* Without an ordering column every change wins, so the files are asked for the rows to remove only now, for
 * many keys at once. Call it before the table is given rows, read or committed. */
TARN_NODISCARD tarn_status tarn_upserts_resolve(tarn_upserts *upserts, tarn_error *err);
/* The table has been given the buffered rows that were not replaced, and has named them so. */
void tarn_upserts_written(tarn_upserts *upserts, const tarn_locator *locators);
/* Visits the deletes to remember that no commit holds yet. */
TARN_NODISCARD tarn_status tarn_upserts_graves(const tarn_upserts *upserts, tarn_grave_fn visit,
                                               void *context, tarn_error *err);

/* In upserts_learn.c. */

/* Starts from the table's cache, or from nothing. Follow the table next. The table must outlast every call
 * but that of tarn_upserts_dispose. */
TARN_NODISCARD tarn_status tarn_upserts_open(tarn_upserts *upserts, tarn_key_store *store, tarn_table *table,
                                             const tarn_shape *shape, tarn_error *err);
/* Learns the keys of the table's unclaimed files, and removes the rows of those that have changed here since
 * the last commit. */
TARN_NODISCARD tarn_status tarn_upserts_follow(tarn_upserts *upserts, const tarn_shape *shape,
                                               tarn_upsert_clock clock, tarn_error *err);
/* A key that has a row keeps it. */
TARN_NODISCARD tarn_status tarn_upserts_remember(tarn_upserts *upserts, const tarn_grave *grave,
                                                 tarn_upsert_clock clock, tarn_error *err);

/* In upserts_memory.c. */

void tarn_upserts_dispose(tarn_upserts *upserts);
/* For a table that has been truncated. */
void tarn_upserts_clear(tarn_upserts *upserts);
/* Forgets all that is committed. Follow the table next, and remember its deletes. */
TARN_NODISCARD tarn_status tarn_upserts_restart(tarn_upserts *upserts, tarn_error *err);
/* Forgets the committed deletes. */
void tarn_upserts_forget_graves(tarn_upserts *upserts);
void tarn_upserts_committed(tarn_upserts *upserts, tarn_upsert_clock clock);
/* Moves all that is committed from memory to the files. */
TARN_NODISCARD tarn_status tarn_upserts_spill(tarn_upserts *upserts, tarn_upsert_clock clock,
                                              tarn_error *err);
/* Brings the cache up to date. Nothing may be staged. After TARN_IO the index is as good as before. */
TARN_NODISCARD tarn_status tarn_upserts_publish(tarn_upserts *upserts, tarn_upsert_clock clock,
                                                tarn_error *err);
