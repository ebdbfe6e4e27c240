/* Turns rows into text. Each kind of output embeds tarn_printer first.
 *
 * Printers append to `out`, which the caller drains; if memory runs out they set `out->failed`. */
#pragma once

#include "base/buf.h"
#include "model/column.h"

typedef struct tarn_printer tarn_printer;

typedef struct tarn_heading {
    const char *name;
    const tarn_field *field;
} tarn_heading;

typedef struct tarn_printer_ops {
    /* `columns` has one column for each heading. */
    void (*row)(tarn_printer *self, const tarn_column *const *columns, size_t row, tarn_buf *out);
    /* The rest may be NULL. What comes before the first row, and after the last. */
    void (*begin)(tarn_printer *self, tarn_buf *out);
    void (*end)(tarn_printer *self, tarn_buf *out);
    /* Frees what the printer holds beyond these members. */
    void (*dispose)(tarn_printer *self);
} tarn_printer_ops;

struct tarn_printer {
    const tarn_printer_ops *ops;
    const tarn_heading *headings; /* Borrowed. */
    size_t count;
    tarn_buf cell;
};

/* NULL if memory ran out. */
typedef tarn_printer *(*tarn_printer_new_fn)(const tarn_heading *headings, size_t count);
tarn_printer *tarn_table_printer_new(const tarn_heading *headings, size_t count);
tarn_printer *tarn_jsonl_printer_new(const tarn_heading *headings, size_t count);
tarn_printer *tarn_csv_printer_new(const tarn_heading *headings, size_t count);
void tarn_printer_free(tarn_printer *printer);

/* For the printers: a zeroed one of `size` bytes, or NULL. */
void *tarn_printer_alloc(size_t size, const tarn_printer_ops *ops, const tarn_heading *headings,
                         size_t count);
/* The text of a value that is not null, in JSON if it is nested. Valid until the next call. */
tarn_bytes tarn_printer_cell(tarn_printer *printer, const tarn_field *field, const tarn_column *column,
                             size_t row, tarn_buf *out);
