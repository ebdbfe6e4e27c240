/* The rows and columns that the options of a scan choose from one table. */
#pragma once

#include "api/request.h"

/* `columns` has one for each heading, and `rows` picks from each. */
typedef tarn_status (*tarn_selected_fn)(void *context, const tarn_column *const *columns, tarn_slice rows,
                                        bool *stop, tarn_error *err);

/* It points into itself, so it must not move. */
typedef struct tarn_selection {
    tarn_request request;
    tarn_table *table;
    tarn_heading *headings;
    size_t count;
    tarn_predicate filter;
    tarn_field wanted; /* The columns that are chosen or tested. */
    int64_t opening_us, rows_read, rows_chosen;
} tarn_selection;

/* `table` is "db.table" or a path. `options` must outlive `selection`; dispose of that after a failure too.
 */
TARN_NODISCARD tarn_status tarn_selection_open(tarn_selection *selection, const tarn_options *options,
                                               const char *table, tarn_error *err);
/* `visit` and `report` may be NULL. With a limit of 0 it only plans. */
TARN_NODISCARD tarn_status tarn_selection_read(tarn_selection *selection, tarn_selected_fn visit,
                                               void *context, tarn_scan_report *report, tarn_error *err);
void tarn_selection_dispose(tarn_selection *selection);
