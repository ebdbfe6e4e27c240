/* The notes in a table's state folder by which a cleaning outlives its process.
 *
 *   expiring-TIME-UUID.json  Snapshots and their statistics. It is written before the commit that takes them
 *                            out of the table, and removed after their manifests.
 *   released-TIME-UUID.json  Data files that no snapshot named at that time. It is written before the
 *                            manifests that named them are removed, and removed after the files.
 *
 * So at every instant a file of an expired snapshot can be found through some note. A note only proposes: the
 * table is asked again before anything goes. */
#pragma once

#include "iceberg/metadata.h"

typedef enum tarn_note_kind {
    TARN_NOTE_EXPIRING,
    TARN_NOTE_RELEASED,
} tarn_note_kind;

typedef struct tarn_note {
    char *uri;
    int64_t written_ms;
    json_t *body; /* NULL until it is read, and if it has gone meanwhile. */
} tarn_note;

/* A zeroed list is empty. */
typedef struct tarn_notes {
    tarn_note *items;
    size_t count, capacity;
} tarn_notes;

TARN_NODISCARD tarn_status tarn_note_write(tarn_storage *storage, const char *folder, tarn_note_kind kind,
                                           json_t *body, tarn_error *err);
/* Appends those in the folder, unread. */
TARN_NODISCARD tarn_status tarn_notes_list(tarn_notes *notes, tarn_storage *storage, const char *folder,
                                           tarn_note_kind kind, tarn_error *err);
TARN_NODISCARD tarn_status tarn_notes_read(tarn_notes *notes, tarn_storage *storage, tarn_error *err);
/* Appends one that is only in memory, as in a dry run, and has no URI. */
TARN_NODISCARD tarn_status tarn_notes_imagine(tarn_notes *notes, json_t *body, tarn_error *err);
void tarn_notes_dispose(tarn_notes *notes);
