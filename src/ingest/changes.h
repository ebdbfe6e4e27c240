/* One table's share of some messages, decoded: what a lane hands to the table's sink. */
#pragma once

#include "model/column.h"
#include "model/message.h"

typedef struct tarn_key_change {
    uint32_t hash;
    uint32_t key_size;
    uint32_t order_size; /* 0 if it wins whatever is stored. */
    bool is_delete;      /* Otherwise it brings the next of the rows. */
} tarn_key_change;

typedef enum tarn_gap_kind {
    TARN_GAP_TOLD,       /* The message shows that the source has a value. */
    TARN_GAP_OR_DROPPED, /* The source may have no such column. */
    TARN_GAP_OR_NULL,    /* Or that, or it may leave out a null. */
} tarn_gap_kind;

/* A column that is null in a decoded row only because the source left out a value that did not change. */
typedef struct tarn_gap {
    int32_t id;
    tarn_gap_kind kind;
} tarn_gap;

typedef enum tarn_link_kind {
    TARN_LINK_DEPARTURE, /* A delete, whose row may come back under another key. */
    /* The rest have gaps, to be filled from the row of their key, or else: */
    TARN_LINK_UPDATE,  /* from none; */
    TARN_LINK_MOVE,    /* from the row of the delete just before; */
    TARN_LINK_ARRIVAL, /* from the row of the departure with the same mark. */
} tarn_link_kind;

/* Ties a change to an earlier or a later row. */
typedef struct tarn_link {
    tarn_link_kind kind;
    uint32_t change; /* Its index in the list. */
    uint32_t first_gap, gap_count;
    uint64_t mark;
    const tarn_message *message;
    uint32_t row;
    int32_t lacking_id; /* Set by the sink if it rejects the change: a column that it has no value for. */
    bool omits_nulls;   /* As in the event. */
    bool departs;       /* A soft delete: an update, and a departure too. */
} tarn_link;

typedef struct tarn_changes {
    tarn_column rows;
    tarn_buf list;        /* Of tarn_key_change, in stream order. Empty if the table has no key. */
    tarn_buf keys;        /* Each change's encoded key and then its ordering value. */
    tarn_buf streams;     /* Of uint32_t: those that the messages came from, perhaps more than once. */
    tarn_buf links, gaps; /* Of tarn_link, in the order of their changes, and of tarn_gap. */
    tarn_buf places;      /* Of tarn_stream_place, one for each change, if the sink watches for repeats. */
} tarn_changes;

static inline void tarn_changes_dispose(tarn_changes *changes)
{
    tarn_column_dispose(&changes->rows);
    tarn_buf_dispose(&changes->list);
    tarn_buf_dispose(&changes->keys);
    tarn_buf_dispose(&changes->streams);
    tarn_buf_dispose(&changes->links);
    tarn_buf_dispose(&changes->gaps);
    tarn_buf_dispose(&changes->places);
}
