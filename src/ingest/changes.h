/* One table's share of some messages, decoded: what a lane hands to the table's sink. */
#pragma once

#include "model/column.h"

typedef struct tarn_key_change {
    uint32_t hash;
    uint32_t key_size;
    uint32_t order_size; /* 0 if it wins whatever is stored. */
    bool is_delete;      /* Otherwise it brings the next of the rows. */
} tarn_key_change;

typedef struct tarn_changes {
    tarn_column rows;
    tarn_buf list;    /* Of tarn_key_change, in stream order. Empty if the table has no key. */
    tarn_buf keys;    /* Each change's encoded key and then its ordering value. */
    tarn_buf streams; /* Of uint32_t: those that the messages came from, perhaps more than once. */
} tarn_changes;

static inline void tarn_changes_dispose(tarn_changes *changes)
{
    tarn_column_dispose(&changes->rows);
    tarn_buf_dispose(&changes->list);
    tarn_buf_dispose(&changes->keys);
    tarn_buf_dispose(&changes->streams);
}
