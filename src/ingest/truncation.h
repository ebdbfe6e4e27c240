/* Whether a truncate and a table's rows, in different partitions, have come in their source's order.
 *
 * Reading in step cannot promise that: a message may have no time, the same time as another, or come late. So
 * each table keeps the time of its newest row and of its last truncate, and checks. */
#pragma once

#include "ingest/chunk.h"

/* Gives a table that holds rows of unknown times the only bound that is safe. */
void tarn_truncation_assume(tarn_sink *sink);
/* Call with each output that is applied. */
void tarn_truncation_note(const tarn_chunk_output *output);
/* Follows the truncate that is the chunk's next message, or fails and names --on-truncate. */
TARN_NODISCARD tarn_status tarn_truncation_follow(tarn_sink *sink, tarn_chunk *chunk, tarn_error *err);
/* For a row that is not later than the last truncate: tells whether that has removed it. Any thread. */
TARN_NODISCARD tarn_status tarn_truncation_judge(const tarn_sink *sink, const tarn_message *message,
                                                 bool *is_removed, tarn_error *err);
