#include "parquet/shred.h"

void tarn_pq_trail_init(tarn_pq_trail *trail, const tarn_pq_leaf *leaf, const tarn_column *batch)
{
    const tarn_column *column = batch;
    trail->leaf = leaf;
    for (size_t i = 0; i < leaf->depth; i++) {
        size_t usual = leaf->path[i].position; /* Spares a wide table a search for each of its columns. */
        int32_t id = leaf->path[i].field->id;
        if (column && usual < column->child_count && column->children[usual].id == id)
            column = &column->children[usual];
        else if (column)
            column = tarn_column_child(column, id);
        trail->columns[i] = column;
    }
}

size_t tarn_pq_trail_row_bytes(const tarn_pq_trail *trail)
{
    const tarn_column *top = trail->columns[0], *leaf = trail->columns[trail->leaf->depth - 1];
    return leaf && top->length ? 1 + (leaf->values.size + leaf->offsets.size) / top->length : 1;
}

void tarn_pq_draft_dispose(tarn_pq_draft *draft)
{
    tarn_buf_dispose(&draft->repetitions);
    tarn_buf_dispose(&draft->definitions);
    tarn_buf_dispose(&draft->values);
    tarn_buf_dispose(&draft->rows);
}

void tarn_pq_draft_clear(tarn_pq_draft *draft)
{
    draft->entry_count = draft->value_count = 0;
    tarn_buf_clear(&draft->repetitions);
    tarn_buf_clear(&draft->definitions);
    tarn_buf_clear(&draft->values);
    tarn_buf_clear(&draft->rows);
}

bool tarn_pq_draft_define_all(tarn_pq_draft *draft, const tarn_pq_leaf *leaf)
{
    size_t missing = draft->entry_count - draft->definitions.size / sizeof(uint16_t);
    uint16_t level = leaf->self->definition;
    uint8_t *room = tarn_buf_extend(&draft->definitions, missing * sizeof level);
    for (size_t i = 0; room && i < missing; i++)
        memcpy(room + i * sizeof level, &level, sizeof level);
    return room != NULL;
}

/* Adds `size` bytes for the caller to fill, with padding after them, or returns NULL. */
static uint8_t *extend_padded(tarn_buf *out, size_t size)
{
    return tarn_buf_reserve(out, size + TARN_PQ_PADDING) ? tarn_buf_extend(out, size) : NULL;
}

static bool put_byte_arrays(tarn_slice from, tarn_buf *out)
{
    const uint32_t *offsets = tarn_column_offsets(from.batch);
    const tarn_bytes values = tarn_buf_bytes(&from.batch->values);
    size_t total = from.rows ? 0 : offsets[from.first + from.count] - offsets[from.first];
    for (size_t i = 0; from.rows && i < from.count; i++)
        total += offsets[from.rows[i] + 1] - offsets[from.rows[i]];
    uint8_t *to = extend_padded(out, total + from.count * sizeof(uint32_t));
    if (!to)
        return false;
    for (size_t i = 0; i < from.count; i++) {
        size_t row = tarn_slice_row(&from, i), start = offsets[row];
        uint32_t size = offsets[row + 1] - offsets[row];
        memcpy(to, &size, sizeof size);
        to += sizeof size;
        tarn_copy_short(to, values, start, size);
        to += size;
    }
    return true;
}

/* Copies the first `width` bytes of each value, which also narrows a little-endian number. */
TARN_INLINE void pick(tarn_slice from, size_t width, uint8_t *to)
{
    const uint8_t *values = from.batch->values.data;
    size_t stride = from.batch->width;
    for (size_t i = 0; i < from.count; i++)
        memcpy(to + i * width, values + tarn_slice_row(&from, i) * stride, width);
}

/* Big-endian. Each is stored as 16 bytes, and the next overwrites what is too much. */
static void put_wide_decimals(tarn_slice from, size_t width, uint8_t *to)
{
    const tarn_uint128 *values = (const void *)from.batch->values.data;
    for (size_t i = 0; i < from.count; i++) {
        tarn_uint128 bits = values[tarn_slice_row(&from, i)] << 8 * (sizeof bits - width);
        const uint64_t halves[] = {__builtin_bswap64((uint64_t)(bits >> 64)),
                                   __builtin_bswap64((uint64_t)bits)};
        memcpy(to + i * width, halves, sizeof halves);
    }
}

/* `from` picks values, none of them null, from a column of the leaf's type. */
static bool put_values(const tarn_pq_form *form, tarn_slice from, tarn_buf *out)
{
    size_t width = form->width;
    if (form->physical == TARN_PQ_BYTE_ARRAY)
        return put_byte_arrays(from, out);
    uint8_t *to = extend_padded(out, from.count * width);
    if (!to)
        return false;
    if (form->physical == TARN_PQ_FIXED_LEN_BYTE_ARRAY && from.batch->type.kind == TARN_DECIMAL)
        put_wide_decimals(from, width, to);
    else if (!from.rows && from.batch->width == width)
        memcpy(to, from.batch->values.data + from.first * width, from.count * width);
    else if (width == 8)
        pick(from, 8, to);
    else if (width == 4)
        pick(from, 4, to);
    else
        pick(from, width, to);
    return true;
}

