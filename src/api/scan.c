/* tarn_run_scan: prints a selection's rows, or how they were found. */
#include <inttypes.h>

#include "api/outlet.h"
#include "api/selection.h"

enum {
    FLUSH_BYTES = 64 << 10
};

typedef struct printing {
    tarn_printer *printer;
    tarn_outlet *outlet;
} printing;

static tarn_status explain(tarn_selection *selection, tarn_outlet *outlet, tarn_error *err)
{
    tarn_buf files = {0};
    tarn_scan_report report = {.planning_us = selection->opening_us,
                               .kept_files = selection->request.scan.lists_files ? &files : NULL};
    tarn_status rc = tarn_selection_read(selection, NULL, NULL, &report, err);
    tarn_scan_report_format(&report, &outlet->text);
    if (report.read_data)
        tarn_buf_printf(&outlet->text, "%-13s %" PRId64 " of %" PRId64 " match\n",
                        "rows:", selection->rows_chosen, selection->rows_read);
    tarn_buf_add(&outlet->text, tarn_buf_bytes(&files));
    outlet->text.failed |= files.failed;
    tarn_buf_dispose(&files);
    return rc;
}

static tarn_status print_rows(void *context, const tarn_column *const *columns, tarn_slice rows, bool *stop,
                              tarn_error *err)
{
    const printing *self = context;
    tarn_buf *text = &self->outlet->text;
    tarn_status rc = TARN_OK;
    for (size_t i = 0; rc == TARN_OK && i < rows.count && !*stop; i++) {
        self->printer->ops->row(self->printer, columns, tarn_slice_row(&rows, i), text);
        if (text->size >= FLUSH_BYTES || text->failed)
            rc = tarn_outlet_flush(self->outlet, err);
        *stop = self->outlet->refused;
    }
    return rc;
}

static tarn_status print_table(tarn_selection *selection, tarn_outlet *outlet, tarn_error *err)
{
    tarn_printer *printer = selection->request.scan.new_printer(selection->headings, selection->count);
    if (!printer)
        return tarn_nomem(err);
    if (printer->ops->begin)
        printer->ops->begin(printer, &outlet->text);
    tarn_status rc = tarn_selection_read(selection, print_rows, &(printing){printer, outlet}, NULL, err);
    if (rc == TARN_OK && printer->ops->end)
        printer->ops->end(printer, &outlet->text);
    tarn_printer_free(printer);
    return rc;
}

tarn_status tarn_run_scan(const tarn_options *options, const char *table, tarn_output_fn write, void *context,
                          tarn_error *err)
{
    tarn_selection selection;
    tarn_outlet outlet = {.write = write, .context = context};
    const tarn_scan_settings *settings = &selection.request.scan;

    tarn_status rc = tarn_selection_open(&selection, options, table, err);
    if (rc == TARN_OK)
        rc = (settings->explains || settings->lists_files ? explain : print_table)(&selection, &outlet, err);
    if (rc == TARN_OK)
        rc = tarn_outlet_flush(&outlet, err);
    tarn_buf_dispose(&outlet.text);
    tarn_selection_dispose(&selection);
    return rc;
}
