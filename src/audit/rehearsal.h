/* An ingest that writes nothing: the same sources, decoders and rules for schemas, on stand-ins for the
 * tables. Its owner's tap gets the changes. The warehouse and the consumer group are only read. */
#pragma once

#include "ingest/barrier.h"
#include "ingest/feed.h"
#include "ingest/intake.h"
#include "ingest/letter_list.h"
#include "ingest/mark.h"
#include "ingest/tap.h"

/* What a table has taken of one stream. */
typedef struct tarn_extent {
    int64_t limit;                 /* It has the messages below this offset. */
    size_t first_turn, turn_count; /* Among the twin's `turns`. */
} tarn_extent;

/* The stored table that a sink stands in for, at the version that it had when it was first met. */
typedef struct tarn_twin {
    size_t number;
    tarn_sink *sink;
    tarn_table *table;  /* NULL if there is none. */
    tarn_schema schema; /* Its schema, with the typings and earlier names. */
    tarn_state state;
    tarn_stub stub;
    tarn_letter_list replayed;
    bool is_seeded; /* The sink began with that schema, and not with none. */
    bool *is_met;   /* For each of the state's positions, whether it is in a stream that the sink has met. */
    tarn_extent *extents; /* For each such stream. */
    size_t extent_capacity;
    size_t *turns; /* For one file after another, which of the state's positions are in it. */
    size_t turn_count, turn_capacity;
    void *own; /* The owner's. */
} tarn_twin;

typedef struct tarn_rehearsal tarn_rehearsal;

/* Its owner embeds it first, sets the first five members, and zeroes the rest. It may not move. */
struct tarn_rehearsal {
    tarn_tap tap; /* Its `open` and `meet` are set here. */
    const tarn_warehouse *warehouse;
    tarn_ingest_settings settings;
    /* Hears of each twin, once it has its sink. */
    tarn_status (*welcome)(tarn_rehearsal *self, tarn_twin *twin, tarn_error *err);
    /* Whether the stream is read from its beginning, so that the tables' columns must come about again. */
    bool retraces;

    tarn_format format;
    tarn_warehouse stage;
    tarn_run run;
    tarn_key_store keys;
    tarn_mark mark;
    tarn_feed feed;
    tarn_router router;
    tarn_rejects *rejects;
    tarn_intake *intake;
    tarn_progress totals;
    tarn_twin **twins;
    size_t twin_count, twin_capacity;
    int64_t *goals; /* For each partition, how far to read if that is past where it ended at first. */
    size_t goal_capacity;
    int64_t progressed_ms;

    tarn_table *letter_table;
    tarn_letter_list letters; /* With their times. They are never older than a twin. */
};

/* Loads the mark and the dead letters. Dispose of the rehearsal after a failure too. */
TARN_NODISCARD tarn_status tarn_rehearsal_init(tarn_rehearsal *self, tarn_error *err);
/* Opens the sources. `start` is borrowed, and says where partitions are read from, as a mark does. */
TARN_NODISCARD tarn_status tarn_rehearsal_open(tarn_rehearsal *self, const tarn_positions *start,
                                               tarn_error *err);
void tarn_rehearsal_dispose(tarn_rehearsal *self);

/* Gets some messages for tarn_intake_take. They have `ended` once the files have, and each partition is read
 * to where it ended at first, and as far as the tables and tarn_rehearsal_reach ask. */
TARN_NODISCARD tarn_status tarn_rehearsal_poll(tarn_rehearsal *self, size_t most, tarn_delivery *out,
                                               tarn_error *err);
TARN_NODISCARD bool tarn_rehearsal_reach(tarn_rehearsal *self, const tarn_positions *positions);
/* Lifts a truncate's barrier. Its order is not doubted, since an ingest that did so has not passed it. */
TARN_NODISCARD tarn_status tarn_rehearsal_truncate(tarn_rehearsal *self, const tarn_barrier *barrier,
                                                   tarn_chunk *chunk, bool *is_applied, tarn_error *err);
/* Notes that the sink has taken the changes, so that a second copy of their file adds nothing. */
void tarn_rehearsal_pass(const tarn_chunk_output *output);

/* Whether the row is a dead letter that the table has not taken since. `sink` may be NULL. */
bool tarn_rehearsal_is_rejected(const tarn_rehearsal *self, const tarn_sink *sink,
                                const tarn_message *message, size_t row);
/* Whether the table has had its turn at the row. */
bool tarn_rehearsal_is_passed(const tarn_rehearsal *self, const tarn_sink *sink, const tarn_message *message,
                              size_t row);

/* Whether the table is known to have taken a file's message before that of another file, in whatever order
 * they are read now. */
bool tarn_twin_took_before(const tarn_twin *twin, uint32_t stream, int64_t offset, uint32_t other_stream,
                           int64_t other_offset);

static inline tarn_twin *tarn_twin_of(const tarn_sink *sink)
{
    return sink->tap_data;
}
