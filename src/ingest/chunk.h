/* Some consecutive messages of a delivery, and what decoding has so far made of them. Zeroed, it is empty. */
#pragma once

#include "ingest/rejects.h"
#include "ingest/sink.h"

/* The row of a message that some changes came from. */
typedef struct tarn_provenance {
    const tarn_message *message;
    uint32_t row;
    uint32_t change_end; /* Its changes end here in the list, and begin where the one before ends. */
} tarn_provenance;

typedef struct tarn_chunk_output {
    tarn_sink *sink;
    tarn_changes changes;
    tarn_newest newest;   /* Its stream is the number in this run, plus one. */
    tarn_buf provenances; /* Of tarn_provenance. Empty unless the run has a tap. */
} tarn_chunk_output;

typedef struct tarn_chunk {
    const tarn_message *messages;
    size_t count;
    size_t next_message, next_row; /* Where decoding goes on. */
    bool is_admitted;              /* The sink has been made ready for that row. */

    const tarn_sink *reshaped; /* One whose shape DDL has just changed, or NULL. */
    tarn_progress tally;
    bool has_truncated_rows; /* It has passed over rows from before a truncate. */
    tarn_chunk_output *outputs;
    size_t output_count, output_capacity;
    tarn_reject *rejects;
    size_t reject_count, reject_capacity;
    tarn_arena reasons;
} tarn_chunk;

static inline const tarn_message *tarn_chunk_message(const tarn_chunk *chunk)
{
    return &chunk->messages[chunk->next_message];
}

static inline bool tarn_chunk_is_done(const tarn_chunk *chunk)
{
    return chunk->next_message == chunk->count;
}

static inline void tarn_chunk_pass_row(tarn_chunk *chunk)
{
    chunk->next_row++;
    chunk->is_admitted = false;
}

static inline void tarn_chunk_pass_message(tarn_chunk *chunk)
{
    chunk->next_message++;
    chunk->next_row = 0;
}

/* Drops the tally, the outputs and the rejects, and keeps the place. */
void tarn_chunk_clear(tarn_chunk *chunk);
/* Drops all that, and goes back to the first message. */
void tarn_chunk_rewind(tarn_chunk *chunk);
void tarn_chunk_dispose(tarn_chunk *chunk);
/* Rejects the next row. `target` is borrowed and `reason` is copied. */
TARN_NODISCARD bool tarn_chunk_reject(tarn_chunk *chunk, const char *target, const char *reason);
