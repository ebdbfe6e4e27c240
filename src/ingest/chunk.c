#include "ingest/chunk.h"

#include "base/runtime.h"

void tarn_chunk_clear(tarn_chunk *chunk)
{
    for (size_t i = 0; i < chunk->output_count; i++) {
        tarn_changes_dispose(&chunk->outputs[i].changes);
        tarn_buf_dispose(&chunk->outputs[i].provenances);
    }
    tarn_arena_dispose(&chunk->reasons);
    chunk->output_count = chunk->reject_count = 0;
    chunk->tally = (tarn_progress){0};
    chunk->reshaped = NULL;
    chunk->has_truncated_rows = false;
}

void tarn_chunk_rewind(tarn_chunk *chunk)
{
    tarn_chunk_clear(chunk);
    chunk->next_message = chunk->next_row = 0;
    chunk->is_admitted = false;
}

void tarn_chunk_dispose(tarn_chunk *chunk)
{
    tarn_chunk_clear(chunk);
    tarn_free(chunk->outputs);
    tarn_free(chunk->rejects);
    *chunk = (tarn_chunk){0};
}

bool tarn_chunk_reject(tarn_chunk *chunk, const char *target, const char *reason)
{
    const char *copy = tarn_arena_copy(&chunk->reasons, tarn_bytes_of(reason));
    if (!copy || !TARN_RESERVE(chunk->rejects, chunk->reject_capacity, chunk->reject_count + 1))
        return false;
    chunk->rejects[chunk->reject_count++] =
        (tarn_reject){tarn_chunk_message(chunk), chunk->next_row, target, copy};
    chunk->tally.rejected++;
    return true;
}
