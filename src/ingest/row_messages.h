/* Typed rows as messages of plain JSON, for the sources that have columns. A message's offset is its row's
 * number. A zeroed one has no rows. */
#pragma once

#include "model/column.h"
#include "source/source.h"

typedef struct tarn_row_messages {
    tarn_column batch;
    size_t next_row;
    tarn_buf text, messages;
} tarn_row_messages;

static inline bool tarn_row_messages_are_spent(const tarn_row_messages *rows)
{
    return rows->next_row == rows->batch.length;
}

/* Delivers the next rows of the batch, whose shape is `root`, and advances the stream. */
TARN_NODISCARD tarn_status tarn_row_messages_deliver(tarn_row_messages *rows, const tarn_field *root,
                                                     tarn_stream *stream, const tarn_poll *poll,
                                                     tarn_delivery *out, tarn_error *err);
void tarn_row_messages_dispose(tarn_row_messages *rows);
