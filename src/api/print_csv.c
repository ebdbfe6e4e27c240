/* Rows as CSV (RFC 4180), with a header. A null is an empty cell, and the empty string is "". */
#include "api/printer.h"

static bool is_one_of(uint8_t byte, const char *set)
{
    while (*set && *set != (char)byte)
        set++;
    return *set != '\0';
}

/* Whether a spreadsheet would run the text. A sign before nothing but digits and points starts no formula. */
static bool is_formula(tarn_bytes text)
{
    size_t at = 0;
    while (at < text.size && is_one_of(text.data[at], " \t\r\n"))
        at++;
    if (at == text.size || !is_one_of(text.data[at], "=@+-"))
        return false;
    if (is_one_of(text.data[at], "=@"))
        return true;
    while (++at < text.size)
        if (!is_one_of(text.data[at], "0123456789."))
            return true;
    return false;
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
