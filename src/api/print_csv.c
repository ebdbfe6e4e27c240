/* Rows as CSV (RFC 4180), with a header. A null is an empty cell, and the empty string is "". */
#include "api/printer.h"

/* The size of the one of `marks`, a list that ends with NULL, that the text starts with; or 0. */
static size_t mark_size(tarn_bytes text, const char *const *marks)
{
    for (; *marks; marks++)
        if (text.size > 0 && text.data[0] == (uint8_t) * *marks &&
            tarn_bytes_starts(text, tarn_bytes_of(*marks)))
            return strlen(*marks);
    return 0;
}

/* Whether a spreadsheet would run the text. Some drop blanks and a byte order mark before they look, and some
 * take the full-width signs too. A sign before nothing but digits and points starts no formula. */
static bool is_formula(tarn_bytes text)
{
    static const char *const blanks[] = {"\uFEFF", "\u00A0", "\u3000", NULL};
    static const char *const starts[] = {"=", "@", "\uFF1D", "\uFF20", NULL};
    static const char *const signs[] = {"+", "-", "\uFF0B", "\uFF0D", NULL};
    for (size_t size; text.size > 0 && (size = text.data[0] <= ' ' ? 1 : mark_size(text, blanks)) > 0;)
        text = tarn_bytes_after(text, size);
    for (size_t at = mark_size(text, signs); at > 0 && at < text.size; at++)
        if (text.data[at] != '.' && (text.data[at] < '0' || text.data[at] > '9'))
            return true;
    return mark_size(text, starts) > 0;
}

/* Semicolons and tabs are quoted too, since some spreadsheets split at them. */
static bool needs_quotes(tarn_bytes text)
{
    static const bool is_special[256] = {[','] = 1, ['"'] = 1, ['\r'] = 1, ['\n'] = 1, [';'] = 1, ['\t'] = 1};
    for (size_t i = 0; i < text.size; i++)
        if (is_special[text.data[i]])
            return true;
    return text.size == 0;
}

static void add_cell(tarn_bytes text, bool is_text, tarn_buf *out)
{
    bool formula = is_text && is_formula(text);
    if (!formula && !needs_quotes(text)) {
        tarn_buf_add(out, text);
        return;
    }
    tarn_buf_text(out, formula ? "\"'" : "\"");
    for (size_t i = 0; i < text.size; i++)
        tarn_buf_fill(out, text.data[i], text.data[i] == '"' ? 2 : 1);
    tarn_buf_byte(out, '"');
}

static void print_header(tarn_printer *self, tarn_buf *out)
{
    for (size_t i = 0; i < self->count; i++) {
        if (i > 0)
            tarn_buf_byte(out, ',');
        add_cell(tarn_bytes_of(self->headings[i].name), true, out);
    }
    tarn_buf_text(out, "\r\n");
}

static void print_row(tarn_printer *self, const tarn_column *const *columns, size_t row, tarn_buf *out)
{
    for (size_t i = 0; i < self->count; i++) {
        const tarn_field *field = self->headings[i].field;
        if (i > 0)
            tarn_buf_byte(out, ',');
        if (!tarn_column_is_null(columns[i], row))
            add_cell(tarn_printer_cell(self, field, columns[i], row, out), field->type.kind == TARN_STRING,
                     out);
    }
    tarn_buf_text(out, "\r\n");
}

tarn_printer *tarn_csv_printer_new(const tarn_heading *headings, size_t count)
{
    static const tarn_printer_ops ops = {.row = print_row, .begin = print_header};
    return tarn_printer_alloc(sizeof(tarn_printer), &ops, headings, count);
}
