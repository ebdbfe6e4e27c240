#include "ingest/row_messages.h"

#include "table/cell_text.h"

tarn_status tarn_row_messages_deliver(tarn_row_messages *rows, const tarn_field *root, tarn_stream *stream,
                                      const tarn_poll *poll, tarn_delivery *out, tarn_error *err)
{
    size_t count = 0;
    rows->text.size = rows->messages.size = 0;
    for (; !tarn_row_messages_are_spent(rows) && count < poll->max_messages &&
           (count == 0 || rows->text.size < poll->max_bytes);
         count++) {
        size_t start = rows->text.size;
        tarn_cell_message(root, &rows->batch, rows->next_row++, &rows->text);
        const tarn_message message = {
            .value.size = rows->text.size - start, .offset = stream->next_offset++, .stream = stream->number};
        tarn_buf_append(&rows->messages, &message, sizeof message);
    }
    if (rows->text.failed || rows->messages.failed)
        return tarn_nomem(err);
    tarn_message *messages = (void *)rows->messages.data;
    for (size_t i = 0, start = 0; i < count; start += messages[i++].value.size)
        messages[i].value.data = rows->text.data + start;
    *out = (tarn_delivery){.messages = messages, .count = count};
    return TARN_OK;
}

void tarn_row_messages_dispose(tarn_row_messages *rows)
{
    tarn_column_dispose(&rows->batch);
    tarn_buf_dispose(&rows->text);
    tarn_buf_dispose(&rows->messages);
    rows->next_row = 0;
}
