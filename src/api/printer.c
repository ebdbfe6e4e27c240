#include "api/printer.h"

#include "base/runtime.h"
#include "table/cell_text.h"

void *tarn_printer_alloc(size_t size, const tarn_printer_ops *ops, const tarn_heading *headings, size_t count)
{
    tarn_printer *printer = tarn_alloc(1, size);
    if (printer)
        *printer = (tarn_printer){.ops = ops, .headings = headings, .count = count};
    return printer;
}

void tarn_printer_free(tarn_printer *printer)
{
    if (!printer)
        return;
    if (printer->ops->dispose)
        printer->ops->dispose(printer);
    tarn_buf_dispose(&printer->cell);
    tarn_free(printer);
}

tarn_bytes tarn_printer_cell(tarn_printer *printer, const tarn_field *field, const tarn_column *column,
                             size_t row, tarn_buf *out)
{
    tarn_buf_clear(&printer->cell);
    tarn_cell_text(field, column, row, &printer->cell);
    out->failed |= printer->cell.failed;
    return tarn_buf_bytes(&printer->cell);
}
