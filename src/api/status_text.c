#include "api/status_text.h"

#include "api/printer.h"
#include "catalog/json.h"
#include "model/declaration.h"

enum {
    MOST_COLUMNS = 12
};

/* A table that is printed one row at a time. Its columns are named as the members that they show. */
typedef struct sheet {
    tarn_field fields;
    tarn_column row;
    tarn_heading headings[MOST_COLUMNS];
    const tarn_column *columns[MOST_COLUMNS];
    tarn_printer *printer; /* NULL if memory ran out. */
} sheet;

static void sheet_begin(sheet *self, const char *declaration, tarn_buf *out)
{
    *self = (sheet){.fields = TARN_EMPTY_SCHEMA.root};
    if (tarn_declaration_parse(declaration, &self->fields, &(tarn_error){0}) == TARN_OK &&
        tarn_column_init(&self->row, &self->fields)) {
        TARN_ASSERT(self->fields.child_count <= MOST_COLUMNS);
        for (size_t i = 0; i < self->fields.child_count; i++) {
            self->headings[i] = (tarn_heading){self->fields.children[i].name, &self->fields.children[i]};
            self->columns[i] = &self->row.children[i];
        }
        self->printer = tarn_table_printer_new(self->headings, self->fields.child_count);
    }
    if (self->printer)
        self->printer->ops->begin(self->printer, out);
    out->failed |= !self->printer;
}

/* Takes over `members`. */
static void sheet_add(sheet *self, json_t *members, tarn_buf *out)
{
    out->failed |= !members;
    for (size_t i = 0; self->printer && i < self->fields.child_count; i++) {
        const json_t *member = json_object_get(members, self->headings[i].name);
        tarn_value value = json_is_string(member)
                               ? tarn_value_bytes(TARN_STRING, tarn_bytes_of(json_string_value(member)))
                               : tarn_value_integer(TARN_LONG, json_integer_value(member));
        value.null = !member || json_is_null(member);
        tarn_column_truncate(&self->row.children[i], 0);
        out->failed |= !tarn_column_add_value(&self->row.children[i], &value);
    }
    if (self->printer && !out->failed)
        self->printer->ops->row(self->printer, self->columns, 0, out);
    json_decref(members);
}

static void sheet_end(sheet *self, tarn_buf *out)
{
    if (self->printer)
        self->printer->ops->end(self->printer, out);
    tarn_printer_free(self->printer);
    tarn_column_dispose(&self->row);
    tarn_field_dispose(&self->fields);
}

/* `more` with the members of `model` that it lacks. */
static json_t *extend(json_t *more, json_t *model)
{
    if (json_object_update_missing(more, model) == 0)
        return more;
    json_decref(more);
    return NULL;
}

static json_t *percent(const json_t *part, double whole)
{
    return !json_is_integer(part)
               ? json_null()
               : json_integer(whole > 0 ? (json_int_t)(json_number_value(part) * 100 / whole) : 0);
}

static json_t *summarize(json_t *table)
{
    const json_t *deleted = json_object_get(table, "deleted_rows"),
                 *partitions = json_object_get(table, "partitions");
    const char *time = tarn_json_member_text(table, "last_commit");
    json_int_t lag = json_array_size(partitions) > 0 ? 0 : -1;
    for (size_t i = 0; lag >= 0 && i < json_array_size(partitions); i++) {
        int64_t behind = tarn_json_integer(json_array_get(partitions, i), "lag", -1);
        lag = behind < 0 ? -1 : lag + behind;
    }
    // clang-format off
    return extend(json_pack("{so so so so}",
        "small %", percent(json_object_get(table, "small_files"), json_number_value(json_object_get(table, "files"))),
        "deleted %", percent(deleted, json_number_value(deleted) + json_number_value(json_object_get(table, "rows"))),
        "last commit", time ? json_sprintf("%.*sZ", (int)strcspn(time, "."), time) : json_null(),
        "lag", lag < 0 ? json_null() : json_integer(lag)), table);
    // clang-format on
}

void tarn_status_text(const json_t *tables, tarn_buf *out)
{
    sheet page;
    size_t partition_count = 0;
    sheet_begin(
        &page,
        "table string, format string, rows long, `deleted %` long, files long, `small %` long, bytes long, "
        "snapshots long, `last commit` string, lag long, rejects long",
        out);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        sheet_add(&page, summarize(json_array_get(tables, i)), out);
        partition_count += json_array_size(json_object_get(json_array_get(tables, i), "partitions"));
    }
    sheet_end(&page, out);
    if (partition_count == 0)
        return;

    tarn_buf_byte(out, '\n');
    sheet_begin(&page, "table string, topic string, partition long, offset long, lag long", out);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i), *partitions = json_object_get(table, "partitions");
        for (size_t k = 0; k < json_array_size(partitions); k++)
            sheet_add(&page,
                      extend(json_pack("{sO}", "table", json_object_get(table, "table")),
                             json_array_get(partitions, k)),
                      out);
    }
    sheet_end(&page, out);
}
