#include "table/misfit.h"

typedef struct value_check {
    int32_t id;
    tarn_type type;
    tarn_buf scratch, misfit; /* The first value that does not convert. */
} value_check;

/* Less the zeros that end a fraction. */
static tarn_bytes trimmed(tarn_bytes number)
{
    bool has_fraction = number.size > 0 && memchr(number.data, '.', number.size);
    while (has_fraction && (number.data[number.size - 1] == '0' || number.data[number.size - 1] == '.'))
        has_fraction = number.data[--number.size] != '.';
    return number;
}

/* Text that is read as a number must be that number's own: "007" is not, nor is one that a double rounds. */
static bool converts(value_check *check, const tarn_value *stored)
{
    tarn_value value = *stored;
    if (!tarn_value_cast(&value, check->type, &check->scratch))
        return false;
    if (stored->null || stored->type.kind != TARN_STRING || value.type.kind < TARN_INT ||
        value.type.kind > TARN_DECIMAL)
        return true;
    tarn_buf_clear(&check->scratch);
    tarn_value_format(&value, &check->scratch);
    return tarn_bytes_equal(trimmed(stored->bytes), trimmed(tarn_buf_bytes(&check->scratch)));
}

/* Within a list or a map this looks at all values of the batch, those of deleted rows too. */
static bool all_convert(value_check *check, tarn_slice rows)
{
    const tarn_column *column = rows.batch;
    for (size_t i = 0; i < column->child_count; i++) {
        tarn_slice part = column->type.kind == TARN_STRUCT ? rows : tarn_slice_all(&column->children[i]);
        part.batch = &column->children[i];
        if (!all_convert(check, part))
            return false;
    }
    for (size_t i = 0; column->id == check->id && i < rows.count; i++) {
        tarn_value value = tarn_column_value(column, tarn_slice_row(&rows, i));
        if (!converts(check, &value)) {
            tarn_buf_text(&check->misfit, "it holds ");
            tarn_value_format(&value, &check->misfit);
            return false;
        }
    }
    return true;
}

static tarn_status check_rows(void *context, tarn_slice rows, const tarn_locator *locators, bool *stop,
                              tarn_error *err)
{
    value_check *check = context;
    (void)locators;
    *stop = !all_convert(check, rows);
    return tarn_allocated(!check->scratch.failed && !check->misfit.failed, err);
}

tarn_status tarn_table_find_misfit(tarn_table *table, const tarn_field *columns, const tarn_field *field,
                                   tarn_buf *why, tarn_error *err)
{
    value_check check = {.id = field->id, .type = field->type};
    const tarn_scan scan = {
        .view = TARN_VIEW_STAGED, .columns = columns, .visit = check_rows, .context = &check};
    tarn_status rc = tarn_table_scan(table, &scan, err);
    if (check.misfit.size > 0)
        tarn_buf_printf(why, "%.*s", TARN_SHOW(tarn_buf_bytes(&check.misfit)));
    tarn_buf_dispose(&check.scratch);
    tarn_buf_dispose(&check.misfit);
    return rc;
}
