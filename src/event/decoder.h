/* Opens a message's envelope: which table it concerns, what happened, and where in it the rows lie.
 * The rows themselves are for event/row_reader.h. One thread at a time. */
#pragma once

#include "event/dialect.h"
#include "event/layouts.h"
#include "model/message.h"

typedef struct tarn_decoder tarn_decoder;

typedef enum tarn_event_kind {
    TARN_EVENT_CONTROL, /* Valid, and changes nothing. */
    TARN_EVENT_INSERT,
    TARN_EVENT_UPDATE,
    TARN_EVENT_DELETE,
    TARN_EVENT_TRUNCATE,
    TARN_EVENT_DDL,
} tarn_event_kind;

typedef struct tarn_event_row {
    tarn_bytes image; /* The new row, or the deleted one. */
    tarn_bytes old;   /* An update's earlier values, or some of them. May be empty. */
    /* Why the row cannot be stored, whatever the table; or NULL. */
    const char *defect;
} tarn_event_row;

/* Borrows from the message and the decoder, until the decoder's next message. */
typedef struct tarn_event {
    tarn_event_kind kind;
    tarn_bytes database, table; /* Either may be empty. */
    tarn_bytes origin;          /* What tells it from a source table of the same name, or empty. */
    const tarn_event_row *rows;
    size_t row_count;
    const tarn_layout *layout; /* NULL if the rows come with no types. */
    bool has_filler;           /* An old row may hold zeros for the values that the source did not log. */
    tarn_bytes statement;      /* Of DDL. */
} tarn_event;

/* With `names_by_database`, an event's database is the source's even where that has schemas. */
TARN_NODISCARD tarn_decoder *tarn_decoder_new(tarn_dialect dialect, bool names_by_database);
void tarn_decoder_free(tarn_decoder *decoder);

/* TARN_INVALID says why the message is none of this dialect. `out` then names its table, if that is known. */
TARN_NODISCARD tarn_status tarn_decode(tarn_decoder *decoder, const tarn_message *message, tarn_event *out,
                                       tarn_error *err);
/* The key's columns according to the message just decoded, each name with a NUL after it. Empty if none. */
TARN_NODISCARD tarn_status tarn_decode_key_names(tarn_decoder *decoder, const tarn_message *message,
                                                 tarn_bytes *out, tarn_error *err);
