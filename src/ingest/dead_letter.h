/* The rows of the dead-letter table. */
#pragma once

#include <jansson.h>

#include "ingest/letter_list.h"
#include "ingest/rejects.h"

/* The entry's number is when it was rejected, in milliseconds. */
typedef tarn_status (*tarn_letter_fn)(void *context, const tarn_letter_entry *letter, tarn_error *err);

extern const tarn_schema tarn_letter_schema;

uint64_t tarn_letter_stream_hash(tarn_bytes source_id, int32_t partition);
tarn_letter_id tarn_letter_id_of(const tarn_stream *stream, const tarn_reject *reject);
/* Appends a row to `batch`, which has tarn_letter_schema. */
TARN_NODISCARD tarn_status tarn_letter_append(tarn_column *batch, const tarn_stream *stream,
                                              const tarn_reject *reject, tarn_error *err);
/* TARN_INVALID if the table lacks a dead letter's columns. */
TARN_NODISCARD tarn_status tarn_letters_check(const tarn_table *table, tarn_error *err);
/* Visits the committed rows. */
TARN_NODISCARD tarn_status tarn_letters_scan(tarn_table *table, tarn_letter_fn visit, void *context,
                                             tarn_error *err);
/* Adds them up in `counts`, an object with a member for each table that they were meant for. */
TARN_NODISCARD tarn_status tarn_letters_count(tarn_table *table, json_t *counts, tarn_error *err);
