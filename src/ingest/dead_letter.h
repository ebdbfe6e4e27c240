/* The rows of the dead-letter table. */
#pragma once

#include <jansson.h>

#include "ingest/letter_list.h"
#include "ingest/rejects.h"

/* The entry's number is when it was rejected, in milliseconds. */
typedef tarn_status (*tarn_letter_fn)(void *context, const tarn_letter_entry *letter, tarn_error *err);

/* A whole row. Its bytes are borrowed, and only `key` and `value` may lack their `data`. */
typedef struct tarn_letter {
    tarn_letter_id id;
    tarn_bytes source, source_id, target, reason, key, value;
    int32_t partition, row;
    uint64_t value_hash; /* Of the message as it came. */
    int64_t rejected_ms;
} tarn_letter;

typedef tarn_status (*tarn_whole_letter_fn)(void *context, const tarn_letter *letter, tarn_locator row,
                                            tarn_error *err);

extern const tarn_schema tarn_letter_schema;

uint64_t tarn_letter_stream_hash(tarn_bytes source_id, int32_t partition);
tarn_letter_id tarn_letter_id_of(const tarn_stream *stream, const tarn_reject *reject);
/* The id that a row of the letter's message would have as a letter for that table. */
tarn_letter_id tarn_letter_id_for(const tarn_letter *letter, size_t row, const char *target);
/* The entry for a message's row, or NULL. It is cheap where the message has none. */
const tarn_letter_entry *tarn_letter_list_find_row(const tarn_letter_list *list, const tarn_stream *stream,
                                                   const tarn_reject *reject);
/* Appends a row to `batch`, which has tarn_letter_schema. */
TARN_NODISCARD tarn_status tarn_letter_append(tarn_column *batch, const tarn_stream *stream,
                                              const tarn_reject *reject, tarn_error *err);
/* TARN_INVALID if the table lacks a dead letter's columns. */
TARN_NODISCARD tarn_status tarn_letters_check(const tarn_table *table, tarn_error *err);
/* Visits the committed rows. */
TARN_NODISCARD tarn_status tarn_letters_scan(tarn_table *table, tarn_letter_fn visit, void *context,
                                             tarn_error *err);
/* Appends their entries to `out`, and does not sort it. */
TARN_NODISCARD tarn_status tarn_letters_list(tarn_table *table, tarn_letter_list *out, tarn_error *err);
/* Visits the committed rows. Without `with_messages` their source, reason, key and value are empty, and the
 * locators can be removed. */
TARN_NODISCARD tarn_status tarn_letters_read(tarn_table *table, bool with_messages,
                                             tarn_whole_letter_fn visit, void *context, tarn_error *err);
/* Adds them up in `counts`, an object with a member for each table that they were meant for. */
TARN_NODISCARD tarn_status tarn_letters_count(tarn_table *table, json_t *counts, tarn_error *err);
