/* The part of one table's key index that is on disk: its runs, and the manifest that lets a later process use
 * them. Runs hold only what is committed, so they can always be made again from the table. An entry is never
 * overwritten: it stops counting when its row dies, and a merge then drops it.
 *
 * A zeroed tarn_key_files may be disposed. One that is open stays where it is. */
#pragma once

#include "ingest/key_run.h"
#include "table/table.h"

typedef struct tarn_key_files {
    tarn_key_store *store;
    tarn_table *table;
    tarn_buf heading; /* Of the manifest: all that the runs depend on, but for the table's files. */
    tarn_key_folder folder;
    tarn_key_run *runs; /* Oldest first. */
    size_t count, capacity;
    uint64_t dead_count; /* About how many entries have died since all the runs were last merged. */
    bool is_damaged;     /* The last failure was of a run. Only tarn_key_files_clear mends it. */
} tarn_key_files;

/* Gives up the table's claims, and takes the runs and the claims of its cache if that is sound and has this
 * signature. Their graves are void. */
TARN_NODISCARD tarn_status tarn_key_files_open(tarn_key_files *files, tarn_key_store *store,
                                               tarn_table *table, tarn_bytes signature, tarn_error *err);
/* The cache stays as it was last published. */
void tarn_key_files_dispose(tarn_key_files *files);
/* Removes the runs and the cache. */
void tarn_key_files_clear(tarn_key_files *files);

/* Begins a run of up to `count` entries. Dispose `writer`, which starts zeroed, after a failure too. */
TARN_NODISCARD tarn_status tarn_key_files_begin(tarn_key_files *files, uint64_t count,
                                                tarn_key_run_writer *writer, tarn_error *err);
TARN_NODISCARD tarn_status tarn_key_files_add(tarn_key_files *files, tarn_key_run_writer *writer,
                                              tarn_error *err);
/* Merges runs of like size, or all if many entries have died, if the disk has room for that. */
TARN_NODISCARD tarn_status tarn_key_files_merge(tarn_key_files *files, int64_t forget_before_ms,
                                                tarn_error *err);
/* Closes the runs, and gives up the memory that other tables have a better right to. */
void tarn_key_files_rest(tarn_key_files *files);
/* Makes the runs the table's cache. They must hold every row of the claimed files, and nothing may be staged.
 */
TARN_NODISCARD tarn_status tarn_key_files_publish(tarn_key_files *files, tarn_error *err);
