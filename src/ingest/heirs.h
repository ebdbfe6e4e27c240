/* Rows with gaps, and where their values are to come from.
 *
 * A change with gaps makes its row the *heir* of the row that it replaces. Only that row's place is noted.
 * The values are fetched for all heirs together, when the buffered rows are written.
 *
 * Debezium sends a key change as a delete and an insert, so a deleted row may yet get an heir. The latest
 * such *departures* are kept whole when their places cease to hold, and each commit stores them beside its
 * state.
 *
 * A zeroed tarn_heirs has none. */
#pragma once

#include <jansson.h>

#include "event/wire.h"
#include "ingest/repeats.h"
#include "ingest/upserts.h"

struct tarn_sink;

typedef struct tarn_heir {
    size_t row; /* Among the buffered ones. */
    tarn_whereabouts donor;
    size_t first_id, id_count; /* Its gaps, in `ids`. */
} tarn_heir;

typedef struct tarn_departure {
    uint64_t mark;
    uint32_t key_hash;
    int64_t step;   /* Of its place in the log, or 0. */
    int64_t serial; /* How many changes the sink had applied with it. */
    tarn_whereabouts row;
} tarn_departure;

typedef enum tarn_row_images {
    TARN_IMAGES_UNKNOWN,
    TARN_IMAGES_FULL,
    TARN_IMAGES_PARTIAL,
} tarn_row_images;

#define TARN_ROW_IMAGES_PROPERTY "tarn.row-images"

typedef struct tarn_heirs {
    tarn_row_images images;
    json_t *feeding; /* From a column's id to whether the source has it, where that is known. May be NULL. */
    tarn_buf list;   /* Of tarn_heir, in the order of their rows. */
    tarn_buf ids;    /* Of int32_t. */
    tarn_buf departures; /* Of tarn_departure, oldest first. */
    tarn_column spare;   /* The departed rows that are TARN_SPARE_ROW. */
    tarn_repeats repeats;
    int64_t change_count;
    bool is_loaded; /* It has the departures of the last run. */
    bool is_spread; /* Gaps have come in several partitions that cannot be read in step. */
} tarn_heirs;

/* Whether rows that have been replaced or deleted may yet be read. */
static inline bool tarn_heirs_are_waiting(const tarn_heirs *heirs)
{
    return heirs->list.size > 0 || heirs->departures.size > 0;
}

/* In heirs.c. */

void tarn_heirs_dispose(tarn_heirs *heirs);
/* For a table that has been truncated. */
void tarn_heirs_clear(tarn_heirs *heirs);
/* As tarn_sink_apply_keys, for changes with links or places. One that needs a row that is not there is left
 * out, and its link gets a `lacking_id`. */
TARN_NODISCARD tarn_status tarn_heirs_apply(struct tarn_sink *sink, tarn_changes *changes, tarn_error *err);
/* Whether the gap stands for the stored value, and not for a null. */
bool tarn_heirs_keep(const tarn_heirs *heirs, const tarn_gap *gap);
/* Puts in `out` why such a change is rejected. */
void tarn_heirs_explain(const struct tarn_sink *sink, const tarn_link *link, tarn_error *out);
/* Notes that the source has the columns, or has dropped them. False if memory ran out. */
TARN_NODISCARD bool tarn_heirs_note_columns(struct tarn_sink *sink, const tarn_strings *names, bool is_fed);
/* Notes that it has those that a message describes, unless it has dropped them: the message may be a repeat.
 */
TARN_NODISCARD bool tarn_heirs_note_layout(struct tarn_sink *sink, const tarn_wire *row);

/* In heirs_fill.c. */

/* Writes the heirs, whole, and takes them out of the buffered rows. Call it before the others are written. */
TARN_NODISCARD tarn_status tarn_heirs_settle(struct tarn_sink *sink, bool stows, tarn_error *err);

/* In departures.c. */

/* Does nothing the second time. */
TARN_NODISCARD tarn_status tarn_departures_load(struct tarn_sink *sink, tarn_error *err);
TARN_NODISCARD bool tarn_departures_add(tarn_heirs *heirs, tarn_departure departure);
/* Removes and gives the one with that mark; with a mark of 0, the one that was the last change. */
bool tarn_departures_take(tarn_heirs *heirs, uint64_t mark, tarn_whereabouts *out);
/* Forgets those that no insert is likely to follow any more. */
void tarn_departures_age(struct tarn_sink *sink);
/* Of a settled sink. `*out` is for its state, and NULL if there are none. */
TARN_NODISCARD tarn_status tarn_departures_store(const struct tarn_sink *sink, json_t **out, tarn_error *err);
