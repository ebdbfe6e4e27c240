/* As many dead letters as fit the memory, in the order in which their messages came. */
#pragma once

#include "base/hash.h"
#include "base/map.h"
#include "ingest/dead_letter.h"

typedef enum tarn_letter_fate {
    TARN_LETTER_OPEN,
    TARN_LETTER_FOREIGN, /* It is for another pipeline, or for a table that was dropped. */
    TARN_LETTER_LEFT,
    TARN_LETTER_STORED,
    TARN_LETTER_SUPERSEDED,
} tarn_letter_fate;

typedef struct tarn_sacked {
    tarn_letter letter;
    size_t rank;
    bool is_whole; /* It stands for every row of its message. */
    tarn_letter_fate fate;
    const char *why; /* If it is left. */

    /* What the scout has found. */
    bool is_met;
    bool is_overlaid;   /* A later change has kept values of the row before it. */
    bool has_old_names; /* One of them means another column by now. */
    uint32_t stream;
    int64_t sent_ms;
    size_t first_claim, claim_count;
} tarn_sacked;

static inline bool tarn_sacked_is_parquet(const tarn_sacked *letter)
{
    return tarn_bytes_starts(letter->letter.source_id, tarn_bytes_of("parquet:"));
}

static inline bool tarn_sacked_is_edited(const tarn_sacked *letter)
{
    return letter->letter.value_hash != tarn_hash(letter->letter.value);
}

/* Set `table` and zero the rest. */
typedef struct tarn_sack {
    tarn_table *table;      /* The dead letters, which must stay at one version. */
    tarn_letter_list queue; /* The ids of them all, each with its rank. */
    size_t next_rank;

    tarn_sacked *items; /* By their ranks. Those of one message share their bytes. */
    size_t count, capacity;
    tarn_map by_place; /* To the first of those at a place in a stream. */
    tarn_arena arena;
} tarn_sack;

/* Drops the letters that it holds, and loads the next. It is empty after the last. */
TARN_NODISCARD tarn_status tarn_sack_fill(tarn_sack *sack, size_t memory_bytes, tarn_error *err);
void tarn_sack_dispose(tarn_sack *sack);

/* The first letter at that offset of the stream, or NULL. */
tarn_sacked *tarn_sack_at(const tarn_sack *sack, const tarn_stream *stream, int64_t offset);
/* The letter for a row of a message whose value is a letter's own bytes, or NULL. */
tarn_sacked *tarn_sack_find(const tarn_sack *sack, const tarn_stream *stream, const tarn_message *message,
                            size_t row);
/* Makes an open letter stay a dead letter. False if memory ran out. */
TARN_NODISCARD bool tarn_sack_leave(tarn_sack *sack, tarn_sacked *letter, const char *why);
/* Removes from the newest version of the dead letters those that were stored or superseded. */
TARN_NODISCARD tarn_status tarn_sack_remove_settled(const tarn_sack *sack, tarn_format *format,
                                                    tarn_error *err);
