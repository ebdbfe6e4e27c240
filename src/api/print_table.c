/* Rows as a table for people. Memory stays bounded because rows are measured and printed a page at a time.
 * Columns only widen, and a page that widens one starts with the headings again. */
#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

#include "api/printer.h"
#include "base/cursor.h"
#include "base/utf8.h"

enum {
    PAGE_BYTES = 256 << 10,
    MAX_WIDTH = 256, /* A wider cell juts out, rather than pad every other row to its width. */
};

typedef struct table_printer {
    tarn_printer base;
    locale_t unicode; /* For wcwidth, whatever the process's locale. May be 0. */
    tarn_buf titles;  /* Like `page`. */
    tarn_buf page;    /* Each cell as a cell_size, then its text. */
    size_t page_rows;
    bool widened;
    int64_t rows;
    size_t widths[];
} table_printer;

typedef struct cell_size {
    size_t bytes, width;
} cell_size;

/* Characters that would move the cursor, drive the terminal, or turn the line around. */
static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static size_t width_of(const table_printer *self, uint32_t code)
{
    if (code < 0x80 || !self->unicode)
        return 1;
    locale_t before = uselocale(self->unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* Escapes the character, or with a `size` of 0 the stray byte, that `text` starts with. */
static void add_escape(tarn_bytes text, size_t size, uint32_t code, bool binary, tarn_buf *out)
{
    if (size == 1 && (code == '\n' || code == '\r' || code == '\t') && !binary)
        tarn_buf_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    else if (size > 1 && !binary)
        tarn_buf_printf(out, "\\u%04" PRIx32, code);
    else
        for (size_t i = 0; i < TARN_MAX(size, 1); i++)
            tarn_buf_printf(out, "\\x%02x", text.data[i]);
}

static void add_cell(table_printer *self, size_t column, tarn_bytes text, bool binary, tarn_buf *cells)
{
    cell_size cell = {0};
    size_t start = cells->size;
    if (!tarn_buf_append(cells, &cell, sizeof cell))
        return;
    while (text.size > 0) {
        uint32_t code = 0;
        size_t size = tarn_utf8_decode(text, &code), before = cells->size;
        if (size == 0 || is_control(code)) {
            add_escape(text, size, code, binary, cells);
            cell.width += cells->size - before;
        } else {
            tarn_buf_append(cells, text.data, size);
            cell.width += width_of(self, code);
        }
        text = tarn_bytes_after(text, TARN_MAX(size, 1));
    }
    cell.bytes = cells->size - start - sizeof cell;
    memcpy(cells->data + start, &cell, sizeof cell);
    if (TARN_MIN(cell.width, MAX_WIDTH) > self->widths[column]) {
        self->widths[column] = TARN_MIN(cell.width, MAX_WIDTH);
        self->widened = true;
    }
}

static void print_line(const table_printer *self, tarn_cursor *cells, tarn_buf *out)
{
    for (size_t i = 0; i < self->base.count; i++) {
        cell_size cell;
        tarn_bytes text;
        bool whole =
            tarn_cursor_read(cells, &cell, sizeof cell) && tarn_cursor_bytes(cells, cell.bytes, &text);
        TARN_ASSERT(whole);
        tarn_kind kind = self->base.headings[i].field->type.kind;
        bool is_number = kind >= TARN_INT && kind <= TARN_DECIMAL, is_last = i + 1 == self->base.count;
        size_t padding = self->widths[i] - TARN_MIN(cell.width, self->widths[i]);
        tarn_buf_fill(out, ' ', is_number ? padding : 0);
        tarn_buf_add(out, text);
        if (!is_last) {
            tarn_buf_fill(out, ' ', is_number ? 0 : padding);
            tarn_buf_text(out, " | ");
        }
    }
    tarn_buf_byte(out, '\n');
}

static void print_headings(const table_printer *self, tarn_buf *out)
{
    tarn_cursor titles = tarn_cursor_over(self->titles.data, self->titles.size);
    print_line(self, &titles, out);
    for (size_t i = 0; i < self->base.count; i++) {
        tarn_buf_text(out, i > 0 ? "-+-" : "");
        tarn_buf_fill(out, '-', self->widths[i]);
    }
    tarn_buf_byte(out, '\n');
}

static void print_page(table_printer *self, tarn_buf *out)
{
    out->failed |= self->titles.failed || self->page.failed;
    if (out->failed)
        return;
    if (self->widened)
        print_headings(self, out);
    tarn_cursor cells = tarn_cursor_over(self->page.data, self->page.size);
    for (; self->page_rows > 0; self->page_rows--)
        print_line(self, &cells, out);
    tarn_buf_clear(&self->page);
    self->widened = false;
}

static void measure_titles(tarn_printer *base, tarn_buf *out)
{
    table_printer *self = (table_printer *)base;
    for (size_t i = 0; i < base->count; i++)
        add_cell(self, i, tarn_bytes_of(base->headings[i].name), false, &self->titles);
    out->failed |= self->titles.failed;
}

static void add_row(tarn_printer *base, const tarn_column *const *columns, size_t row, tarn_buf *out)
{
    table_printer *self = (table_printer *)base;
    size_t line_width = 0;
    for (size_t i = 0; i < base->count; i++) {
        const tarn_field *field = base->headings[i].field;
        bool binary = field->type.kind == TARN_BINARY || field->type.kind == TARN_FIXED;
        tarn_bytes text = tarn_column_is_null(columns[i], row) ? tarn_bytes_of("NULL")
                          : binary                             ? tarn_column_value(columns[i], row).bytes
                                   : tarn_printer_cell(base, field, columns[i], row, out);
        add_cell(self, i, text, binary, &self->page);
        line_width += self->widths[i];
    }
    self->rows++;
    self->page_rows++;
    if (self->page.failed || self->page.size + self->page_rows * line_width >= PAGE_BYTES)
        print_page(self, out);
}

static void print_end(tarn_printer *base, tarn_buf *out)
{
    table_printer *self = (table_printer *)base;
    print_page(self, out);
    tarn_buf_printf(out, "(%" PRId64 " row%s)\n", self->rows, self->rows == 1 ? "" : "s");
}

static void dispose(tarn_printer *base)
{
    table_printer *self = (table_printer *)base;
    if (self->unicode)
        freelocale(self->unicode);
    tarn_buf_dispose(&self->titles);
    tarn_buf_dispose(&self->page);
}

tarn_printer *tarn_table_printer_new(const tarn_heading *headings, size_t count)
{
    static const tarn_printer_ops ops = {add_row, measure_titles, print_end, dispose};
    table_printer *self =
        tarn_printer_alloc(sizeof *self + count * sizeof self->widths[0], &ops, headings, count);
    if (!self)
        return NULL;
    self->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return &self->base;
}