static tarn_status add_values(tarn_pq_draft *draft, const tarn_pq_leaf *leaf, tarn_slice from,
                              tarn_error *err)
{
    tarn_column cast;
    if (from.count == 0)
        return TARN_OK;
    TARN_ASSERT(from.batch); /* A column that the batch lacks has only nulls. */
    draft->value_count += from.count;
    if (tarn_type_equal(from.batch->type, leaf->self->field->type))
        return tarn_allocated(put_values(&leaf->form, from, &draft->values), err);
    if (!tarn_column_init(&cast, leaf->self->field))
        return tarn_nomem(err);
    tarn_status rc = tarn_column_gather(&cast, from, err);
    if (rc == TARN_OK)
        rc = tarn_allocated(put_values(&leaf->form, tarn_slice_all(&cast), &draft->values), err);
    tarn_column_dispose(&cast);
    return rc;
}

static void add_entry(tarn_pq_draft *draft, const tarn_pq_leaf *leaf, uint16_t repetition,
                      uint16_t definition)
{
    if (leaf->self->repetition > 0)
        tarn_buf_append(&draft->repetitions, &repetition, sizeof repetition);
    tarn_buf_append(&draft->definitions, &definition, sizeof definition);
    draft->entry_count++;
}

/* Adds the entries for one row of the column at `depth`, and notes the leaf's rows that have values. */
static tarn_status shred_row(tarn_pq_draft *draft, const tarn_pq_trail *trail, size_t depth, uint32_t row,
                             uint16_t repetition, tarn_error *err)
{
    const tarn_pq_step *step = &trail->leaf->path[depth];
    const tarn_column *column = trail->columns[depth];
    tarn_type type = step->field->type;

    if (!column || tarn_column_is_null(column, row)) {
        if (!step->optional)
            return tarn_fail(err, TARN_INVALID, "\"%s\" is required, but a row has none", step->field->name);
        add_entry(draft, trail->leaf, repetition, step->definition - 1);
        return TARN_OK;
    }
    if (step == trail->leaf->self) {
        add_entry(draft, trail->leaf, repetition, step->definition);
        tarn_buf_append(&draft->rows, &row, sizeof row);
        return TARN_OK;
    }
    if (column->type.kind != type.kind)
        return tarn_fail(err, TARN_INVALID, "\"%s\" is a %s, but a row has a %s", step->field->name,
                         tarn_type_name(type).text, tarn_type_name(column->type).text);
    if (type.kind == TARN_STRUCT)
        return shred_row(draft, trail, depth + 1, row, repetition, err);

    uint32_t first = tarn_column_offsets(column)[row], end = tarn_column_offsets(column)[row + 1];
    tarn_status rc = TARN_OK;
    if (first == end)
        add_entry(draft, trail->leaf, repetition, step->definition);
    for (uint32_t item = first; rc == TARN_OK && item < end; item++)
        rc = shred_row(draft, trail, depth + 1, item, item == first ? repetition : step->repetition + 1, err);
    return rc;
}

/* shred_row for an optional top-level column, the common case, with no branch on its nulls. */
static void shred_flat(tarn_pq_draft *draft, const tarn_column *column, tarn_slice rows)
{
    uint16_t *levels = (void *)tarn_buf_extend(&draft->definitions, rows.count * sizeof *levels);
    if (!levels || !tarn_buf_reserve(&draft->rows, rows.count * sizeof(uint32_t)))
        return;
    uint32_t *kept = (void *)draft->rows.data;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = tarn_slice_row(&rows, i);
        levels[i] = column && !tarn_column_is_null(column, row);
        kept[count] = (uint32_t)row;
        count += levels[i];
    }
    draft->rows.size = count * sizeof *kept;
    draft->entry_count += rows.count;
}

tarn_status tarn_pq_shred(tarn_pq_draft *draft, const tarn_pq_trail *trail, tarn_slice rows, tarn_error *err)
{
    const tarn_pq_leaf *leaf = trail->leaf;
    const tarn_column *column = trail->columns[leaf->depth - 1];
    tarn_status rc = TARN_OK;

    /* A struct's children are null where it is, so a leaf without nulls has none above it either. */
    if (leaf->self->repetition == 0 && column && column->validity.size == 0) {
        draft->entry_count += rows.count;
        rows.batch = column;
        return add_values(draft, leaf, rows, err);
    }
    if (!tarn_pq_draft_define_all(draft, leaf))
        return tarn_nomem(err);
    tarn_buf_clear(&draft->rows);
    if (leaf->depth == 1 && leaf->self->optional) {
        shred_flat(draft, column, rows);
    } else {
        for (size_t i = 0; rc == TARN_OK && i < rows.count; i++)
            rc = shred_row(draft, trail, 0, (uint32_t)tarn_slice_row(&rows, i), 0, err);
    }
    if (rc != TARN_OK)
        return rc;
    if (draft->repetitions.failed || draft->definitions.failed || draft->rows.failed)
        return tarn_nomem(err);
    tarn_slice values = {column, (void *)draft->rows.data, 0, draft->rows.size / sizeof(uint32_t)};
    return add_values(draft, leaf, values, err);
}
