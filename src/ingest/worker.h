/* One thread's decoding. It only reads the routes, sinks and rejects, so any number of workers run at once;
 * at a message that would change one of them, it stops. */
#pragma once

#include "ingest/chunk.h"
#include "ingest/router.h"

typedef struct tarn_worker tarn_worker;

typedef enum tarn_barrier_kind {
    TARN_BARRIER_NONE,
    TARN_BARRIER_TABLE,  /* The router does not know the table. */
    TARN_BARRIER_STREAM, /* The sink does not know the stream. */
    TARN_BARRIER_TRUNCATE,
    TARN_BARRIER_DDL, /* It may concern any tables. */
    TARN_BARRIER_ROW, /* The sink must admit the row. */
} tarn_barrier_kind;

/* Why a chunk's decoding has stopped. It is valid until the worker decodes again. */
typedef struct tarn_barrier {
    tarn_barrier_kind kind;
    tarn_event event;
    tarn_sink *sink;      /* NULL at an unknown table, and at DDL. */
    tarn_bytes key_names; /* At a row. */
    const char *unmet;    /* At the first row of a table with hidden columns: see tarn_tailor_find_unmet. */
    tarn_log_place place; /* At a truncate of a table that watches for repeats. */
} tarn_barrier;

/* Both are borrowed. NULL if memory ran out. */
TARN_NODISCARD tarn_worker *tarn_worker_new(const tarn_router *router, const tarn_rejects *rejects);
void tarn_worker_free(tarn_worker *worker);

/* Decodes from the chunk's place to its end or to a barrier, and adds the results to the chunk. */
TARN_NODISCARD tarn_status tarn_worker_decode(tarn_worker *worker, tarn_chunk *chunk, tarn_barrier *out,
                                              tarn_error *err);
