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
    tarn_bytes image;     /* The new row, or the deleted one. */
    tarn_bytes old;       /* An update's earlier values, or some of them. May be empty. */
    tarn_bytes unchanged; /* The columns that were taken out of the image for holding a placeholder: each name
                             with a NUL after it. */
    /* Why the row cannot be stored, whatever the table; or NULL. */
    const char *defect;
} tarn_event_row;

/* What it may mean that an update's row lacks a column of which the message says nothing else. */
typedef enum tarn_omissions {
    TARN_OMITS_DROPPED,
    TARN_OMITS_UNCHANGED, /* Or dropped. */
    TARN_OMITS_UNCHANGED_OR_NULL,
} tarn_omissions;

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
    const tarn_message *message;
    tarn_omissions omissions;
    /* A delete or an insert that may be half of a key change, whose insert lacks the unchanged values. Both
     * halves have the same mark. If that is 0, only their order pairs them. */
    bool may_move;
    uint64_t move_mark;
    bool omits_nulls; /* In an insert that is no such half, a placeholder is a column that was not given. */
    bool is_flat;     /* A flattened record. A topic or the user knows its table better, since its deletes may
                         not. */
} tarn_event;

/* Where a change lies in its database's log. */
typedef struct tarn_log_place {
    int64_t time_us;    /* 0 if it does not say. */
    int64_t log;        /* Tells one server's from another's. */
    int64_t part;       /* Names a transaction or a file, within which `step` rises. */
    int64_t part_start; /* Rises from one part to the next. */
    int64_t step;
} tarn_log_place;

/* With `names_by_database`, an event's database is the source's even where that has schemas. */
TARN_NODISCARD tarn_decoder *tarn_decoder_new(tarn_dialect dialect, bool names_by_database);
void tarn_decoder_free(tarn_decoder *decoder);
/* Makes a column of the member with that name, though it be a flattened record's metadata. */
TARN_NODISCARD bool tarn_decoder_keep(tarn_decoder *decoder, const char *name);

/* TARN_INVALID says why the message is none of this dialect. `out` then names its table, if that is known. */
TARN_NODISCARD tarn_status tarn_decode(tarn_decoder *decoder, const tarn_message *message, tarn_event *out,
                                       tarn_error *err);
/* The key's columns according to the message just decoded, each name with a NUL after it. Empty if none. */
TARN_NODISCARD tarn_status tarn_decode_key_names(tarn_decoder *decoder, const tarn_message *message,
                                                 tarn_bytes *out, tarn_error *err);
/* Of the message just decoded. Only Debezium's envelopes tell. */
tarn_log_place tarn_decode_log_place(const tarn_decoder *decoder, const tarn_event *event);
/* Takes the table's name from a topic's, if that is as Debezium makes them: "prefix.database.table". */
void tarn_event_name_by_topic(tarn_event *event, tarn_bytes topic);
