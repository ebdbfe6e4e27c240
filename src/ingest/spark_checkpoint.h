/* Where a Spark structured streaming query that read Kafka has stopped, as its checkpoint folder tells.
 *
 * Spark writes offsets/N, where batch N ends, before that batch and commits/N after it. sources/0/0 holds
 * where batch 0 starts. Positions here have a topic's name as their `source_id`. */
#pragma once

#include "ingest/positions.h"
#include "storage/storage.h"

typedef struct tarn_spark_checkpoint {
    bool exists;          /* False if no query has used the folder. */
    tarn_positions done;  /* All before these is stored. */
    tarn_positions begun; /* What lies between `done` and these may be stored, or not. */
    int64_t last_begun_batch;
} tarn_spark_checkpoint;

/* Reads {"topic":{"0":400,"1":310}}, in which -1 is a partition's end and -2 its start. TARN_INVALID if the
 * text is anything else. */
TARN_NODISCARD tarn_status tarn_spark_offsets_parse(tarn_bytes text, tarn_positions *out, tarn_error *err);
/* Unless it `trusts_commits`, no batch counts as done. Dispose of `out` after a failure too. */
TARN_NODISCARD tarn_status tarn_spark_checkpoint_load(tarn_storage *storage, const char *folder,
                                                      bool trusts_commits, tarn_spark_checkpoint *out,
                                                      tarn_error *err);
void tarn_spark_checkpoint_dispose(tarn_spark_checkpoint *checkpoint);
/* Whether reading the streams from where they stand takes messages that Spark may have stored. */
bool tarn_spark_checkpoint_overlaps(const tarn_spark_checkpoint *checkpoint, const tarn_streams *streams);
