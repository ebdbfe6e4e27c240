/* The rows of the dead-letter table. */
#pragma once

#include "ingest/rejects.h"

/* What tells one dead letter from another. It has no padding, so its bytes are a key. */
typedef struct tarn_letter_id {
    uint64_t source_hash;
    int64_t offset;
    int32_t partition;
    int32_t row;
    uint64_t target_hash;
    uint64_t value_hash; /* Files that begin alike share a source, and may differ at the same offset. */
} tarn_letter_id;

typedef tarn_status (*tarn_letter_fn)(void *context, const char *source_id, const tarn_letter_id *id,
                                      tarn_error *err);

extern const tarn_schema tarn_letter_schema;

tarn_letter_id tarn_letter_id_of(const tarn_stream *stream, const tarn_reject *reject);
/* Appends a row to `batch`, which has tarn_letter_schema. */
TARN_NODISCARD tarn_status tarn_letter_append(tarn_column *batch, const tarn_stream *stream,
                                              const tarn_reject *reject, tarn_error *err);
/* TARN_INVALID if the table lacks a dead letter's columns. */
TARN_NODISCARD tarn_status tarn_letters_check(const tarn_table *table, tarn_error *err);
/* Visits the committed rows. */
TARN_NODISCARD tarn_status tarn_letters_scan(tarn_table *table, tarn_letter_fn visit, void *context,
                                             tarn_error *err);
