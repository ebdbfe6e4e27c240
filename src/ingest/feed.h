/* All the sources of a run. They are read in the order given, each to its end; one that has no end goes on
 * taking turns with those after it. A zeroed tarn_feed has none. */
#pragma once

#include "ingest/run.h"
#include "ingest/spark_checkpoint.h"

typedef struct tarn_feed {
    tarn_strings names; /* `--from`, with each folder and pattern replaced by its files. */
    tarn_source **sources;
    size_t count;
    size_t current;    /* The first that will end and has not, or `count`. */
    size_t turn;       /* The one that was polled last. */
    size_t idle_polls; /* In a row. */
    size_t endless_count;
    tarn_spark_checkpoint spark;
} tarn_feed;

/* Adds to the run's streams, and sets its `can_rewind` and `source_count`. `start` is borrowed. Dispose of
 * `feed` after a failure too. */
TARN_NODISCARD tarn_status tarn_feed_open(tarn_feed *feed, tarn_run *run, const tarn_positions *start,
                                          tarn_error *err);
void tarn_feed_dispose(tarn_feed *feed);

/* The delivery says `ended` only after the last source has. */
TARN_NODISCARD tarn_status tarn_feed_poll(tarn_feed *feed, tarn_poll poll, tarn_delivery *out,
                                          tarn_error *err);
void tarn_feed_acknowledge(tarn_feed *feed);
int64_t tarn_feed_lag(const tarn_feed *feed);
bool tarn_feed_is_cut_off(const tarn_feed *feed);
