/* What all parts of a running pipeline share. */
#pragma once

#include "ingest/key_store.h"
#include "ingest/pipeline.h"
#include "ingest/positions.h"
#include "model/zone.h"
#include "source/source.h"

typedef struct tarn_run {
    const tarn_warehouse *warehouse;
    const tarn_ingest_settings *settings;
    tarn_warnings warnings;
    tarn_zone zone;
    tarn_streams streams;
    size_t source_count;
    tarn_member **members; /* One for each source, or NULL if no other copy can share the work. */
    bool has_others;       /* Other copies share it now. */
    tarn_key_store *keys;
    bool can_rewind;            /* No source is a pipe. */
    bool is_in_backlog;         /* The keys filled their memory before the last commit was due. */
    int64_t batch_wall_us;      /* The local clock when the first message of the next commit was read. */
    const tarn_positions *mark; /* Where the pipeline started in Kafka. */
    struct tarn_tap *tap;       /* NULL in an ingest. */
} tarn_run;
