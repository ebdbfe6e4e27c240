/* The part of cleaning that removes files, as its steps share it. It reads the table for itself.
 *
 * Each step first gathers suspects, and only then asks the table which of them it names. */
#pragma once

#include "iceberg/handle.h"
#include "iceberg/journal.h"
#include "iceberg/suspects.h"

typedef struct tarn_iceberg_sweep {
    tarn_sweep base;
    tarn_storage *storage;
    tarn_catalog *catalog;
    tarn_table_name name;
    json_t *uuid; /* Of the table. NULL if it has none. */
    tarn_cleaning cleaning;
    char *state_folder;
    bool is_hasty;                  /* Removes data files as soon as they are due, rather than in batches. */
    tarn_iceberg_metadata metadata; /* As last loaded. A dry run keeps the version that it imagined. */
    tarn_notes imagined[2];         /* By kind: the notes that a dry run would have written. */
} tarn_iceberg_sweep;

/* NULL if memory ran out. */
tarn_iceberg_sweep *tarn_iceberg_sweep_new(const tarn_iceberg_table *table, const tarn_cleaning *cleaning);
/* Moves onto the newest version.
 *
 * TARN_NOT_FOUND  The table is gone, whatever has its name now, or no longer lets an ingest clean it. */
TARN_NODISCARD tarn_status tarn_sweep_reload(tarn_iceberg_sweep *sweep, tarn_error *err);
/* In a dry run it only imagines the note. */
TARN_NODISCARD tarn_status tarn_sweep_write_note(tarn_iceberg_sweep *sweep, tarn_note_kind kind, json_t *body,
                                                 tarn_error *err);
/* Appends the notes of that kind, with the imagined ones. Those in storage are not yet read. */
TARN_NODISCARD tarn_status tarn_sweep_list_notes(const tarn_iceberg_sweep *sweep, tarn_note_kind kind,
                                                 tarn_notes *out, tarn_error *err);
/* The URI of a file that a released note lists, or NULL if memory ran out. */
char *tarn_sweep_released_uri(const tarn_iceberg_sweep *sweep, const json_t *file);

/* How far to look for what names the suspects. */
typedef struct tarn_inquiry {
    bool opens_manifests;
    bool follows_links;
    /* If not 0, the suspects are files of snapshots that are no newer than this. Unlike a time, it does not
     * depend on the writers' clocks. */
    int64_t newest_sequence;
} tarn_inquiry;

/* Clears the suspects that the table names. If snapshots expire meanwhile, it moves onto a newer version. */
TARN_NODISCARD tarn_status tarn_sweep_clear_named(tarn_iceberg_sweep *sweep, tarn_inquiry inquiry,
                                                  tarn_suspects *suspects, tarn_error *err);
/* Clears those that the snapshots of an expiring note name, as far as their manifests are left. */
TARN_NODISCARD tarn_status tarn_sweep_clear_expiring(tarn_iceberg_sweep *sweep, const json_t *note,
                                                     tarn_suspects *suspects, tarn_error *err);

/* Removes those that are not cleared, in their order, as far as the table may. */
TARN_NODISCARD tarn_status tarn_sweep_remove(const tarn_iceberg_sweep *sweep, tarn_suspects *suspects,
                                             tarn_error *err);

/* The steps, in their order. */
TARN_NODISCARD tarn_status tarn_sweep_expired(tarn_iceberg_sweep *sweep, tarn_error *err);
TARN_NODISCARD tarn_status tarn_sweep_released(tarn_iceberg_sweep *sweep, tarn_error *err);
TARN_NODISCARD tarn_status tarn_sweep_orphans(tarn_iceberg_sweep *sweep, tarn_error *err);
