/* Turns the levels that a decoder has just read back into nulls and offsets: the reverse of shred.h. */
#pragma once

#include "parquet/decoder.h"

/* Opens a gap for each null among the values that the decoder put in `column`. */
TARN_NODISCARD bool tarn_pq_assemble_leaf(const tarn_pq_decoder *decoder, tarn_column *column);
/* Gives the rows of `node` to an empty struct, list or map, and leaves its children alone. The decoder may be
 * that of any leaf below it. */
TARN_NODISCARD bool tarn_pq_assemble_nested(const tarn_pq_decoder *decoder, const tarn_pq_node *node,
                                            tarn_column *column);
