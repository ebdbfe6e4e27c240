/* Rows as JSON Lines: one object a line, with every column. */
#include "api/printer.h"
#include "table/cell_text.h"

static void print_row(tarn_printer *self, const tarn_column *const *columns, size_t row, tarn_buf *out)
{
    tarn_buf_byte(out, '{');
    for (size_t i = 0; i < self->count; i++) {
        if (i > 0)
            tarn_buf_byte(out, ',');
        tarn_quote_json(tarn_bytes_of(self->headings[i].name), out);
        tarn_buf_byte(out, ':');
        tarn_cell_json(self->headings[i].field, columns[i], row, out);
    }
    tarn_buf_text(out, "}\n");
}

tarn_printer *tarn_jsonl_printer_new(const tarn_heading *headings, size_t count)
{
    static const tarn_printer_ops ops = {.row = print_row};
    return tarn_printer_alloc(sizeof(tarn_printer), &ops, headings, count);
}
