/* The dead letters that a table has taken after all, as long as something could bring them again: the letter
 * itself, until it is removed, or its source, until the table's position has passed it.
 *
 * They are listed in a file of the table's state folder. One more of the table's positions names that file,
 * so it lands in the same commit as the rows, and the fence keeps two replays apart. */
#pragma once

#include "ingest/letter_list.h"
#include "ingest/positions.h"
#include "table/table.h"

/* The position's offset counts the replays' commits, and its hash names the file, or is 0 for an empty list.
 */
#define TARN_RECEIPT_SOURCE "replay"

static inline bool tarn_position_is_receipt(const tarn_position *position)
{
    return strcmp(position->source_id, TARN_RECEIPT_SOURCE) == 0;
}

/* Adds those of the receipt among `positions`, if there is one, and sorts the list. */
TARN_NODISCARD tarn_status tarn_receipt_load(const tarn_table *table, const tarn_positions *positions,
                                             tarn_letter_list *out, tarn_error *err);
/* Gives that receipt's changes by edited letters (audit/mended.h), or NULL. */
TARN_NODISCARD tarn_status tarn_receipt_load_mended(const tarn_table *table, const tarn_positions *positions,
                                                    json_t **out, tarn_error *err);
/* Writes a new file, and gives the hash for its position. `mended` may be NULL. */
TARN_NODISCARD tarn_status tarn_receipt_store(const tarn_table *table, const tarn_letter_list *letters,
                                              json_t *mended, tarn_uint128 *out, tarn_error *err);
